package weburl

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

// Page returns the identity of the page that url names, which may be typed without a
// scheme. URLs name one page if they differ only in http or https, "www.", a default
// port, a user name, session IDs, or how their characters are escaped. The case of
// the path and the query does count. The result is itself such a URL.
func Page(url string) string {
	u, ok := Split(TargetURI(WithScheme(url)))
	if !ok {
		return url
	}
	u = WithoutSession(u)
	if u.IsHTTP() {
		u.Scheme = "http"
	}
	return u.Scheme + "://" + Site(u) + normalEscapes(u.Path) + normalEscapes(strings.TrimSuffix(u.Query, "?"))
}

// SamePage reports whether two URLs are spellings of one [Page].
func SamePage(a, b string) bool { return a == b || Page(a) == Page(b) }

// normalEscapes writes escapes in upper case, and undoes those that RFC 3986 calls needless.
func normalEscapes(s string) string {
	if !strings.Contains(s, "%") {
		return s
	}
	return escape.ReplaceAllStringFunc(s, func(escaped string) string {
		if c := Unescape(escaped); unreserved.MatchString(c) {
			return c
		}
		return strings.ToUpper(escaped)
	})
}

var (
	escape     = regexp.MustCompile(`%[[:xdigit:]]{2}`)
	unreserved = regexp.MustCompile(`^[\w.~-]$`)
)

var (
	sessionParameter = regexp.MustCompile(`(?i)^(?:sid=[0-9a-z]{32}|(?:phpsessid|jsessionid|oscsid|zenid)=[\w,.%-]{16,}|session_?id=[0-9a-z]{20,}|aspsessionid[a-z]{8}=[a-z]{24})$`)
	// scriptSession is vBulletin's and Invision's. On a picture, it is more likely a signature.
	scriptSession = regexp.MustCompile(`^s=[0-9a-f]{32}$`)
	pathSession   = regexp.MustCompile(`(?i);jsessionid=[^/;]*(;[^/]*)?$`)
)

const shortestSession = len("zenid=") + 16

// WithoutSession returns u as a visitor who takes cookies would have it. Parameters
// end at "&", or at ";" as Simple Machines writes them.
func WithoutSession(u URL) URL {
	if strings.Contains(u.Path, ";") {
		u.Path = pathSession.ReplaceAllString(u.Path, "$1")
	}
	if len(u.Query) <= shortestSession {
		return u
	}
	script := strings.HasSuffix(u.Path, ".php") || strings.HasSuffix(u.Path, "/")
	kept, dropped := "", false
	for rest := u.Query; rest != ""; { // rest starts with a separator
		end := strings.IndexAny(rest[1:], "&;") + 1
		if end == 0 {
			end = len(rest)
		}
		parameter := rest[1:end]
		if len(parameter) >= shortestSession && (sessionParameter.MatchString(parameter) || script && scriptSession.MatchString(parameter)) {
			dropped = true
		} else {
			kept += rest[:end]
		}
		rest = rest[end:]
	}
	if dropped {
		u.Query = strings.TrimSuffix("?"+strings.Trim(kept, "?&;"), "?")
	}
	return u
}

// MayHoldSession is a quick test of an index key. It is false only if [WithoutSession]
// would not change the key of its URL. An ID that a key leaves out at the end of a
// query leaves an empty parameter behind.
func MayHoldSession(key []byte) bool {
	start := bytes.IndexAny(key, "?;")
	return start >= 0 && slices.ContainsFunc([]string{"?&", "&&", "id=", "?s=", "&s=", ";s=", "session"}, func(mark string) bool {
		return bytes.Contains(key[start:], []byte(mark))
	}) || bytes.HasSuffix(key, []byte(";"))
}
