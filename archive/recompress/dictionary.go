package recompress

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"hash/crc32"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/klauspost/compress/zstd"

	"sitewarc/archive/container"
	"sitewarc/archive/record"
)

// A dictionary is made of the stretches of a file that are richest in strings
// which many of its records share, after Liao, Petri, Moffat and Wirth,
// "Effective construction of relative Lempel-Ziv dictionaries" (2016).
const (
	maxDictionary = 4 << 20
	maxSample     = 32 << 20
	maxExcerpt    = 64 << 10 // of one record
	segmentSize   = 1 << 10
	stringSize    = 8
	hashBits      = 23
	// tuningRecords is how many excerpts the dictionary's entropy tables are fitted to.
	tuningRecords = 500
)

// makeDictionary returns nil if f's records have too little in common.
func makeDictionary(ctx context.Context, f *container.File) ([]byte, error) {
	excerpts, share, err := sample(ctx, f)
	if err != nil {
		return nil, err
	}
	// A segment must save more than it takes to store: its strings recur twice in
	// the file, of which the sample shows a share.
	history := pickSegments(excerpts, int(2*segmentSize*max(share, 0.1)))
	// The format reserves the IDs below 2^15 and from 2^31.
	id := 1<<15 + crc32.ChecksumIEEE(history)>>2
	dictionary, _ := zstd.BuildDict(zstd.BuildDictOptions{ // it fails for want of material
		ID: id, History: history, Contents: excerpts[:min(len(excerpts), tuningRecords)],
		Offsets: [3]int{1, 4, 8}, Level: frameLevel, CompatV155: true,
	})
	return dictionary, nil
}

// excerpt keeps the start of what is written to it.
type excerpt struct {
	text []byte
	lot  uint64
}

func (e *excerpt) Write(p []byte) (int, error) {
	e.text = append(e.text, p[:min(len(p), maxExcerpt-len(e.text))]...)
	return len(p), nil
}

// sample returns the starts of records drawn evenly from all of f, in random order,
// and what share of the records they are. The same file gives the same sample.
func sample(ctx context.Context, f *container.File) (texts [][]byte, share float64, err error) {
	var drawn []*excerpt
	lots, size, limit := rand.NewPCG(0, 0), 0, uint64(math.MaxUint64)
	err = container.Scanner[*excerpt]{
		Shared: true,
		Visit: func(r *record.Record) (*excerpt, error) {
			e := &excerpt{text: make([]byte, 0, min(r.Length, maxExcerpt-512)+512)}
			return e, r.Tee(e)
		},
		Emit: func(e *excerpt, _ container.Span) error {
			if e.lot = lots.Uint64(); e.lot <= limit {
				drawn, size = append(drawn, e), size+len(e.text)
			}
			for size > maxSample {
				limit -= limit / 8
				drawn = slices.DeleteFunc(drawn, func(e *excerpt) bool {
					if e.lot > limit {
						size -= len(e.text)
					}
					return e.lot > limit
				})
			}
			return nil
		},
	}.Scan(ctx, f, 0)
	slices.SortFunc(drawn, func(a, b *excerpt) int { return cmp.Compare(a.lot, b.lot) })
	texts = make([][]byte, len(drawn))
	for i, e := range drawn {
		texts[i] = e.text
	}
	return texts, float64(limit) / math.MaxUint64, err
}

// census counts, by their hash, the excerpts that each string recurs in.
type census struct {
	recurrences []uint16
	shift       int
}

func (c census) slot(text []byte) uint64 {
	return binary.LittleEndian.Uint64(text) * 0xcf1bbcdcb7a56463 >> c.shift
}

// takeCensus tells strings from those that share their hash, or all of a file
// of images would seem to recur.
func takeCensus(excerpts [][]byte, size int) census {
	width := min(bits.Len(uint(size)), hashBits)
	c := census{make([]uint16, 1<<width), 64 - width}
	type sighting struct{ check, excerpt uint16 }
	last := make([]sighting, 1<<width)
	for n, text := range excerpts {
		for i := 0; i+stringSize <= len(text); i++ {
			slot := c.slot(text[i:])
			now := sighting{uint16(binary.LittleEndian.Uint64(text[i:]) * 0x9e3779b97f4a7c15 >> 48), uint16(n + 1)}
			switch before := last[slot]; {
			case before.check == now.check && before.excerpt != now.excerpt && before.excerpt != 0:
				c.recurrences[slot] = min(c.recurrences[slot], math.MaxUint16-1) + 1
				last[slot] = now
			case c.recurrences[slot] == 0:
				last[slot] = now
			}
		}
	}
	return c
}

type segment struct {
	text  []byte
	score int
}

// pickSegments takes the best segment of each stretch of the sample. The best of
// all come last, where they are cheapest to refer to.
func pickSegments(excerpts [][]byte, minScore int) []byte {
	text := bytes.Join(excerpts, nil)
	c := takeCensus(excerpts, len(text))
	inWindow := make([]uint16, len(c.recurrences))
	var picked []segment
	for stretch := range slices.Chunk(text, max(len(text)/(maxDictionary/segmentSize)+1, 4*segmentSize)) {
		if best := c.bestSegment(stretch, inWindow); best.score >= minScore {
			picked = append(picked, best)
			for i := 0; i+stringSize <= len(best.text); i++ {
				c.recurrences[c.slot(best.text[i:])] = 0 // the dictionary needs it only once
			}
		}
	}
	slices.SortStableFunc(picked, func(a, b segment) int { return cmp.Compare(a.score, b.score) })
	var history []byte
	for _, s := range picked {
		history = append(history, s.text...)
	}
	return history
}

// bestSegment slides a window along stretch, scoring each distinct string in it
// once. It leaves the counts in inWindow at zero.
func (c census) bestSegment(stretch []byte, inWindow []uint16) (best segment) {
	const span = segmentSize - stringSize + 1 // the strings in a segment
	starts, score := len(stretch)-stringSize+1, 0
	for i := range starts + span {
		if leaving := i - span; leaving >= 0 {
			slot := c.slot(stretch[leaving:])
			if inWindow[slot]--; inWindow[slot] == 0 {
				score -= int(c.recurrences[slot])
			}
		}
		if i >= starts {
			continue
		}
		slot := c.slot(stretch[i:])
		if inWindow[slot]++; inWindow[slot] == 1 {
			score += int(c.recurrences[slot])
		}
		if score > best.score {
			best = segment{stretch[max(0, i+1-span) : i+stringSize], score}
		}
	}
	return best
}
