package reader

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"

	"sitewarc/archive/capture"
	"sitewarc/archive/container"
	"sitewarc/archive/layout"
	"sitewarc/archive/record"
	"sitewarc/cdxj"
)

// maxDamaged bounds [Reader.Damaged].
const maxDamaged = 100

// IndexFile passes the line that `cdxj-indexer --post-append` gives each record of f, from offset
// from on, to add: in file order and without a file name. It passes each damaged
// range to damaged; if that is nil, damage is an error. So is [container.ErrOneStream].
func IndexFile(ctx context.Context, f *container.File, from int64, add func(cdxj.Line) error, damaged func(container.Span, error) error) error {
	return capture.Scan(ctx, f, from, indexScanner(capture.CommonRecordLine, add, damaged), capture.KeyLine)
}

func indexScanner(lineOf func(*record.Record) (cdxj.Line, bool, error), add func(cdxj.Line) error, damaged func(container.Span, error) error) container.Scanner[cdxj.Line] {
	return container.Scanner[cdxj.Line]{
		Visit: func(r *record.Record) (cdxj.Line, error) {
			line, _, err := lineOf(r)
			return line, err
		},
		Emit: func(line cdxj.Line, span container.Span) error {
			if line.Key == "" {
				return nil
			}
			line.Offset, line.Length = span.Offset, span.Length
			return add(line)
		},
		Damaged: damaged,
	}
}

// isWhole reports whether a record states a digest, and holds all of the payload that it is of.
func isWhole(r *record.Record) bool {
	return r.Header.Get("WARC-Payload-Digest") != "" && r.Header.Get("WARC-Segment-Number") == ""
}

// offer shows preview a record that is being scanned, and leaves it open.
func offer(preview func(*Response), r *record.Record, line cdxj.Line) {
	c := Capture{Line: line}
	resp := &Response{Capture: c, Original: c, stored: &StoredRecord{Record: r}}
	if resp.start() == nil {
		preview(resp)
	}
	if resp.decoded != nil {
		_ = resp.decoded.Close() // Read reported its errors
	}
}

// looseSidecar opens the sidecar of a file outside a site, if it has one that
// can be relied on. Other tools leave theirs unsorted, or out of date.
func looseSidecar(ctx context.Context, path string) *cdxj.File {
	dir, name := filepath.Dir(path), layout.FileStem(path)+".cdxj"
	for _, candidate := range []string{path + ".cdxj", filepath.Join(dir, name), filepath.Join(dir, "..", "indexes", name)} {
		sidecar, err := cdxj.Open(candidate)
		if err != nil {
			continue
		}
		if last, ok := lastIndexed(sidecar, filepath.Base(path)); ok && endsWith(ctx, path, last) {
			return sidecar
		}
		_ = sidecar.Close()
	}
	return nil
}

// lastIndexed returns the line with the highest offset, if sidecar is sorted
// and all of its lines name filename.
func lastIndexed(sidecar *cdxj.File, filename string) (last cdxj.Line, ok bool) {
	var previous []byte
	for text, err := range sidecar.From("") {
		if err != nil || bytes.Compare(text, previous) < 0 {
			return last, false
		}
		line, err := cdxj.Parse(text)
		if err != nil || line.Filename != filename {
			return last, false
		}
		if previous = append(previous[:0], text...); line.Offset >= last.Offset {
			last = line
		}
	}
	return last, previous != nil
}

// endsWith reports whether last describes a record of the file that no capture follows.
func endsWith(ctx context.Context, path string, last cdxj.Line) bool {
	f, err := container.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	first, err := f.At(last.Offset)
	if err != nil {
		return false
	}
	defer first.Close()
	line, _, err := capture.CommonRecordLine(first)
	return err == nil && sameRecord(line, last) && indexScanner(capture.RecordLine, func(line cdxj.Line) error {
		if line.Offset != last.Offset {
			return errors.ErrUnsupported // any error ends the scan
		}
		return nil
	}, nil).Scan(ctx, f, last.Offset) == nil
}

// confirm looks into a line that another tool may have made of metadata or of an
// interim response. It reports false if the record is no capture.
func (r *Reader) confirm(c Capture) (Capture, bool) {
	if !r.indexes[c.index].foreign || c.Status >= http.StatusOK || c.Status == 0 && c.IsRevisit() {
		return c, true
	}
	rec, err := r.Record(c)
	if err != nil {
		return c, true // opening it reports the damage
	}
	defer rec.Close()
	head, _ := rec.HTTP() // likewise
	line, isCapture := capture.IndexLine(rec.Header, head)
	c.Status, c.MIME = line.Status, line.MIME
	return c, isCapture
}

// sameRecord reports whether two tools' lines can describe one record.
func sameRecord(a, b cdxj.Line) bool {
	return a.Timestamp == b.Timestamp && (a.URL == b.URL || cdxj.Key(a.URL) == cdxj.Key(b.URL)) &&
		(a.Digest == b.Digest || a.Digest == "" || b.Digest == "" || PayloadKey(a.Digest) == PayloadKey(b.Digest))
}

// indexFiles gives r one temporary index for all of places.
func (r *Reader) indexFiles(ctx context.Context, places []Place) error {
	if len(places) == 0 {
		return nil
	}
	catalog := NewCatalog()
	defer catalog.Close()
	for _, place := range places {
		err := r.indexFile(ctx, place, catalog)
		if layout.IsUnreadable(err, place.Path) && len(r.Sites)+len(r.Files) > 1 {
			r.Damaged, err = append(r.Damaged, err), nil
		}
		if err != nil {
			return err
		}
	}
	return catalog.addTo(r)
}

func (r *Reader) indexFile(ctx context.Context, place Place, catalog *Catalog) error {
	f, release, err := r.files.open(place.Path)
	if err != nil {
		return err
	}
	defer release()
	if own := f.Index(); own != nil { // the cache keeps a pack open
		lines := cdxj.New(place.Path, own, own.Size())
		r.indexes = append(r.indexes, index{lines, lines.Close, func(string) Place { return place }, false})
		return nil
	}
	var undated atomic.Bool
	add := func(line cdxj.Line) error { return catalog.Add(place, line) }
	lineOf := func(rec *record.Record) (cdxj.Line, bool, error) {
		line, indexed, err := capture.RecordLine(rec)
		if indexed && rec.Undated {
			undated.Store(true)
		}
		if r.preview != nil && indexed && err == nil && !line.IsRevisit() && isWhole(rec) {
			offer(r.preview, rec, line)
		}
		return line, indexed, err
	}
	scanner := indexScanner(lineOf, add, func(_ container.Span, damage error) error {
		beingWritten := strings.HasSuffix(place.Path, layout.OpenSuffix) && errors.Is(damage, record.ErrCutShort)
		if !beingWritten && len(r.Damaged) < maxDamaged {
			r.Damaged = append(r.Damaged, damage)
		}
		return nil
	})
	err = capture.Scan(ctx, f, 0, scanner, capture.KeyLine)
	if undated.Load() {
		r.Undated = append(r.Undated, place.Path)
	}
	return err
}
