package cmd

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"sitewarc/archive/record"
	"sitewarc/fetch/live"
	"sitewarc/fetch/scope"
)

// sessionFlags say who we are to a live site, and whom we take for it.
type sessionFlags struct {
	Cookies  string   `remember:"never" placeholder:"FILE" help:"Send the site its cookies from a Netscape cookies.txt."`
	Header   []string `remember:"secret" sep:"none" placeholder:"'NAME: VALUE'" help:"Send this header to the site's own host only. Repeatable."`
	Insecure bool     `remember:"never" help:"Accept any TLS certificate, and TLS 1.0."`
}

func (f *sessionFlags) tlsConfig() *tls.Config { return &tls.Config{InsecureSkipVerify: f.Insecure} }

// credentials is what the flags give, read and checked.
type credentials struct {
	header  record.Fields
	cookies []*http.Cookie
}

func (c credentials) session(seed scope.Seed) *live.Session {
	return live.NewSession(seed, c.header, c.cookies)
}

// credentials reads the flags for a run of one or more seeds. It refuses to send a
// credential in the clear to a seed whose scheme is only a guess.
func (f *sessionFlags) credentials(a *app, seeds []scope.Seed) (c credentials, err error) {
	if c.header, err = parseHeader(f.Header); err != nil {
		return c, err
	}
	if c.cookies, err = f.readCookies(a, seeds); err != nil {
		return c, err
	}
	for _, seed := range seeds {
		if seed.Bare && c.session(seed).LoggedIn() {
			return c, fmt.Errorf("with credentials, %s needs its scheme: https://, or http:// to send them unencrypted", seed.Authority())
		}
	}
	return c, nil
}

// parseHeader never quotes its input, which may be a credential.
func parseHeader(lines []string) (header record.Fields, err error) {
	for _, line := range lines {
		name, value, _ := strings.Cut(line, ":")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		if value == "" || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, errors.New("--header: write it on one line, as 'Name: value'")
		}
		header.Add(name, value)
	}
	return header, nil
}

// readCookies refuses a file that would leave the run logged out without a word.
func (f *sessionFlags) readCookies(a *app, seeds []scope.Seed) ([]*http.Cookie, error) {
	if f.Cookies == "" {
		return nil, nil
	}
	file, err := a.openInput(f.Cookies)
	if err != nil {
		return nil, fmt.Errorf("--cookies: %w", err)
	}
	defer file.Close()
	cookies, err := live.ReadCookies(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.Cookies, err)
	}
	for _, seed := range seeds {
		if slices.ContainsFunc(cookies, seed.Takes) {
			return cookies, nil
		}
	}
	return nil, fmt.Errorf("%s has no unexpired cookie for %s; log in there, and export the cookies again", f.Cookies, seeds[0].Host)
}
