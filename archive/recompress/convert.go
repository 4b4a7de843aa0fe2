package recompress

import (
	"context"
	"errors"
	"io"

	"sitewarc/archive/container"
	"sitewarc/archive/parallel"
	"sitewarc/archive/record"
)

// recordCopy is a record out of its file.
type recordCopy = container.Copy[struct{}]

// An encoder writes records in a form that compresses each on its own.
type encoder interface {
	// prepare does the work that needs no order, on any goroutine.
	prepare(*recordCopy) (*record.Spool, error)
	// write is given each record in turn, with what prepare made of it.
	write(*recordCopy, *record.Spool) error
}

// convert writes src's records to out in the form that was asked for. The sizes
// lack only that of the result.
func (r *run) convert(ctx context.Context, src *source, out io.Writer, tempDir string) (record.Fingerprint, Sizes, error) {
	var all record.Fingerprint
	sizes := Sizes{Files: 1, Before: src.size}
	f, release, err := src.open(ctx, tempDir)
	if err != nil {
		return all, sizes, err
	}
	defer release()
	length, err := f.Size()
	if err != nil {
		return all, sizes, err
	}
	enc, err := r.newEncoder(ctx, f, out, tempDir)
	if err != nil {
		return all, sizes, blameSource(err)
	}
	err = parallel.Pipeline[*recordCopy, prepared]{
		Work: func(rec *recordCopy) (p prepared) {
			if p.rec, p.err = rec, rec.Damage; p.err == nil {
				p.compressed, p.err = enc.prepare(rec)
			}
			return p
		},
		Emit: func(rec *recordCopy, p prepared) error {
			defer p.free()
			if p.err != nil {
				return p.err
			}
			all.Add(rec.Fingerprint)
			sizes.Uncompressed += rec.Bytes.Size()
			r.advance(src, scale(src.size, rec.Span.Offset, length))
			return enc.write(rec, p.compressed)
		},
		Discard: prepared.free,
	}.Run(ctx, container.Copies(ctx, f, tempDir, checkDigests))
	if err != nil {
		return all, sizes, blameSource(err)
	}
	return all, sizes, src.checkRead(all, sizes.Uncompressed)
}

// scale returns as much of size as part is of whole.
func scale(size, part, whole int64) int64 {
	return int64(float64(size) * float64(min(part, whole)) / float64(max(whole, 1)))
}

func (r *run) newEncoder(ctx context.Context, f *container.File, out io.Writer, tempDir string) (encoder, error) {
	if r.To == Zstd {
		return newFrames(ctx, f, out, tempDir)
	}
	return &members{out: out, tempDir: tempDir}, nil
}

// checkDigests keeps damage from being sealed under a fresh checksum.
func checkDigests(r *record.Record) (struct{}, error) { return struct{}{}, r.CheckIntact() }

// ErrDamagedSource is a cause when a file was not recompressed because it is damaged.
var ErrDamagedSource = errors.New("it was left as it is")

func blameSource(err error) error {
	if _, damaged := errors.AsType[*record.DamageError](err); damaged {
		return refuse("%w; %w", err, ErrDamagedSource)
	}
	return err
}

type prepared struct {
	rec        *recordCopy
	compressed *record.Spool
	err        error
}

func (p prepared) free() {
	_ = p.rec.Close() // the temporary folder is emptied anyway
	if p.compressed != nil {
		_ = p.compressed.Close()
	}
}
