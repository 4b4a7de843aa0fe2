package weburl

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	whatwg "github.com/nlnwa/whatwg-url/url"
)

// MaxSize is the length, in bytes, of the longest URL that is resolved, fetched or stored.
const MaxSize = 64 << 10

var (
	errLongURL = errors.New("URL is longer than the limit of 64 KiB")
	errScheme  = errors.New("not an http or https URL")
)

// Resolve returns the URL that a browser requests for ref, such as a Location
// header or a typed URL, in the form of [page.Link.URL]. base may be empty when ref
// is absolute. Bytes that are not ASCII are escaped as they stand, whatever
// their charset, and existing escapes are left alone.
func Resolve(base, ref string) (string, error) {
	if base == "" {
		return requestURL(parseURL(nil, ref))
	}
	r, err := NewResolver(base)
	if err != nil {
		return "", err
	}
	return r.Resolve(ref)
}

// A Resolver resolves references against one base URL.
type Resolver struct {
	base   *whatwg.Url
	origin string // up to the path
	dir    string // up to and including the path's last slash
}

// NewResolver refuses a base that is not an http or https URL.
func NewResolver(base string) (*Resolver, error) {
	u, err := parseURL(nil, base)
	if err != nil {
		return nil, err
	}
	origin, path := u.Scheme()+"://"+u.Host(), u.Pathname()
	return &Resolver{u, origin, origin + path[:strings.LastIndexByte(path, '/')+1]}, nil
}

// Resolve is [Resolve] against the resolver's base.
func (r *Resolver) Resolve(ref string) (string, error) {
	if url, ok := r.join(ref); ok && len(url) <= MaxSize {
		return url, nil
	}
	return requestURL(parseURL(r.base, ref))
}

// join resolves the references that need only be appended to part of the base.
// Most do, and parsing them would cost more than the rest of the link finder.
func (r *Resolver) join(ref string) (string, bool) {
	prefix := r.dir
	if rest, ok := strings.CutPrefix(ref, r.origin); ok && strings.HasPrefix(rest, "/") {
		prefix, ref = r.origin, rest
	} else if strings.HasPrefix(ref, "/") {
		prefix = r.origin
	} else {
		ref = strings.TrimPrefix(ref, "./")
	}
	if ref == "" || ref[0] == '?' || strings.Contains(ref, "//") || prefix == r.dir && ref[0] == '/' {
		return "", false
	}
	path, _, _ := strings.Cut(ref, "?")
	for i := range len(ref) {
		c := ref[i]
		if c == '.' || c == '%' { // either may start a dot segment
			if i < len(path) && (i == 0 || ref[i-1] == '/') {
				return "", false
			}
		} else if !isPlain(c) {
			return "", false
		}
	}
	return prefix + ref, true
}

// isPlain reports whether the URL parser leaves c as it is, wherever it stands.
func isPlain(c byte) bool {
	return '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z' || strings.IndexByte("/-_?=&+,;~", c) >= 0
}

func parseURL(base *whatwg.Url, ref string) (u *whatwg.Url, err error) {
	if len(ref) > MaxSize {
		return nil, errLongURL
	}
	if !utf8.ValidString(ref) { // the parser would replace the bytes
		ref = EscapeNonASCII(ref, "")
	}
	if base == nil {
		u, err = whatwg.Parse(ref)
	} else {
		u, err = base.Parse(ref)
	}
	if err != nil {
		return nil, fmt.Errorf("%.200q is not a valid URL", ref)
	}
	if u.Scheme() != "http" && u.Scheme() != "https" {
		return nil, errScheme
	}
	return u, nil
}

// requestURL leaves out the parts of a URL that are not sent in a request line.
func requestURL(u *whatwg.Url, err error) (string, error) {
	if err != nil {
		return "", err
	}
	u.SetUsername("")
	u.SetPassword("")
	url := u.Href(true)
	if len(url) > MaxSize {
		return "", errLongURL
	}
	return url, nil
}

// EscapeNonASCII percent-encodes the bytes of s that are not ASCII or are in also.
func EscapeNonASCII(s, also string) string {
	var b []byte
	for _, c := range []byte(s) {
		if c >= utf8.RuneSelf || strings.IndexByte(also, c) >= 0 {
			b = fmt.Appendf(b, "%%%02X", c)
		} else {
			b = append(b, c)
		}
	}
	return string(b)
}
