package container

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"sitewarc/archive/record"
)

// An implementation is one way to store records. Every one must pass every test in this file.
type implementation struct {
	name   string // of the file
	format Format
	store  func(t *testing.T, records [][]byte) []byte
}

func implementations() []implementation {
	gzipped := func(records [][]byte) []byte {
		data, _ := pack(records, gzipMember)
		return data
	}
	wacz := func(t *testing.T, method uint16, records [][]byte) []byte {
		half := len(records) / 2
		return zipOf(t, method, zipEntry{"archive/a.warc.gz", gzipped(records[:half])}, zipEntry{"archive/b.warc.gz", gzipped(records[half:])},
			zipEntry{manifestName, []byte(`{"resources":[{"path":"archive/a.warc.gz"},{"path":"archive/b.warc.gz"}]}`)})
	}
	return []implementation{
		{"plain.warc", Plain, func(_ *testing.T, records [][]byte) []byte { return slices.Concat(records...) }},
		{"members.warc.gz", Gzip, func(_ *testing.T, records [][]byte) []byte { return gzipped(records) }},
		{"one-stream.warc.gz", Gzip, func(_ *testing.T, records [][]byte) []byte { return gzipMember(slices.Concat(records...)) }},
		{"frames.warc.zst", Zstd, func(t *testing.T, records [][]byte) []byte {
			data, _ := pack(records, zstdFramer(t))
			return data
		}},
		{"one-stream.warc.zst", Zstd, func(t *testing.T, records [][]byte) []byte { return zstdFramer(t)(slices.Concat(records...)) }},
		{"solid.warc.zst", Solid, func(t *testing.T, records [][]byte) []byte { return packOf(t, Solid, records) }},
		{"max.warc" + MaxEnding, Max, func(t *testing.T, records [][]byte) []byte { return packOf(t, Max, records) }},
		{"stored.wacz", WACZ, func(t *testing.T, records [][]byte) []byte { return wacz(t, zip.Store, records) }},
		{"deflated.wacz", WACZ, func(t *testing.T, records [][]byte) []byte { return wacz(t, zip.Deflate, records) }},
		{"nested.wacz", WACZ, func(t *testing.T, records [][]byte) []byte {
			return zipOf(t, zip.Store, zipEntry{"inner.wacz", wacz(t, zip.Store, records)})
		}},
	}
}

// testBlockSize gives a small pack several blocks.
const testBlockSize = 16 << 10

// packOf returns a pack of one WARC, with a made-up index.
func packOf(t *testing.T, format Format, records [][]byte) []byte {
	t.Helper()
	var out bytes.Buffer
	w, err := NewPackWriter(&out, format, []Member{{Name: "a.warc", Size: int64(len(slices.Concat(records...)))}}, t.TempDir())
	check(t, err)
	defer w.Close()
	w.blockSize = testBlockSize
	var offset int64
	for _, text := range records {
		_, err := w.Add(Origin{Offset: offset}, int64(len(text)), bytes.NewReader(text))
		check(t, err)
		offset += int64(len(text))
	}
	check(t, w.Finish(strings.NewReader("the index\n")))
	return out.Bytes()
}

type zipEntry struct {
	name string
	data []byte
}

