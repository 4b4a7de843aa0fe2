package container

import (
	"context"
	"errors"
	"io"

	"sitewarc/archive/record"
)

// Scanner reads every record of a file, on all cores and in bounded memory.
//
// To share out a file that has no index, it starts reading wherever the bytes
// look like a record. So Visit also sees what later proves to be damaged, or to
// be part of another record's payload, and must only compute. Results count
// when they reach Emit.
type Scanner[T any] struct {
	// Visit is called from several goroutines, in no order. It may leave
	// the record unread, and must not keep or close it. Its error ends the scan if
	// the record is real and whole, except that a [*record.DigestError] from
	// [record.Record.Check] makes the record damage.
	Visit func(*record.Record) (T, error)
	// Emit gets the result for each whole record, in file order, on the
	// goroutine that called Scan.
	Emit func(T, Span) error
	// Damaged gets, in the same order, each range that holds no sound
	// record, with a [*record.DamageError]. If it is nil, damage ends the scan.
	Damaged func(Span, error) error
	// Discard, unless nil, gets each result that Emit will not, to free it.
	Discard func(T)
	// Shared allows files whose records are compressed together, which are
	// read on one core. Otherwise they end the scan with [ErrOneStream],
	// unless [File.CopyShared] was called.
	Shared bool
}

// Scan reads f from the record at offset from, to the size that f has now. It
// stops at the first error from a callback, from reading f or from ctx.
func (sc Scanner[T]) Scan(ctx context.Context, f *File, from int64) error {
	copies := f.newCopier()
	if f.format != WACZ {
		return sc.scanFile(ctx, f, from, 0, copies)
	}
	for _, e := range f.entries {
		if from >= e.base+e.size {
			continue
		}
		inner, err := e.open()
		if err == nil {
			err = sc.scanFile(ctx, inner, max(from-e.base, 0), e.base, copies)
		} else if isDamage(err) && sc.Damaged != nil {
			err = sc.Damaged(Span{Offset: e.base, Length: e.size}, err)
		}
		if err != nil {
			return err
		}
	}
	return sc.reportFlaw(f, 0)
}

// reportFlaw reports damage that was found when f was opened.
func (sc Scanner[T]) reportFlaw(f *File, base int64) error {
	if f.flaw == nil {
		return nil
	}
	if sc.Damaged == nil {
		return f.flaw
	}
	return sc.Damaged(Span{Offset: base + f.flaw.Offset}, f.flaw)
}

// scanFile reads one WARC or ARC, whose positions start at base.
func (sc Scanner[T]) scanFile(ctx context.Context, f *File, from, base int64, copies *copier) error {
	size, err := f.Size()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	run := &scan[T]{Scanner: sc, ctx: ctx, stream: f.stream(ctx, size), position: from, size: size, base: base, copies: copies}
	defer func() {
		cancel()
		run.abandon()
		run.stream.release()
	}()
	// A file of one stream shows itself at once, before any work is shared out.
	if err := run.readUpTo(from + 1); err != nil {
		return err
	}
	for run.position < size {
		if err := run.nextPart(); err != nil {
			return err
		}
	}
	return sc.reportFlaw(f, base)
}

// A scan follows the one true chain of records, each starting where the last
// ended, and takes from the workers only results that lie on it.
type scan[T any] struct {
	Scanner[T]
	ctx      context.Context
	stream   *stream
	position int64 // where the next record starts
	size     int64
	base     int64      // what is added to offsets for the caller
	copies   *copier    // nil unless shared records are to be copied
	parts    []*part[T] // being read ahead, in file order
	planned  int64      // where the last of them ends
}

// A result is what became of one whole record.
type result[T any] struct {
	value T
	err   error // from Visit
	span  Span
	next  int64
	size  int64 // of the block
}

// visit passes r, the present record of s, to Visit and reads it to its end. An error is the record's
// own, and leaves nothing to discard.
func (sc Scanner[T]) visit(s *stream, r *record.Record) (result[T], error) {
	value, err := sc.Visit(r)
	res := result[T]{value: value, err: err, size: r.Length}
	if err := r.Finish(); err != nil {
		sc.discard(res)
		return result[T]{}, err
	}
	res.span, res.next = s.span, s.next
	return res, nil
}

func (sc Scanner[T]) visitAt(s *stream, offset int64) (result[T], error) {
	r, err := s.recordAt(offset)
	if err != nil {
		return result[T]{}, err
	}
	return sc.visit(s, r)
}

func (sc Scanner[T]) discard(res result[T]) {
	if sc.Discard != nil && res.err == nil {
		sc.Discard(res.value)
	}
}

func (run *scan[T]) emit(res result[T]) error {
	run.position = res.next
	span := res.span
	if span.Offset < copiesBase {
		span.Offset += run.base
	}
	if _, ok := errors.AsType[*record.DigestError](res.err); ok {
		damage := &record.DamageError{Path: run.stream.file.path, Offset: res.span.Offset, Cause: res.err}
		if run.Damaged == nil {
			return damage
		}
		return run.Damaged(span, damage)
	}
	if res.err != nil {
		return res.err
	}
	return run.Emit(res.value, span)
}

// readUpTo reads records here, without workers, until it reaches or passes end.
func (run *scan[T]) readUpTo(end int64) error {
	for run.position < min(end, run.size) {
		res, err := run.visitAt(run.stream, run.position)
		switch {
		case errors.Is(err, io.EOF):
			run.position, err = run.size, nil
		case err != nil:
			err = run.skipDamage(err)
		case res.span.Shared:
			run.discard(res)
			err = run.readShared(res.span.Offset)
		default:
			err = run.emit(res)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// skipDamage reports the damage that err describes and moves past it. Any
// other error it returns.
func (run *scan[T]) skipDamage(err error) error {
	damage, ok := errors.AsType[*record.DamageError](err)
	if !ok || run.Damaged == nil {
		return err
	}
	run.position = run.stream.resync(damage.Offset)
	if run.stream.source.err != nil {
		return run.stream.blame(damage.Offset, nil)
	}
	return run.Damaged(Span{Offset: run.base + damage.Offset, Length: run.position - damage.Offset}, damage)
}
