package site

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"sitewarc/archive/capture"
	"sitewarc/archive/container"
	"sitewarc/archive/layout"
	"sitewarc/archive/record"
	"sitewarc/resume"
)

// adoptBatch is how many records one transaction takes in.
const adoptBatch = 5000

// adoption takes the records of a file into the state, from its committed size on.
type adoption struct {
	*Site
	*foundWARC
	open     bool            // a run was writing it
	pending  []resume.Record // not yet in the state
	whole    int             // how many of those make whole entries
	torn     bool            // damage has been met
	stranded bool            // a sound record follows it
}

func (s *Site) adopt(ctx context.Context, f *foundWARC) error {
	a := &adoption{Site: s, foundWARC: f, open: strings.HasSuffix(f.path, layout.OpenSuffix)}
	if f.ID == 0 {
		f.Imported = layout.IsImported(f.path)
	}
	if a.open {
		// Sync it first, since the state must never run ahead of the disk.
		if err := s.opts.FS.Truncate(f.path, f.size); err != nil {
			return err
		}
	}
	if err := a.scan(ctx); err != nil {
		if _, damaged := errors.AsType[*record.DamageError](err); damaged {
			err = s.NeedsRepair(err)
		}
		return err
	}
	if a.open {
		return a.cutAndSeal()
	}
	f.Sealed = true
	return a.flush(f.size)
}

func (a *adoption) scan(ctx context.Context) error {
	if a.Size == a.size {
		return nil
	}
	file, err := container.Open(a.path)
	if err != nil {
		return err
	}
	defer file.Close()
	scanner := container.Scanner[resume.Record]{Visit: capture.DescribeRecord, Emit: a.take}
	if a.open {
		scanner.Damaged = func(container.Span, error) error { a.torn = true; return nil }
	}
	return capture.Scan(ctx, file, a.Size, scanner, capture.KeyRecord)
}

func (a *adoption) take(rec resume.Record, span container.Span) error {
	if a.torn {
		a.stranded = true
		return nil
	}
	if a.whole >= adoptBatch && a.whole == len(a.pending) {
		if err := a.flush(span.Offset); err != nil {
			return err
		}
	}
	rec.Offset, rec.Length = span.Offset, span.Length
	a.pending = append(a.pending, rec)
	if !a.open || (rec.Type != "request" && rec.Type != "warcinfo") {
		a.whole = len(a.pending)
	}
	return nil
}

// flush commits the whole entries, which end at size.
func (a *adoption) flush(size int64) error {
	records := a.pending[:a.whole]
	a.pending, a.whole = nil, 0
	a.Size, a.Published = size, false
	return a.state.Update(func(tx *resume.Tx) error {
		err := tx.SaveWARC(&a.WARC)
		for i := 0; i < len(records) && err == nil; i++ {
			if _, err = number(tx, &records[i]); err == nil {
				err = register(tx, &a.WARC, &records[i])
			}
		}
		return err
	})
}

// cutAndSeal ends an open file after its last whole entry. What is cut was never
// committed, and is fetched again.
func (a *adoption) cutAndSeal() error {
	end := a.Size
	if a.whole > 0 {
		last := a.pending[a.whole-1]
		end = last.Offset + last.Length
	}
	if a.stranded {
		if err := a.saveTail(end); err != nil {
			return err
		}
	}
	if end == 0 {
		return a.opts.FS.Remove(a.path)
	}
	if err := a.opts.FS.Truncate(a.path, end); err != nil {
		return err
	}
	if err := a.flush(end); err != nil {
		return err
	}
	return a.seal(&a.WARC)
}

// saveTail keeps a copy of bytes that may hold records, in case the state was
// behind the file for some other reason than a crash.
func (a *adoption) saveTail(from int64) error {
	file, err := os.Open(a.path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := a.opts.FS.MkdirAll(a.LostAndFound()); err != nil {
		return err
	}
	return a.opts.FS.Replace(filepath.Join(a.LostAndFound(), fmt.Sprintf("%s-from-%d.warc.gz", layout.FileStem(a.Name), from)), func(w io.Writer) error {
		_, err := io.Copy(w, io.NewSectionReader(file, from, a.size-from))
		return err
	})
}
