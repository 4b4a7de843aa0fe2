package reader

import (
	"bytes"
	"regexp"
	"strings"

	"sitewarc/archive/weburl"
	"sitewarc/cdxj"
)

// An index key spells "%2F" as "/", so the page AC%2FDC sorts among those of the folder AC/.
// Whoever lists folders needs keys that keep the two apart.

// escapedSlash allows for a slash that was escaped more than once, as a key does.
var escapedSlash = regexp.MustCompile(`%(25)*2[fF]`)

// FolderKeyOf is [KeyOf], but a slash that is escaped in url's path stays "%2f". So every
// slash in the key's path ends the name of a folder.
func FolderKeyOf(url string) string {
	path, query, hasQuery := strings.Cut(url, "?")
	if !strings.Contains(path, "%") || !escapedSlash.MatchString(path) {
		return KeyOf(url)
	}
	const standIn = "%01" // which a key keeps as it is
	url = escapedSlash.ReplaceAllLiteralString(path, standIn)
	if hasQuery {
		url += "?" + query
	}
	return strings.ReplaceAll(KeyOf(url), standIn, "%2f")
}

// FolderOf returns the key of the folder that url is directly in, with its final slash,
// such as "com,example)/docs/". A folder's own page, such as /docs/, is in that folder.
func FolderOf(url string) string {
	key, _, _ := strings.Cut(FolderKeyOf(url), "?")
	if u, _ := weburl.Split(url); strings.HasSuffix(weburl.WithoutSession(u).Path, "/") {
		return strings.TrimSuffix(key, "/") + "/"
	}
	return key[:strings.LastIndexByte(key, '/')+1]
}

// FolderKeys is [Reader.Keys] with the keys of [FolderKeyOf].
func (r *Reader) FolderKeys(prefix, start string) Captures {
	return r.capturesOf(r.folders.merge(r, folderKey, prefix, start))
}

// folderKey is the [keyRule] of [Reader.FolderKeys].
func folderKey(text []byte) string {
	if bytes.IndexByte(text, '%') >= 0 && escapedSlash.Match(text) {
		line, err := cdxj.Parse(text[:bytes.LastIndexByte(text, '\t')])
		if path, _, _ := strings.Cut(line.URL, "?"); err == nil && escapedSlash.MatchString(path) {
			return FolderKeyOf(line.Request.URL(line.URL))
		}
	}
	return pageKey(text)
}
