package replay

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"sitewarc/archive/media"
	"sitewarc/archive/page"
	"sitewarc/archive/parallel"
	"sitewarc/archive/reader"
	"sitewarc/archive/record"
	"sitewarc/archive/weburl"
)

// Rewriting takes many times a page's size in memory, so pages from this size on take turns.
const largePageSize = 128 << 10

// errLargePage says that a page must be sent by [exchange.sendInTurn].
var errLargePage = errors.New("the page is large")

// sendScriptless sends a page or style sheet with all its links pointing into
// the archive, and anything else as it is.
func (x *exchange) sendScriptless(resp *reader.Response, body io.Reader, format media.Format) error {
	if !canRewrite(resp, format) {
		return x.sendPayload(resp, body)
	}
	// What a page loads should suit its capture, but where it leads keeps the date that was asked for.
	requisiteDate, linkMode := resp.Capture.Timestamp, rewritten
	if format == media.CSS {
		requisiteDate = cmp.Or(x.asked.date, requisiteDate)
	}
	if x.asked.mode == nested {
		linkMode = nested
	}
	hasFrames := false
	link := func(l page.Mention) string {
		switch l.Kind {
		case page.Requisite:
			return rewritten.path(requisiteDate, x.savedSpelling(l))
		case page.Frame:
			hasFrames = true
			return nested.path(x.asked.date, x.savedSpelling(l))
		}
		return linkMode.path(x.asked.date, x.savedSpelling(l))
	}
	return x.sendRewritten(resp, body, page.RewriteOptions{Link: link}, func(text []byte) bool {
		return (hasFrames || x.asked.mode == nested) && !mayRefresh(text)
	})
}

// sendScripted sends a capture from a replay origin. A document gets the shim, and
// has its absolute links mapped. What a script fetches reaches it as it was stored.
func (x *exchange) sendScripted(resp *reader.Response, body io.Reader, format media.Format) error {
	isDocument := x.inFrame() && format == media.HTML
	switch {
	case isDocument && x.inOtherFolder(resp.Capture):
		x.confineScripted()
		http.Redirect(x.w, x.r, x.link(weburl.TargetURI(resp.Capture.URL)), http.StatusFound)
		return nil
	case (isDocument || x.destination() == "style") && canRewrite(resp, format):
		link := func(l page.Mention) string {
			if url := x.savedSpelling(l); l.Absolute || url != l.URL {
				return x.link(url)
			}
			return ""
		}
		head := fmt.Sprintf(`<script src="%s%s"></script>`, x.origin, shimPath)
		return x.sendRewritten(resp, body, page.RewriteOptions{Link: link, Head: head}, func([]byte) bool { return false })
	case x.isWorker():
		return x.sendChanged(resp, io.MultiReader(strings.NewReader(x.shim(sharedShim)), body))
	}
	if renamed := x.renameCallback(resp, body); renamed != nil {
		return x.sendChanged(resp, renamed)
	}
	return x.sendPayload(resp, body)
}

// inOtherFolder reports whether c stands in for a URL that differs in its final
// slash, from which the page's relative links would lead astray.
func (x *exchange) inOtherFolder(c reader.Capture) bool {
	asked, _ := weburl.Split(x.asked.url)
	stored, _ := weburl.Split(c.URL)
	if !x.isRead() || strings.HasSuffix(asked.Path, "/") == strings.HasSuffix(stored.Path, "/") {
		return false
	}
	there, err := x.nearest(c.URL, nil)
	return err == nil && there == c // or it might send the browser back
}

func canRewrite(resp *reader.Response, format media.Format) bool {
	u, _ := weburl.Split(resp.Capture.URL)
	return format.HasLinks() && u.IsHTTP() && resp.Size <= page.MaxSize
}

// savedSpelling returns a link's legacy URL if only that was saved.
func (x *exchange) savedSpelling(l page.Mention) string {
	if l.Legacy != "" && !x.isSaved(l.URL) && x.isSaved(l.Legacy) {
		return l.Legacy
	}
	return l.URL
}

// sendRewritten sends a page as the options change it. noSandbox judges the result for [exchange.confine].
func (x *exchange) sendRewritten(
	resp *reader.Response, body io.Reader, options page.RewriteOptions, noSandbox func([]byte) bool,
) error {
	start, err := io.ReadAll(io.LimitReader(body, largePageSize))
	if err != nil {
		return err
	}
	if len(start) == largePageSize && x.endTurn == nil {
		return errLargePage
	}
	// The result waits in a spool, so that a slow client holds neither memory nor a turn.
	spool := record.NewSpool("")
	defer spool.Close()
	err = x.rewrite(spool, resp, io.MultiReader(bytes.NewReader(start), body), options, noSandbox)
	if x.endTurn != nil {
		x.endTurn()
	}
	if errors.Is(err, page.ErrTooLarge) {
		return x.sendAfresh(resp.Capture)
	} else if err != nil {
		return err
	}
	x.describe(resp)
	x.w.Header().Set("Content-Length", strconv.FormatInt(spool.Size(), 10))
	x.w.WriteHeader(statusOf(resp))
	_, _ = spool.WriteTo(x.w) // the client has gone
	return nil
}

// rewrite writes the changed page to spool, and sets the headers that depend on it.
func (x *exchange) rewrite(
	spool *record.Spool, resp *reader.Response, body io.Reader, options page.RewriteOptions, noSandbox func([]byte) bool,
) error {
	p, err := page.Read(body, resp.Capture.URL, resp.ContentType())
	if err != nil {
		return err
	}
	if cut := p.Cut(); cut != nil {
		x.warn(fmt.Sprintf("%.200q: %v", resp.Capture.URL, cut))
	}
	options.Stored = func(l page.Mention) bool { return x.isSaved(x.savedSpelling(l)) }
	text := p.Rewrite(options)
	if _, err := spool.Write(text); err != nil {
		return fmt.Errorf("keep the rewritten page in the temporary folder: %w", err)
	}
	x.confine(noSandbox(text))
	x.w.Header().Set("Content-Type", p.ContentType())
	return nil
}

// sendInTurn sends a large page once no other is being rewritten. It has nothing open while it waits.
func (x *exchange) sendInTurn(c reader.Capture) error {
	if err := parallel.Acquire(x.r.Context(), x.largePage); err != nil {
		return err
	}
	x.endTurn = sync.OnceFunc(func() { <-x.largePage })
	defer x.endTurn()
	return x.send(c)
}
