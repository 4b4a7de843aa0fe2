// Package wiki is the source that takes the present pages of a MediaWiki site, into any
// of a folder, a SQLite table and a site directory. Start at [Dump].
//
// Every run lists the whole wiki, and each output tells from its own content whether it
// has a page as listed. Nothing else is remembered between runs, so the outputs come
// right whichever of them earlier runs wrote, and however those runs ended.
package wiki

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"sitewarc/archive/disk"
	"sitewarc/archive/site"
	"sitewarc/fetch"
	"sitewarc/fetch/wiki/mediawiki"
)

// Options say which pages to take, and where to. At least one output must be set.
type Options struct {
	Namespaces []int
	StartTitle string // if set, earlier titles are left out, and none is looked for that is gone
	Prune      bool   // remove pages that are gone from the folder and the table

	Folder     string // the wiki's own, which holds a directory for each title
	Table      string // a SQLite file
	Site       *site.Site
	Requisites bool // the site also gets the pages' images and styles
	FS         disk.FS

	// These are told of each page as it is saved or found to be gone, if they are set.
	OnSaved func(mediawiki.Page)
	OnGone  func(Gone)
}

// Runner runs sources into a sink, as [fetch.Loop] does.
type Runner func(ctx context.Context, sink fetch.Sink[*Product], sources ...fetch.Source[*Product]) (site.Run, error)

// Report is what a run did. Discovered counts pages, and Downloaded their images and
// styles as well.
type Report struct {
	site.Run
	Fetched   int `json:"fetched"`   // pages
	Unchanged int `json:"unchanged"` // pages that every output had
	Adopted   int `json:"adopted"`   // those of them whose rows htmldumper wrote
	Gone      int `json:"gone"`      // stored titles that the wiki no longer has
	Pruned    int `json:"pruned"`    // those of them that were removed
	// FailureLog lists the failures, if there are any.
	FailureLog string `json:"failure_log,omitempty"`
}

// Dump brings the outputs up to date with a wiki. The counts are true whatever the error.
func Dump(ctx context.Context, w *mediawiki.Wiki, opts Options, run Runner) (report Report, err error) {
	out, err := openOutputs(w, opts)
	if err != nil {
		return Report{Run: site.Run{Error: err.Error()}}, err
	}
	var sources []fetch.Source[*Product]
	for _, namespace := range opts.Namespaces {
		sources = append(sources, pages{out, namespace})
	}
	if opts.Site != nil && opts.Requisites {
		sources = append(sources, newRequisites(w, opts.Site))
	}
	report.Run, err = run(ctx, out, sources...)
	report.Fetched, report.Adopted, report.Unchanged = out.fetched, out.adopted, out.adopted+int(out.current.Load())
	if err == nil && opts.StartTitle == "" {
		if err = out.findGone(ctx, &report); err != nil {
			err = fmt.Errorf("looking for pages that are gone: %w", err)
		}
	}
	if err = errors.Join(err, out.logFailures(&report), out.close()); err != nil {
		report.Complete, report.Error = false, err.Error()
	}
	report.FinishedAt = time.Now().UTC().Truncate(time.Second)
	return report, err
}

// Namespaces returns the wanted namespaces in order, or all of a wiki's for nil.
func Namespaces(w *mediawiki.Wiki, wanted []int) ([]int, error) {
	all := w.Namespaces()
	if wanted == nil {
		return all, nil
	}
	for _, namespace := range wanted {
		if !slices.Contains(all, namespace) {
			return nil, fmt.Errorf("%s has no namespace %d; it has %v", w.API().Authority(), namespace, all)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(wanted))), nil
}
