package fetch

import (
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"

	"sitewarc/archive"
	"sitewarc/archive/record"
	"sitewarc/fetch/wire"
)

// Redacted stands in records where a credential was.
const Redacted = "REDACTED"

// Owns reports whether u is on the seed's own host, with or without "www." and
// TLS. Another port is another host, but an http seed that names its port cannot
// say which one has TLS.
func (s Seed) Owns(u archive.URL) bool {
	return strings.TrimPrefix(u.Host, "www.") == strings.TrimPrefix(s.Host, "www.") &&
		(u.Port == s.Port || s.Port != "" && s.Scheme == "http" && u.Scheme == "https")
}

// Session is who we are to a seed's host: the operator's credentials, and the
// cookies that the site sets. It lives in memory only, and is safe for
// concurrent use.
type Session struct {
	seed     Seed
	header   record.Fields
	loggedIn bool
	secrets  []string // the credentials that are long enough to be recognised elsewhere

	own, subdomains *cookiejar.Jar // apart, so that no credential leaves its host
}

// NewSession returns a session with the credentials in the seed's URL, and any
// that the operator gave as header fields or cookies. A cookie's Domain is the
// host that set it, or with a leading dot all hosts under it.
func NewSession(seed Seed, header record.Fields, cookies []*http.Cookie) *Session {
	s := &Session{seed: seed, header: slices.Clone(header), own: newJar(), subdomains: newJar()}
	if seed.Credentials != nil && header.Get("Authorization") == "" {
		s.header.Add("Authorization", wire.BasicAuth(seed.Credentials))
	}
	for _, field := range s.header {
		switch {
		case field.Is("Cookie"):
			for _, pair := range cookiePair.FindAllStringSubmatch(field.Value, -1) {
				s.keepSecret(pair[2])
			}
			s.loggedIn = true
		case !isPlain(field):
			s.keepSecret(field.Value[strings.LastIndexByte(field.Value, ' ')+1:])
		}
	}
	for _, given := range cookies {
		if !seed.Takes(given) {
			continue
		}
		cookie := *given
		cookie.Domain = ""
		for _, host := range []string{strings.TrimPrefix(seed.Host, "www."), "www." + strings.TrimPrefix(seed.Host, "www.")} {
			s.own.SetCookies(&url.URL{Scheme: "https", Host: host}, []*http.Cookie{&cookie})
		}
		s.keepSecret(cookie.Value)
	}
	return s
}

// Takes reports whether a cookie that the operator gave is for the seed's host.
func (s Seed) Takes(cookie *http.Cookie) bool {
	domain, wide := strings.CutPrefix(strings.ToLower(cookie.Domain), ".")
	host := strings.Trim(s.Host, "[]")
	return strings.TrimPrefix(strings.Trim(domain, "[]"), "www.") == strings.TrimPrefix(host, "www.") || wide && strings.HasSuffix(host, "."+domain)
}

func newJar() *cookiejar.Jar {
	jar, _ := cookiejar.New(&cookiejar.Options{PublicSuffixList: publicsuffix.List}) // it never fails
	return jar
}

// isPlain reports whether a field that the operator gave is known to be no credential.
func isPlain(field record.Field) bool {
	return slices.ContainsFunc([]string{"Accept", "Accept-Encoding", "Accept-Language", "Cache-Control", "DNT", "From", "User-Agent"}, field.Is)
}

func (s *Session) keepSecret(value string) {
	const shortest = 12 // a shorter value, or a place to return to, may well occur by chance
	s.loggedIn = true
	if value = strings.Trim(value, `" `); len(value) >= shortest && value[0] != '/' && !strings.Contains(value, "://") {
		s.secrets = append(s.secrets, value)
		if escaped := url.QueryEscape(value); escaped != value {
			s.secrets = append(s.secrets, escaped)
		}
	}
}

// LoggedIn reports whether the operator gave any credential.
func (s *Session) LoggedIn() bool { return s.loggedIn }

// Reveals reports whether text, such as a link, holds a credential.
func (s *Session) Reveals(text string) bool {
	return slices.ContainsFunc(s.secrets, func(secret string) bool { return strings.Contains(text, secret) })
}

// trusts reports whether credentials may go to u. Those for https never go in the clear.
func (s *Session) trusts(u archive.URL) bool {
	return s.seed.Owns(u) && (u.Scheme == "https" || s.seed.Scheme == "http")
}

// jarFor returns nil for a third party, whose cookies are not kept.
func (s *Session) jarFor(u archive.URL) (http.CookieJar, *url.URL) {
	place := &url.URL{Scheme: u.Scheme, Host: u.Authority(), Path: u.Path}
	switch {
	case s.trusts(u):
		return s.own, place
	case s.seed.Owns(u), strings.HasSuffix(u.Host, "."+strings.TrimPrefix(s.seed.Host, "www.")):
		return s.subdomains, place
	}
	return nil, nil
}

// sign returns the header of a request to u, with what the session has for it.
func (s *Session) sign(u archive.URL, header record.Fields) record.Fields {
	var cookies []string
	if s.trusts(u) {
		header = slices.DeleteFunc(header, func(own record.Field) bool { return s.header.Get(own.Name) != "" })
		header = append(header, s.header...)
		cookies = header.Values("Cookie")
	}
	if jar, place := s.jarFor(u); jar != nil {
		for _, cookie := range jar.Cookies(place) {
			if cookie.Quoted {
				cookie.Value = `"` + cookie.Value + `"`
			}
			cookies = append(cookies, cookie.Name+"="+cookie.Value)
		}
	}
	if len(cookies) > 0 {
		header.Set("Cookie", strings.Join(cookies, "; "))
	}
	return header
}

// remember keeps the cookies that a response sets.
func (s *Session) remember(u archive.URL, head *record.HTTPHead) {
	for _, line := range head.Fields.Values("Set-Cookie") {
		cookie, err := http.ParseSetCookie(line)
		if jar, place := s.jarFor(u); jar != nil && err == nil {
			jar.SetCookies(place, []*http.Cookie{cookie})
		}
	}
}

// cookiePair matches a cookie's name with its "=", if it has one, and its value.
var cookiePair = regexp.MustCompile(`([^=;]*=)?([^;]+)`)

func (s *Session) redactRequest(request []byte) []byte {
	if !s.loggedIn {
		return request
	}
	lines := strings.Split(string(request), "\r\n")
	for i, line := range lines {
		name, value, _ := strings.Cut(line, ": ")
		switch field := (record.Field{Name: name}); {
		case field.Is("Cookie"):
			lines[i] = name + ": " + redactCookies(value)
		case s.header.Get(name) != "" && !isPlain(field):
			lines[i] = name + ": " + Redacted
		}
	}
	return []byte(strings.Join(lines, "\r\n"))
}

func (s *Session) redactResponse(head *record.HTTPHead) *record.HTTPHead {
	if !s.loggedIn {
		return head
	}
	for i, field := range head.Fields {
		if field.Is("Set-Cookie") || field.Is("Set-Cookie2") {
			pair, _, _ := strings.Cut(field.Value, ";")
			field.Value = redactCookies(pair) + field.Value[len(pair):]
		}
		for _, secret := range s.secrets {
			field.Value = strings.ReplaceAll(field.Value, secret, Redacted)
		}
		head.Fields[i] = field
	}
	return head
}

func redactCookies(pairs string) string { return cookiePair.ReplaceAllString(pairs, "${1}"+Redacted) }
