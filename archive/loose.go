package archive

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"sitewarc/archive/record"
	"sitewarc/cdxj"
)

// maxDamaged bounds [Reader.Damaged].
const maxDamaged = 100

// IndexFile passes the index line of each record of f from offset from on to
// add, in file order and without a file name. It passes each damaged range to
// damaged; if that is nil, damage is an error. So is [record.ErrSolid].
func IndexFile(ctx context.Context, f *record.File, from int64, add func(cdxj.Line) error, damaged func(record.Span, error) error) error {
	return indexScanner(nil, add, damaged).Scan(ctx, f, from)
}

func indexScanner(preview func(*Response), add func(cdxj.Line) error, damaged func(record.Span, error) error) record.Scanner[cdxj.Line] {
	return record.Scanner[cdxj.Line]{
		Visit: func(r *record.Record) (cdxj.Line, error) {
			line, indexed, err := RecordLine(r)
			if preview != nil && indexed && err == nil && !line.IsRevisit() && r.Header.Get("WARC-Payload-Digest") != "" {
				offer(preview, r, line)
			}
			return line, err
		},
		Emit: func(line cdxj.Line, span record.Span) error {
			if line.Key == "" {
				return nil
			}
			line.Offset, line.Length = span.Offset, span.Length
			return add(line)
		},
		Damaged: damaged,
	}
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
	dir, name := filepath.Dir(path), fileStem(path)+".cdxj"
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

// endsWith reports whether last describes the file's last indexed record.
func endsWith(ctx context.Context, path string, last cdxj.Line) bool {
	f, err := record.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	found := false
	err = IndexFile(ctx, f, last.Offset, func(line cdxj.Line) error {
		if found = line.Offset == last.Offset && sameRecord(line, last); !found {
			return errors.ErrUnsupported // any error ends the scan
		}
		return nil
	}, nil)
	return err == nil && found
}

// sameRecord reports whether two tools' lines can describe one record.
func sameRecord(a, b cdxj.Line) bool {
	return a.Timestamp == b.Timestamp && (a.URL == b.URL || cdxj.Key(a.URL) == cdxj.Key(b.URL)) &&
		(a.Digest == "" || b.Digest == "" || PayloadKey(a.Digest) == PayloadKey(b.Digest))
}

// indexFiles gives r one temporary index for all of places.
func (r *Reader) indexFiles(ctx context.Context, places []Place) error {
	if len(places) == 0 {
		return nil
	}
	sorter := cdxj.NewSorter("")
	defer sorter.Close()
	for i, place := range places {
		if err := r.indexFile(ctx, place.Path, strconv.Itoa(i), sorter); err != nil {
			return err
		}
	}
	return r.addTempIndex(sorter, places)
}

// addTempIndex adds an index whose lines name their file by its number in places.
func (r *Reader) addTempIndex(sorter *cdxj.Sorter, places []Place) error {
	temp, err := newTempIndex(sorter)
	if err != nil {
		return err
	}
	r.indexes = append(r.indexes, index{temp.File, temp.close, func(number string) Place {
		i, _ := strconv.Atoi(number)
		return places[i]
	}})
	return nil
}

func (r *Reader) indexFile(ctx context.Context, path, filename string, sorter *cdxj.Sorter) error {
	f, err := OpenWARC(path)
	if err != nil {
		return err
	}
	defer f.Close()
	var text []byte
	return indexScanner(r.preview, func(line cdxj.Line) error {
		line.Filename = filename
		text = line.Append(text[:0])
		return sorter.Add(text)
	}, func(_ record.Span, damage error) error {
		beingWritten := strings.HasSuffix(path, ".open") && errors.Is(damage, record.ErrCutShort)
		if !beingWritten && len(r.Damaged) < maxDamaged {
			r.Damaged = append(r.Damaged, damage)
		}
		return nil
	}).Scan(ctx, f, 0)
}

// A tempIndex is sorted lines in a temporary file.
type tempIndex struct{ *cdxj.File }

func newTempIndex(sorter *cdxj.Sorter) (*tempIndex, error) {
	out, err := os.CreateTemp("", "sitewarc-index-*.tmp")
	if err != nil {
		return nil, err
	}
	// Where an open file can lose its name, not even a kill leaves it behind.
	defer func() { _ = os.Remove(out.Name()) }()
	_, err = sorter.WriteTo(out)
	if err = errors.Join(err, out.Close()); err != nil {
		return nil, err
	}
	f, err := cdxj.Open(out.Name())
	if err != nil {
		return nil, err
	}
	return &tempIndex{f}, nil
}

func (t *tempIndex) close() error {
	err := t.Close()
	_ = os.Remove(t.Path()) // it is gone already, except on Windows
	return err
}
