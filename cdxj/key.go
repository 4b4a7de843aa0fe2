package cdxj

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// Key returns the SURT form of url, exactly as pywb computes it to look a URL
// up: "https://www.Example.com/A/?b=2&a=1" gives "com,example)/a?a=1&b=2".
// URLs that differ only in scheme, case, "www", a trailing slash, the order
// of parameters or a session ID share a key.
//
// Every string has a key, which is printable ASCII without spaces. One that
// pywb refuses, such as a URL with a bad port, is its own key.
func Key(url string) string {
	if url == "" {
		return "-"
	}
	u, ok := splitURL(url)
	if !ok || strings.HasPrefix(url, "filedesc") {
		return escape(url)
	}
	origin, path, query := u.scheme+":", unescape(u.path), queryKey(u.query)
	if host := canonicalHost(u.host); host != "" {
		origin, path = u.originKey(host), cleanPath(path)
	}
	path = pathKey(path)
	if query == "" {
		return origin + path
	}
	return origin + cmp.Or(path, "/") + "?" + query
}

// urlParts holds the parts of a URL that count in its key.
type urlParts struct {
	scheme, host, path, query string
	port                      int
}

// splitURL is as lenient as pywb, which net/url is not.
func splitURL(url string) (u urlParts, ok bool) {
	url = strings.Trim(url, " \t\n\v\f\r")
	for _, space := range []string{"\t", "\n", "\r"} {
		url = strings.ReplaceAll(url, space, "")
	}
	if url == "" {
		return u, false
	}
	u.scheme, url = cutScheme(url)
	url, _, _ = strings.Cut(url, "#")
	u.path, u.query, _ = strings.Cut(url, "?")
	if rest, found := strings.CutPrefix(u.path, "//"); found {
		authority, _, _ := strings.Cut(rest, "/")
		u.path = rest[len(authority):]
		if u.host, u.port, ok = splitAuthority(authority); !ok {
			return u, false
		}
	}
	if u.host == "" && u.path != "" && strings.HasPrefix(u.scheme, "http") {
		host, path, _ := strings.Cut(strings.TrimLeft(u.path, "/"), "/")
		u.host, u.path = host, "/"+path
	}
	return u, true
}

// cutScheme assumes http for a URL without a scheme, and keeps the last of
// stacked prefixes such as "http://https://".
func cutScheme(url string) (scheme, rest string) {
	scheme, rest, found := strings.Cut(url, ":")
	if !found || !isScheme(scheme) {
		scheme, rest = "http", "//"+url
	}
	for (scheme == "http" || scheme == "https") &&
		(strings.HasPrefix(rest, "//http://") || strings.HasPrefix(rest, "//https://")) {
		scheme, rest, _ = strings.Cut(rest[len("//"):], ":")
	}
	return scheme, rest
}

func isScheme(s string) bool {
	for i, c := range []byte(s) {
		letter := 'a' <= c|0x20 && c|0x20 <= 'z'
		if !letter && (i == 0 || strings.IndexByte("0123456789+-.", c) < 0) {
			return false
		}
	}
	return s != ""
}

// cleanPath resolves dot segments and repeated slashes. Unlike path.Clean it
// keeps a ".." that has nothing to remove, and lets one remove an empty segment.
func cleanPath(path string) string {
	if !strings.Contains(path, "//") && !strings.Contains(path, "/.") {
		return cmp.Or(path, "/")
	}
	var kept []string
	for _, segment := range strings.Split(path, "/")[1:] {
		switch {
		case segment == ".":
		case segment == ".." && len(kept) > 0:
			kept = kept[:len(kept)-1]
		default:
			kept = append(kept, segment)
		}
	}
	last := ""
	if n := len(kept); n > 0 {
		kept, last = kept[:n-1], kept[n-1]
	}
	kept = slices.DeleteFunc(kept, func(segment string) bool { return segment == "" })
	return "/" + strings.Join(append(kept, last), "/")
}

// A session is one kind of session ID: a pattern whose two groups are what
// stays, and a marker that spares most URLs the pattern.
type session struct {
	marker  string
	pattern *regexp.Regexp
}

var (
	pathSessions = []session{
		{".aspx", regexp.MustCompile(`^(.*/)\((?:[a-z]\([0-9a-z]{24}\))+\)/([^?]+\.aspx.*)$`)},
		{".aspx", regexp.MustCompile(`^(.*/)\([0-9a-z]{24}\)/([^?]+\.aspx.*)$`)},
	}
	querySessions = []session{
		querySession("jsessionid=", `[0-9a-z]{32}`),
		querySession("phpsessid=", `[0-9a-z]{32}`),
		querySession("sid=", `[0-9a-z]{32}`),
		querySession("aspsessionid", `[a-z]{8}=[a-z]{24}`),
		querySession("cfid=", `[^&]+&cftoken=[^&]+`),
	}
)

func querySession(marker, id string) session {
	return session{marker, regexp.MustCompile(`^(.*)` + marker + id + `(?:&(.*))?$`)}
}

func stripSessions(s string, sessions []session) string {
	for _, session := range sessions {
		if strings.Contains(s, session.marker) {
			s = session.pattern.ReplaceAllString(s, "${1}${2}")
		}
	}
	return s
}

func pathKey(path string) string {
	path = stripSessions(strings.ToLower(escape(path)), pathSessions)
	if path == "/" {
		return path
	}
	return strings.TrimSuffix(path, "/")
}

func queryKey(query string) string {
	query = stripSessions(strings.ToLower(escape(unescape(query))), querySessions)
	if !strings.Contains(query, "&") {
		return query
	}
	params := strings.Split(query, "&")
	slices.SortFunc(params, func(a, b string) int {
		nameA, _, _ := strings.Cut(a, "=")
		nameB, _, _ := strings.Cut(b, "=")
		return cmp.Or(strings.Compare(nameA, nameB), strings.Compare(a, b))
	})
	return strings.Join(params, "&")
}

const hexDigits = "0123456789abcdef"

// unescape undoes percent escapes until none is left, in one pass: a decoded
// byte may complete an escape that began before it.
func unescape(s string) string {
	if !strings.Contains(s, "%") {
		return s
	}
	out := make([]byte, 0, len(s))
	for _, c := range []byte(s) {
		out = append(out, c)
		for n := len(out); n >= 3 && out[n-3] == '%'; n = len(out) {
			high, low := hexValue(out[n-2]), hexValue(out[n-1])
			if high < 0 || low < 0 {
				break
			}
			out = append(out[:n-3], byte(high<<4|low))
		}
	}
	return string(out)
}

func hexValue(c byte) int {
	if 'A' <= c && c <= 'F' {
		c |= 0x20
	}
	return strings.IndexByte(hexDigits, c)
}

// escape percent-encodes "#", "%" and all that is not visible ASCII.
func escape(s string) string {
	unsafe := func(r rune) bool { return r <= ' ' || r > '~' || r == '#' || r == '%' }
	if !strings.ContainsFunc(s, unsafe) {
		return s
	}
	out := make([]byte, 0, 3*len(s))
	for _, c := range []byte(s) {
		if unsafe(rune(c)) {
			out = append(out, '%', hexDigits[c>>4], hexDigits[c&15])
		} else {
			out = append(out, c)
		}
	}
	return string(out)
}
