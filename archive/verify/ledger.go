package verify

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash/fnv"

	"sitewarc/archive/reader"
	"sitewarc/archive/weburl"
	"sitewarc/cdxj"
	"sitewarc/resume"
)

// A book is something that lists records.
type book byte

const (
	inSidecar book = iota
	inState
)

// A side tells what the records say from what a book does.
type side byte

const (
	fact side = iota
	claim
)

// A ledger compares books with the records in flat memory. Both sides enter
// a short sum for each record, and sorting brings those that agree together.
type ledger struct {
	*cdxj.Sorter
	entry, text []byte
}

// An entry is, in hex: the file's number, the book, the offset, the sum, the side.
const (
	bookAt   = 4
	offsetAt = bookAt + 1
	sideAt   = offsetAt + 8 + 8
)

func newLedger() *ledger { return &ledger{Sorter: cdxj.NewSorter("")} }

func (l *ledger) add(f *file, offset int64, b book, s side, sum uint64) error {
	entry := append(binary.BigEndian.AppendUint32(l.entry[:0], uint32(f.number)), byte(b))
	entry = binary.BigEndian.AppendUint64(entry, uint64(offset))
	l.entry = append(binary.BigEndian.AppendUint64(entry, sum), byte(s))
	l.text = hex.AppendEncode(l.text[:0], l.entry)
	return l.Add(l.text)
}

// A difference sums up how one book departs from one file.
type difference struct {
	file        int
	book        book
	count       int // of offsets where it does
	wrong       int // claims that match no fact; the rest are omissions
	first, last int64
}

func (l *ledger) differences() (all []difference, err error) {
	var entry, unmatched []byte
	for text, err := range l.All() {
		if err == nil {
			entry, err = hex.AppendDecode(entry[:0], text)
		}
		switch {
		case err != nil:
			return nil, err
		case len(unmatched) > 0 && bytes.Equal(unmatched[:sideAt], entry[:sideAt]):
			unmatched = unmatched[:0]
		default:
			all = tally(all, unmatched)
			unmatched = append(unmatched[:0], entry...)
		}
	}
	return tally(all, unmatched), nil
}

// tally adds an entry that lacks its counterpart, if there is one, to all.
func tally(all []difference, entry []byte) []difference {
	if len(entry) == 0 {
		return all
	}
	file, b := int(binary.BigEndian.Uint32(entry)), book(entry[bookAt])
	offset := int64(binary.BigEndian.Uint64(entry[offsetAt:]))
	if n := len(all); n == 0 || all[n-1].file != file || all[n-1].book != b {
		all = append(all, difference{file: file, book: b, first: offset, last: -1})
	}
	d := &all[len(all)-1]
	if d.last != offset {
		d.count, d.last = d.count+1, offset
	}
	if side(entry[sideAt]) == claim {
		d.wrong++
	}
	return all
}

func sumOf(values ...any) uint64 {
	h := fnv.New64a()
	fmt.Fprintln(h, values...)
	return h.Sum64()
}

// lineSum overlooks the ways in which pywb's own indexer spells a line.
func lineSum(l cdxj.Line) uint64 {
	if l.IsRevisit() {
		l.Status = 0
	}
	if cdxj.HasMethod(l.Key) { // see [siteCheck.noteUnkeyed]
		l.Key = cdxj.Key(l.URL)
	}
	if l.MIME == "unk" {
		l.MIME = ""
	}
	return sumOf(l.Key, l.Timestamp, l.URL, string([]rune(l.MIME)), l.Status, reader.PayloadKey(l.Digest), l.Length)
}

// recordSum covers what the state learns from a record.
func recordSum(r resume.Record, imported bool) uint64 {
	if imported {
		r.Source = ""
	}
	if cdxj.HasMethod(r.SURT) {
		r.SURT, r.URLKey = cdxj.Key(r.URL), weburl.Key(r.URL)
	}
	return sumOf(r.Length, r.RecordID, r.Type, r.SURT, r.URLKey, r.URL, r.Timestamp, r.Status, r.MIME, r.Digest,
		r.Source, r.ListedDigest, r.ListedMIME, r.Revision)
}
