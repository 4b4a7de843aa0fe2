// Package replay serves an archive's captures over HTTP, at the addresses that
// the Wayback Machine made familiar:
//
//	/web/<timestamp>/<url>      the nearest capture, with links rewritten and a bar
//	/web/<timestamp>id_/<url>   its payload unchanged, with Range support
//	/run/<timestamp>/<url>      the page in a frame in which its scripts run
//
// Captures are untrusted. policy.go holds all that confines them, and says why.
package replay

import (
	"errors"
	"net/http"
	"strings"

	"sitewarc/archive/reader"
	"sitewarc/archive/record"
	"sitewarc/archive/weburl"
)

// Handler answers the paths under /web/ and /run/. It must not be put behind a
// [http.ServeMux], which would clean the archived URL's slashes away, and it
// trusts a request's Host.
type Handler struct{ Archive *reader.Follower }

// An exchange is one request being answered.
type exchange struct {
	w      http.ResponseWriter
	r      *http.Request
	reader *reader.Reader
	asked  address
}

func (h Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	rd, release := h.Archive.Reader(r.Context())
	defer release()
	x := &exchange{w: w, r: r, reader: rd}
	w.Header().Set("Cache-Control", "private, no-cache") // a run may add a nearer capture
	w.Header().Set("Vary", "Sec-Fetch-Dest, Accept")
	var err error
	if x.asked, err = parseAddress(r.URL); err != nil {
		x.notify(http.StatusBadRequest, notice{Title: "This is not an address in the archive", Text: err.Error()})
		return
	}
	switch err := x.answer(); {
	case errors.Is(err, reader.ErrNoCapture):
		x.notify(http.StatusNotFound, notice{Title: "Not in this archive", URL: x.asked.url,
			Text: "No capture of this URL was saved, at any date."})
	case err != nil:
		x.notify(http.StatusInternalServerError, notice{Title: "This capture cannot be read", URL: x.asked.url,
			Text: err.Error(), Damage: true})
	}
}

// answer returns an error only if it has sent nothing.
func (x *exchange) answer() error {
	c, err := x.nearest(x.asked.url, func(reader.Capture) bool { return true })
	if err != nil {
		return err
	}
	return x.send(c)
}

// openWhole opens c, or if that is partial the nearest whole capture of its page.
// A reader who names c's very second gets another only from that second.
func (x *exchange) openWhole(c reader.Capture) (*reader.Response, error) {
	resp, err := x.reader.Open(c)
	if err != nil || !resp.Partial() {
		return resp, err
	}
	named := x.asked.first == c.Timestamp && x.asked.last == c.Timestamp &&
		(x.destination() == "" || x.destination() == "document" || x.inFrame())
	whole, err := x.nearest(x.asked.url, func(other reader.Capture) bool {
		return (!named || other.Timestamp == c.Timestamp) && weburl.PageOf(other.URL) == weburl.PageOf(c.URL) && x.isWhole(other)
	})
	if err != nil {
		return resp, nil //nolint:nilerr // the part is the best there is
	}
	_ = resp.Close() // it was only read
	return x.reader.Open(whole)
}

func (x *exchange) isWhole(c reader.Capture) bool {
	resp, err := x.reader.Open(c)
	if err != nil {
		return false
	}
	defer resp.Close()
	return record.Successful(resp.Head.Status) && !resp.Partial()
}

// nearest prefers, for a short timestamp, the last capture within its period.
func (x *exchange) nearest(url string, accept func(reader.Capture) bool) (reader.Capture, error) {
	first, last := x.asked.first, x.asked.last
	best, err := x.reader.Nearest(url, last, accept)
	if err != nil || first == last || best.Timestamp <= last {
		return best, err
	}
	within, err := x.reader.Nearest(url, last, func(c reader.Capture) bool {
		return first <= c.Timestamp && c.Timestamp <= last && c.Is(url) == best.Is(url) && accept(c)
	})
	if errors.Is(err, reader.ErrNoCapture) {
		return best, nil
	}
	return within, err
}

// send sends c, or a whole capture in its place.
func (x *exchange) send(c reader.Capture) error {
	resp, err := x.openWhole(c)
	if err != nil {
		return err
	}
	defer resp.Close()
	if x.asked.mode == framing {
		return x.sendFrame(resp.Capture)
	}
	target := redirectTarget(resp)
	switch {
	case target != "":
		return x.sendRedirect(resp, target)
	case x.asked.mode == identical:
		return x.sendPayload(resp, resp)
	}
	return x.sendRewritten(resp)
}

// redirectTarget returns where a capture leads, or "" if that is no web URL.
func redirectTarget(resp *reader.Response) string {
	location := strings.TrimSpace(resp.Head.Fields.Get("Location"))
	if !record.IsRedirect(resp.Head.Status) || location == "" {
		return ""
	}
	target, _ := weburl.Resolve(resp.Capture.URL, location) // "" for such as mailto:
	if _, fragment, found := strings.Cut(location, "#"); found && target != "" {
		target += "#" + weburl.TargetURI(fragment)
	}
	return target
}
