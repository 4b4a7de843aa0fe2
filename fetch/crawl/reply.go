package crawl

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"net/http"

	"sitewarc/archive/layout"
	"sitewarc/archive/media"
	"sitewarc/archive/page"
	"sitewarc/archive/reader"
	"sitewarc/archive/record"
	"sitewarc/archive/weburl"
	"sitewarc/fetch/live"
	"sitewarc/fetch/wiki/resourceloader"
	"sitewarc/resume"
)

// reply is what a response means to the crawl, the same whether it is live or stored.
type reply struct {
	status    int
	location  string // where it redirects, resolved
	setCookie bool
	digest    string

	links     []page.Link
	fragments int
	sitemaps  []string
	isHTML    bool
	isFile    bool // a picture or a download
	look      look
	wording   uint32
	modules   *resourceloader.Modules
	unread    error // why its links could not all be found
}

func readCapture(c *live.Exchange, t task) (reply, error) {
	r := newReply(c.Head, c.Payload.Digest(), t)
	body, err := c.Payload.Decoded(c.Head)
	if err == nil {
		defer body.Close()
		err = r.read(body, c.Head.Fields.Get("Content-Type"), t)
	}
	return r.ended(err)
}

func (c *Crawl) readStored(rec *resume.Record, t task) (reply, error) {
	r := reply{status: rec.ReplayStatus(), digest: rec.Digest}
	if rec.Collection == string(layout.Media) && t.Role != asSitemap {
		r.isFile = true
		return r, nil
	}
	var bodyErr error
	err := c.site.Read(*rec, func(resp *reader.Response) error {
		r = newReply(resp.Head, rec.Digest, t)
		bodyErr = r.read(resp, resp.ContentType(), t)
		return nil
	})
	if err != nil {
		return r, err
	}
	return r.ended(bodyErr)
}

func newReply(head *record.HTTPHead, digest string, t task) reply {
	r := reply{status: head.Status, digest: digest, setCookie: head.Fields.Get("Set-Cookie") != ""}
	if location := head.Fields.Get("Location"); record.IsRedirect(r.status) && location != "" {
		r.location, _ = weburl.Resolve(t.url.String(), location) // one that is not http leads nowhere
	} else if value := head.Fields.Get("Refresh"); value != "" {
		r.links = page.RefreshLinks(t.url.String(), value)
	}
	return r
}

// ended tells a fault of the body, which is the site's, from one of our own disk.
func (r reply) ended(err error) (reply, error) {
	_, damaged := errors.AsType[*record.DamageError](err)
	if _, local := errors.AsType[*fs.PathError](err); local || damaged {
		return r, err
	}
	r.unread = err
	return r, nil
}

func (r *reply) read(decoded io.Reader, contentType string, t task) error {
	if r.location != "" {
		return nil
	}
	body := bufio.NewReaderSize(decoded, media.SniffSize)
	start, _ := body.Peek(media.SniffSize) // the next read has the error too
	switch format := media.FormatOf(t.url.String(), contentType, start); {
	case r.status == http.StatusOK && t.Role == asRobots && (format != media.HTML || !bytes.Contains(start, []byte("<"))):
		rules, err := parseRobots(body, "")
		r.sitemaps = rules.sitemaps
		return err
	case r.status == http.StatusOK && t.Role == asSitemap && (format != media.HTML || isSitemap(start)):
		return r.readSitemap(body)
	case r.status == http.StatusOK && t.Modules != nil:
		return r.readStartupScript(body, t)
	case !format.HasLinks():
		r.isFile = format == media.Binary || isAttachment(t.url)
		return nil
	}
	p, err := page.Summarize(body, t.url.String(), contentType)
	if err != nil {
		return err
	}
	r.links, r.fragments = append(r.links, p.Links...), p.Fragments
	r.modules = resourceloader.ModulesOf(p.Source[:min(len(p.Source), resourceloader.HeadSize)])
	if r.isHTML = p.Format == media.HTML; r.isHTML {
		r.look, r.wording = lookOf(p.Text, r.links)
	}
	return nil
}

// readStartupScript links to the scripts that a MediaWiki page's modules come in.
func (r *reply) readStartupScript(body io.Reader, t task) error {
	script, err := io.ReadAll(io.LimitReader(body, page.MaxSize))
	for _, ref := range resourceloader.ScriptURLs(script, t.Modules) {
		if link, err := weburl.Resolve(t.url.String(), ref); err == nil {
			r.links = append(r.links, page.Link{URL: link, Kind: page.Requisite})
		}
	}
	return err
}
