package recompress

import (
	"context"
	"errors"
	"io"

	"sitewarc/archive/container"
	"sitewarc/archive/parallel"
	"sitewarc/archive/record"
)

// held is a record out of its file.
type held = container.Copy[struct{}]

// An encoder writes records in one form.
type encoder interface {
	// prepare does the work that needs no order, on any goroutine. It may return nil.
	prepare(*held) (*record.Spool, error)
	// write is given each record in turn, with what prepare made of it.
	write(*held, *record.Spool) error
	// finish completes the file.
	finish() error
}

// convert writes src's records to out in the form that was asked for. The sizes
// lack only that of the result.
func (r *run) convert(ctx context.Context, src *source, out io.Writer, tempDir string) (all record.Fingerprint, sizes Sizes, err error) {
	f, err := container.Open(src.path)
	if err != nil {
		return all, sizes, refusal{err}
	}
	defer f.Close()
	enc, err := r.newEncoder(ctx, f, out, tempDir)
	if err != nil {
		return all, sizes, blameSource(err)
	}
	sizes = Sizes{Files: 1, Before: src.size}
	err = parallel.Pipeline[*held, prepared]{
		Work: func(rec *held) (p prepared) {
			if p.rec, p.err = rec, rec.Damage; p.err == nil {
				p.compressed, p.err = enc.prepare(rec)
			}
			return p
		},
		Emit: func(rec *held, p prepared) error {
			defer p.free()
			if p.err != nil {
				return p.err
			}
			all.Add(rec.Fingerprint)
			sizes.Uncompressed += rec.Bytes.Size()
			r.advance(src, min(rec.Span.Offset, src.size))
			return enc.write(rec, p.compressed)
		},
		Discard: prepared.free,
	}.Run(ctx, container.Copies(ctx, f, tempDir, checkDigests))
	if err == nil && sizes.Uncompressed == 0 {
		err = refuse("%s holds no records", src.path)
	}
	if err != nil {
		return all, sizes, blameSource(err)
	}
	return all, sizes, enc.finish()
}

func (r *run) newEncoder(ctx context.Context, f *container.File, out io.Writer, tempDir string) (encoder, error) {
	switch r.To {
	case Zstd:
		return newFrames(ctx, f, out, tempDir)
	case Solid:
		return newSolid(out)
	}
	return &members{out: out, tempDir: tempDir}, nil
}

// checkDigests keeps damage from being sealed under a fresh checksum.
func checkDigests(r *record.Record) (struct{}, error) { return struct{}{}, r.CheckIntact() }

func blameSource(err error) error {
	if _, damaged := errors.AsType[*record.DamageError](err); damaged {
		return refuse("%w; it was left as it is. `sitewarc repair` mends a site, and `sitewarc import` takes the intact records of any file", err)
	}
	return err
}

type prepared struct {
	rec        *held
	compressed *record.Spool
	err        error
}

func (p prepared) free() {
	_ = p.rec.Close() // the temporary folder is emptied anyway
	if p.compressed != nil {
		_ = p.compressed.Close()
	}
}
