package live

import (
	"bytes"
	"encoding/base64"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"sitewarc/archive/record"
	"sitewarc/archive/weburl"
)

// Redacted stands in records where a credential was.
const Redacted = weburl.Redacted

const (
	// longSecret is the length from which a value does not occur by chance.
	longSecret = 12
	// shortSecret is the length below which even a whole value, such as "1", does.
	shortSecret = 4
	// maxRenewed bounds the secrets that are remembered of a site that sets new ones all the time.
	maxRenewed = 64
)

// Redactor keeps credentials out of records. It knows them by the names of their fields,
// and by their values, which servers echo in other fields. A nil Redactor changes
// nothing. It is safe for concurrent use.
type Redactor struct {
	given record.Fields // the operator's header fields, which are secret unless plain
	// proxied is set for one exchange of a proxy's client, whose credentials may be anywhere.
	proxied    bool
	sentSecret bool // that client's request had one in its body

	mu      sync.RWMutex
	long    []string // secrets that are redacted wherever they occur
	renewed []string // likewise, those that the site has set, the latest last
	short   []string // secrets that are redacted where they are a whole value
	cookies []string // short cookies as name=value, which are redacted except in URLs
}

// NewProxyRedactor returns the redactor for one exchange that a proxy passes on. It learns the
// credentials from the request, and redacts them in URLs and in the reply to a login too.
func NewProxyRedactor() *Redactor { return &Redactor{proxied: true} }

// isPlain reports whether a field that the operator gave is known to be no credential.
func isPlain(field record.Field) bool {
	return slices.ContainsFunc([]string{"Accept", "Accept-Encoding", "Accept-Language", "Cache-Control", "DNT", "From", "User-Agent"}, field.Is)
}

func holdsURL(field record.Field) bool {
	return slices.ContainsFunc([]string{"Location", "Content-Location", "Refresh", "Link", "Referer"}, field.Is)
}

// isSecret reports whether all of a field's value is a credential.
func (r *Redactor) isSecret(field record.Field) bool {
	return r.given.Get(field.Name) != "" && !isPlain(field) || weburl.IsSecretName(field.Name) || field.Is("Authentication-Info")
}

var nameCookie = regexp.MustCompile(`(?i)user_?name|nick|(^|_)(user|name)$`)

// learnField notes the credentials in a field of a request.
func (r *Redactor) learnField(field record.Field) {
	switch {
	case field.Is("Cookie"):
		for _, cookie := range parseCookies(field.Value) {
			r.learnCookie(cookie.Name, cookie.Value)
		}
	case r.isSecret(field):
		scheme, value, _ := strings.Cut(field.Value, " ")
		if pair, err := base64.StdEncoding.DecodeString(value); strings.EqualFold(scheme, "Basic") && err == nil {
			_, password, _ := strings.Cut(string(pair), ":")
			r.learn(password)
		}
		r.learn(lastWord(field.Value))
	}
}

func lastWord(text string) string { return text[strings.LastIndexByte(text, ' ')+1:] }

// learnCookie passes over a member's name and a place to return to, which pages and links show to everyone.
func (r *Redactor) learnCookie(name, value string) {
	switch bare := strings.Trim(value, `" `); {
	case nameCookie.MatchString(name), bare == "", bare[0] == '/', strings.Contains(bare, "://"):
	case len(bare) >= longSecret && (!r.proxied || looksRandom(bare)): // a client sends its preferences too
		r.learn(bare)
	case name != "":
		r.cookies = append(r.cookies, name+"="+value)
	}
}

// learn notes a secret in each of the spellings that a URL may give it.
func (r *Redactor) learn(secret string) {
	list := &r.short
	if len(secret) >= longSecret {
		list = &r.long
	}
	for _, spelling := range []string{secret, url.QueryEscape(secret), url.PathEscape(secret), url.User(secret).String()} {
		if len(secret) >= shortSecret && !slices.Contains(*list, spelling) {
			*list = append(*list, spelling)
		}
	}
}

var tokenCharacters = regexp.MustCompile(`^[\w.%+=|:-][\w.%+=|:/-]{15,}$`)

func looksRandom(value string) bool {
	return strings.ContainsFunc(value, unicode.IsDigit) && strings.ContainsFunc(value, unicode.IsLetter) && tokenCharacters.MatchString(value)
}

