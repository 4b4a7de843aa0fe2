package replay

import (
	"bytes"
	"cmp"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"sync"

	"sitewarc/archive/reader"
	"sitewarc/archive/weburl"
)

//go:embed templates
var templateFiles embed.FS

// templates are parsed at their first use, which spares every other command the time.
var templates = sync.OnceValue(func() *template.Template { return template.Must(template.ParseFS(templateFiles, "templates/*")) })

// A notice takes the place of a capture that cannot be shown.
type notice struct {
	Title, Text, URL string
	Damage           bool
	Links            []noticeLink
	Shim             string // its address, at a replay origin
}

type noticeLink struct{ Text, Href string }

func (x *exchange) notifyBadAddress(err error) {
	x.notify(http.StatusBadRequest, notice{Title: "This is not an address in the archive", Text: err.Error()})
}

// notifyError explains why the URL that was asked for has no answer.
func (x *exchange) notifyError(err error) {
	status, n := http.StatusNotFound, notice{URL: x.asked.url}
	u, _ := weburl.Split(x.asked.url)
	withoutQuery := u.Origin() + u.Path
	redirect, onlyRedirects := errors.AsType[endlessRedirect](err)
	switch {
	case onlyRedirects:
		n.Title, n.URL = "Only a redirect was saved", redirect.target
		n.Text = "The archive holds a redirect to this URL, but not the page that it led to."
	case !errors.Is(err, reader.ErrNoCapture):
		status, n.Title, n.Text, n.Damage = http.StatusInternalServerError, "This capture cannot be read", err.Error(), true
	case !x.isRead():
		n.Title = "This form cannot be sent"
		n.Text = "Nothing was sent to the site, and the archive holds no answer to what you entered."
		n.Links = x.linkIfSaved("The page at this URL", x.asked.url)
	case u.Query != "":
		n.Title, n.Text = "Not in this archive", "No capture of this URL was saved. An archive cannot answer a new search or form."
		n.Links = x.linkIfSaved("The page without its query", withoutQuery)
	default:
		n.Title, n.Text = "Not in this archive", "No capture of this URL was saved, at any date."
	}
	x.notify(status, n)
}

// notifyBodiless stands in for an error or a dead-end redirect that came without a page.
func (x *exchange) notifyBodiless(resp *reader.Response) {
	x.describe(resp)
	status := statusOf(resp)
	x.notify(status, notice{
		Title: fmt.Sprint("Saved as ", status, " ", http.StatusText(status)), URL: x.asked.url,
		Text:  "On " + resp.Capture.Time().Format("2 January 2006") + " the site gave this answer, with no page.",
		Links: x.viewerLinks(noticeLink{"Other captures of it", "/timeline?url=" + url.QueryEscape(x.asked.url)}),
	})
}

func (x *exchange) notifyNoScripts(cause error) {
	n := notice{Title: "Scripts cannot run here", URL: x.asked.url, Text: "They run only in pages that came over http or https."}
	if errors.Is(cause, errNotLoopback) {
		port := cmp.Or(x.host().Port(), "8080")
		n.Text = fmt.Sprintf("They run only when the browser reaches the viewer as localhost or 127.0.0.1. From another machine, "+
			"open a tunnel with ssh -L %s:127.0.0.1:%[1]s %s, and go to http://127.0.0.1:%[1]s/.", port, x.host().Hostname())
	}
	n.Links = []noticeLink{{"Show it without scripts", rewritten.path(x.asked.date, x.asked.url)}}
	x.notify(http.StatusNotImplemented, n)
}

// linkIfSaved returns a link to a page, or none if the archive lacks that too.
func (x *exchange) linkIfSaved(text, url string) []noticeLink {
	if !x.isNavigation() || !x.isSaved(url) {
		return nil
	}
	if x.asked.mode == scripted {
		return []noticeLink{{text, x.link(url)}}
	}
	return []noticeLink{{text, rewritten.path(x.asked.date, url)}}
}

// viewerLinks returns none at a replay origin, from which the viewer cannot be reached. The bar has them there.
func (x *exchange) viewerLinks(links ...noticeLink) []noticeLink {
	if x.asked.mode == scripted {
		return nil
	}
	return links
}

// notify sends a notice, with the ways onward that suit any.
func (x *exchange) notify(status int, n notice) {
	if u, ok := weburl.Split(n.URL); ok {
		if n.Damage {
			n.Links = x.viewerLinks(noticeLink{"Other captures of it", "/timeline?url=" + url.QueryEscape(n.URL)})
		}
		if u.Path+u.Query != "/" {
			n.Links = append(n.Links, x.linkIfSaved("The site's home page", u.Origin()+"/")...)
		}
		n.Links = append(n.Links, x.viewerLinks(
			noticeLink{"What was saved nearby", "/browse?near=" + url.QueryEscape(n.URL)}, noticeLink{"Search the archive", "/search"})...)
	}
	n.Links = append(n.Links, x.viewerLinks(noticeLink{"Overview", "/"})...)
	if x.asked.mode == scripted {
		n.Shim = shimPath
		x.confineScripted()
	} else {
		x.confineOwn()
	}
	x.sendOwn(status, "notice.html", n)
}

func (x *exchange) sendOwn(status int, name string, data any) {
	var text bytes.Buffer
	if err := templates().ExecuteTemplate(&text, name, data); err != nil {
		http.Error(x.w, err.Error(), http.StatusInternalServerError)
		return
	}
	x.w.Header().Del("Location")
	x.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	x.w.WriteHeader(status)
	_, _ = text.WriteTo(x.w) // the client has gone
}
