package replay

import (
	"cmp"
	"crypto/rand"
	_ "embed" // for the assets
	"errors"
	"html/template"
	"net/http"
	"regexp"

	"sitewarc/archive/media"
	"sitewarc/archive/reader"
	"sitewarc/archive/weburl"
)

// wantsFrame reports whether the request is for the frame page or its bar.
func (x *exchange) wantsFrame() bool {
	return x.asked.mode == running || x.asked.mode == bar || x.asked.mode == runningBar || x.isWindow()
}

// isWindow reports whether a browser's window asks for a capture without scripts.
// Where a browser names no destination, its frames look the same; frame.js sends them on.
func (x *exchange) isWindow() bool {
	if x.r.Method != http.MethodGet { // a form's data would not reach the frame
		return false
	}
	switch x.asked.mode {
	case rewritten:
		return x.destination() == "document" || x.destination() == "" && x.r.Header.Get("Upgrade-Insecure-Requests") == "1"
	case framed, nested:
		return x.destination() == "document"
	}
	return false
}

var (
	shownType      = regexp.MustCompile(`^(text|image|video|audio)/|^application/((.*\+)?(json|xml)|pdf|(x-)?javascript)$`)
	downloadedText = regexp.MustCompile(`^text/(x-)?(csv|tab-separated-values|calendar|vcard|rtf)$`)
)

// isShownByBrowsers tells a file that needs the bar from one that browsers only download.
func isShownByBrowsers(resp *reader.Response, start []byte) bool {
	mediaType := cmp.Or(mediaTypeOf(resp), media.Sniff(start))
	return shownType.MatchString(mediaType) && !downloadedText.MatchString(mediaType)
}

// barView is what the bar shows: a capture, and the steps through its page's history.
type barView struct {
	reader.Neighbours
	Capture   reader.Capture // zero if none was saved
	Scripts   bool           // they are running
	Status    int            // 0 if it is not known
	Truncated bool           // only the page's start was captured
	asked     address
}

// Missing reports that the URL has no capture.
func (b barView) Missing() bool { return b.Capture.URL == "" }

// URL returns the page's URL.
func (b barView) URL() string { return weburl.TargetURI(cmp.Or(b.Capture.URL, b.asked.url)) }

// Address returns what the browser's address bar should say.
func (b barView) Address() string { return windowMode(b.Scripts).path(b.asked.date, b.asked.url) }

// Switched returns that address with scripts turned on or off.
func (b barView) Switched() string { return windowMode(!b.Scripts).path(b.asked.date, b.asked.url) }

func windowMode(scripts bool) mode {
	if scripts {
		return running
	}
	return rewritten
}

// A step is a link to another capture, or a place held for one.
type step struct {
	Name, Label, Path string
	Capture           reader.Capture
}

// Step returns the link to c that keeps scripts as they are.
func (b barView) Step(name, label string, c reader.Capture) step {
	s := step{Name: name, Label: label, Capture: c}
	if c.URL != "" {
		s.Path = windowMode(b.Scripts).path(c.Timestamp, lookupURL(c))
	}
	return s
}

// frameView is what the frame page is made from.
type frameView struct {
	Bar     barView
	Source  string // the frame's address
	Sandbox string // "" without scripts, when the capture's own policy decides
	Nonce   string
}

var (
	//go:embed assets/frame.css
	frameCSS string
	//go:embed assets/frame.js
	frameJS string
)

// Style returns the page's style sheet.
func (frameView) Style() template.CSS { return template.CSS(frameCSS) }

// Script returns the page's script.
func (frameView) Script() template.JS { return template.JS(frameJS) }

// sendFrame sends the frame page for a capture, or only its bar.
func (x *exchange) sendFrame(resp *reader.Response) error {
	neighbours, err := x.reader.Neighbours(resp.Capture)
	if err != nil {
		return err
	}
	status := http.StatusOK
	if statusOf(resp) >= http.StatusBadRequest {
		status = statusOf(resp)
	}
	x.w.Header().Set("Memento-Datetime", resp.Capture.Time().Format(http.TimeFormat))
	x.sendFrameOf(status, barView{
		Neighbours: neighbours, Capture: resp.Capture, Status: resp.Head.Status, Truncated: resp.Truncated,
	})
	return nil
}

// sendFrameWithout sends the frame page when c is no capture or could not be shown.
func (x *exchange) sendFrameWithout(c reader.Capture, cause error) {
	if errors.Is(cause, reader.ErrNoCapture) {
		x.sendFrameOf(http.StatusNotFound, barView{})
		return
	}
	neighbours, _ := x.reader.Neighbours(c) // without them the bar has no steps
	x.sendFrameOf(http.StatusInternalServerError, barView{Neighbours: neighbours, Capture: c})
}

func (x *exchange) sendFrameOf(status int, b barView) {
	b.asked, b.Scripts = x.asked, x.asked.mode.hasScripts()
	if x.asked.mode == bar || x.asked.mode == runningBar {
		x.confineOwn()
		x.sendOwn(http.StatusOK, "bar", b)
		return
	}
	view := frameView{Bar: b, Source: framed.path(x.asked.date, x.asked.url), Nonce: rand.Text()}
	if b.Scripts {
		origin, err := x.originOfAsked()
		if err != nil {
			x.notifyNoScripts(err)
			return
		}
		view.Source, view.Sandbox = origin.at(x.asked.url), scriptSandbox
	}
	x.confineFramePage(view.Nonce, b.Scripts)
	x.sendOwn(status, "frame.html", view)
}

// originOfAsked returns the replay origin for the page that the viewer was asked for.
func (x *exchange) originOfAsked() (replayOrigin, error) {
	key, loopback := x.keys[x.host().Hostname()]
	if !loopback {
		return replayOrigin{}, errNotLoopback
	}
	u, _ := weburl.Split(x.asked.url)
	o := replayOrigin{date: x.asked.date, scheme: u.Scheme, authority: u.Authority(), key: key, port: x.host().Port()}
	if parsed, ok := parseOrigin(o.host()); !ok || parsed != o {
		return replayOrigin{}, errNoOrigin
	}
	return o, nil
}

var (
	errNotLoopback = errors.New("the viewer is not at a loopback name")
	errNoOrigin    = errors.New("the URL has no http or https host")
)
