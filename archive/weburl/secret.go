package weburl

import (
	"regexp"
	"strings"
)

// Redacted stands in records and logs where a credential was.
const Redacted = "REDACTED"

// These match a name that is written in lower case, with "_" between its words.
var (
	passwordName = regexp.MustCompile(`passw(or|r)?d|passphrase|(^|_)(pass|pwd|pw|t?otp)\d*$`)
	tokenName    = regexp.MustCompile(`[cx]srf|(^|_)(auth|authorization|jwt|sectok)$|` +
		`(token|secret|nonce|(api|auth|access|secret|private|form)_?key)$`)
	// Such a token says which part of a list is wanted, and so tells requests apart.
	positionName = regexp.MustCompile(`(page|paging|pagination|next|prev|continuation|cursor|sync)_?token$`)

	wordStart = regexp.MustCompile(`([a-z\d])([A-Z])|[^A-Za-z\d]+`)
	pairStart = regexp.MustCompile(`(?:^|[?&;#])([^=?&;#/]{1,200})=`)
)

func words(name string) string {
	return strings.Trim(strings.ToLower(wordStart.ReplaceAllString(name, "${1}_${2}")), "_")
}

// IsSecretName reports whether a parameter, form field or header is named as one
// that holds a password or a token.
func IsSecretName(name string) bool {
	name = words(name)
	return passwordName.MatchString(name) || tokenName.MatchString(name) && !positionName.MatchString(name)
}

// ReplacePairs returns a URL or a form with each value that is not empty replaced by what
// replace returns for it. The name is given unescaped, and the value as it is written.
func ReplacePairs(text string, replace func(name, value string) string) string {
	var out strings.Builder
	done := 0
	for _, m := range pairStart.FindAllStringSubmatchIndex(text, -1) {
		name, start := Unescape(text[m[2]:m[3]]), m[1]
		value, _, _ := strings.Cut(text[start:], "&")
		if start < done || value == "" {
			continue
		}
		if replaced := replace(name, value); replaced != value {
			out.WriteString(text[done:start] + replaced)
			done = start + len(value)
		}
	}
	return out.String() + text[done:]
}

// RedactQuery returns a URL with [Redacted] for the values of its passwords and tokens.
// A token of a few characters is no secret, and may be all that names the page.
func RedactQuery(url string) string {
	const shortestToken = 8
	return ReplacePairs(url, func(name, value string) string {
		if IsSecretName(name) && (len(value) >= shortestToken || passwordName.MatchString(words(name))) {
			return Redacted
		}
		return value
	})
}
