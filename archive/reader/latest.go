package reader

import (
	"fmt"
	"slices"

	"sitewarc/archive/weburl"
)

// Latest returns the capture that a user means by a URL: its latest successful
// one at or before a timestamp, which may be empty, or else its latest of any
// status. A success of that very second is taken even if it is partial. Those of a
// URL that only shares its key come last, and a URL without a scheme stands for
// both. Without any, the cause is [ErrNoCapture].
func (r *Reader) Latest(url, timestamp string) (Capture, error) {
	spellings := []string{url}
	if weburl.WithScheme(url) != url {
		spellings = append(spellings, "https://"+url)
	}
	var best Capture
	bestRank := ""
	for _, all := range []bool{false, true} {
		for c, err := range r.Select(Selection{At: timestamp, AllVersions: all}, r.Versions(url)) {
			if err != nil {
				return Capture{}, err
			}
			exact := slices.ContainsFunc(spellings, c.Is)
			named := c.Timestamp == timestamp && c.HasContent()
			if rank := fmt.Sprint(exact, named, !all, c.Timestamp); rank > bestRank { // "true" sorts after "false"
				best, bestRank = c, rank
			}
		}
	}
	if bestRank == "" {
		return Capture{}, fmt.Errorf("%w of %q", ErrNoCapture, url)
	}
	return best, nil
}
