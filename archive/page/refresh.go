package page

import "sitewarc/archive/weburl"

// RefreshLinks returns the target of an HTTP Refresh header, if it has one.
func RefreshLinks(pageURL, header string) (links []Link) {
	findInValue([]byte(header), asRefresh, utf8Charset(), func(at span) {
		if url, err := weburl.Resolve(pageURL, header[at.start:at.end]); err == nil {
			links = append(links, Link{URL: url, Kind: Refresh})
		}
	})
	return links
}
