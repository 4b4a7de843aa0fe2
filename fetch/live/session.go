package live

import (
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"
	"sync"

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
	loggedIn bool

	mu      sync.RWMutex
	secrets []string // the credentials that are long enough to be recognised elsewhere
	renewed []string // those that the site has set since, the latest last

	own   *cookiejar.Jar // for requests that may carry the operator's credentials
	guest *cookiejar.Jar // for all others to the seed's host and its subdomains
}

// NewSession returns a session with the credentials in the seed's URL, and any
// that the operator gave as header fields or cookies. A cookie's Domain is the
// host that set it, or with a leading dot all hosts under it.
func NewSession(seed scope.Seed, header record.Fields, cookies []*http.Cookie) *Session {
	s := &Session{seed: seed, header: slices.Clone(header), own: newJar(), guest: newJar()}
	if seed.Credentials != nil && header.Get("Authorization") == "" {
		s.header.Add("Authorization", wire.BasicAuth(seed.Credentials))
	}
	for _, field := range s.header {
		switch {
		case field.Is("Cookie"):
			for _, pair := range cookiePair.FindAllStringSubmatch(field.Value, -1) {
				s.keepCookie(strings.Trim(pair[1], " ="), pair[2])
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
		s.keepCookie(cookie.Name, cookie.Value)
	}
	return s
}

func newJar() *cookiejar.Jar {
	jar, _ := cookiejar.New(&cookiejar.Options{PublicSuffixList: publicsuffix.List}) // it never fails
	return jar
}

// LoggedIn reports whether the operator gave any credential.
func (s *Session) LoggedIn() bool { return s.loggedIn }

// trusts reports whether credentials may go to u. Those for https never go in the clear.
func (s *Session) trusts(u weburl.URL) bool {
	return s.seed.Owns(u) && (u.Scheme == "https" || s.seed.Scheme == "http")
}

// jarFor returns nil for a third party, whose cookies are not kept.
func (s *Session) jarFor(u weburl.URL, anonymous bool) (http.CookieJar, *url.URL) {
	place := &url.URL{Scheme: u.Scheme, Host: u.Authority(), Path: u.Path}
	switch {
	case s.trusts(u) && !(anonymous && s.loggedIn):
		return s.own, place
	case s.seed.Owns(u), strings.HasSuffix(u.Host, "."+strings.TrimPrefix(s.seed.Host, "www.")):
		return s.guest, place
	}
	return nil, nil
}

// sign returns the header of a request to u, with what the session has for it.
func (s *Session) sign(u weburl.URL, header record.Fields, anonymous bool) record.Fields {
	var cookies []string
	if s.trusts(u) {
		given := slices.DeleteFunc(slices.Clone(s.header), func(field record.Field) bool { return anonymous && !isPlain(field) })
		header = slices.DeleteFunc(header, func(own record.Field) bool { return given.Get(own.Name) != "" })
		header = append(header, given...)
		cookies = header.Values("Cookie")
	}
	if jar, place := s.jarFor(u, anonymous); jar != nil {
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

// Cookies returns how many of the cookies that it keeps would go with a request to u.
func (s *Session) Cookies(u weburl.URL) int {
	if jar, place := s.jarFor(u, false); jar != nil {
		return len(jar.Cookies(place))
	}
	return 0
}

// remember keeps the cookies that a response sets.
func (s *Session) remember(u weburl.URL, head *record.HTTPHead, anonymous bool) {
	for _, line := range head.Fields.Values("Set-Cookie") {
		cookie, err := http.ParseSetCookie(line)
		if jar, place := s.jarFor(u, anonymous); jar != nil && err == nil {
			jar.SetCookies(place, []*http.Cookie{cookie})
			if !anonymous {
				s.keepRenewed(cookie)
			}
		}
	}
}
