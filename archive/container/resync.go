package container

import (
	"io"
	"math"

	"sitewarc/archive/record"
)

// maxVerbatim is the most bytes that a compressor copies in one piece: a
// stored deflate block is at most half of this, a raw zstd block all of it.
const maxVerbatim = 128 << 10

// candidate returns the first offset from start on whose bytes could begin a
// record, or end if there is none before it.
func (s *stream) candidate(start, end int64) int64 {
	if s.file.records != nil {
		return min(s.file.records.nextGroup(start), end)
	}
	marker, lead := [...]string{Plain: record.WARCMagic, Gzip: gzipMagic, Zstd: zstdMagic}[s.file.format], int64(0)
	if s.file.arc {
		marker, lead = "\n", 1
	}
	s.seek(start - lead)
	if !skipTo(s.stored, marker, end-start) {
		return end
	}
	return min(s.offset()+lead, end)
}

// resync returns where the first real record after the damaged one starts, or
// the size of the file.
//
// Finding a sound record is not enough. A payload may itself be a WARC, and a
// compressor copies compressed data as it is, so the damaged record can enclose
// records that were never this file's. But a chain of those breaks off before
// the enclosing record ends, while a real one runs on.
func (s *stream) resync(damaged int64) int64 {
	if s.file.records != nil {
		return s.file.records.nextGroup(damaged + 1)
	}
	size := s.source.size
	reach := s.reach(damaged)
	encloses := false // the bytes up to reach are known to be the damaged record's
	for offset := damaged + 1; ; {
		first := s.nextSound(offset)
		if first == size {
			return size
		}
		end := s.follow(first, max(reach, first+maxVerbatim))
		switch {
		case end == first: // it could not be read a second time
			return first
		case end <= reach && (encloses || s.encloses(damaged, first, end)):
		case end == size || end > first+maxVerbatim:
			return first
		default: // more damage soon after, or decoding never got this far
			if reach = s.enclosingMemberEnd(damaged, first, end); reach == 0 {
				return first
			}
		}
		encloses, offset = true, end
	}
}

// nextSound returns the first offset from start on where a whole record
// begins, or the size of the file.
func (s *stream) nextSound(start int64) int64 {
	offset := s.candidate(start, s.source.size)
	for offset < s.source.size && s.follow(offset, offset) == offset {
		offset = s.candidate(offset+1, s.source.size)
	}
	return offset
}

// reach returns how far the record at offset extends by its own account.
func (s *stream) reach(offset int64) int64 {
	if !s.file.compressed() {
		if r, err := s.recordAt(offset); err == nil {
			return offset + min(r.Size(), s.source.size-offset)
		}
		return offset
	}
	s.seek(offset)
	if s.nextMember() == nil {
		_, _ = io.Copy(io.Discard, s.text)
	}
	if s.file.format == Zstd {
		_, _ = io.Copy(io.Discard, &s.frame)
	}
	return s.offset()
}

// follow returns where the chain of sound records from offset breaks off, or
// a point past limit if it gets that far.
func (s *stream) follow(offset, limit int64) int64 {
	for offset <= limit {
		r, err := s.recordAt(offset)
		if err != nil || r.Finish() != nil {
			break
		}
		if s.span.Shared {
			return math.MaxInt64
		}
		offset = s.next
	}
	return offset
}

// encloses reports whether the chain from first to end, which lies within the
// reach of the damaged record, is part of that record's content.
func (s *stream) encloses(damaged, first, end int64) bool {
	if end == s.source.size {
		// Either the file was cut just after an enclosed record, or the
		// damaged one overstates its length. Its payload tells which.
		r, err := s.recordAt(damaged)
		if err != nil {
			return false
		}
		if _, archive := sniff(r.Peek(len(record.ARCMagic))); !archive {
			return false
		}
	}
	s.seek(first)
	start, _ := s.stored.Peek(int(min(end-first, 64)))
	needle := string(start)
	s.seek(damaged)
	if s.nextMember() != nil {
		return false
	}
	// The zstd decoder withholds a block that is cut short.
	return s.file.format == Zstd || skipTo(s.text, needle, math.MaxInt64)
}
