package wiki

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"sitewarc/archive/capture"
	"sitewarc/archive/site"
	"sitewarc/cdxj"
	"sitewarc/fetch/live"
	"sitewarc/fetch/wiki/mediawiki"
	"sitewarc/fetch/wiki/table"
	"sitewarc/resume"
)

const (
	// pageSource marks the records of pages.
	pageSource = "wiki"
	// viewMark ends the version of a page's record if that is the page as readers see it.
	// A record without it has only the page's text, and so does not count as current.
	viewMark = "/view"
)

// lacking says which outputs do not have a page as it is listed.
type lacking struct {
	folder, table, site bool
	columns             bool // the table has only its HTML
}

func (l lacking) isDownloaded() bool { return l.folder || l.table || l.site }

// Product is a page on its way to the outputs that lack it, or a file on its way to
// the site. What has been written already, it only counts.
type Product struct {
	page    mediawiki.Page
	lacking lacking
	html    *mediawiki.HTML // for the folder and the table
	entry   *capture.Entry  // for the site
	size    int64           // counts as written in a run that has no site
}

// Receipt implements [fetch.Product]. Where there is a site, a run's counts are its own.
func (p *Product) Receipt() capture.Receipt {
	if p.entry != nil {
		return p.entry.Receipt()
	}
	return capture.Receipt{Bytes: p.size, Duplicate: p.size == 0}
}

// Close implements [fetch.Product].
func (p *Product) Close() (err error) {
	if p.html != nil {
		err = p.html.Close()
	}
	if p.entry != nil {
		err = errors.Join(err, p.entry.Close())
	}
	return err
}

// product downloads a page for the outputs that lack it.
func (o *outputs) product(ctx context.Context, p mediawiki.Page, needs lacking, in mediawiki.Download) (_ *Product, err error) {
	product := &Product{page: p, lacking: needs}
	if needs.folder || needs.table {
		if product.html, err = o.wiki.HTML(ctx, p, in); err != nil {
			return nil, err
		}
		if o.opts.Site == nil {
			product.size = product.html.Size()
		}
	}
	if needs.site {
		if product.entry, err = o.pageEntry(ctx, p, in); err != nil {
			return nil, errors.Join(err, product.Close())
		}
	}
	return product, nil
}

// pageEntry captures a page as readers see it, or else builds one from the API.
func (o *outputs) pageEntry(ctx context.Context, p mediawiki.Page, in mediawiki.Download) (*capture.Entry, error) {
	fetcher, url, version := o.fetcher(pageSource), o.wiki.ArticleURL(p.Title), versionOf(p)+viewMark
	view, err := o.wiki.View(ctx, fetcher, p, in.Last)
	if err != nil {
		return nil, err
	}
	if view != nil {
		defer view.Close()
		view.Draft.Revision = version
		return entryAt(fetcher, url, view, nil)
	}
	html, err := o.wiki.Readable(ctx, p, in)
	if err != nil {
		return nil, err
	}
	defer html.Close()
	draft := capture.Draft{URL: url, Date: time.Now(), Source: pageSource, SourceURI: html.Source, Revision: version}
	return o.opts.Site.Resource(draft, mediawiki.ContentType, html.Payload)
}

// entryAt makes the entry that shows an exchange at a URL. If the exchange is with
// another URL, that is a resource which names its source.
func entryAt(fetcher *live.Fetcher, url string, x *live.Exchange, earlier *resume.Record) (*capture.Entry, error) {
	if x.Draft.URL == url {
		return fetcher.Entry(x, earlier)
	}
	body, err := x.Payload.Decoded(x.Head)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	payload := fetcher.Site.NewPayload()
	defer payload.Close()
	if _, err := io.Copy(payload, body); err != nil {
		return nil, err
	}
	draft := capture.Draft{URL: url, Date: x.Draft.Date, Source: x.Draft.Source, SourceURI: x.Draft.URL, Revision: x.Draft.Revision}
	contentType := x.Head.Fields.Get("Content-Type")
	if contentType == "" {
		contentType = "application/octet-stream"
	}
	return fetcher.Site.Resource(draft, contentType, payload)
}

// needs asks each output about a page. It also returns the highest revision of the
// page that any of them holds and would replace.
func (o *outputs) needs(p mediawiki.Page) (needs lacking, held int64, err error) {
	var inFolder, inTable, inSite int64
	if o.folder != nil {
		current, err := o.folder.Holds(p)
		needs.folder = !current
		if needs.folder && err == nil {
			inFolder, err = o.folder.Revision(p.Title)
		}
		if err != nil {
			return needs, 0, err
		}
	}
	if o.table != nil {
		status, err := o.table.Status(p)
		needs.table, needs.columns = status == table.Outdated, status == table.BodyOnly
		if needs.table && err == nil {
			inTable, err = o.table.Revision(p.Title)
		}
		if err != nil {
			return needs, 0, err
		}
	}
	if o.opts.Site != nil {
		needs.site, inSite, err = o.siteLacks(p)
	}
	// The folder and the table have room for one revision, and may be the last to have this one.
	if !o.opts.Prune {
		needs.folder, needs.table = needs.folder && inFolder <= p.Revision, needs.table && inTable <= p.Revision
	}
	return needs, max(inFolder, inTable, inSite), err
}

// siteLacks judges by the newest capture of a page, since replay shows that. It also
// returns that capture's revision.
func (o *outputs) siteLacks(p mediawiki.Page) (lacks bool, held int64, err error) {
	url := o.wiki.ArticleURL(p.Title)
	if o.takedowns.coversVersion(url, p.Made()) {
		return false, 0, nil
	}
	rec, err := o.pageRecord(url)
	if rec == nil {
		return true, 0, err
	}
	version, isView := strings.CutSuffix(rec.Revision, viewMark)
	revision, touched, _ := strings.Cut(version, "/")
	held, _ = strconv.ParseInt(revision, 10, 64) // versionOf wrote it
	return !isView || held != p.Revision || touched < cdxj.Timestamp(p.Touched), held, nil
}

// pageRecord returns the newest capture of a page by its URL, or nil.
func (o *outputs) pageRecord(url string) (*resume.Record, error) {
	for rec, err := range o.state.CapturesOf(site.KeysOf(url)) {
		if err != nil {
			return nil, err
		}
		if rec.Source == pageSource {
			return &rec, nil
		}
	}
	return nil, nil
}

// versionOf names a rendering. Those of one revision sort by age.
func versionOf(p mediawiki.Page) string {
	return fmt.Sprintf("%d/%s", p.Revision, cdxj.Timestamp(p.Touched))
}
