package replay

import (
	"errors"
	"net/url"
	"regexp"
	"strings"

	"sitewarc/archive/weburl"
	"sitewarc/cdxj"
)

// A mode is a way to serve a capture.
type mode int

const (
	// rewritten has its links pointing into the archive, and its scripts off. A
	// browser's window gets the frame page instead, which shows the capture as framed.
	rewritten  mode = iota
	framed          // as rewritten, for the frame of the frame page
	nested          // as rewritten, for a frame of an archived page
	identical       // the payload as it is
	running         // the frame page, which shows the capture as scripted
	scripted        // at a replay origin, with its scripts on
	bar             // only the bar of a rewritten page
	runningBar      // only the bar of a running page
)

func (m mode) hasScripts() bool { return m == running || m == scripted || m == runningBar }

// A spelling is how a path names a mode: its folder, and the modifier after its date.
type spelling struct{ folder, modifier string }

// spellings lacks scripted, which a host names.
var spellings = map[mode]spelling{
	rewritten: {"web", ""}, framed: {"web", "mp_"}, nested: {"web", "fr_"}, identical: {"web", "id_"}, bar: {"web", "tb_"},
	running: {"run", ""}, runningBar: {"run", "tb_"},
}

// path returns the address of a URL in this mode. The date may be "" for the latest.
func (m mode) path(date, url string) string {
	s := spellings[m]
	if date+s.modifier == "" {
		return "/" + s.folder + "/" + url
	}
	return "/" + s.folder + "/" + date + s.modifier + "/" + url
}

// An address is what a request asks for.
type address struct {
	mode        mode
	date        string // as it was written; "" for the latest capture
	first, last string // the period that date names
	url         string
}

func newAddress(m mode, date, url string) (a address, err error) {
	a = address{mode: m, date: date, url: weburl.TargetURI(url)}
	if len(a.url) > weburl.MaxSize {
		return address{}, errors.New("the URL is longer than the limit of 64 KiB")
	}
	if date != "" {
		a.first, a.last, err = cdxj.Period(date)
	}
	return a, err
}

var (
	addressStart = regexp.MustCompile(`^/(web|run)/(?:(\d*)([a-z]{2}_)?/)?`)
	// Proxies and some clients merge the slashes after a scheme.
	schemeStart = regexp.MustCompile(`^(?i:https?|ftp):/+`)

	errNoURL = errors.New("write it as /web/<timestamp>/<url>, such as /web/2010/http://example.com/")
)

// parseAddress reads a path under /web/ or /run/.
func parseAddress(u *url.URL) (address, error) {
	target := pathAndQuery(u)
	m := addressStart.FindStringSubmatch(target)
	if m == nil || len(m[0]) == len(target) || target[len(m[0])] == '?' {
		return address{}, errNoURL
	}
	url := target[len(m[0]):]
	if scheme := schemeStart.FindString(url); scheme != "" {
		url = strings.TrimRight(scheme, "/") + "//" + url[len(scheme):]
	} else {
		url = "http://" + url
	}
	return newAddress(spelling{m[1], m[3]}.mode(), m[2], url)
}

// mode passes over the modifiers of other archives, such as im_.
func (s spelling) mode() mode {
	for m, known := range spellings {
		if known == s {
			return m
		}
	}
	return spelling{folder: s.folder}.mode()
}

// pathAndQuery returns them as the client spelled them.
func pathAndQuery(u *url.URL) string {
	target := u.RawPath // empty if the spelling is the usual one
	if target == "" {
		target = u.EscapedPath()
	}
	if u.ForceQuery || u.RawQuery != "" {
		target += "?" + u.RawQuery
	}
	return target
}
