package scope

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"sitewarc/archive/weburl"
)

// Seed is the URL prefix that a user names.
type Seed struct {
	weburl.URL                // without user info
	Bare        bool          // it was typed without a scheme, so http is a guess
	Credentials *url.Userinfo // never to be written anywhere
}

var (
	hasScheme  = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+-]*:(\D|$)`)
	validHost  = regexp.MustCompile(`^(\[[0-9a-f:.]+\]|[a-z0-9_-]+(\.[a-z0-9_-]+)*\.?)$`)
	userInfo   = regexp.MustCompile(`(?s)^([^@]*?//)?.*@`)
	replayPath = regexp.MustCompile(`^/web/[\d*]+([a-z]{2}_)?\*?/(.+)`)
)

// ErrWildcardHost is the cause when a seed starts with "*.".
var ErrWildcardHost = errors.New("its host has a wildcard")

// ParseSeed reads a URL as people type it: the scheme may be left out, and a
// final "*" says only that it is a prefix.
func ParseSeed(text string) (Seed, error) {
	text = strings.TrimSpace(text)
	seed, err := parseSeed(strings.TrimSuffix(text, "*"))
	if err != nil {
		return Seed{}, fmt.Errorf("%.200q is not a usable URL: %w", userInfo.ReplaceAllString(text, "${1}...@"), err)
	}
	return seed, nil
}

func parseSeed(text string) (Seed, error) {
	bare := !hasScheme.MatchString(text)
	if bare {
		text = "http://" + strings.TrimPrefix(text, "//")
	}
	typed, ok := weburl.Split(text)
	switch {
	case len(text) > weburl.MaxSize:
		return Seed{}, errors.New("it is over the limit of 64 KiB")
	case !ok || !typed.IsHTTP():
		return Seed{}, errors.New("write it as http://host/path/")
	case strings.HasPrefix(typed.Host, "*."):
		return Seed{}, ErrWildcardHost
	}
	resolved, err := weburl.Resolve("", text)
	if err != nil {
		return Seed{}, errors.New("its host or port is not valid")
	}
	seed := Seed{Bare: bare}
	seed.URL, _ = weburl.Split(resolved)
	if !validHost.MatchString(seed.Host) {
		return Seed{}, errors.New("its host is not valid")
	}
	if inner := replayPath.FindStringSubmatch(seed.Path + seed.Query); seed.Host == "web.archive.org" && inner != nil {
		return Seed{}, fmt.Errorf("it is a page of the Wayback Machine; name the site itself, %s", inner[2])
	}
	if typed.User != "" {
		name, password, _ := strings.Cut(strings.TrimSuffix(typed.User, "@"), ":")
		seed.Credentials = url.UserPassword(weburl.Unescape(name), weburl.Unescape(password))
	}
	return seed, nil
}

// Owns reports whether u is on the seed's own host, with or without "www." and
// TLS. Another port is another host, but an http seed that names its port cannot
// say which one has TLS.
func (s Seed) Owns(u weburl.URL) bool {
	return strings.TrimPrefix(u.Host, "www.") == strings.TrimPrefix(s.Host, "www.") &&
		(u.Port == s.Port || s.Port != "" && s.Scheme == "http" && u.Scheme == "https")
}

// Takes reports whether a cookie that the operator gave is for the seed's host.
func (s Seed) Takes(cookie *http.Cookie) bool {
	domain, wide := strings.CutPrefix(strings.ToLower(cookie.Domain), ".")
	host := strings.Trim(s.Host, "[]")
	return strings.TrimPrefix(strings.Trim(domain, "[]"), "www.") == strings.TrimPrefix(host, "www.") || wide && strings.HasSuffix(host, "."+domain)
}
