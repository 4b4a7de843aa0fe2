package mediawiki

import (
	"context"
	"net/http"

	"sitewarc/archive/record"
	"sitewarc/archive/site"
	"sitewarc/archive/weburl"
	"sitewarc/fetch/live"
	"sitewarc/fetch/polite"
)

// Live returns what captures the wiki's pages and files, with its credentials and under
// its rules for addresses. Without a site, it can only download.
func (w *Wiki) Live(site *site.Site, source, tempDir string) *live.Fetcher {
	return &live.Fetcher{
		Client: w.http, Site: site, Source: source, TempDir: tempDir,
		Session: w.named[0].session, AllowPrivate: w.opts.AllowPrivate,
	}
}

// MediaRequest returns a request for an image or a style sheet, on any host.
func (w *Wiki) MediaRequest(url string) (polite.Request, error) {
	limits, err := w.service(mediaService, url)
	return polite.Request{URL: url, Service: limits}, err
}

// Download makes one attempt at a file, and follows redirects. Any status but 200 is an
// error. The caller closes the exchange, whose draft has the URL that answered.
func (w *Wiki) Download(ctx context.Context, f *live.Fetcher, url string) (*live.Exchange, error) {
	return w.download(ctx, f, mediaService, url, nil)
}

func (w *Wiki) download(ctx context.Context, f *live.Fetcher, service, url string, header record.Fields) (*live.Exchange, error) {
	if w.opts.NoCache {
		header.Add("Cache-Control", "no-cache")
	}
	for range maxRedirects + 1 {
		limits, err := w.service(service, url)
		if err != nil {
			return nil, err
		}
		exchange, err := f.Get(ctx, polite.Request{URL: url, Service: limits, Header: header}, nil)
		if err != nil {
			return nil, asRefusalIfPrivate(err)
		}
		status, location := exchange.Head.Status, exchange.Head.Fields.Get("Location")
		if status == http.StatusOK && exchange.Draft.Truncated == "" {
			return exchange, nil
		}
		_ = exchange.Close()
		if status == http.StatusOK {
			return nil, polite.Retryf("reply cut short: %s", exchange.Draft.Truncated)
		}
		if status/100 != 3 || location == "" {
			return nil, refuse(status, "HTTP %d", status)
		}
		if url, err = weburl.Resolve(url, location); err != nil {
			return nil, refuse(status, "redirected to an unusable URL: %.200q", location)
		}
	}
	return nil, refuse(http.StatusFound, "too many redirects: the last is to %s", url)
}
