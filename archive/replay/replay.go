// Package replay serves an archive's captures over HTTP, at the addresses that
// the Wayback Machine made familiar:
//
//	/web/<timestamp>/<url>      the nearest capture, with its links rewritten and its scripts off
//	/web/<timestamp>id_/<url>   its payload unchanged, with Range support
//	/run/<timestamp>/<url>      the capture with its scripts on
//
// A browser's window never holds a capture itself. It holds the frame page
// (frame.go), which has the bar and shows the capture in a frame. With scripts on,
// that frame is at a replay origin (origin.go), where a shim (shim.go) maps the
// absolute URLs that scripts ask for.
//
// Captures are untrusted. policy.go holds all that confines them, and says why.
package replay

import (
	"bufio"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	"sitewarc/archive/media"
	"sitewarc/archive/reader"
	"sitewarc/archive/record"
)

// Server replays an archive. Its handlers must not be put behind a [http.ServeMux],
// which would clean the slashes of an archived URL away.
type Server struct {
	archive   *reader.Follower
	keys      originKeys
	opening   chan struct{} // holds a token for each capture that is being opened
	largePage chan struct{} // holds a token while one is being rewritten
	warn      func(string)
}

// New returns a Server of the captures in archive. It tells warn, from any goroutine,
// of each page that it could not rewrite in full.
func New(archive *reader.Follower, warn func(string)) *Server {
	return &Server{
		archive: archive, warn: warn, keys: newOriginKeys(),
		opening: make(chan struct{}, maxOpening), largePage: make(chan struct{}, 1),
	}
}

// An exchange is one request being answered.
type exchange struct {
	*Server
	w      http.ResponseWriter
	r      *http.Request
	reader *reader.Reader
	asked  address
	origin replayOrigin // if the mode is scripted

	endTurn func() // set once it is its turn to rewrite a large page
}

func (s *Server) newExchange(w http.ResponseWriter, r *http.Request) *exchange {
	w.Header().Set("Cache-Control", "private, no-cache") // a run may add a nearer capture
	w.Header().Set("Vary", "Sec-Fetch-Dest, Accept, Upgrade-Insecure-Requests, Origin")
	return &exchange{Server: s, w: w, r: r}
}

// ServeHTTP answers the paths under /web/ and /run/. It trusts a request's Host.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x := s.newExchange(w, r)
	var err error
	if x.asked, err = parseAddress(r.URL); err == nil {
		// The frame page knows where its frame is, and leaves it to us to say what that means.
		if o, url, ok := s.keys.archivedURL(x.asked.url); ok {
			x.asked, err = newAddress(x.asked.mode, o.date, url)
		}
	}
	if err != nil {
		x.notifyBadAddress(err)
		return
	}
	x.answer()
}

// ServeOrigin answers the requests for hosts under .localhost, where scripts run.
func (s *Server) ServeOrigin(w http.ResponseWriter, r *http.Request) {
	x := s.newExchange(w, r)
	origin, valid := parseOrigin(r.Host)
	viewer, known := s.keys.viewerOf(origin)
	if !valid || !known {
		x.notify(http.StatusForbidden, notice{Title: "This address has expired",
			Text: "The addresses at which scripts run last until the server stops. Reload the page."})
		return
	}
	var err error
	x.origin = origin
	switch x.asked, err = newAddress(scripted, origin.date, origin.archived()+pathAndQuery(r.URL)); {
	case err != nil:
		x.notifyBadAddress(err)
	case x.destination() == "document":
		http.Redirect(w, r, viewer+running.path(origin.date, x.asked.url), http.StatusSeeOther)
	case x.destination() == "", x.destination() == "serviceworker":
		http.Error(w, "scripts run only in the frame of a page under /run/", http.StatusForbidden)
	case x.isPreflight():
		x.allowPreflight()
	case strings.HasPrefix(r.URL.Path, shimFolder):
		x.serveShimFolder()
	default:
		x.answer()
	}
}

func (x *exchange) answer() {
	rd, release := x.archive.Reader(x.r.Context())
	defer release()
	x.reader = rd
	c, err := x.lookUp()
	if err == nil {
		err = x.send(c)
	}
	if errors.Is(err, errLargePage) {
		err = x.sendInTurn(c)
	}
	switch {
	case err == nil:
	case x.wantsFrame():
		// Its frame will meet the same error, and say what it is.
		x.sendFrameWithout(c, err)
	default:
		x.notifyError(err)
	}
}

// send sends c, or a whole capture in its place. It returns an error only if it has sent nothing.
func (x *exchange) send(c reader.Capture) error {
	if !x.isRead() && x.asked.mode != identical && (x.destination() == "document" || x.inFrame()) {
		// The reply to a form gets an address of its own, which the bar can describe and a reader can keep.
		x.confine(false)
		x.w.Header().Set("Location", x.link(lookupURL(c)))
		x.w.WriteHeader(http.StatusSeeOther)
		return nil
	}
	resp, err := x.openWhole(c)
	if err != nil {
		return err
	}
	defer resp.Close()
	if target := redirectTarget(resp); target != "" {
		return x.sendRedirect(resp, target)
	}
	if x.asked.mode == identical {
		return x.sendPayload(resp, resp)
	}

	body := bufio.NewReaderSize(resp, media.SniffSize)
	start, err := body.Peek(media.SniffSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	resp.LoadAs(x.use(), start)
	format := media.FormatOf(resp.Capture.URL, resp.ContentType(), start)
	bodiless := len(start) == 0 && resp.Head.Status >= http.StatusMultipleChoices
	switch {
	case x.wantsFrame() && (!x.isWindow() || bodiless || format == media.HTML || isShownByBrowsers(resp, start)):
		return x.sendFrame(resp)
	case bodiless && x.isNavigation():
		x.notifyBodiless(resp)
		return nil
	case x.asked.mode == scripted:
		return x.sendScripted(resp, body, format)
	}
	return x.sendScriptless(resp, body, format)
}

// link returns the address of a URL in the mode and at the date that were asked for.
func (x *exchange) link(url string) string {
	if x.asked.mode == scripted {
		return x.origin.at(url)
	}
	return x.asked.mode.path(x.asked.date, url)
}

// destination returns what the browser wants the answer for. Browsers say so
// only to loopback and https servers.
func (x *exchange) destination() string { return x.r.Header.Get("Sec-Fetch-Dest") }

func (x *exchange) inFrame() bool {
	switch x.destination() {
	case "iframe", "frame", "object", "embed":
		return true
	}
	return false
}

// isNavigation reports whether the answer may be shown by itself, and not as part of a page.
func (x *exchange) isNavigation() bool {
	return x.destination() == "" || x.destination() == "document" || x.inFrame()
}

// use returns what the browser loads the answer as.
func (x *exchange) use() media.Use {
	switch {
	case x.destination() == "script", x.isWorker():
		return media.AsScript
	case x.destination() == "style", strings.HasPrefix(x.r.Header.Get("Accept"), "text/css"):
		return media.AsStyle
	}
	return 0
}

func (x *exchange) isWorker() bool {
	return x.destination() == "worker" || x.destination() == "sharedworker"
}

// host returns the request's Host, for its Hostname and Port.
func (x *exchange) host() *url.URL { return &url.URL{Host: x.r.Host} }

func mediaTypeOf(resp *reader.Response) string { return record.MediaType(resp.ContentType()) }
