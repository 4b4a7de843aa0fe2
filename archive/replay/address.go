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
	rewritten mode = iota
	identical      // id_: the payload as it is
	scripted       // if_: rewritten, and with scripts if it is in a frame
	framing        // our own page, which holds that frame
)

// path returns the address of a capture in this mode.
func (m mode) path(timestamp, url string) string {
	switch m {
	case identical:
		return "/web/" + timestamp + "id_/" + url
	case scripted:
		return "/web/" + timestamp + "if_/" + url
	case framing:
		return "/run/" + timestamp + "/" + url
	}
	return "/web/" + timestamp + "/" + url
}

// An address is what a request asks for.
type address struct {
	mode        mode
	first, last string // the period that its timestamp names; "" for the latest capture
	url         string
}

var (
	// Other archives' modifiers, such as im_ and mp_, mean nothing here.
	addressStart = regexp.MustCompile(`^/(web|run)/(?:(\d+)([a-z]{2}_)?/)?`)
	// Proxies and some clients merge the slashes after a scheme.
	schemeStart = regexp.MustCompile(`^(?i:https?|ftp):/+`)

	errNoURL = errors.New("write it as /web/<timestamp>/<url>, such as /web/2010/http://example.com/")
)

func parseAddress(u *url.URL) (a address, err error) {
	path := u.RawPath // as the client spelled it, unless that is the usual way
	if path == "" {
		path = u.EscapedPath()
	}
	m := addressStart.FindStringSubmatch(path)
	if m == nil || len(m[0]) == len(path) {
		return address{}, errNoURL
	}
	switch {
	case m[1] == "run":
		a.mode = framing
	case m[3] == "id_":
		a.mode = identical
	case m[3] == "if_":
		a.mode = scripted
	}
	if m[2] != "" {
		if a.first, a.last, err = cdxj.Period(m[2]); err != nil {
			return address{}, err
		}
	}
	a.url = path[len(m[0]):]
	if scheme := schemeStart.FindString(a.url); scheme != "" {
		a.url = strings.TrimRight(scheme, "/") + "//" + a.url[len(scheme):]
	} else {
		a.url = "http://" + a.url
	}
	if u.ForceQuery || u.RawQuery != "" {
		a.url += "?" + u.RawQuery
	}
	if a.url = weburl.TargetURI(a.url); len(a.url) > weburl.MaxSize {
		return address{}, errors.New("the URL is longer than the limit of 64 KiB")
	}
	return a, nil
}