func zipOf(t *testing.T, method uint16, entries ...zipEntry) []byte {
	t.Helper()
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, e := range entries {
		w, err := archive.CreateHeader(&zip.FileHeader{Name: e.name, Method: method})
		check(t, err)
		_, err = w.Write(e.data)
		check(t, err)
	}
	check(t, archive.Close())
	return out.Bytes()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A specimen is a file that holds known records.
type specimen struct {
	implementation
	records [][]byte
	data    []byte
}

// eachImplementation stores records of text and of noise, an empty one, and one that is
// larger than a block of a pack.
func eachImplementation(t *testing.T, test func(*testing.T, specimen)) {
	records := slices.Insert(someRecords(12, 1000), 5, resourceBytes("/empty", nil), resourceBytes("/large", noise(99, 2*testBlockSize)))
	for _, impl := range implementations() {
		t.Run(impl.name, func(t *testing.T) { test(t, specimen{impl, records, impl.store(t, records)}) })
	}
}

// open opens the specimen's bytes, or a damaged version of them, as a reader does.
func (s specimen) open(t *testing.T, data io.ReaderAt, size int) (*File, error) {
	f, err := New(s.name, data, int64(size))
	if err == nil {
		f.CopyShared()
		t.Cleanup(func() { check(t, f.Close()) })
	}
	return f, err
}

func (s specimen) scan(t *testing.T, data []byte) (*File, scanned) {
	t.Helper()
	f, err := s.open(t, bytes.NewReader(data), len(data))
	check(t, err)
	got, err := scanFile(f)
	check(t, err)
	return f, got
}

func TestConformanceTheBytesTellTheFormat(t *testing.T) {
	eachImplementation(t, func(t *testing.T, s specimen) {
		f := openBytes(t, filepath.Join(t.TempDir(), "misnamed.dat"), s.data)
		defer f.Close()
		got, err := scanFile(f)
		check(t, err)
		got.expect(t, "the scan", s.records, 0)
		if f.Format() != s.format || !IsFileName(s.name) {
			t.Errorf("the format is %v, and the name is known: %v", f.Format(), IsFileName(s.name))
		}
	})
}

func TestConformanceEachSpanLeadsToItsRecord(t *testing.T) {
	eachImplementation(t, func(t *testing.T, s specimen) {
		f, got := s.scan(t, s.data)
		got.expect(t, "the scan", s.records, 0)
		var readers sync.WaitGroup
		for i, span := range slices.Backward(got.spans) {
			if i > 0 && span.Offset < got.spans[i-1].End() {
				t.Errorf("the span %v overlaps %v", span, got.spans[i-1])
			}
			readers.Go(func() {
				var text bytes.Buffer
				r, err := f.In(span)
				if err == nil {
					defer r.Close()
					_, err = r.WriteTo(&text)
				}
				if err != nil || !bytes.Equal(text.Bytes(), s.records[i]) {
					t.Errorf("the span %v does not give record %d: %v", span, i, err)
				}
			})
		}
		readers.Wait()
		if _, err := f.At(got.spans[len(got.spans)-1].End() + 100); !isDamage(err) {
			t.Errorf("past the end: got %v, want damage", err)
		}
	})
}

func TestConformanceCopiesAreExact(t *testing.T) {
	eachImplementation(t, func(t *testing.T, s specimen) {
		f, err := New(s.name, bytes.NewReader(s.data), int64(len(s.data)))
		check(t, err)
		defer f.Close()
		var all bytes.Buffer
		for c, err := range Copies(t.Context(), f, t.TempDir(), func(*record.Record) (int, error) { return 0, nil }) {
			check(t, err)
			check(t, c.Damage)
			_, err = c.Bytes.WriteTo(&all)
			check(t, errors.Join(err, c.Close()))
		}
		if !bytes.Equal(all.Bytes(), slices.Concat(s.records...)) {
			t.Error("the copies differ from the records")
		}
	})
}

// expectNoSilentLoss requires that a damaged file gives only records that were stored in
// it, in their order, and that it reports damage if any is missing.
func (s specimen) expectNoSilentLoss(t *testing.T, at int, got scanned) {
	t.Helper()
	rest := s.records
	for _, text := range got.records {
		i := slices.IndexFunc(rest, func(stored []byte) bool { return bytes.Equal(stored, text) })
		if i < 0 {
			t.Fatalf("damage at %d gives a record that was never stored: %.100q", at, text)
		}
		rest = rest[i+1:]
	}
	if len(got.records) < len(s.records) && len(got.holes) == 0 {
		t.Fatalf("damage at %d leaves %d of %d records, and is not reported", at, len(got.records), len(s.records))
	}
}

// damagePlaces returns some offsets in every part of a file.
func damagePlaces(size int) (places []int) {
	for at := 3; at < size; at += size / 23 {
		places = append(places, at)
	}
	return append(places, size-30, size-1)
}

func TestConformanceAFlippedBitIsNeverSilent(t *testing.T) {
	eachImplementation(t, func(t *testing.T, s specimen) {
		for _, at := range damagePlaces(len(s.data)) {
			if before := s.data[:at]; s.format == Plain && bytes.LastIndex(before, []byte("Content-Length")) <= bytes.LastIndex(before, []byte("WARC")) {
				continue // in an uncompressed file, nothing protects a header
			}
			flipped := bytes.Clone(s.data)
			flipped[at] ^= 4
			_, got := s.scan(t, flipped)
			s.expectNoSilentLoss(t, at, got)
		}
	})
}

func TestConformanceACutIsNeverSilent(t *testing.T) {
	eachImplementation(t, func(t *testing.T, s specimen) {
		for _, at := range damagePlaces(len(s.data) - len(record.Ending)) {
			_, got := s.scan(t, s.data[:at])
			s.expectNoSilentLoss(t, at, got)
		}
	})
}

func TestConformanceAReadErrorIsNotDamage(t *testing.T) {
	eachImplementation(t, func(t *testing.T, s specimen) {
		for _, at := range []int{0, len(s.data) / 3} {
			var got scanned
			f, err := s.open(t, badSector{bytes.NewReader(s.data), int64(at)}, len(s.data))
			if err == nil {
				got, err = scanFile(f)
			}
			if !errors.Is(err, os.ErrPermission) || len(got.holes) > 0 {
				t.Errorf("a bad sector at %d: error %v, damage at %v", at, err, got.holes)
			}
		}
	})
}

func TestConformanceAScanCanBeCancelled(t *testing.T) {
	eachImplementation(t, func(t *testing.T, s specimen) {
		f, err := s.open(t, bytes.NewReader(s.data), len(s.data))
		check(t, err)
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		err = Scanner[int]{
			Visit:   func(*record.Record) (int, error) { return 0, nil },
			Emit:    func(int, Span) error { return nil },
			Damaged: func(_ Span, damage error) error { return errors.New(damage.Error()) },
		}.Scan(ctx, f, 0)
		if !errors.Is(err, context.Canceled) {
			t.Errorf("got %v, want the cancellation", err)
		}
	})
}
