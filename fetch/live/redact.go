package live

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"sitewarc/archive/record"
)

// Redacted stands in records where a credential was.
const Redacted = "REDACTED"

// isPlain reports whether a field that the operator gave is known to be no credential.
func isPlain(field record.Field) bool {
	return slices.ContainsFunc([]string{"Accept", "Accept-Encoding", "Accept-Language", "Cache-Control", "DNT", "From", "User-Agent"}, field.Is)
}

var nameCookie = regexp.MustCompile(`(?i)user_?name|nick|(^|_)(user|name)$`)

// keepCookie passes over a member's name, which pages and links show to everyone.
func (s *Session) keepCookie(name, value string) {
	if s.loggedIn = true; !nameCookie.MatchString(name) {
		s.keepSecret(value)
	}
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

var token = regexp.MustCompile(`^[\w.%+=-]{16,}$`)

// keepRenewed learns a session id that the site gives us for being logged in.
func (s *Session) keepRenewed(cookie *http.Cookie) {
	const most = 64
	value := cookie.Value
	if !s.loggedIn || nameCookie.MatchString(cookie.Name) || !token.MatchString(value) ||
		!strings.ContainsFunc(value, unicode.IsDigit) || !strings.ContainsFunc(value, unicode.IsLetter) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.renewed = slices.DeleteFunc(s.renewed, func(known string) bool { return known == value })
	s.renewed = append(s.renewed[max(0, len(s.renewed)-most):], value)
}

// redact returns text with [Redacted] for each credential.
func (s *Session) redact(text string) string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, secrets := range [][]string{s.secrets, s.renewed} {
		for _, secret := range secrets {
			text = strings.ReplaceAll(text, secret, Redacted)
		}
	}
	return text
}

// Reveals reports whether text, such as a link, holds a credential, or did before it was redacted.
func (s *Session) Reveals(text string) bool {
	return s.loggedIn && strings.Contains(s.redact(text), Redacted)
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
		field.Value = s.redact(field.Value)
		head.Fields[i] = field
	}
	return head
}

func redactCookies(pairs string) string { return cookiePair.ReplaceAllString(pairs, "${1}"+Redacted) }
