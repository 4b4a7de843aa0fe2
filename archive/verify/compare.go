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

// A listing is something derived that describes a site's records.
type listing byte

const (
	sidecarListing listing = iota
	stateListing
)

// A provenance says where a description of a record comes from.
type provenance byte

const (
	fromRecord provenance = iota
	fromListing
)

// A listingComparison finds where listings disagree with the records. It takes a hash
// of each record's description twice, once from the record and once from the listing, and
// sorts the hashes on disk. Two that agree are then neighbours, so memory stays small.
type listingComparison struct {
	*cdxj.Sorter
	entry, text []byte // buffers
}

// An entry holds the file's number, the listing, the record's offset, the hash and the
// provenance, and is sorted as hex digits. These are positions in its bytes.
const (
	listingAt    = 4
	offsetAt     = listingAt + 1
	provenanceAt = offsetAt + 8 + 8
)

func newListingComparison() *listingComparison { return &listingComparison{Sorter: cdxj.NewSorter("")} }

func (c *listingComparison) add(f *file, offset int64, l listing, p provenance, hash uint64) error {
	entry := append(binary.BigEndian.AppendUint32(c.entry[:0], uint32(f.number)), byte(l))
	entry = binary.BigEndian.AppendUint64(entry, uint64(offset))
	c.entry = append(binary.BigEndian.AppendUint64(entry, hash), byte(p))
	c.text = hex.AppendEncode(c.text[:0], c.entry)
	return c.Add(c.text)
}

// A difference sums up where one listing disagrees with one file.
type difference struct {
	file        int
	listing     listing
	count       int   // how many offsets they disagree at
	wrong       int   // how many listed descriptions fit no record; at other offsets, the listing lacks one
	first, last int64 // the lowest and the highest of the offsets
}

func (c *listingComparison) differences() (all []difference, err error) {
	var entry, unmatched []byte
	for text, err := range c.All() {
		if err == nil {
			entry, err = hex.AppendDecode(entry[:0], text)
		}
		switch {
		case err != nil:
			return nil, err
		case len(unmatched) > 0 && bytes.Equal(unmatched[:provenanceAt], entry[:provenanceAt]):
			unmatched = unmatched[:0]
		default:
			all = addUnmatched(all, unmatched)
			unmatched = append(unmatched[:0], entry...)
		}
	}
	return addUnmatched(all, unmatched), nil
}

// addUnmatched counts an entry that no other agrees with. It ignores an empty one.
func addUnmatched(all []difference, entry []byte) []difference {
	if len(entry) == 0 {
		return all
	}
	file, l := int(binary.BigEndian.Uint32(entry)), listing(entry[listingAt])
	offset := int64(binary.BigEndian.Uint64(entry[offsetAt:]))
	if n := len(all); n == 0 || all[n-1].file != file || all[n-1].listing != l {
		all = append(all, difference{file: file, listing: l, first: offset, last: -1})
	}
	d := &all[len(all)-1]
	if d.last != offset {
		d.count, d.last = d.count+1, offset
	}
	if provenance(entry[provenanceAt]) == fromListing {
		d.wrong++
	}
	return all
}

func hashOf(values ...any) uint64 {
	h := fnv.New64a()
	fmt.Fprintln(h, values...)
	return h.Sum64()
}

// lineHash is the same for our index line and for the one that pywb's indexer writes.
func lineHash(l cdxj.Line) uint64 {
	if l.IsRevisit() {
		l.Status = 0
	}
	if cdxj.HasMethod(l.Key) { // see [siteCheck.reportUnkeyedPosts]
		l.Key = cdxj.Key(l.URL)
	}
	if l.MIME == "unk" {
		l.MIME = ""
	}
	return hashOf(l.Key, l.Timestamp, l.URL, string([]rune(l.MIME)), l.Status, reader.PayloadKey(l.Digest), l.Length)
}

// stateHash covers the fields that the state takes from a record.
func stateHash(r resume.Record, imported bool) uint64 {
	if imported {
		r.Source = ""
	}
	if cdxj.HasMethod(r.SURT) {
		r.SURT, r.URLKey = cdxj.Key(r.URL), weburl.Key(r.URL)
	}
	return hashOf(r.Length, r.RecordID, r.Type, r.SURT, r.URLKey, r.URL, r.Timestamp, r.Status, r.MIME, r.Digest,
		r.Source, r.ListedDigest, r.ListedMIME, r.Revision)
}
