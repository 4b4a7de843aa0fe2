package container

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"

	"sitewarc/archive/record"
)

// ErrOneStream is the cause when a file cannot be indexed or read at random.
var ErrOneStream = errors.New("its records are compressed as one stream, so they cannot be read one at a time")

// readShared reads records that are compressed together, from start until one
// ends a member. Their checksum comes last, so it reads them twice: first to
// learn whether they can be trusted.
func (run *scan[T]) readShared(start int64) error {
	s := run.stream
	if !run.Shared && run.copies == nil {
		return fmt.Errorf("%s: %w", s.file.path, ErrOneStream)
	}
	damage := s.walkShared(start, (*record.Record).Finish)
	if damage != nil && (!isDamage(damage) || run.Damaged == nil) {
		return damage
	}
	span := Span{Offset: start, Length: s.offset() - start, Shared: true}
	if checksum := s.rootCause(nil); checksum != nil && !s.soundUpToCut(start) {
		return run.skipDamage(s.blame(start, checksum))
	}
	err := s.walkShared(start, func(r *record.Record) error {
		res, err := run.visitShared(r, span)
		if err != nil {
			return err
		}
		return run.emit(res)
	})
	if err != nil && (!isDamage(err) || damage == nil) {
		return err
	}
	if damage != nil {
		return run.skipDamage(damage)
	}
	run.position = span.End()
	return nil
}

// visitShared gives the result the span of the record's copy if one is wanted, or else
// the one that it shares.
func (run *scan[T]) visitShared(r *record.Record, shared Span) (res result[T], err error) {
	if run.copies == nil {
		res, err = run.visit(run.stream, r)
		res.span = shared
		return res, err
	}
	if err := run.copies.begin(r); err != nil {
		return res, err
	}
	if res, err = run.visit(run.stream, r); err != nil {
		return res, err
	}
	if res.span, err = run.copies.end(); err != nil {
		run.discard(res)
	}
	return res, err
}

// soundUpToCut reports whether the only fault of the records from start on is that
// the file ends. Their checksum is then lost, so their own digests must do.
func (s *stream) soundUpToCut(start int64) bool {
	r, err := s.recordAt(start)
	for err == nil {
		if err = r.CheckIntact(); err == nil {
			r, err = s.nextRecord(start)
		}
	}
	_, unread := s.text.Peek(1)
	return errors.Is(err, record.ErrCutShort) && unread != nil
}

// walkShared passes each record from start on to read, which must finish it.
// After damage it goes on at the next line that starts a record, and returns
// the first damage at the end.
func (s *stream) walkShared(start int64, read func(*record.Record) error) (damage error) {
	r, err := s.recordAt(start)
	for {
		if err == nil {
			if err = read(r); err == nil && !s.span.Shared {
				return damage
			}
		}
		if isDamage(err) {
			damage = cmp.Or(damage, err)
			if !skipTo(s.text, record.Ending+record.WARCMagic, math.MaxInt64) {
				_, _ = io.Copy(io.Discard, s.text) // the member remembers how it ended
				return damage
			}
			s.Consume(len(record.Ending))
		} else if err != nil {
			return err
		}
		r, err = s.nextRecord(start)
	}
}

func isDamage(err error) bool {
	_, ok := errors.AsType[*record.DamageError](err)
	return ok
}
