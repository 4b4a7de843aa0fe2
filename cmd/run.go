package cmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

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

	broke, someFailed bool
	stored            bool // some site holds a capture
}

func newRunner(a *app, flags *fetchFlags) *runner {
	return &runner{app: a, flags: flags, client: flags.client(a)}
}

// checkOutput refuses an output root before anything is changed.
func checkOutput(root string) error {
	if root == "" {
		return errors.New("name the folder to write to with --output PATH")
	}
	if info, err := os.Stat(root); err == nil && !info.IsDir() {
		return fmt.Errorf("--output %s is a file; name a folder", root)
	}
	return layout.CheckRoot(root)
}

// makeOutput is [checkOutput] for a run of many sites, which would each fail alike.
func makeOutput(root string) error {
	if err := checkOutput(root); err != nil {
		return err
	}
	if err := (disk.FS{}).MkdirAll(root); err != nil {
		return fmt.Errorf("cannot write to --output: %w", err)
	}
	return nil
}

// runLoop runs sources into a sink, and shows their progress.
func runLoop[P fetch.Product](ctx context.Context, r *runner, sink fetch.Sink[P], sources ...fetch.Source[P]) (site.Run, error) {
	observer, stop := r.observe(r.flags, r.client)
	defer stop()
	loop := &fetch.Loop[P]{Options: r.flags.options(), Client: r.client, Sink: sink, Observer: observer}
	return loop.Run(ctx, sources...)
}

// intoSite opens a site under an output root, lets run fill it, and reports on it.
// An error ends the work on this site only.
func (r *runner) intoSite(ctx context.Context, root, id string, opts site.Options, run func(*site.Site) (site.Run, error)) {
	dir := filepath.Join(root, id)
	s, err := site.Open(ctx, dir, opts)
	if err != nil {
		r.fail(ctx, fmt.Errorf("cannot write the site: %w", err))
		return
	}
	if err = layout.WriteRootConfig(r.FS, root); err == nil {
		err = s.BeginRun()
	}
	if err == nil {
		var counts site.Run
		counts, err = run(s)
		s.EndRun(counts)
	}
	closeErr := s.Close(ctx)
	if report := s.LastReport(); closeErr == nil {
		r.stored = r.stored || report.Totals.Captures > 0
		r.someFailed = r.someFailed || report.Failed > 0
		r.printReport(dir, report)
	}
	r.fail(ctx, errors.Join(err, closeErr))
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
	if r.stored {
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
