package wiki

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"sitewarc/archive/capture"
	"sitewarc/archive/site"
	"sitewarc/fetch/wiki/mediawiki"
	"sitewarc/fetch/wiki/table"
)

// pageSource marks the records of pages.
const pageSource = "wiki"

// lacking says which outputs do not have a page as it is listed.
type lacking struct {
	folder, table, site bool
	columns             bool // the table has only its HTML
}

// Product is a page on its way to the outputs that lack it, or a requisite on its way
// to the site.
type Product struct {
	page         mediawiki.Page
	lacking      lacking
	html         *mediawiki.HTML // nil unless a page was fetched
	redirectPage *mediawiki.HTML // a redirect page for the site, if html is for another output
	entry        *capture.Entry  // nil unless it goes to a site
	noSite       bool            // the run has none
}

// Receipt implements [fetch.Product]. Where there is a site, a run's counts are its own.
func (p *Product) Receipt() capture.Receipt {
	switch {
	case p.entry != nil:
		return p.entry.Receipt()
	case p.noSite:
		return capture.Receipt{Bytes: p.html.Size()}
	}
	return capture.Receipt{Duplicate: true}
}

// Close implements [fetch.Product].
func (p *Product) Close() (err error) {
	for _, html := range []*mediawiki.HTML{p.html, p.redirectPage} {
		if html != nil {
			err = errors.Join(err, html.Close())
		}
	}
	if p.entry != nil {
		err = errors.Join(err, p.entry.Close())
	}
	return err
}

// product downloads a page for the outputs that lack it. A site is for reading, so it
// gets a redirect page in the form that a reader can follow.
func (o *outputs) product(ctx context.Context, p mediawiki.Page, needs lacking, in mediawiki.Download) (_ *Product, err error) {
	product := &Product{page: p, lacking: needs, noSite: o.opts.Site == nil}
	if p.Redirect && needs == (lacking{site: true}) {
		product.html, err = o.wiki.RedirectPage(ctx, p, in)
	} else if product.html, err = o.wiki.HTML(ctx, p, in); err == nil && p.Redirect && needs.site {
		product.redirectPage, err = o.wiki.RedirectPage(ctx, p, in)
	}
	if err == nil && needs.site {
		html := cmp.Or(product.redirectPage, product.html)
		draft := capture.Draft{URL: o.wiki.ArticleURL(p.Title), Date: time.Now(), Source: pageSource, SourceURI: html.Source, Revision: versionOf(p)}
		product.entry, err = o.opts.Site.Resource(draft, mediawiki.ContentType, html.Payload)
	}
	if err != nil {
		return nil, errors.Join(err, product.Close())
	}
	return product, nil
}

// needs asks each output about a page.
func (o *outputs) needs(p mediawiki.Page) (needs lacking, err error) {
	if o.folder != nil {
		held, err := o.folder.Holds(p)
		if err != nil {
			return needs, err
		}
		needs.folder = !held
	}
	if o.table != nil {
		status, err := o.table.Status(p)
		if err != nil {
			return needs, err
		}
		needs.table, needs.columns = status == table.Outdated, status == table.BodyOnly
	}
	if o.opts.Site != nil {
		needs.site, err = o.siteLacks(p)
	}
	return needs, err
}

// siteLacks judges by the newest capture of a page, since replay shows that.
func (o *outputs) siteLacks(p mediawiki.Page) (bool, error) {
	revision, touched, _ := strings.Cut(versionOf(p), "/")
	for rec, err := range o.State().CapturesOf(site.KeysOf(o.wiki.ArticleURL(p.Title))) {
		if err != nil || rec.Source == pageSource {
			storedRevision, storedTouched, _ := strings.Cut(rec.Revision, "/")
			return storedRevision != revision || storedTouched < touched, err
		}
	}
	return true, nil
}
