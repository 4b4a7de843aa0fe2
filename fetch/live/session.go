package live

import (
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/net/publicsuffix"

	"sitewarc/archive/record"
	"sitewarc/archive/weburl"
	"sitewarc/fetch/scope"
	"sitewarc/fetch/wire"
)

// Session is who we are to a seed's host: the operator's credentials, and the
// cookies that the site sets. It lives in memory only, and is safe for
// concurrent use.
type Session struct {
	seed     scope.Seed
	header   record.Fields
	redactor *Redactor // nil without credentials

	member *cookiejar.Jar // for requests that may carry the operator's credentials
	guest  *cookiejar.Jar // for all others to the seed's host and its subdomains
}

// NewSession returns a session with the credentials in the seed's URL, and any
// that the operator gave as header fields or cookies. A cookie's Domain is the
// host that set it, or with a leading dot all hosts under it.
func NewSession(seed scope.Seed, header record.Fields, cookies []*http.Cookie) *Session {
	s := &Session{seed: seed, header: slices.Clone(header), member: newJar(), guest: newJar()}
	if seed.Credentials != nil && header.Get("Authorization") == "" {
		s.header.Add("Authorization", wire.BasicAuth(seed.Credentials))
	}
	redactor := &Redactor{given: s.header}
	for _, field := range s.header {
		if !isPlain(field) {
			s.redactor = redactor
			redactor.learnField(field)
		}
	}
	for _, given := range cookies {
		if !seed.Takes(given) {
			continue
		}
		cookie := *given
		cookie.Domain = ""
		for _, host := range []string{strings.TrimPrefix(seed.Host, "www."), "www." + strings.TrimPrefix(seed.Host, "www.")} {
			s.member.SetCookies(&url.URL{Scheme: "https", Host: host}, []*http.Cookie{&cookie})
		}
		s.redactor = redactor
		redactor.learnCookie(cookie.Name, cookie.Value)
	}
	return s
}

func newJar() *cookiejar.Jar {
	jar, _ := cookiejar.New(&cookiejar.Options{PublicSuffixList: publicsuffix.List}) // it never fails
	return jar
}

// LoggedIn reports whether the operator gave any credential.
func (s *Session) LoggedIn() bool { return s.redactor != nil }

// Redact returns text with [Redacted] for each credential that is too long to be there by chance.
func (s *Session) Redact(text string) string {
	if !s.LoggedIn() {
		return text
	}
	return s.redactor.text(text)
}

// Reveals reports whether text, such as a link, holds a credential, or did before it was redacted.
func (s *Session) Reveals(text string) bool {
	return s.LoggedIn() && strings.Contains(s.Redact(text), Redacted)
}

// trusts reports whether credentials may go to u. Those for https never go in the clear.
func (s *Session) trusts(u weburl.URL) bool {
	return s.seed.Owns(u) && (u.Scheme == "https" || s.seed.Scheme == "http")
}

// jarFor returns nil for a third party, whose cookies are not kept.
func (s *Session) jarFor(u weburl.URL, anonymous bool) (http.CookieJar, *url.URL) {
	place := &url.URL{Scheme: u.Scheme, Host: u.Authority(), Path: u.Path}
	switch {
	case s.trusts(u) && (!anonymous || !s.LoggedIn()):
		return s.member, place
	case s.seed.Owns(u), strings.HasSuffix(u.Host, "."+strings.TrimPrefix(s.seed.Host, "www.")):
		return s.guest, place
	}
	return nil, nil
}

// Sign returns the header of a request to u, with what the session has for it. It is
// for requests that a [Fetcher] does not make, and may change header.
func (s *Session) Sign(u weburl.URL, header record.Fields) record.Fields {
	return s.sign(u, header, false)
}

func (s *Session) sign(u weburl.URL, header record.Fields, anonymous bool) record.Fields {
	own := header.Get("Cookie") // a browser's, which its scripts may have set
	header.Del("Cookie")
	if anonymous && s.LoggedIn() {
		header, own = slices.DeleteFunc(header, s.redactor.isSecret), ""
	}
	if s.trusts(u) {
		given := slices.DeleteFunc(slices.Clone(s.header), func(field record.Field) bool { return anonymous && !isPlain(field) })
		header = slices.DeleteFunc(header, func(field record.Field) bool { return given.Get(field.Name) != "" })
		header = append(header, given...)
	}
	cookies := parseCookies(strings.Join(header.Values("Cookie"), ";"))
	if jar, place := s.jarFor(u, anonymous); jar != nil {
		cookies = append(cookies, jar.Cookies(place)...)
	}
	for _, cookie := range parseCookies(own) {
		if cookie.Value != Redacted && !slices.ContainsFunc(cookies, func(c *http.Cookie) bool { return c.Name == cookie.Name }) {
			cookies = append(cookies, cookie)
		}
	}
	var pairs []string
	for _, cookie := range cookies {
		pairs = append(pairs, strings.TrimPrefix(cookie.Name+"="+cookie.Value, "="))
	}
	if len(pairs) > 0 {
		header.Set("Cookie", strings.Join(pairs, "; "))
	}
	return header
}

// Cookies returns how many of the cookies that it keeps would go with a request to u.
func (s *Session) Cookies(u weburl.URL) int {
	if jar, place := s.jarFor(u, false); jar != nil {
		return len(jar.Cookies(place))
	}
	return 0
}

// Remember keeps the cookies that the response to a request made with [Session.Sign] sets.
func (s *Session) Remember(u weburl.URL, head *record.HTTPHead) { s.remember(u, head, false) }

func (s *Session) remember(u weburl.URL, head *record.HTTPHead, anonymous bool) {
	jar, place := s.jarFor(u, anonymous)
	if jar == nil {
		return
	}
	for _, line := range head.Fields.Values("Set-Cookie") {
		cookie := parseSetCookie(line)
		if cookie == nil {
			continue
		}
		jar.SetCookies(place, []*http.Cookie{cookie})
		if !anonymous {
			s.redactor.learnRenewed(cookie.Name, strings.Trim(cookie.Value, `"`))
		}
	}
}

// parseCookies splits the value of a Cookie field. Like a browser, and unlike net/http,
// it takes any name and value, and keeps them as they are written.
func parseCookies(pairs string) (cookies []*http.Cookie) {
	for pair := range strings.SplitSeq(pairs, ";") {
		name, value, named := strings.Cut(pair, "=")
		if !named {
			name, value = "", name
		}
		if name, value = strings.Trim(name, " \t"), strings.Trim(value, " \t"); name+value != "" {
			cookies = append(cookies, &http.Cookie{Name: name, Value: value})
		}
	}
	return cookies
}

// parseSetCookie returns nil for a cookie that could not be sent back.
func parseSetCookie(line string) *http.Cookie {
	pair, attributes, _ := strings.Cut(line, ";")
	cookie, err := http.ParseSetCookie("name=value;" + attributes)
	given := parseCookies(pair)
	if err != nil || len(given) == 0 || !httpguts.ValidHeaderFieldValue(pair) {
		return nil
	}
	cookie.Name, cookie.Value = given[0].Name, given[0].Value
	return cookie
}
