package container

import (
	"encoding/binary"
	"io"
	"iter"
	"math"
	"math/bits"

	"sitewarc/archive/record"

	"github.com/klauspost/compress/flate"
)

// A stored deflate block starts with a byte of flags and padding, its length,
// and the complement of that.
const (
	storedHeaderSize = 5
	maxStoredBlock   = storedHeaderSize + math.MaxUint16
)

// enclosingMemberEnd looks for a gzip member, damaged before first, that holds
// the chain of records from first to end in a stored block. It returns where
// that member ends, or 0 if it finds none.
func (s *stream) enclosingMemberEnd(damaged, first, end int64) int64 {
	if s.file.format != Gzip {
		return 0
	}
	for blockEnd := range s.storedBlocks(max(damaged, first-maxStoredBlock), first) {
		if blockEnd >= end {
			if memberEnd := s.memberEndAfter(blockEnd); memberEnd > 0 {
				return memberEnd
			}
		}
	}
	// The block's own header may be lost. But the member then ends just after
	// the chain, or has another block, which runs over more records.
	if memberEnd := s.memberEndAfter(end + int64(len(record.Ending))); memberEnd > 0 {
		return memberEnd
	}
	next := s.nextSound(end)
	for blockEnd := range s.storedBlocks(end, min(next, first+maxStoredBlock)) {
		if memberEnd := s.memberEndAfter(blockEnd); memberEnd > next {
			return memberEnd
		}
	}
	return 0
}

// storedBlocks returns where each block would end whose header seems to lie
// between start and end. One bit of a header may be the damage itself.
func (s *stream) storedBlocks(start, end int64) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		data := make([]byte, max(end-start, 0))
		s.seek(start)
		n, _ := io.ReadFull(s.stored, data) // the source remembers a failure
		for i := range max(n-storedHeaderSize+1, 0) {
			length, echo := binary.LittleEndian.Uint16(data[i+1:]), ^binary.LittleEndian.Uint16(data[i+3:])
			content := start + int64(i) + storedHeaderSize
			if bits.OnesCount16(length^echo) <= 1 && (!yield(content+int64(length)) || echo != length && !yield(content+int64(echo))) {
				return
			}
		}
	}
}

// memberEndAfter returns the end of the gzip member in which a deflate block
// ends at offset, or 0 if the bytes there are not the rest of a member.
func (s *stream) memberEndAfter(offset int64) int64 {
	const trailerSize, window = 8, 32 << 10
	ends := func(offset int64) bool { return offset == s.source.size || s.candidate(offset, offset+1) == offset }
	if ends(offset + trailerSize) {
		return offset + trailerSize
	}
	s.seek(offset)
	_, err := io.Copy(io.Discard, flate.NewReaderDict(s.stored, make([]byte, window)))
	if offset = s.offset() + trailerSize; err == nil && ends(offset) {
		return offset
	}
	return 0
}
