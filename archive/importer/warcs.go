package importer

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"sitewarc/archive/capture"
	"sitewarc/archive/container"
	"sitewarc/archive/disk"
	"sitewarc/archive/layout"
	"sitewarc/archive/parallel"
	"sitewarc/archive/reader"
	"sitewarc/archive/record"
	"sitewarc/archive/site"
	"sitewarc/resume"
)

// ErrWrapped is the cause when a file holds WARCs in a format that is not read.
var ErrWrapped = errors.New("not a WARC or ARC file; unpack it first")

// WARCs imports the WARC and ARC files that sources lead to into the site at dir.
// Of a damaged file it takes every intact record. A nil selection takes everything.
func WARCs(ctx context.Context, sources []string, selection *Selection, dir string, opts site.Options, observer Observer) (Summary, error) {
	inputs, err := layout.FindInputs(sources...)
	if err != nil {
		return Summary{}, err
	}
	for _, passed := range inputs.PassedOver {
		observer.Notice(passed.String())
	}
	// A folder that holds the site would lead to its own files.
	inputs.Sites = slices.DeleteFunc(inputs.Sites, func(site string) bool { return disk.IsSame(site, dir) })
	paths := inputs.Files
	for _, site := range inputs.Sites {
		for _, c := range layout.Collections() {
			warcs, err := layout.Dir(site).CurrentWARCs(c) // an older edition may hold what was taken down
			if err != nil {
				return Summary{}, err
			}
			paths = append(paths, warcs...)
		}
	}
	starts, err := measure(paths, sources)
	if err != nil {
		return Summary{}, err
	}
	var only *chosen
	if selection != nil {
		if only, err = selection.choose(ctx, inputs); err != nil {
			return Summary{}, err
		}
		defer only.reader.Close()
	}
	return into(ctx, dir, opts, observer, func(im *importer) error {
		for _, unreadable := range inputs.Unreadable {
			if err := im.loseFile(unreadable.Path, 0, unreadable.Err); err != nil {
				return err
			}
		}
		for _, site := range inputs.Sites {
			if err := im.followTakedowns(ctx, layout.Dir(site)); err != nil {
				return err
			}
			if err := errors.Join(im.noteGaps(layout.Dir(site)), im.noteLogins(layout.Dir(site))); err != nil {
				return err
			}
		}
		if err := im.takeAll(ctx, paths, starts, only); err != nil {
			return err
		}
		return im.takeWithoutOriginals(ctx, only)
	})
}

func (im *importer) noteGaps(source layout.Dir) error {
	gaps, err := source.Gaps()
	for _, gap := range gaps {
		err = errors.Join(err, im.loseFile(gap.Path, gap.Offset, gap))
	}
	return err
}

func (im *importer) noteLogins(source layout.Dir) error {
	hosts, err := source.ReadLogins()
	return errors.Join(err, im.site.AddLogins(hosts...))
}

// measure returns where each file starts among the bytes of all, and last their total.
// If a file was named and cannot be read, it says so before the site is touched.
func measure(paths, named []string) ([]int64, error) {
	starts := []int64{0}
	for i, path := range paths {
		var size int64
		f, err := layout.OpenWARC(path)
		if err == nil {
			size, err = f.Size()
			err = errors.Join(err, f.Close())
		}
		if errors.Is(err, container.ErrNotArchive) && layout.IsWrapped(path) {
			err = fmt.Errorf("%s: %w", path, ErrWrapped)
		}
		if err != nil && slices.ContainsFunc(named, func(name string) bool { return filepath.Clean(name) == path }) {
			return nil, err
		}
		starts = append(starts, starts[i]+size)
	}
	return starts, nil
}

// takeAll reads each source once. A group whose collection depends on other records
// waits in a temporary file until the state has those, whichever source they are in.
func (im *importer) takeAll(ctx context.Context, paths []string, starts []int64, only *chosen) error {
	revisits, err := newWaitingFile(im.site.Temp())
	if err != nil {
		return err
	}
	defer revisits.file.Close()
	withoutCapture, err := newWaitingFile(im.site.Temp())
	if err != nil {
		return err
	}
	defer withoutCapture.file.Close()
	sort := func(g group) error {
		switch capture := g.capture(); {
		case !only.takes(g):
			return nil
		case capture == nil && g[0].Type != "warcinfo":
			return withoutCapture.put(g)
		case capture != nil && capture.Type == "revisit":
			return revisits.put(g)
		}
		return im.store(g)
	}
	for i, path := range paths {
		progress := func(offset int64) { im.observer.Progress(min(starts[i]+offset, starts[i+1]), starts[len(paths)]) }
		err := im.read(ctx, path, sort, progress)
		if layout.IsUnreadable(err, path) {
			err = im.loseFile(path, 0, err)
		}
		if err != nil {
			return err
		}
		im.summary.Files++
	}
	for _, s := range []*waitingFile{revisits, withoutCapture} {
		if err := errors.Join(im.commit(), s.buffer.Flush()); err != nil {
			return err
		}
		if err := im.read(ctx, s.file.Name(), im.store, func(int64) {}); err != nil {
			return err
		}
	}
	return nil
}

