package page

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"sitewarc/archive/media"
	"sitewarc/archive/record"
)

// maxJSON is the size of the largest import map or manifest that is read.
const maxJSON = 1 << 20

// decodeJSON fills in what it can of v. Browsers too ignore what is malformed.
func decodeJSON(text []byte, v any) {
	if len(text) <= maxJSON {
		_ = json.Unmarshal(bytes.TrimPrefix(text, []byte("\uFEFF")), v)
	}
}

// An importMap gives the URLs of modules by their names. A name that ends in a slash is a prefix.
type importMap map[string]string

// findInImportMap calls found with each module that an import map names, and returns the map.
func findInImportMap(text []byte, found func(Link)) importMap {
	var m struct {
		Imports importMap
		Scopes  map[string]importMap
	}
	decodeJSON(text, &m)
	urls := slices.Collect(maps.Values(m.Imports))
	for _, scope := range m.Scopes {
		urls = slices.AppendSeq(urls, maps.Values(scope))
	}
	slices.Sort(urls)
	for _, url := range urls {
		if !strings.HasSuffix(url, "/") {
			found(Link{URL: url, Kind: Requisite, From: FromScript})
		}
	}
	return m.Imports
}

// resolve returns the URL that an import asks for, or "" for a name that the map lacks.
func (m importMap) resolve(specifier string) string {
	for end := len(specifier); end > 0; end = strings.LastIndexByte(specifier[:end-1], '/') + 1 {
		if url, ok := m[specifier[:end]]; ok {
			return url + specifier[end:]
		}
	}
	for _, opening := range []string{"/", "./", "../", "http://", "https://"} {
		if strings.HasPrefix(specifier, opening) {
			return specifier
		}
	}
	return ""
}

func isManifest(url, contentType string) bool {
	const manifest = "application/manifest+json"
	path, _, _ := strings.Cut(url, "?")
	return record.MediaType(contentType) == manifest || media.TypeOfURL(url) == manifest || strings.HasSuffix(path, "manifest.json")
}

// findInManifest calls found with the pictures and pages of a web app manifest.
func findInManifest(text []byte, found func(Link)) {
	type picture struct{ Src string }
	var m struct {
		StartURL           string `json:"start_url"`
		Icons, Screenshots []picture
		Shortcuts          []struct {
			URL   string
			Icons []picture
		}
	}
	decodeJSON(text, &m)
	pictures := slices.Concat(m.Icons, m.Screenshots)
	found(Link{URL: m.StartURL, Kind: Navigation, From: FromScript})
	for _, shortcut := range m.Shortcuts {
		found(Link{URL: shortcut.URL, Kind: Navigation, From: FromScript})
		pictures = append(pictures, shortcut.Icons...)
	}
	for _, p := range pictures {
		found(Link{URL: p.Src, Kind: Requisite, From: FromScript})
	}
}
