package replay

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"sitewarc/archive/weburl"
)

// A replayOrigin is where the pages of one archived origin run their scripts at
// one date. https://my-site.example in 2010 has a host such as
//
//	2010-https-my--2dsite-example-k3v7q2m5xa.localhost
//
// Browsers send every name under .localhost to loopback, and treat each as a site
// of its own. So relative URLs, storage and the same-origin policy all work as they
// did on the web, with no script rewritten.
type replayOrigin struct {
	date              string // "" for the latest
	scheme, authority string // of the archived origin
	key               string // one of the server's [originKeys]
	port              string // of the server, as the browser sees it; may be ""
}

// originKeys holds a random key for each loopback name of the viewer. A replay origin
// must show one, so a live web page cannot guess its way into the archive. The key
// also tells the origin under which name the browser knows the viewer.
type originKeys map[string]string

func newOriginKeys() originKeys {
	keys := originKeys{}
	for _, viewer := range []string{"localhost", "127.0.0.1", "::1"} {
		keys[viewer] = strings.ToLower(rand.Text()[:10])
	}
	return keys
}

// viewerOf returns the viewer's origin, and false if o's key is none of these.
func (keys originKeys) viewerOf(o replayOrigin) (string, bool) {
	for viewer, key := range keys {
		if key == o.key {
			return "http://" + hostPort(viewer, o.port), true
		}
	}
	return "", false
}

func hostPort(host, port string) string { return strings.TrimSuffix(net.JoinHostPort(host, port), ":") }

const (
	latestDate   = "0"
	maxLabelSize = 63 // of DNS
)

// host must give what replayHost does in assets/shim.js. The date comes first, so
// that no URL parser takes "host:port" for a scheme and a path.
func (o replayOrigin) host() string {
	var escaped strings.Builder
	for _, c := range []byte(o.authority) {
		switch {
		case 'a' <= c && c <= 'z', '0' <= c && c <= '9':
			escaped.WriteByte(c)
		case c == '.':
			escaped.WriteByte('-')
		default:
			fmt.Fprintf(&escaped, "--%02x", c)
		}
	}
	name := strings.Join([]string{cmp.Or(o.date, latestDate), o.scheme, escaped.String(), o.key}, "-")
	// Names that end in the same label could share cookies, so that label is kept as long as can be.
	labels := []string{"localhost"}
	for end := len(name); end > 0; end -= maxLabelSize {
		labels = append(labels, name[max(0, end-maxLabelSize):end])
	}
	slices.Reverse(labels)
	return hostPort(strings.Join(labels, "."), o.port)
}

func (o replayOrigin) String() string { return "http://" + o.host() }

func (o replayOrigin) archived() string { return o.scheme + "://" + o.authority }

var (
	originName  = regexp.MustCompile(`^(\d+)-(https?)-([a-z0-9-]+)-([a-z0-9]+)localhost$`)
	escapedByte = regexp.MustCompile(`--[0-9a-f]{2}|-`)
)

// parseOrigin is the inverse of [replayOrigin.host].
func parseOrigin(host string) (replayOrigin, bool) {
	u := url.URL{Host: host}
	m := originName.FindStringSubmatch(strings.ReplaceAll(u.Hostname(), ".", ""))
	if m == nil {
		return replayOrigin{}, false
	}
	o := replayOrigin{date: m[1], scheme: m[2], key: m[4], port: u.Port()}
	if o.date == latestDate {
		o.date = ""
	}
	o.authority = escapedByte.ReplaceAllStringFunc(m[3], func(escape string) string {
		if escape == "-" {
			return "."
		}
		return weburl.Unescape("%" + escape[len("--"):])
	})
	archived, _ := weburl.Split(o.archived())
	return o, o.host() == host && archived.Origin() == o.archived()
}

// at returns the address of an archived URL at o's date. The other spellings of o's
// own site stay at o, because their pages expect to reach each other.
func (o replayOrigin) at(url string) string {
	u, _ := weburl.Split(url)
	if own, _ := weburl.Split(o.archived()); weburl.Site(u) != weburl.Site(own) {
		o.scheme, o.authority = u.Scheme, u.Authority()
	}
	if _, fragment, found := strings.Cut(url, "#"); found {
		u.Query += "#" + fragment
	}
	return o.String() + u.Path + u.Query
}

// archivedURL undoes [replayOrigin.at], and reports false for any other URL.
func (keys originKeys) archivedURL(replayURL string) (replayOrigin, string, bool) {
	u, _ := weburl.Split(replayURL)
	o, ok := parseOrigin(u.Authority())
	_, known := keys.viewerOf(o)
	return o, o.archived() + u.Path + u.Query, ok && known
}
