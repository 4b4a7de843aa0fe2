package weburl

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"
	"golang.org/x/text/unicode/norm"
)

// People type "annual report", "Category:Tides" or "潮汐" for URLs that are stored as
// annual%20report, Category%3ATides and %E6%BD%AE%E6%B1%90. This file matches the two.

// nameWithPluses finds a name such as "C++", but not an escape such as `\d++`.
const nameWithPluses = `(?:^|[^\\])[\pL\pN]\+\++`

// CompilePattern compiles a pattern for [MatchAny]. It is a regular expression,
// except that the plus signs of a name such as "C++" stand for themselves.
func CompilePattern(text string) (*regexp.Regexp, error) {
	pattern, err := regexp.Compile(text)
	if err == nil {
		return pattern, nil
	}
	names := regexp.MustCompile(nameWithPluses) // only now, as it takes a millisecond
	if !names.MatchString(text) {
		return nil, err
	}
	escaped := names.ReplaceAllStringFunc(text, func(name string) string { return strings.ReplaceAll(name, "+", `\+`) })
	if literal := regexp.QuoteMeta(text); literal != escaped {
		escaped += "|" + literal // MatchAny can no longer tell what was typed
	}
	return regexp.Compile(escaped)
}

// MatchAny reports whether one of the patterns matches url, as a regular expression or
// as plain text. Patterns see the URL without a user or a default port, both with its
// escapes and without them. A space in a pattern also matches "+", "_" and "-".
//
// Escapes that would pass for the URL's own punctuation are not undone, so "/login"
// does not match "?next=%2Flogin".
func MatchAny(patterns []*regexp.Regexp, url string) bool {
	if len(patterns) == 0 {
		return false
	}
	normal, decoded := url, url
	if u, ok := Split(url); ok {
		u.User, u.Host = "", strings.TrimSuffix(u.Host, ".")
		normal = u.String()
		u.Host, u.Path, u.Query = unicodeHost(u.Host), unescapeExcept(u.Path, "?"), unescapeExcept(u.Query, "?/&=")
		decoded = u.String()
	}
	return slices.ContainsFunc(patterns, func(pattern *regexp.Regexp) bool {
		typed := pattern.String()
		matches := func(s string) bool { return pattern.MatchString(s) || strings.Contains(s, typed) }
		return matches(normal) || strings.Contains(url, typed) ||
			(decoded != normal || strings.Contains(typed, " ")) && anyReading(decoded, typed, matches)
	})
}

// Contains reports whether url holds the typed text, in any case, with its escapes or
// without them. A space also matches "+", "_" and "-".
func Contains(url, typed string) bool {
	typed = strings.ToLower(typed)
	matches := func(s string) bool { return strings.Contains(strings.ToLower(s), typed) }
	if matches(url) {
		return true
	}
	decoded := url
	if strings.Contains(url, punycodePrefix) {
		if u, ok := Split(url); ok {
			u.Host = unicodeHost(u.Host)
			decoded = u.String()
		}
	}
	decoded = Unescape(decoded)
	return (decoded != url || strings.Contains(typed, " ")) && anyReading(decoded, typed, matches)
}

// legacyCharsets are those in which older sites escaped their URLs. A URL does not say
// which it uses, but text in a wrong one is nonsense that nobody types.
var legacyCharsets = []encoding.Encoding{
	simplifiedchinese.GBK, traditionalchinese.Big5, japanese.ShiftJIS, japanese.EUCJP, korean.EUCKR,
	charmap.Windows1252, charmap.Windows1251,
}

// anyReading reports whether matches accepts one of the texts that the bytes of an
// unescaped URL may stand for. It tries only those that could matter to typed.
func anyReading(decoded, typed string, matches func(string) bool) bool {
	try := func(s string) bool { return matches(s) || strings.Contains(typed, " ") && matchesSpaced(s, matches) }
	if utf8.ValidString(decoded) {
		return try(norm.NFC.String(decoded))
	}
	if utf8.RuneCountInString(typed) == len(typed) {
		return try(decoded)
	}
	return slices.ContainsFunc(legacyCharsets, func(charset encoding.Encoding) bool {
		text, err := charset.NewDecoder().String(decoded)
		return err == nil && !strings.ContainsRune(text, utf8.RuneError) && try(text)
	})
}

// matchesSpaced takes each sign for a space in turn, since the others may be part of the
// name, as in "C++_tides" or "north-sea_tides".
func matchesSpaced(s string, matches func(string) bool) bool {
	return slices.ContainsFunc([]string{"_", "-", "+"}, func(sign string) bool {
		return strings.Contains(s, sign) && matches(strings.ReplaceAll(s, sign, " "))
	})
}

// unescapeExcept is [Unescape], but keeps the escapes of the characters in kept.
func unescapeExcept(s, kept string) string {
	var out strings.Builder
	for {
		i := strings.IndexByte(s, '%')
		if i < 0 || i+3 > len(s) {
			return out.String() + s
		}
		c, end := Unescape(s[i:i+3]), i+3
		if len(c) > 1 || strings.Contains(kept, c) {
			c, end = "%", i+1
		}
		out.WriteString(s[:i])
		out.WriteString(c)
		s = s[end:]
	}
}

const punycodePrefix = "xn--"

func unicodeHost(host string) string {
	if !strings.Contains(host, punycodePrefix) {
		return host
	}
	name, err := idna.ToUnicode(host)
	if err != nil {
		return host
	}
	return name
}
