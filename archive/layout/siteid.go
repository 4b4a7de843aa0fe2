package layout

import (
	"crypto/sha1"
	"encoding/hex"
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"

	"sitewarc/archive/disk"
	"sitewarc/archive/weburl"
)

const maxSiteID = 80

// isReserved reports whether Windows takes a name for a device, or pywb for one of its own routes.
func isReserved(id string) bool {
	return disk.IsDeviceName(id) || id == "all" || id == "static" || id == "config.yaml"
}

// SiteID names a seed's site directory: its host, port and path segments in
// lower case, joined by "_". The name is safe on Linux, macOS and Windows, and
// as a route in pywb; where that costs it some letters, it ends in a hash.
func SiteID(seed weburl.URL) string {
	path := seed.Path
	if decoded, err := url.PathUnescape(path); err == nil {
		path = decoded
	}
	whole := strings.ToLower(strings.Join(strings.FieldsFunc(seed.Host+"/"+seed.Port+path, func(r rune) bool { return r == '/' }), "_"))
	id := strings.Map(func(r rune) rune {
		if r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("._-~", r)) {
			return r
		}
		return '-'
	}, whole)
	if len(id) > maxSiteID || strings.ContainsFunc(whole, func(r rune) bool { return r >= utf8.RuneSelf }) {
		sum := sha1.Sum([]byte(seed.Authority() + strings.TrimRight(path, "/")))
		id = strings.TrimRight(id[:min(len(id), maxSiteID-11)], "-_") + "_" + hex.EncodeToString(sum[:5])
	}
	if id = strings.Trim(id, ".-"); id == "" || isReserved(id) {
		return "_" + id
	}
	return id
}
