package cdxj

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

// splitAuthority drops any user info. A missing port is 0.
func splitAuthority(authority string) (host string, port int, ok bool) {
	authority = strings.TrimRight(authority[strings.LastIndexByte(authority, '@')+1:], ":")
	host, digits, _ := strings.Cut(authority, ":")
	if _, bracketed, found := strings.Cut(authority, "["); found {
		host, digits, _ = strings.Cut(bracketed, "]")
		_, digits, _ = strings.Cut(digits, ":")
	}
	if digits == "" {
		return host, 0, true
	}
	n, err := strconv.ParseUint(digits, 10, 16)
	return host, int(n), err == nil
}

// idna2003 maps names as Python's idna codec does, "ß" to "ss" included.
var idna2003 = idna.New(idna.MapForLookup(), idna.Transitional(true),
	idna.StrictDomainName(false), idna.ValidateLabels(false))

func canonicalHost(host string) string {
	host = unescape(host)
	if strings.ContainsFunc(host, func(r rune) bool { return r >= utf8.RuneSelf }) {
		if ascii, err := idna2003.ToASCII(strings.ToValidUTF8(host, "")); err == nil {
			host = ascii
		}
	}
	host = strings.Trim(strings.ReplaceAll(host, "..", "."), ".")
	if ip, ok := parseIPv4(host); ok {
		return fmt.Sprintf("%d.%d.%d.%d", byte(ip>>24), byte(ip>>16), byte(ip>>8), byte(ip))
	}
	return strings.ToLower(escape(host))
}

// parseIPv4 reads one decimal number, or up to four decimal or octal ones of
// which the last fills the bytes that remain.
func parseIPv4(host string) (ip uint32, ok bool) {
	if host == "" || !isDigits(host[:1]) {
		return 0, false
	}
	if isDigits(host) {
		for _, c := range []byte(host) {
			ip = ip*10 + uint32(c-'0')
		}
		return ip, true
	}
	parts := strings.Split(host, ".")
	if len(parts) > 4 || host[0] == '0' && strings.ContainsAny(host, "89") {
		return 0, false
	}
	for i, part := range parts {
		bits := 8
		if i == len(parts)-1 {
			bits = 32 - 8*i
		}
		n, err := strconv.ParseUint(part, 0, bits)
		if err != nil || !isDigits(part) {
			return 0, false
		}
		ip = ip<<bits | uint32(n)
	}
	return ip, true
}

// originKey returns the key up to its ")", given u's canonical host.
func (u urlParts) originKey(host string) string {
	if rest, found := strings.CutPrefix(host, "www"); found && u.scheme != "dns" {
		if rest, found = strings.CutPrefix(strings.TrimLeft(rest, "0123456789"), "."); found {
			host = rest
		}
	}
	labels := strings.Split(host, ".")
	slices.Reverse(labels)
	key := strings.Join(labels, ",")
	if u.port == 0 ||
		u.port == 80 && strings.EqualFold(u.scheme, "http") ||
		u.port == 443 && strings.EqualFold(u.scheme, "https") {
		return key + ")"
	}
	return key + ":" + strconv.Itoa(u.port) + ")"
}
