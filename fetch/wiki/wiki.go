// Package wiki is the source that saves a MediaWiki site. [Dump] takes its present pages
// into any of a folder, a SQLite table and a site directory, and its uploads into a
// folder. [DumpXML] takes all of its revisions into an XML file.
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

// Options say which pages to take, and where to. [Dump] needs at least one output.
type Options struct {
	Namespaces []int
	StartTitle string // if set, earlier titles are left out, and none is looked for that is gone
	Prune      bool   // let the outputs lose what the wiki has lost, except for the site

	Folder     string // the wiki's own, which holds a directory for each title
	Table      string // a SQLite file
	Files      string // a folder for the uploads
	Site       *site.Site
	Requisites bool // the site also gets what its pages need to be read
	FS         disk.FS

	OnSaved func(mediawiki.Page) // may be nil
	OnGone  func(Gone)
	OnOlder func(Older) // called on any goroutine
}

// Runner runs sources into a sink, as [fetch.Loop] does.
type Runner func(ctx context.Context, sink fetch.Sink[*Product], sources ...fetch.Source[*Product]) (site.Run, error)

// Report is what a run did. Discovered counts pages, and uploads if they have a folder.
// Downloaded also counts what the pages need.
type Report struct {
	site.Run
	Listed    int        `json:"listed"`    // pages
	Fetched   int        `json:"fetched"`   // pages
	Unchanged int        `json:"unchanged"` // pages that every output had
	Adopted   int        `json:"adopted"`   // those of them whose rows htmldumper wrote
	Older     int        `json:"older"`     // pages of which the wiki has an older revision than is held
	Gone      int        `json:"gone"`      // stored titles that the wiki no longer has
	Pruned    int        `json:"pruned"`    // those of them that were removed
	Files     FileCounts `json:"files,omitzero"`
	// FailureLog lists the failures, if there are any.
	FailureLog string `json:"failure_log,omitempty"`
}

// FileCounts is what a run did with the wiki's uploads.
type FileCounts struct {
	Listed    int `json:"listed"`
	Fetched   int `json:"fetched"`
	Unchanged int `json:"unchanged"`
}

// Dump brings the outputs up to date with a wiki. The counts are true whatever the error.
func Dump(ctx context.Context, w *mediawiki.Wiki, opts Options, run Runner) (report Report, err error) {
	out, err := openOutputs(w, opts)
	if err != nil {
		return Report{Run: site.Run{Error: err.Error()}}, err
	}
	report.Run, err = run(ctx, out, out.sources()...)
	out.addCounts(&report)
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

// TakesPages reports whether any output is one for the pages' HTML.
func (o Options) TakesPages() bool { return o.Folder != "" || o.Table != "" || o.Site != nil }

// sources puts the uploads before the requisites, which then find the linked ones stored.
func (o *outputs) sources() (sources []fetch.Source[*Product]) {
	if o.opts.TakesPages() {
		for _, namespace := range o.opts.Namespaces {
			sources = append(sources, pages{o, namespace})
		}
	}
	withRequisites := o.opts.Site != nil && o.opts.Requisites
	uploadsToSite := withRequisites && o.opts.StartTitle == "" && slices.Contains(o.opts.Namespaces, mediawiki.FileNamespace)
	if o.files != nil || uploadsToSite {
		sources = append(sources, uploads{o, uploadsToSite})
	}
	if withRequisites {
		sources = append(sources, newRequisites(o))
	}
	return sources
}

func (o *outputs) addCounts(report *Report) {
	c := &o.counts
	report.Listed, report.Fetched, report.Older = int(c.pages.Load()), int(c.fetched.Load()), int(c.older.Load())
	report.Adopted, report.Unchanged = int(c.adopted.Load()), int(c.adopted.Load()+c.current.Load())
	report.Files = FileCounts{int(c.files.Load()), int(c.filesFetched.Load()), int(c.filesUnchanged.Load())}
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
