package viewer

import (
	"bytes"
	"embed"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"sitewarc/archive/reader"
	"sitewarc/archive/weburl"
	"sitewarc/cdxj"
)

//go:embed templates
var templateFiles embed.FS

// templates are parsed at their first use, which spares every other command the time.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(templateFuncs).ParseFS(templateFiles, "templates/*"))
})

var templateFuncs = template.FuncMap{
	"number":   number,
	"count":    count,
	"size":     func(bytes int64) string { return humanize.Bytes(uint64(max(bytes, 0))) },
	"day":      formatTime("2 Jan 2006"),
	"clock":    formatTime("15:04:05"),
	"iso":      formatTime("2006-01-02T15:04:05"),
	"readable": readable,
	"url":      lookupURL,
	"replay":   func(c reader.Capture) string { return replayAt(c.Timestamp, lookupURL(c)) },
	"replayAt": replayAt,
	"payload":  func(c reader.Capture) string { return replayAt(c.Timestamp+"id_", lookupURL(c)) },
	"clip":     func(text string) string { return clipEnd(readable(text), 80) },
	"ref":      captureRef,
	"head":     func(section, title string) head { return head{section, title} },
}

// lookupURL returns the URL by which c is found, which for a POST includes what was sent.
func lookupURL(c reader.Capture) string { return c.Request.URL(c.URL) }

func replayAt(timestamp, url string) string { return "/web/" + timestamp + "/" + weburl.TargetURI(url) }

// head is what the top of every page needs.
type head struct{ Section, Title string }

func render(w http.ResponseWriter, status int, name string, data any) {
	var text bytes.Buffer
	if err := templates().ExecuteTemplate(&text, name+".html", data); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = text.WriteTo(w) // the client has gone
}

// number spells any kind of integer, as "1,204".
func number(n any) string { return humanize.Comma(reflect.ValueOf(n).Int()) }

// count spells "1 capture" and "1,204 captures".
func count(n any, noun string) string {
	if spelled := number(n); spelled != "1" {
		return spelled + " " + noun + "s"
	}
	return "1 " + noun
}

func formatTime(layout string) func(timestamp string) string {
	return func(timestamp string) string {
		t, err := cdxj.ParseTimestamp(timestamp)
		if err != nil {
			return timestamp
		}
		return t.Format(layout)
	}
}

// percent spells a part of a whole as an SVG length.
func percent[N int | int64 | float64](part, whole N) string {
	return fmt.Sprintf("%.3f%%", 100*float64(part)/max(float64(whole), 1))
}

var escapedText = regexp.MustCompile(`(?:%[89a-fA-F][0-9a-fA-F])+`)

// readable undoes a URL's escapes where they spell visible UTF-8 beyond ASCII.
// The rest stay, so that no URL can pose as another.
func readable(s string) string {
	if !strings.Contains(s, "%") {
		return s
	}
	return escapedText.ReplaceAllStringFunc(s, func(escaped string) string {
		text, _ := url.PathUnescape(escaped) // the pattern admits only sound escapes
		if !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
			return escaped
		}
		return text
	})
}

// link returns the address of one of our pages. Empty values are left out.
func link(path string, query url.Values) string {
	kept := url.Values{}
	for name, values := range query {
		if len(values) > 1 || query.Get(name) != "" {
			kept[name] = values
		}
	}
	return strings.TrimSuffix(path+"?"+kept.Encode(), "?")
}
