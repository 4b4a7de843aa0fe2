package crawl

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"sitewarc/archive/page"
	"sitewarc/archive/weburl"
)

// Some documentation generators write pages that have all their text, and so are not opened
// in the browser, but whose scripts compute the URLs of files that they cannot do without.

// generatorFiles returns those files of an HTML page.
func generatorFiles(p page.Summary, pageURL string) (links []page.Link) {
	isMadeBy := func(name string) bool {
		return slices.ContainsFunc(p.Generators, func(generator string) bool { return strings.Contains(generator, name) })
	}
	var refs []string
	switch {
	case isMadeBy("VitePress"):
		refs = vitePressModules(p.Links)
	case isMadeBy("mkdocs-material"):
		refs = mkDocsSearch(p.Source)
	}
	for _, ref := range refs {
		if url, err := weburl.Resolve(pageURL, ref); err == nil {
			links = append(links, page.Link{URL: url, Kind: page.Requisite, From: page.FromScript})
		}
	}
	return links
}

// vitePressModules returns the module that a link to the page loads. The page itself
// names only a lean one, which lacks the text.
func vitePressModules(links []page.Link) (urls []string) {
	for _, link := range links {
		if name, lean := strings.CutSuffix(link.URL, ".lean.js"); lean {
			urls = append(urls, name+".js")
		}
	}
	return urls
}

// mkDocsSearch returns the worker and the index of the search of Material for MkDocs.
func mkDocsSearch(source []byte) []string {
	_, element, _ := bytes.Cut(source, []byte("__config"))
	_, content, _ := bytes.Cut(element, []byte(">"))
	var config struct{ Base, Search string }
	if json.NewDecoder(bytes.NewReader(content)).Decode(&config) != nil || config.Search == "" {
		return nil
	}
	return []string{config.Search, strings.TrimSuffix(config.Base, "/") + "/search/search_index.json"}
}
