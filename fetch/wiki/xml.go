package wiki

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"sitewarc/archive/disk"
	"sitewarc/archive/site"
	"sitewarc/fetch/wiki/history"
	"sitewarc/fetch/wiki/mediawiki"
	"sitewarc/resume"
)

// XMLReport is what a run did to an XML dump. The counts are of revisions, unless they say otherwise.
type XMLReport struct {
	File    string `json:"file"`
	Written bool   `json:"written"` // the file is new

	Listed  int `json:"listed"`
	Fetched int `json:"fetched"`
	Failed  int `json:"failed"`  // requests, which as a rule are for one revision each
	Skipped int `json:"skipped"` // of pages that were taken down
	Flawed  int `json:"flawed"`  // fetched with no text, or one that has another hash
	Hidden  int `json:"hidden"`  // held with a part that the wiki has hidden since
	Deleted int `json:"deleted"` // held, and deleted since from a title that the wiki still has
	Held    int `json:"held"`
	Gone    int `json:"gone"`   // pages that the wiki no longer has
	Pruned  int `json:"pruned"` // those of them that were removed

	Complete   bool      `json:"complete"`
	Error      string    `json:"error,omitempty"`
	FailureLog string    `json:"failure_log,omitempty"`
	StartedAt  time.Time `json:"started_at,omitzero"`
	FinishedAt time.Time `json:"finished_at,omitzero"`
}

// DumpXML brings the XML dump at path up to date with all revisions in the namespaces of
// opts, except those of pages that were taken down. If the wiki fails midway, the file
// still gets what was fetched. If ctx ends, that is left to the next run. The counts are
// true whatever the error.
func DumpXML(ctx context.Context, w *mediawiki.Wiki, path string, opts Options, run Runner) (report XMLReport, err error) {
	report.File = path
	err = withXML(ctx, opts.FS, path, func(dump *history.Dump, ws *workspace) error {
		if err := checkSameWiki(ctx, w, dump); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		takedowns, err := gatherTakedowns(opts, ws)
		if err != nil {
			return err
		}
		state, err := resume.Open(ws.queue())
		if err != nil {
			return err
		}
		source := &revisions{wiki: w, opts: opts, dump: dump, state: state, takedowns: takedowns}
		err = source.update(ctx, run, &report)
		if report.Failed > 0 {
			report.FailureLog = ws.failures()
			err = errors.Join(err, ws.logFailures(opts.FS, state))
		}
		return errors.Join(err, state.Close())
	})
	if err != nil {
		report.Complete, report.Error = false, err.Error()
	}
	report.FinishedAt = time.Now().UTC().Truncate(time.Second)
	return report, err
}

// FinishXML writes the revisions that an unfinished run fetched to the dump at path, and
// reports whether there were any. It needs no wiki, which may be gone by now.
func FinishXML(ctx context.Context, fsys disk.FS, path string) (written bool, err error) {
	if !disk.Exists(workspaceOf(path).journal()) {
		return false, nil
	}
	err = withXML(ctx, fsys, path, func(dump *history.Dump, _ *workspace) (err error) {
		written, err = dump.Write(ctx)
		return err
	})
	return written, err
}

func withXML(ctx context.Context, fsys disk.FS, path string, use func(*history.Dump, *workspace) error) error {
	ws, err := claimWorkspace(fsys, path)
	if err != nil {
		return err
	}
	dump, err := history.Open(ctx, fsys, path, ws.journal())
	if err == nil {
		err = use(dump, ws)
		err = errors.Join(err, dump.Close())
	}
	return errors.Join(err, ws.release())
}

// checkSameWiki accepts a wiki at another address than the dump's only if they share
// revisions, as they do when the wiki has moved.
func checkSameWiki(ctx context.Context, w *mediawiki.Wiki, dump *history.Dump) error {
	base, err := dump.Base()
	if err != nil {
		return err
	}
	held, err := dump.Sample(mediawiki.IDsAtOnce)
	if err != nil {
		return err
	}
	if len(held) > 0 {
		times, err := w.RevisionTimes(ctx, slices.Sorted(maps.Keys(held)))
		if err != nil {
			return err
		}
		for id, timestamp := range times {
			if held[id] != timestamp {
				return history.ErrOtherWiki
			}
		}
		if len(times) == 0 && base != w.Info.Base {
			return history.ErrOtherWiki
		}
	}
	return dump.Describe(w.Info)
}

func (s *revisions) update(ctx context.Context, run Runner, report *XMLReport) error {
	counts, err := run(ctx, s, s)
	report.Listed, report.Fetched, report.Failed = s.listed, int(s.fetched.Load()), counts.Failed
	report.Flawed, report.Hidden, report.Skipped = int(s.flawed.Load()), s.hidden, s.skipped
	report.Complete, report.StartedAt = counts.Complete, counts.StartedAt
	if err == nil {
		err = s.dump.ResolveRedirects(ctx, s.wiki.RedirectTargets)
	}
	if err == nil {
		err = s.findGone(ctx, report)
	}
	if err == nil && report.Failed == 0 { // or a page could lose its old revisions before it has its new ones
		err = s.findDeleted(ctx, report)
	}
	if ctx.Err() == nil && !errors.Is(err, history.ErrOtherWiki) && !site.IsDiskFull(err) {
		var writeErr error
		report.Written, writeErr = s.dump.Write(ctx)
		err = errors.Join(err, writeErr)
	}
	var countErr error
	report.Held, countErr = s.dump.Count()
	return errors.Join(err, countErr)
}

// findGone reports and prunes the pages that the wiki no longer has.
func (s *revisions) findGone(ctx context.Context, report *XMLReport) error {
	var remove func([]string) ([]string, error)
	if s.opts.Prune {
		remove = func(titles []string) ([]string, error) { return removeEach(titles, s.dump.Remove) }
		if s.listed == 0 && slices.Contains(s.opts.Namespaces, 0) {
			remove = func([]string) ([]string, error) { return nil, errEmptied }
		}
	}
	return confirmGone(ctx, s.wiki, s.dump.UnlistedTitles(s.opts.Namespaces), remove, func(gone Gone) {
		gone.XML = report.File
		report.Gone++
		if gone.Pruned {
			report.Pruned++
		}
		s.opts.OnGone(gone)
	})
}

// findDeleted counts and prunes the revisions that the wiki has deleted from titles which
// it still has. As with titles, a lookup must agree with the listing.
func (s *revisions) findDeleted(ctx context.Context, report *XMLReport) error {
	for after := int64(0); ; {
		ids, err := s.dump.UnlistedRevisions(after, mediawiki.IDsAtOnce)
		if len(ids) == 0 {
			return err
		}
		after = ids[len(ids)-1]
		existing, err := s.wiki.RevisionTimes(ctx, ids)
		if err != nil {
			return err
		}
		ids = slices.DeleteFunc(ids, func(id int64) bool { return existing[id] != "" })
		report.Deleted += len(ids)
		if s.opts.Prune {
			if err := s.dump.RemoveRevisions(ids); err != nil {
				return err
			}
		}
	}
}