// read passes a file's records to use in groups, which it closes afterwards.
func (im *importer) read(ctx context.Context, path string, use func(group) error, progress func(offset int64)) error {
	f, err := layout.OpenWARC(path)
	if err != nil {
		return err
	}
	defer f.Close()
	var g group
	var undated bool
	flush := func() (err error) {
		if len(g) > 0 {
			err = use(g)
		}
		g.close()
		g = nil
		return err
	}
	defer func() { g.close() }()
	err = parallel.Pipeline[*copiedRecord, *member]{
		Work: func(rec *copiedRecord) *member { return newMember(rec, im.site.Temp()) },
		Emit: func(rec *copiedRecord, m *member) (err error) {
			progress(rec.Span.Offset)
			if rec.Damage != nil {
				return im.lose(path, rec.Span, rec.Damage)
			}
			if m.undated && !undated && filepath.Dir(path) != im.site.Temp() {
				undated = true
				im.observer.Notice(capture.UndatedNotice(path))
			}
			if !g.admits(m) {
				err = flush()
			}
			g = append(g, m)
			return errors.Join(err, m.err)
		},
		Discard: (*member).close,
	}.Run(ctx, container.Copies(ctx, f, im.site.Temp(), readFacts))
	if err != nil {
		return err
	}
	return flush()
}

// store makes one entry of a group, so that it is written side by side.
func (im *importer) store(g group) error {
	g.keyCapture()
	c, orphan, err := im.route(g)
	if err != nil {
		return err
	}
	if leftOut, err := im.leaveOut(g, c); leftOut || err != nil {
		return err
	}
	p := pending{Entry: im.site.NewEntry(c)}
	for _, m := range g {
		if err := p.Add(m.Record, m.writeTo); err != nil {
			return errors.Join(err, p.Close())
		}
	}
	if capture := g.capture(); capture != nil && capture.SURT != "" {
		p.capture, p.revisit = true, capture.Type == "revisit"
		if orphan {
			p.orphan = fmt.Sprintf("the original of the revisit of %s at %s is not in these files or the site", capture.URL, capture.Timestamp)
		}
		p.takenDown = im.site.TakedownList().Covers(capture.subject(c))
	}
	return im.add(p)
}

// leaveOut reports whether a group is of a capture that was taken down, or of a redirect
// that the site has. Committing leaves out the other captures that it has.
func (im *importer) leaveOut(g group, c layout.Collection) (bool, error) {
	capture, takedowns := g.capture(), im.site.TakedownList()
	switch {
	case capture == nil:
		return g[0].URL != "" && takedowns.Covers(layout.Subject{URL: g[0].URL, Timestamp: g[0].timestamp()}), nil
	case im.isTakenDown(capture.subject(c)):
		im.summary.Withheld++
		return true, nil
	case !record.IsRedirect(capture.Status):
		return false, nil
	}
	known, err := im.hasRedirect(capture)
	if known {
		im.summary.Known++
	}
	return known, err
}

func (im *importer) hasRedirect(m *member) (known bool, err error) {
	waiting := func(p pending) bool {
		return slices.ContainsFunc(p.Records(), func(rec resume.Record) bool { return rec.URLKey == m.URLKey && rec.Timestamp == m.Timestamp })
	}
	if slices.ContainsFunc(im.batch, waiting) {
		if err := im.commit(); err != nil {
			return false, err
		}
	}
	others, err := im.site.State().CapturesAt(resume.URL{SURT: m.SURT, Key: m.URLKey}, m.Timestamp)
	for _, other := range others {
		if !known && err == nil && other.Digest == m.Digest && other.Status == m.Status && other.Type != "revisit" {
			err = im.site.Read(other, func(resp *reader.Response) error {
				known = resp.Head.Fields.Get("Location") == m.location
				return nil
			})
		}
	}
	return known, err
}

// waitingFile is a temporary WARC of groups that must wait.
type waitingFile struct {
	file   *os.File
	buffer *bufio.Writer
}

func newWaitingFile(dir string) (*waitingFile, error) {
	file, err := os.CreateTemp(dir, "waiting-*.warc.gz")
	return &waitingFile{file, bufio.NewWriter(file)}, err
}

func (s *waitingFile) put(g group) error {
	for _, m := range g {
		if err := m.writeTo(s.buffer); err != nil {
			return err
		}
	}
	return nil
}
