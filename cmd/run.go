package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"sitewarc/archive/capture"
	"sitewarc/archive/disk"
	"sitewarc/archive/layout"
	"sitewarc/archive/site"
	"sitewarc/fetch"
	"sitewarc/fetch/polite"
)

// siteSource is a source whose products go into a site directory.
type siteSource = fetch.Source[*capture.Entry]

// runner carries out the run of a command that fetches.
type runner struct {
	*app
	flags  *fetchFlags
	client *polite.Client

	site    *site.Site        // the one that is being filled, if any
	command site.Command      // what it is to remember
	renamed map[string]string // see [runner.findSite]

	broke, someFailed bool
	stored            bool // some site holds a capture
}

func newRunner(a *app, flags *fetchFlags) *runner {
	return &runner{app: a, flags: flags, client: flags.client(a)}
}

// runLoop runs sources into a sink, and shows their progress.
func runLoop[P fetch.Product](ctx context.Context, r *runner, sink fetch.Sink[P], sources ...fetch.Source[P]) (site.Run, error) {
	return runStages(ctx, r, sink, fetch.Tasks(sources...))
}

func runStages[P fetch.Product](ctx context.Context, r *runner, sink fetch.Sink[P], stages ...[]fetch.Task[P]) (site.Run, error) {
	var keys []string
	for _, task := range slices.Concat(stages...) {
		keys = append(keys, task.Scope().Key)
	}
	if err := r.remember(keys); err != nil {
		return site.Run{}, err
	}
	observer, stop := r.observe(r.flags, r.client)
	defer stop()
	loop := &fetch.Loop[P]{Options: r.flags.options(), Client: r.client, Sink: sink, Observer: observer}
	return loop.RunStages(ctx, stages...)
}

// intoSites lets run fill the site of each group, and ends the run. The root is "" if
// the user gave no --output.
func (r *runner) intoSites(
	ctx context.Context, root string, groups []*seedGroup, opts site.Options,
	run func(*site.Site, *seedGroup) (site.Run, error),
) error {
	if err := r.prepareDestination(root, groups); err != nil {
		return err
	}
	for _, group := range groups {
		if ctx.Err() == nil {
			r.fillSite(ctx, root, group, opts, func(s *site.Site) (site.Run, error) { return run(s, group) })
		}
	}
	if root == "" && len(groups) == 1 {
		return r.end(ctx, groups[0].into)
	}
	return r.end(ctx, cmp.Or(root, "."))
}

// intoSite is [runner.fillSite] for the site with a given name under an output root.
func (r *runner) intoSite(ctx context.Context, root, id string, opts site.Options, run func(*site.Site) (site.Run, error)) {
	r.fillSite(ctx, root, &seedGroup{id: id, identities: []string{strings.TrimPrefix(id, "www.")}}, opts, run)
}

// fillSite opens a group's site, lets run fill it, and reports on it. An error ends the
// work on this site only.
func (r *runner) fillSite(ctx context.Context, root string, group *seedGroup, opts site.Options, run func(*site.Site) (site.Run, error)) {
	dir, err := r.chooseSite(root, group)
	if err != nil {
		r.fail(ctx, err)
		return
	}
	isNew := !disk.Exists(dir)
	s, err := site.Open(ctx, dir, opts)
	if err != nil {
		r.fail(ctx, fmt.Errorf("cannot write the site: %w", err))
		return
	}
	if root != "" && r.repeating == nil {
		err = layout.WriteRootConfig(r.FS, root)
	}
	if err == nil {
		err = s.BeginRun()
	}
	if err == nil {
		var counts site.Run
		r.site = s
		counts, err = run(s)
		r.site = nil
		s.EndRun(counts)
	}
	closeErr := s.Close(ctx)
	if closeErr == nil {
		closeErr = r.conclude(dir, isNew, group, s.LastReport())
	}
	r.fail(ctx, errors.Join(err, closeErr))
}

// conclude reports on a closed site. A new one for which nothing was found is removed.
func (r *runner) conclude(dir string, isNew bool, group *seedGroup, report site.Report) error {
	r.stored = r.stored || report.Totals.Captures > 0
	r.someFailed = r.someFailed || report.Failed > 0
	if r.repeating != nil {
		r.repeating.outcome = report.Run
	}
	found := report.Discovered + report.Downloaded + report.Revisits + report.Ignored + report.Skipped
	nothingFound := report.Complete && found == 0 && len(group.filters) > 0
	if r.json || !nothingFound || !isNew {
		r.printReport(dir, report)
	}
	switch {
	case nothingFound && (isNew || r.quiet):
		seed := group.filters[0].Seed.String()
		r.problem("no_captures", struct {
			Seed string `json:"seed"`
		}{seed}, seed+": no captures found in this scope")
	case report.FailedElsewhere > 0 && r.quiet && !r.json:
		r.problem("", nil, fmt.Sprintf("%s has %s from a run with other flags",
			layout.Dir(dir).Failures(), count(report.FailedElsewhere, "failure")))
	}
	if nothingFound && isNew && report.Totals.WARCs == 0 {
		return os.RemoveAll(dir)
	}
	return nil
}

// fail prints err, unless it is nil or only says that the run was interrupted.
func (r *runner) fail(ctx context.Context, err error) {
	if err != nil {
		r.broke = true
		if ctx.Err() == nil {
			r.printError(err)
		}
	}
}

// end returns the error that gives the run its exit code.
func (r *runner) end(ctx context.Context, root string) error {
	r.client.Transport.CloseIdle()
	if r.stored && r.repeating == nil {
		r.hint("To look at what was saved: sitewarc serve " + shellWord(root))
	}
	switch {
	case r.broke || ctx.Err() != nil:
		return exitCode(exitError)
	case r.someFailed:
		return errSomeFailed
	}
	return nil
}
