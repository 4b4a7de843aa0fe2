package wiki

import (
	"errors"
	"slices"
	"sync/atomic"

	"sitewarc/archive/capture"
	"sitewarc/fetch/live"
	"sitewarc/fetch/wiki/folder"
	"sitewarc/fetch/wiki/mediawiki"
	"sitewarc/fetch/wiki/table"
	"sitewarc/resume"
)

// outputs is the sink of a run.
type outputs struct {
	wiki *mediawiki.Wiki
	opts Options

	folder *folder.Folder // nil if it is not wanted, as table and files may be
	table  *table.Table
	files  *folder.Uploads
	// Each of those three has a workspace. The first holds the queue, if no site does.
	workspaces []*workspace
	state      *resume.DB
	takedowns  *takedowns
	closers    []func() error

	counts struct {
		pages, fetched, adopted, older atomic.Int64
		current                        atomic.Int64 // pages that no output lacked

		files, filesFetched, filesUnchanged atomic.Int64
	}
}

func openOutputs(w *mediawiki.Wiki, opts Options) (*outputs, error) {
	o := &outputs{wiki: w, opts: opts}
	if err := o.open(); err != nil {
		return nil, errors.Join(err, o.close())
	}
	return o, nil
}

func (o *outputs) open() (err error) {
	for _, path := range []string{o.opts.Table, o.opts.Folder, o.opts.Files} {
		if path == "" {
			continue
		}
		ws, err := claimWorkspace(o.opts.FS, path)
		if err != nil {
			return err
		}
		o.workspaces, o.closers = append(o.workspaces, ws), append(o.closers, ws.release)
	}
	if o.opts.Table != "" {
		if o.table, err = table.Open(o.opts.Table, o.wiki.ID); err != nil {
			return err
		}
		o.closers = append(o.closers, o.table.Close)
	}
	if o.opts.Folder != "" {
		if o.folder, err = folder.Open(o.opts.FS, o.opts.Folder, o.wiki.ID); err != nil {
			return err
		}
		o.closers = append(o.closers, o.folder.Close)
	}
	if o.opts.Files != "" {
		if o.files, err = folder.OpenUploads(o.opts.FS, o.opts.Files, o.wiki.ID); err != nil {
			return err
		}
		o.closers = append(o.closers, o.files.Close)
	}
	if o.takedowns, err = gatherTakedowns(o.opts, o.workspaces...); err != nil {
		return err
	}
	if o.opts.Site != nil {
		o.state = o.opts.Site.State()
	} else if o.state, err = resume.Open(o.workspaces[0].queue()); err == nil {
		o.closers = append(o.closers, o.state.Close)
	}
	return err
}

func (o *outputs) close() (err error) {
	for _, closer := range slices.Backward(o.closers) {
		err = errors.Join(err, closer())
	}
	return err
}

func (o *outputs) tempDir() string {
	if o.opts.Site != nil {
		return o.opts.Site.Temp()
	}
	return o.workspaces[0].temp()
}

func (o *outputs) fetcher(source string) *live.Fetcher {
	return o.wiki.Live(o.opts.Site, source, o.tempDir())
}

// State implements [fetch.Sink].
func (o *outputs) State() *resume.DB { return o.state }

// Commit implements [fetch.Sink]. A crash between two outputs leaves the later one
// lacking the pages, which the next run finds.
func (o *outputs) Commit(products []*Product, also func(*resume.Tx) error) (err error) {
	var entries []*capture.Entry
	var rows []*Product
	for _, p := range products {
		if p.lacking.folder {
			if err := o.folder.Save(p.page, p.html.Reader()); err != nil {
				return err
			}
		}
		if p.lacking.table || p.lacking.columns {
			rows = append(rows, p)
		}
		if p.entry != nil {
			entries = append(entries, p.entry)
		}
	}
	if err := o.saveRows(rows); err != nil {
		return err
	}
	if o.opts.Site != nil {
		err = o.opts.Site.Commit(entries, also)
	} else {
		err = o.state.Update(also)
	}
	if err == nil {
		o.count(products)
	}
	return err
}

func (o *outputs) saveRows(products []*Product) error {
	if len(products) == 0 {
		return nil
	}
	return o.table.Update(func(tx table.Tx) (err error) {
		for _, p := range products {
			if p.lacking.columns {
				err = tx.Adopt(p.page)
			} else {
				err = tx.Save(p.page, p.html.TID, p.html.Reader())
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (o *outputs) count(products []*Product) {
	for _, p := range products {
		switch {
		case p.lacking.isDownloaded():
			o.counts.fetched.Add(1)
			if o.opts.OnSaved != nil {
				o.opts.OnSaved(p.page)
			}
		case p.lacking.columns:
			o.counts.adopted.Add(1)
		}
	}
}

// logFailures says in the report where its failures are listed.
func (o *outputs) logFailures(report *Report) error {
	if report.Failed == 0 {
		return nil
	}
	if o.opts.Site != nil {
		report.FailureLog = o.opts.Site.Failures()
		return nil
	}
	report.FailureLog = o.workspaces[0].failures()
	return o.workspaces[0].logFailures(o.opts.FS, o.state)
}
