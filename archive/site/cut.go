package site

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/klauspost/compress/gzip"

	"sitewarc/archive/layout"
	"sitewarc/archive/record"
	"sitewarc/resume"
)

// cutter writes the replacements of the WARCs that a [Purge] changes. Records that
// stay keep their stored bytes.
type cutter struct {
	*Site
	dropped, whole map[int64]bool // by the IDs of records
	progress       func(done, total int64)
	done, total    int64
	gunzip         gzip.Reader
}

// rewriteAll takes the newest WARC first, so that no revisit outlives its original.
func (c *cutter) rewriteAll(ctx context.Context, ids map[int64]bool) error {
	warcs, err := c.state.WARCs()
	for _, w := range slices.Backward(warcs) {
		if err != nil || !ids[w.ID] {
			continue
		}
		edition, _ := layout.EditionOf(w.Name)
		edition.Cuts = max(edition.Cuts+1, c.lowestCut())
		_, err = c.Replace(ctx, w, edition, func(out io.Writer) (record.Fingerprint, error) { return c.write(ctx, out, w) })
		c.done += w.Size
	}
	if _, damaged := errors.AsType[*record.DamageError](err); damaged {
		return c.NeedsRepair(err)
	}
	return err
}

// lowestCut makes the number of a cut grow with the takedown list, and not only with the
// WARC's own history, which a backup can turn back. Copies and releases tell by that number
// whether theirs is out of date. One takedown may cut a WARC twice.
func (c *cutter) lowestCut() int { return 2*c.takedowns.Len() - 1 }

func (c *cutter) write(ctx context.Context, out io.Writer, w resume.WARC) (all record.Fingerprint, err error) {
	old, err := os.Open(c.PathOf(w))
	if err != nil {
		return all, err
	}
	defer old.Close()
	var end int64 // of the last record
	for rec, err := range c.state.RecordsOf(w.ID) {
		if err = errors.Join(err, ctx.Err()); err != nil {
			return all, err
		}
		if rec.Offset != end {
			break
		}
		end += rec.Length
		if c.whole[rec.ID] {
			err = c.copyWhole(out, rec, &all)
		} else if !c.dropped[rec.ID] {
			err = c.copyMember(out, io.NewSectionReader(old, rec.Offset, rec.Length), &all)
			if _, failedIO := errors.AsType[*os.PathError](err); err != nil && !failedIO {
				err = &record.DamageError{Path: old.Name(), Offset: rec.Offset, Cause: err}
			}
		}
		if err != nil {
			return all, err
		}
		c.progress(min(c.done+end, c.total), c.total)
	}
	if end != w.Size { // that part of the file would be lost
		return all, &record.DamageError{Path: old.Name(), Offset: end, Cause: errors.New("the state knows of no record there")}
	}
	return all, nil
}

func (c *cutter) copyWhole(out io.Writer, revisit resume.Record, all *record.Fingerprint) error {
	member := record.NewSpool(c.Temp())
	defer member.Close()
	if err := c.writeWhole(member, revisit); err != nil {
		return err
	}
	return c.copyMember(out, member.Reader(), all)
}

// copyMember checks a record's gzip member as it copies it, and adds the record to all.
func (c *cutter) copyMember(out io.Writer, member io.Reader, all *record.Fingerprint) error {
	h := sha256.New()
	if err := c.gunzip.Reset(io.TeeReader(member, out)); err != nil {
		return err
	}
	if _, err := io.Copy(h, &c.gunzip); err != nil {
		return err
	}
	all.Add(record.Fingerprint(h.Sum(nil)))
	return nil
}
