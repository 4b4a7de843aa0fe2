package recompress

import (
	"encoding/json"
	"iter"
	"os"
	"slices"

	"sitewarc/archive/disk"
	"sitewarc/archive/layout"
)

// Collections that were packed apart have no WARC in common. But every copy carries the
// site's list of URLs, which covers all three.

// arePartsOfOneSite reports whether dirs are copies of different collections of one site.
func arePartsOfOneSite(dirs []string) bool {
	var seen []layout.Collection
	for _, dir := range dirs {
		own := collectionsOf(dir)
		overlaps := slices.ContainsFunc(own, func(c layout.Collection) bool { return slices.Contains(seen, c) })
		if len(dirs) < 2 || overlaps || disk.Exists(layout.Dir(dir).State()) || !listSameCaptures(dirs[0], dir) {
			return false
		}
		seen = append(seen, own...)
	}
	return true
}

// collectionsOf returns the collections in which a site has WARCs.
func collectionsOf(site string) []layout.Collection {
	return slices.DeleteFunc(layout.Collections(), func(c layout.Collection) bool {
		files, _, _ := layout.CollectionFiles(site, c) // planning reports the error
		return len(files) == 0
	})
}

// listSameCaptures reports whether two sites' lists of URLs have a capture in common.
func listSameCaptures(a, b string) bool {
	const enough = 10_000
	sample := map[string]bool{}
	for capture := range listedCaptures(b) {
		sample[capture] = true
		if len(sample) == enough {
			break
		}
	}
	for capture := range listedCaptures(a) {
		if sample[capture] {
			return true
		}
	}
	return false
}

// listedCaptures gives a date and a URL for each capture in a site's list, as far as that can be read.
func listedCaptures(site string) iter.Seq[string] {
	return func(yield func(string) bool) {
		file, err := os.Open(layout.Dir(site).URLIndex())
		if err != nil {
			return
		}
		defer file.Close()
		for lines := json.NewDecoder(file); ; {
			var line struct {
				URL        string   `json:"url"`
				Timestamps []string `json:"timestamps"`
			}
			if lines.Decode(&line) != nil {
				return
			}
			for _, timestamp := range line.Timestamps {
				if !yield(timestamp + " " + line.URL) {
					return
				}
			}
		}
	}
}
