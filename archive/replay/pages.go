package replay

import (
	"bytes"
	"crypto/rand"
	"embed"
	"html/template"
	"net/http"

	"sitewarc/archive/reader"
	"sitewarc/archive/weburl"
)

//go:embed templates
var templateFiles embed.FS

var templates = template.Must(template.ParseFS(templateFiles, "templates/*"))

// A bar steps through the history of the page on show. Its markup is ASCII, so
// that it suits a page in any charset.
type bar struct {
	reader.Neighbours
	Capture   reader.Capture
	Scripts   bool   // they are running
	Status    int    // 0 if it is not known
	Truncated bool   // only the page's start was captured
	Forward   string // where the page's meta refresh leads
}

func (x *exchange) newBar(c reader.Capture) (bar, error) {
	neighbours, err := x.reader.Neighbours(c)
	return bar{Neighbours: neighbours, Capture: c, Scripts: x.asked.mode == framing, Status: c.Status}, err
}

// URL returns the page's URL.
func (b bar) URL() string { return weburl.TargetURI(b.Capture.URL) }

// A step is a link to another capture, or a place held for one.
type step struct {
	Name, Label, Path string
	Capture           reader.Capture
}

// Step returns the link to c that keeps scripts as they are.
func (b bar) Step(name, label string, c reader.Capture) step {
	s, m := step{Name: name, Label: label, Capture: c}, rewritten
	if b.Scripts {
		m = framing
	}
	if c.URL != "" {
		s.Path = m.path(c.Timestamp, weburl.TargetURI(c.URL))
	}
	return s
}

// Switched returns the address of this capture with scripts turned on or off.
func (b bar) Switched() string {
	if b.Scripts {
		return rewritten.path(b.Capture.Timestamp, b.URL())
	}
	return framing.path(b.Capture.Timestamp, b.URL())
}

// ownPolicy starts the policy of a page that holds nothing but our own markup.
const ownPolicy = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'; "

// sendFrame sends the page within which a capture's scripts may run.
func (x *exchange) sendFrame(c reader.Capture) error {
	b, err := x.newBar(c)
	if err != nil {
		return err
	}
	nonce := rand.Text()
	x.protect(ownPolicy + "frame-ancestors 'none'; frame-src " + x.source("/web/") +
		"; connect-src " + x.source("/run/") + "; script-src 'nonce-" + nonce + "'")
	x.w.Header().Set("Memento-Datetime", c.Time().Format(http.TimeFormat))
	x.sendOwn(http.StatusOK, "frame.html", struct {
		Bar         bar
		Path, Nonce string
	}{b, scripted.path(c.Timestamp, b.URL()), nonce})
	return nil
}

// A notice takes the place of a capture that cannot be shown.
type notice struct {
	Title, Text, URL string
	Damage           bool
}

func (x *exchange) notify(status int, n notice) {
	x.protect(ownPolicy + "script-src 'none'")
	x.sendOwn(status, "notice.html", n)
}

func (x *exchange) sendOwn(status int, name string, data any) {
	var text bytes.Buffer
	if err := templates.ExecuteTemplate(&text, name, data); err != nil {
		http.Error(x.w, err.Error(), http.StatusInternalServerError)
		return
	}
	x.w.Header().Del("Location")
	x.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	x.w.WriteHeader(status)
	_, _ = text.WriteTo(x.w) // the client has gone
}