// learnRenewed notes a session id or token that the site gives us for being logged in.
func (r *Redactor) learnRenewed(name, value string) {
	if r == nil || !looksRandom(value) || nameCookie.MatchString(name) {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.renewed = slices.DeleteFunc(r.renewed, func(known string) bool { return known == value })
	r.renewed = append(r.renewed[max(0, len(r.renewed)-maxRenewed):], value)
}

// text returns text with [Redacted] for each secret that is too long to be there by chance.
func (r *Redactor) text(text string) string {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, secrets := range [][]string{r.long, r.renewed} {
		for _, secret := range secrets {
			text = strings.ReplaceAll(text, secret, Redacted)
		}
	}
	return text
}

// URL returns a URL as it may be stored.
func (r *Redactor) URL(url string) string {
	if r == nil || !r.proxied {
		return url // the crawl requests none that holds a credential
	}
	url = weburl.RedactQuery(url)
	// A cookie's value may name a page too, so it goes only where it is a session ID.
	if u, ok := weburl.Split(url); ok && r.text(url) != url {
		return weburl.WithoutSession(u).String()
	}
	return url
}

var (
	// cookiePair matches a cookie's name with its "=", if it has one, and its value.
	cookiePair  = regexp.MustCompile(`([^=;]*=)?([^;]+)`)
	urlPassword = regexp.MustCompile(`(//[^/?#@:\s]*:)[^/?#\s]+@`)
)

func redactCookies(pairs string) string { return cookiePair.ReplaceAllString(pairs, "${1}"+Redacted) }

// field returns the value of a request's or response's field as it may be stored.
func (r *Redactor) field(field record.Field) string {
	value := field.Value
	switch {
	case field.Is("Cookie"):
		return redactCookies(value)
	case field.Is("Set-Cookie"), field.Is("Set-Cookie2"):
		pair, _, _ := strings.Cut(value, ";")
		return redactCookies(pair) + r.text(value[len(pair):])
	case r.isSecret(field):
		return Redacted
	case slices.ContainsFunc([]string{"Host", "Content-Length", "Content-Type", "Content-Encoding"}, field.Is):
		return value // replay needs these, and a password may be any word or number
	case holdsURL(field):
		value = urlPassword.ReplaceAllString(r.URL(value), "${1}"+Redacted+"@")
	default:
		for _, pair := range r.cookies {
			name, _, _ := strings.Cut(pair, "=")
			value = replaceWhole(value, pair, name+"="+Redacted)
		}
	}
	for _, secret := range r.short {
		value = replaceWhole(value, secret, Redacted)
	}
	return r.text(value)
}

// replaceWhole replaces old where it is a whole value, and not a part of a word or a path.
func replaceWhole(text, old, replacement string) string {
	const before, after = `=:;,"' `, `&;,@#"'> `
	var out strings.Builder
	done := 0
	for from := 0; ; {
		i := strings.Index(text[from:], old)
		if i < 0 {
			return out.String() + text[done:]
		}
		start, end := from+i, from+i+len(old)
		if (start == 0 || strings.Contains(before, text[start-1:start])) && (end == len(text) || strings.Contains(after, text[end:end+1])) {
			out.WriteString(text[done:start] + replacement)
			done = end
		}
		from = end
	}
}

// request returns a request's head and body as they may be stored.
func (r *Redactor) request(request []byte) []byte {
	if r == nil {
		return request
	}
	head, body, _ := bytes.Cut(request, []byte("\r\n\r\n"))
	lines := strings.Split(string(head), "\r\n")
	var fields record.Fields
	for _, line := range lines[1:] {
		name, value, _ := strings.Cut(line, ": ")
		fields.Add(name, value)
	}
	method, target, _ := strings.Cut(strings.TrimSuffix(lines[0], " HTTP/1.1"), " ")
	if r.proxied {
		for _, field := range fields {
			r.learnField(field)
		}
	}
	if len(body) > 0 {
		body = r.requestBody(&fields, body)
	}
	const anyOrigin = "http://host"
	target = strings.TrimPrefix(r.URL(anyOrigin+target), anyOrigin)
	out := append(make([]byte, 0, len(request)), method+" "+target+" HTTP/1.1\r\n"...)
	for _, field := range fields {
		out = append(out, field.Name+": "+r.field(field)+"\r\n"...)
	}
	return append(append(out, "\r\n"...), body...)
}

// response returns a head as it may be stored.
func (r *Redactor) response(received *record.HTTPHead) *record.HTTPHead {
	if r == nil {
		return received
	}
	head := *received
	head.Fields = slices.Clone(head.Fields)
	for _, field := range head.Fields {
		switch {
		case r.isSecret(field):
			r.learnRenewed(field.Name, lastWord(field.Value))
		case r.proxied && field.Is("Set-Cookie"):
			if cookie := parseSetCookie(field.Value); cookie != nil {
				r.learnRenewed(cookie.Name, cookie.Value)
			}
		}
	}
	for i, field := range head.Fields {
		head.Fields[i].Value = r.field(field)
	}
	return &head
}
