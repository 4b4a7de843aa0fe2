package fulltext

import (
	"cmp"
	"context"
	"crypto/sha1"
	"encoding/binary"
	"slices"
	"strconv"
	"sync"

	"sitewarc/archive/reader"
)

// hash is short enough for millions to be held in memory, and long enough that none collide.
func hash(s string) int64 {
	sum := sha1.Sum([]byte(s))
	return int64(binary.BigEndian.Uint64(sum[:]))
}

// fingerprint tells a capture from all others, whichever file it is in.
func fingerprint(c reader.Capture) int64 {
	return hash(c.Key + " " + c.URL + " " + c.Timestamp + " " + c.PayloadID() + " " + strconv.FormatBool(c.HasContent()))
}

// contents is what an index holds.
type contents struct {
	fingerprints []int64 // sorted

	mu    sync.Mutex
	texts map[int64]int64 // by the hash of a payload: its text's row, 0 if it has none, or unread
}

// unread stands for the row of a payload that is yet to be read.
const unread = -1

// claim reports whether a payload is new, and if so notes it as unread.
func (held *contents) claim(payload int64) bool {
	held.mu.Lock()
	defer held.mu.Unlock()
	_, known := held.texts[payload]
	if !known {
		held.texts[payload] = unread
	}
	return !known
}

func (held *contents) rowOf(payload int64) int64 {
	held.mu.Lock()
	defer held.mu.Unlock()
	return held.texts[payload]
}

func (held *contents) setRow(payload, row int64) {
	held.mu.Lock()
	defer held.mu.Unlock()
	held.texts[payload] = row
}

func (ix *index) loadContents(ctx context.Context) (*contents, error) {
	held := &contents{texts: map[int64]int64{}}
	var fingerprint, payload, text int64
	err := ix.each(ctx, []any{&fingerprint, &payload, &text}, func() error {
		held.fingerprints = append(held.fingerprints, fingerprint)
		held.texts[payload] = text
		return nil
	}, "SELECT fingerprint, payload, text FROM captures")
	slices.Sort(held.fingerprints)
	held.fingerprints = slices.Compact(held.fingerprints)
	return held, err
}

// compare counts the captures that are new. If any has gone, the error is errRebuild.
func (held *contents) compare(ctx context.Context, r *reader.Reader) (added int64, err error) {
	present := make([]bool, len(held.fingerprints))
	for c, err := range r.All() {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return 0, err
		}
		if !mayHaveText(c) {
			continue
		}
		if i, found := slices.BinarySearch(held.fingerprints, fingerprint(c)); found {
			present[i] = true
		} else {
			added++
		}
	}
	if slices.Contains(present, false) {
		return 0, errRebuild
	}
	return added, nil
}
