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

	"sitewarc/archive"
	"sitewarc/archive/page"
	"sitewarc/archive/record"
)

// Handler answers the paths under /web/ and /run/. It must not be put behind a
// [http.ServeMux], which would clean the archived URL's slashes away, and it
// trusts a request's Host.
type Handler struct{ Archive *archive.Follower }

// An exchange is one request being answered.
type exchange struct {
	w      http.ResponseWriter
	r      *http.Request
	reader *archive.Reader
	asked  address
}

func (h Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	reader, release := h.Archive.Reader(r.Context())
	defer release()
	x := &exchange{w: w, r: r, reader: reader}
	w.Header().Set("Cache-Control", "private, no-cache") // a run may add a nearer capture
	w.Header().Set("Vary", "Sec-Fetch-Dest")
	var err error
	if x.asked, err = parseAddress(r.URL); err != nil {
		x.notify(http.StatusBadRequest, notice{Title: "This is not an address in the archive", Text: err.Error()})
		return
	}
	switch err := x.answer(); {
	case errors.Is(err, archive.ErrNoCapture):
		x.notify(http.StatusNotFound, notice{Title: "Not in this archive", URL: x.asked.url,
			Text: "No capture of this URL was saved, at any date."})
	case err != nil:
		x.notify(http.StatusInternalServerError, notice{Title: "This capture cannot be read", URL: x.asked.url,
			Text: err.Error(), Damage: true})
	}
}

// answer returns an error only if it has sent nothing.
func (x *exchange) answer() error {
	c, err := x.nearest(x.asked.url, func(archive.Capture) bool { return true })
	if err != nil {
		return err
	}
	if x.asked.mode == framing {
		return x.sendFrame(c)
	}
	return x.send(c)
}

// nearest prefers, for a short timestamp, the last capture within its period.
func (x *exchange) nearest(url string, accept func(archive.Capture) bool) (archive.Capture, error) {
	first, last := x.asked.first, x.asked.last
	best, err := x.reader.Nearest(url, last, accept)
	if err != nil || first == last || best.Timestamp <= last {
		return best, err
	}
	within, err := x.reader.Nearest(url, last, func(c archive.Capture) bool {
		return first <= c.Timestamp && c.Timestamp <= last && c.Is(url) == best.Is(url) && accept(c)
	})
	if errors.Is(err, archive.ErrNoCapture) {
		return best, nil
	}
	return within, err
}

func (x *exchange) send(c archive.Capture) error {
	resp, err := x.reader.Open(c)
	if err != nil {
		return err
	}
	defer resp.Close()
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
func redirectTarget(resp *archive.Response) string {
	location := strings.TrimSpace(resp.Head.Fields.Get("Location"))
	if !record.IsRedirect(resp.Head.Status) || location == "" {
		return ""
	}
	target, _ := page.Resolve(resp.Capture.URL, location) // "" for such as mailto:
	if _, fragment, found := strings.Cut(location, "#"); found && target != "" {
		target += "#" + archive.TargetURI(fragment)
	}
	return target
}
