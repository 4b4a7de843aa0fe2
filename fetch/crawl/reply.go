package crawl

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"strconv"
	"strings"
	"sync"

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
	challenge string // the service whose challenge it is
	signature signature
	// isPermalink is true if the reply says which page it is, or which part of one, as a forum's
	// link to one post does. It is rightly like that page's other URLs.
	isPermalink bool

	links     []page.Link
	fragments int
	sitemaps  []string
	isHTML    bool
	isShell   bool     // it shows nothing until its scripts have run
	isFile    bool     // a picture or a download
	software  []string // the kinds that its source gives away
	text      []byte   // what a reader sees of an HTML page
	linkBytes int      // the length of a sitemap's links together
	modules   *resourceloader.Modules
	unread    error // why its links could not all be found
	cutAt     int64 // where Options.MaxBodySize cut it, or 0; robots.txt has a limit of its own
}

func (c *Crawl) readExchange(x *live.Exchange, t task) (reply, error) {
	r := newReply(x.Head, x.Payload.Digest(), t)
	if x.Draft.Truncated == live.CutBySize && t.Role != asRobots {
		r.cutAt = x.Payload.Size()
	}
	body, err := x.Payload.Decoded(x.Head)
	if err == nil {
		defer body.Close()
		err = r.read(c, body, x.Head.Fields.Get("Content-Type"), t)
	}
	return r.ended(err, t)
}

func (c *Crawl) readStored(rec *resume.Record, t task) (reply, error) {
	r := reply{status: rec.ReplayStatus(), digest: rec.Digest}
	isMedia := rec.Collection == string(layout.Media) && t.Role != asSitemap
	r.isFile = isMedia
	if isMedia && rec.Revision != "" { // only a whole capture has validators
		return r, nil
	}
	var bodyErr error
	err := c.site.Read(*rec, func(resp *reader.Response) error {
		if !isMedia {
			r = newReply(resp.Head, rec.Digest, t)
			bodyErr = r.read(c, resp, resp.ContentType(), t)
		}
		if resp.Header.Get("WARC-Truncated") == live.CutBySize && t.Role != asRobots {
			r.cutAt, _ = strconv.ParseInt(resp.Head.Fields.Get("Content-Length"), 10, 64) // it is true of what is stored
		}
		return nil
	})
	if err != nil || isMedia {
		return r, err
	}
	return r.ended(bodyErr, t)
}

func newReply(head *record.HTTPHead, digest string, t task) reply {
	r := reply{status: head.Status, digest: digest, setCookie: head.Fields.Get("Set-Cookie") != "", challenge: challengeInHead(head)}
	if location := head.Fields.Get("Location"); record.IsRedirect(r.status) && location != "" {
		r.location, _ = weburl.Resolve(t.url.String(), location) // one that is not http leads nowhere
		_, anchor, _ := strings.Cut(location, "#")
		r.isPermalink = anchor != "" && !strings.ContainsAny(anchor[:1], "/!")
	} else if value := head.Fields.Get("Refresh"); value != "" {
		r.links = page.RefreshLinks(t.url.String(), value)
	}
	return r
}

// ended tells a fault of the body, which is the site's, from one of our own disk.
func (r reply) ended(err error, t task) (reply, error) {
	_, damaged := errors.AsType[*record.DamageError](err)
	if _, local := errors.AsType[*fs.PathError](err); local || damaged {
		return r, err
	}
	r.unread, r.signature = err, signatureOf(r, t)
	return r, nil
}

func (r *reply) read(c *Crawl, decoded io.Reader, contentType string, t task) error {
	if r.location != "" {
		return nil
	}
	gated := &gatedBody{Reader: decoded, gate: &c.largeBody}
	defer gated.release()
	body := bufio.NewReaderSize(gated, media.SniffSize)
	start, _ := body.Peek(media.SniffSize) // the next read has the error too
	switch format := media.FormatOf(t.url.String(), contentType, start); {
	case r.status == http.StatusOK && t.Role == asRobots && (format != media.HTML || !bytes.Contains(start, []byte("<"))):
		rules, err := parseRobots(body, "")
		r.sitemaps = rules.sitemaps
		return err
	case r.status == http.StatusOK && (t.Role == asSitemap && format != media.HTML || t.Role != asFile && isSitemap(start)):
		return r.readSitemap(body, t.url.String())
	case r.status == http.StatusOK && t.Modules != nil:
		return r.readStartupScript(body, t)
	case !page.HasLinks(t.url.String(), contentType, start):
		r.isFile = format == media.Binary || isAttachment(t.url)
		return nil
	}
	return r.readPage(body, contentType, t, c.rules)
}

// readPage reads HTML, a style sheet or a script.
func (r *reply) readPage(body io.Reader, contentType string, t task, rules Rules) error {
	p, err := page.Summarize(body, t.url.String(), contentType)
	if err != nil {
		return err
	}
	r.links, r.fragments = append(r.links, p.Links...), p.Fragments
	for _, worker := range p.Workers { // relative to the page that runs the script
		if url, err := weburl.Resolve(cmp.Or(t.item.Referrer, t.url.String()), worker); err == nil {
			r.links = append(r.links, page.Link{URL: url, Kind: page.Requisite, From: page.FromScript})
		}
	}
	if r.isHTML = p.Format == media.HTML; r.isHTML {
		r.software, r.text, r.isShell = rules.markedInPage(p.Source), p.Text, isShell(p)
		r.links = append(r.links, generatorFiles(p, t.url.String())...)
		r.isPermalink = isOtherQueryFor(t.url, p.Canonical)
		r.challenge = cmp.Or(r.challenge, challengeInPage(p.Source, p.Text))
		r.modules = resourceloader.ModulesOf(p.Source[:min(len(p.Source), resourceloader.HeadSize)])
	}
	return p.Cut
}

// isOtherQueryFor reports whether u is its canonical URL with another query, as
// viewtopic.php?p=9 is for viewtopic.php?t=1. A notice would name the home page, or itself.
func isOtherQueryFor(u weburl.URL, canonical string) bool {
	if canonical == "" {
		return false
	}
	resolved, _ := weburl.Resolve(u.String(), canonical)
	other := split(resolved)
	return other.Path == u.Path && other.Query != "" && other.Query != u.Query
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

// gatedBody lets one large body be parsed at a time, since that takes many times its size in memory.
type gatedBody struct {
	io.Reader
	gate *sync.Mutex
	read int
	held bool
}

func (b *gatedBody) Read(p []byte) (int, error) {
	const large = 2 << 20
	if b.read > large && !b.held {
		b.gate.Lock()
		b.held = true
	}
	n, err := b.Reader.Read(p)
	b.read += n
	return n, err
}

func (b *gatedBody) release() {
	if b.held {
		b.gate.Unlock()
	}
}
