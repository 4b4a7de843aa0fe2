package record

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
)

// ErrSolid is the cause when a file cannot be indexed or read at random.
var ErrSolid = errors.New("its records are compressed as one stream, so they cannot be read one at a time; " +
	"make a copy that can with `sitewarc recompress FILE --output DIR`")

// readSolid reads records that are compressed together, from start until one
// ends a member. Their checksum comes last, so it reads them twice: first to
// learn how far they can be trusted.
func (run *scan[T]) readSolid(start int64) error {
	s := run.stream
	if !run.Solid {
		return fmt.Errorf("%s: %w", s.file.path, ErrSolid)
	}
	damage := s.walkSolid(start, (*Record).Finish)
	if _, ok := errors.AsType[*DamageError](damage); damage != nil && (!ok || run.Damaged == nil) {
		return damage
	}
	span := Span{Offset: start, Length: s.offset() - start, Solid: true}
	checksum := s.rootCause(nil)
	err := s.walkSolid(start, func(r *Record) error { return run.emitSolid(r, span, checksum) })
	if _, ok := errors.AsType[*DamageError](err); err != nil && (!ok || damage == nil) {
		return err
	}
	if damage != nil {
		return run.skipDamage(damage)
	}
	run.position = span.End()
	return nil
}

// emitSolid emits r, unless the stream's checksum failed and r's own digest
// does not make up for that. Bytes before a cut need only not contradict it.
func (run *scan[T]) emitSolid(r *Record, span Span, checksum error) error {
	var digest *claim
	if checksum != nil {
		// A payload digest leaves the headers unproven, but this may be the last copy.
		if digest = r.claim("WARC-Block-Digest", 0); digest == nil && r.canHash() == nil && r.holdsPayload() {
			digest = r.claim("WARC-Payload-Digest", r.headLength)
		}
	}
	res, err := run.visit(r)
	if err != nil {
		return err
	}
	if digest != nil && !digest.holds() || digest == nil && checksum != nil && !errors.Is(cutShort(checksum), ErrCutShort) {
		run.discard(res)
		return nil
	}
	res.span = span
	return run.emit(res)
}

// walkSolid passes each record from start on to read, which must finish it.
// After damage it goes on at the next line that starts a record, and returns
// the first damage at the end.
func (s *stream) walkSolid(start int64, read func(*Record) error) (damage error) {
	r, err := s.recordAt(start)
	for {
		if err == nil {
			if err = read(r); err == nil && !r.block.span.Solid {
				return damage
			}
		}
		if _, ok := errors.AsType[*DamageError](err); ok {
			damage = cmp.Or(damage, err)
			if !skipTo(s.text, "\r\n\r\n"+warcMagic, math.MaxInt64) {
				_, _ = io.Copy(io.Discard, s.text) // the member remembers how it ended
				return damage
			}
			s.consume(len("\r\n\r\n"))
		} else if err != nil {
			return err
		}
		r, err = s.nextRecord(start)
	}
}
