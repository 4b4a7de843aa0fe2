package crawl

import (
	"bytes"
	"strings"
)

// commonFirst orders the bytes that are common in markup. Any other is rarer than these.
const commonFirst = ` etaisonrlc<>"/=dhpmu-f.gbvy01w2k:x_SECATIRPDLNMO`

// holds is [bytes.Contains] for a marker, a text that gives a page away. Every page is
// searched for dozens, so the search goes by the marker's rarest byte, which is several
// times as quick as by its first. The marker must not be empty.
func holds(page, marker []byte) bool {
	rarity := func(i int) uint { return uint(strings.IndexByte(commonFirst, marker[i])) } // -1 becomes the highest
	rarest := 0
	for i := range marker {
		if rarity(i) > rarity(rarest) {
			rarest = i
		}
	}
	for len(page) >= len(marker) {
		start := bytes.IndexByte(page[rarest:], marker[rarest])
		if start < 0 {
			break
		}
		if bytes.HasPrefix(page[start:], marker) {
			return true
		}
		page = page[start+1:]
	}
	return false
}
