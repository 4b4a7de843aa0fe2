package remove

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/klauspost/compress/gzip"

	"sitewarc/archive/layout"
	"sitewarc/archive/record"
	"sitewarc/resume"
)

// rewrite replaces a WARC by one in which each record has met its fate. Those that
// stay keep their stored bytes.
func (r *removal) rewrite(ctx context.Context, w resume.WARC, fateOf func(resume.Record) (fate, error)) error {
	edition, _ := layout.EditionOf(w.Name)
	edition.Cuts++
	_, err := r.site.Replace(ctx, w, edition, func(out io.Writer) (all record.Fingerprint, err error) {
		old, err := os.Open(r.site.PathOf(w))
		if err != nil {
			return all, err
		}
		defer old.Close()
		c := &cutter{removal: r, old: old, out: out}
		for rec, err := range r.site.State().RecordsOf(w.ID) {
			if err = errors.Join(err, ctx.Err()); err == nil {
				err = c.take(rec, fateOf)
			}
			if err != nil {
				return all, err
			}
			r.observer.Progress(min(r.done+rec.Offset, r.total), r.total)
		}
		return c.all, c.expectAt(w.Size)
	})
	r.done += w.Size
	if _, damaged := errors.AsType[*record.DamageError](err); damaged {
		return fmt.Errorf("%w; run `sitewarc repair %s`, and then this again", err, r.summary.Site)
	}
	return err
}

// cutter writes one replacement.
type cutter struct {
	*removal
	old    *os.File
	out    io.Writer
	all    record.Fingerprint
	gunzip gzip.Reader
	end    int64 // of the last record taken
}

// expectAt makes sure that the state leaves out no part of the file, which would be lost.
func (c *cutter) expectAt(offset int64) error {
	if offset != c.end {
		return &record.DamageError{Path: c.old.Name(), Offset: c.end, Cause: errors.New("the state knows of no record there")}
	}
	return nil
}

func (c *cutter) take(rec resume.Record, fateOf func(resume.Record) (fate, error)) error {
	if err := c.expectAt(rec.Offset); err != nil {
		return err
	}
	c.end += rec.Length
	switch fate, err := fateOf(rec); {
	case err != nil, fate == drop:
		return err
	case fate == keep:
		err := c.copyMember(io.NewSectionReader(c.old, rec.Offset, rec.Length))
		if _, failedIO := errors.AsType[*os.PathError](err); err != nil && !failedIO {
			return &record.DamageError{Path: c.old.Name(), Offset: rec.Offset, Cause: err}
		}
		return err
	}
	whole := record.NewSpool(c.site.Temp())
	defer whole.Close()
	if err := c.writeWhole(whole, rec); err != nil {
		return err
	}
	return c.copyMember(whole.Reader())
}

// copyMember adds a record's gzip member, having checked it.
func (c *cutter) copyMember(member io.Reader) error {
	h := sha256.New()
	if err := c.gunzip.Reset(io.TeeReader(member, c.out)); err != nil {
		return err
	}
	if _, err := io.Copy(h, &c.gunzip); err != nil {
		return err
	}
	c.all.Add(record.Fingerprint(h.Sum(nil)))
	return nil
}
