package weburl

import (
	"crypto/sha1"
	"encoding/hex"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/net/idna"
)

// URL is an absolute URL cut into parts that keep their bytes. net/url would
// refuse or re-escape much of what archives hold.
type URL struct {
	Scheme string // lower case
	User   string // ends in "@", or is ""
	Host   string // lower case; an IPv6 address keeps its brackets
	Port   string // "" for the scheme's default
	Path   string // starts with "/"
	Query  string // starts with "?", or is ""
}

// Split cuts up a URL, dropping its fragment. It reports false if there
// is no scheme or host.
func Split(url string) (URL, bool) {
	scheme, rest, ok := strings.Cut(url, "://")
	if !ok || strings.ContainsAny(scheme, "/?#") {
		return URL{}, false
	}
	u := URL{Scheme: strings.ToLower(scheme), Path: "/"}
	rest, _, _ = strings.Cut(rest, "#")
	if i := strings.IndexByte(rest, '?'); i >= 0 {
		rest, u.Query = rest[:i], rest[i:]
	}
	if i := strings.IndexByte(rest, '/'); i >= 0 {
		rest, u.Path = rest[:i], rest[i:]
	}
	at := strings.LastIndexByte(rest, '@') + 1
	u.User, u.Host = rest[:at], rest[at:]
	if i := strings.LastIndexByte(u.Host, ':'); i > strings.LastIndexByte(u.Host, ']') {
		u.Host, u.Port = u.Host[:i], u.Host[i+1:]
	}
	u.Host = strings.ToLower(u.Host)
	if (u.Scheme == "http" && u.Port == "80") || (u.Scheme == "https" && u.Port == "443") {
		u.Port = ""
	}
	return u, u.Host != ""
}

// IsHTTP reports whether the scheme is http or https.
func (u URL) IsHTTP() bool { return u.Scheme == "http" || u.Scheme == "https" }

// Authority returns the host, with the port if it is not the default.
func (u URL) Authority() string {
	if u.Port == "" {
		return u.Host
	}
	return u.Host + ":" + u.Port
}

// Origin returns the scheme and the authority.
func (u URL) Origin() string { return u.Scheme + "://" + u.Authority() }

func (u URL) String() string { return u.Scheme + "://" + u.User + u.Authority() + u.Path + u.Query }

// Normal returns the spelling that identifies a URL: scheme and host in lower
// case, no default port or fragment, and "/" for an empty path.
func Normal(url string) string {
	if u, ok := Split(url); ok {
		return u.String()
	}
	return url
}

// Key returns the name of a URL's folder in the capture tree.
func Key(url string) string {
	sum := sha1.Sum([]byte(Normal(url)))
	return hex.EncodeToString(sum[:])
}

// TargetURI returns url as a record names it: ASCII, without a fragment,
// and otherwise as it was spelled. Escapes are never decoded or re-cased.
func TargetURI(url string) string {
	url, _, _ = strings.Cut(url, "#")
	scheme, rest, ok := strings.Cut(url, "://")
	if !ok {
		return EscapeUnsafe(url)
	}
	end := strings.IndexAny(rest, "/?")
	if end < 0 {
		end = len(rest)
	}
	at := strings.LastIndexByte(rest[:end], '@') + 1
	host := rest[at:end]
	if EscapeUnsafe(host) != host {
		if ascii, err := idna.ToASCII(strings.ToLower(host)); err == nil {
			host = ascii
		}
	}
	return EscapeUnsafe(scheme + "://" + rest[:at] + host + rest[end:])
}

// EscapeUnsafe percent-encodes spaces, controls and bytes beyond ASCII.
func EscapeUnsafe(s string) string {
	unsafe := func(c byte) bool { return c <= ' ' || c > '~' }
	i := 0
	for i < len(s) && !unsafe(s[i]) {
		i++
	}
	if i == len(s) {
		return s
	}
	out := []byte(s[:i])
	for _, c := range []byte(s[i:]) {
		if unsafe(c) {
			out = fmt.Appendf(out, "%%%02X", c)
		} else {
			out = append(out, c)
		}
	}
	return string(out)
}

// Unescape decodes %XX, and leaves a stray "%" as it is.
func Unescape(s string) string {
	if !strings.Contains(s, "%") {
		return s
	}
	out := make([]byte, 0, len(s))
	for i := 0; i < len(s); i++ {
		c := s[i]
		if c == '%' && i+2 < len(s) {
			if n, err := strconv.ParseUint(s[i+1:i+3], 16, 8); err == nil {
				c, i = byte(n), i+2
			}
		}
		out = append(out, c)
	}
	return string(out)
}

// WithScheme completes a URL as a user types it.
func WithScheme(url string) string {
	if scheme, _, found := strings.Cut(url, "://"); found && !strings.ContainsAny(scheme, "/?#") {
		return url
	}
	return "http://" + url
}

var wwwLabel = regexp.MustCompile(`^www\d*\.`)

// Site returns the host without "www.", and any port. Scheme and "www." make no
// difference to a scope.
func Site(u URL) string {
	u.Host = strings.TrimSuffix(u.Host, ".")
	if strings.HasPrefix(u.Host, "www") {
		u.Host = wwwLabel.ReplaceAllString(u.Host, "")
	}
	return u.Authority()
}
