package replay

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"

	"sitewarc/archive/media"
	"sitewarc/archive/page"
	"sitewarc/archive/reader"
	"sitewarc/archive/weburl"
)

// sendRewritten sends a page or style sheet with its links pointing into the
// archive, and anything else as it is.
func (x *exchange) sendRewritten(resp *reader.Response) error {
	c := resp.Capture
	body := bufio.NewReaderSize(resp, media.SniffSize)
	start, err := body.Peek(media.SniffSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	resp.LoadAs(x.use(), start)
	format := media.FormatOf(c.URL, resp.ContentType(), start)
	if u, _ := weburl.Split(c.URL); !format.HasLinks() || !u.IsHTTP() || resp.Size > page.MaxSize {
		return x.sendPayload(resp, body)
	}
	p, err := page.Read(body, c.URL, resp.ContentType())
	if errors.Is(err, page.ErrTooLarge) {
		return x.sendAfresh(c)
	} else if err != nil {
		return err
	}

	timestamp := c.Timestamp
	if format == media.CSS { // its pictures should suit the page that asks for it
		timestamp = cmp.Or(x.asked.last, timestamp)
	}
	banner, err := x.banner(resp, p, format)
	if err != nil {
		return err
	}
	hasFrames := false
	text := p.Rewrite(page.RewriteOptions{Banner: banner, Link: func(l page.Mention) string {
		hasFrames = hasFrames || l.Kind == page.Frame
		return x.asked.mode.path(timestamp, x.spelling(l))
	}})

	x.describe(resp)
	// In a sandbox, a link in one frame cannot load a page into another.
	x.confine(hasFrames && !mayRefresh(text))
	x.w.Header().Set("Content-Type", p.ContentType())
	x.w.Header().Set("Content-Length", strconv.Itoa(len(text)))
	x.w.WriteHeader(statusOf(resp))
	_, _ = x.w.Write(text) // the client has gone
	return nil
}

// use returns what the browser loads the answer as.
func (x *exchange) use() media.Use {
	switch {
	case x.destination() == "script":
		return media.AsScript
	case x.destination() == "style", strings.HasPrefix(x.r.Header.Get("Accept"), "text/css"):
		return media.AsStyle
	}
	return 0
}

// spelling returns a link's legacy URL if only that was saved.
func (x *exchange) spelling(l page.Mention) string {
	saved := func(url string) bool {
		_, err := x.reader.Nearest(url, "", func(c reader.Capture) bool { return c.Status < http.StatusBadRequest })
		return err == nil
	}
	if l.Legacy != "" && !saved(l.URL) && saved(l.Legacy) {
		return l.Legacy
	}
	return l.URL
}

// followScript tells the page around the frame where a click has led.
const followScript = `<script>parent.postMessage({sitewarc:location.pathname+location.search},"*")</script>`

// banner returns what to add to a page. Only a window gets the bar.
func (x *exchange) banner(resp *reader.Response, p *page.Page, format media.Format) (string, error) {
	switch {
	case format != media.HTML:
		return "", nil
	case x.inFrame() && x.asked.mode == scripted:
		return followScript, nil
	case x.inFrame():
		return "", nil
	}
	b, err := x.newBar(resp.Capture)
	if err != nil {
		return "", err
	}
	b.Status, b.Truncated = resp.Head.Status, resp.Truncated
	for _, l := range p.Mentions() {
		if l.Kind == page.Refresh { // the sandbox stops it, so let the reader follow
			b.Forward = rewritten.path(resp.Capture.Timestamp, x.spelling(l))
			break
		}
	}
	var markup strings.Builder
	err = templates.ExecuteTemplate(&markup, "bar", b)
	return markup.String(), err
}
