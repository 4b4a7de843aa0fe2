package container

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"sitewarc/archive/record"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// resourceBytes returns an uncompressed record with a block digest.
func resourceBytes(uri string, block []byte) []byte {
	digester := record.NewDigester()
	digester.Write(block)
	return fmt.Appendf(nil, "WARC/1.1\r\nWARC-Type: resource\r\nWARC-Target-URI: %s\r\nWARC-Block-Digest: %s\r\nContent-Length: %d\r\n\r\n%s\r\n\r\n",
		uri, digester.Digest(), len(block), block)
}

func noise(seed uint64, n int) []byte {
	b := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8)}).Read(b)
	return b
}

// someRecords returns records for /0, /1 and so on, of text and of noise.
func someRecords(count, size int) (records [][]byte) {
	for i := range count {
		block := noise(uint64(i), size)
		if i%2 == 0 {
			block = fmt.Appendf(nil, "%x", block)
		}
		records = append(records, resourceBytes(fmt.Sprint("/", i), block))
	}
	return records
}

func gzipMember(text []byte) []byte {
	var out bytes.Buffer
	w, _ := gzipWriters.Get().(*gzip.Writer)
	defer gzipWriters.Put(w)
	w.Reset(&out)
	_, _ = w.Write(text)
	_ = w.Close()
	return out.Bytes()
}

func zstdFramer(t testing.TB, options ...zstd.EOption) func([]byte) []byte {
	encoder, err := zstd.NewWriter(nil, append(options, zstd.WithEncoderConcurrency(1))...)
	if err != nil {
		t.Fatal(err)
	}
	return func(text []byte) []byte { return encoder.EncodeAll(text, nil) }
}

// eachContainer runs test with a file name and the way to store a record in it.
func eachContainer(t *testing.T, test func(t *testing.T, name string, store func([]byte) []byte)) {
	for name, store := range map[string]func([]byte) []byte{
		"a.warc": bytes.Clone, "a.warc.gz": gzipMember, "a.warc.zst": zstdFramer(t),
	} {
		t.Run(name, func(t *testing.T) { test(t, filepath.Join(t.TempDir(), name), store) })
	}
}

// pack stores each record, and returns the file and where each record ends.
func pack(records [][]byte, store func([]byte) []byte) (data []byte, ends []int) {
	for _, text := range records {
		data = append(data, store(text)...)
		ends = append(ends, len(data))
	}
	return data, ends
}

func openBytes(t testing.TB, path string, data []byte) *File {
	t.Helper()
	if err := os.WriteFile(path, data, 0o644); err != nil {
		t.Fatal(err)
	}
	f, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

type scanned struct {
	records      [][]byte
	spans, holes []Span
}

func scanFile(f *File) (got scanned, err error) {
	err = Scanner[[]byte]{
		Shared: true,
		Visit: func(r *record.Record) ([]byte, error) {
			var raw bytes.Buffer
			if err := r.Tee(&raw); err != nil {
				return nil, err
			}
			err := r.Check()
			return raw.Bytes(), err
		},
		Emit: func(raw []byte, span Span) error {
			got.records, got.spans = append(got.records, raw), append(got.spans, span)
			return nil
		},
		Damaged: func(span Span, _ error) error {
			got.holes = append(got.holes, span)
			return nil
		},
	}.Scan(context.Background(), f, 0)
	return got, err
}

func scanBytes(t testing.TB, path string, data []byte) scanned {
	t.Helper()
	f, err := New(path, bytes.NewReader(data), int64(len(data))) // some tests scan thousands, so no file is written
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	got, err := scanFile(f)
	if err != nil {
		t.Fatal(err)
	}
	return got
}

func (s scanned) expect(t *testing.T, what string, records [][]byte, holes int) {
	t.Helper()
	if !slices.EqualFunc(s.records, records, bytes.Equal) || len(s.holes) != holes {
		t.Fatalf("%s: got %d records and damage at %v; want %d records and %d damaged ranges",
			what, len(s.records), s.holes, len(records), holes)
	}
}

// withArchive returns records of which the one at index 2 holds an archive.
func withArchive(store func([]byte) []byte, innerCount, innerSize int) [][]byte {
	var inner []byte
	for i := range innerCount {
		inner = append(inner, store(resourceBytes("/nested", noise(uint64(1000+i), innerSize)))...)
	}
	return slices.Insert(someRecords(4, 100), 2, resourceBytes("/archive", inner))
}

func TestScanSplitsOnlyAtRealRecords(t *testing.T) {
	eachContainer(t, func(t *testing.T, path string, store func([]byte) []byte) {
		records := slices.Concat(someRecords(300, 3000), withArchive(store, 300, 3000), someRecords(300, 3000))
		data, _ := pack(records, store)
		got := scanBytes(t, path, data)
		got.expect(t, "sound file", records, 0)

		f := openBytes(t, path, data)
		defer f.Close()
		for i, span := range got.spans {
			r, err := f.At(span.Offset)
			if err != nil {
				t.Fatal(err)
			}
			var raw bytes.Buffer
			if _, err := r.WriteTo(&raw); err != nil || !bytes.Equal(raw.Bytes(), records[i]) {
				t.Fatalf("At(%d) does not give record %d: %v", span.Offset, i, err)
			}
			r.Close()
		}
	})
}

func TestEveryCutIsDamage(t *testing.T) {
	eachContainer(t, func(t *testing.T, path string, store func([]byte) []byte) {
		records := withArchive(store, 3, 400)
		data, ends := pack(records, store)
		for size := 1; size < len(data); size++ {
			whole, atEnd := slices.BinarySearch(ends, size)
			if atEnd || strings.HasSuffix(path, ".warc") && ends[whole]-size <= 4 {
				continue // nothing but newlines is missing
			}
			scanBytes(t, path, data[:size]).expect(t, fmt.Sprint("cut at ", size), records[:whole], 1)
		}
	})
}

func TestAFlippedBitCostsOneRecord(t *testing.T) {
	eachContainer(t, func(t *testing.T, path string, store func([]byte) []byte) {
		records := withArchive(store, 3, 400)
		if !strings.HasSuffix(path, ".gz") {
			records = someRecords(5, 200) // without its framing, what a record encloses cannot be told
		}
		data, ends := pack(records, store)
		for i := range data {
			flipped := bytes.Clone(data)
			flipped[i] ^= 1 << (i % 8)
			got := scanBytes(t, path, flipped)
			hit, _ := slices.BinarySearch(ends, i+1)
			others := slices.Delete(slices.Clone(records), hit, hit+1)
			switch {
			case len(got.records) < len(records):
				got.expect(t, fmt.Sprint("flip at ", i), others, 1)
			case strings.HasSuffix(path, ".warc"): // no checksum covers the header
				got.records = slices.Delete(got.records, hit, hit+1)
				got.expect(t, fmt.Sprint("flip at ", i), others, len(got.holes))
			default: // a bit that means nothing, such as the member's date
				got.expect(t, fmt.Sprint("flip at ", i), records, 0)
			}
		}
	})
}

func TestDamageInALargeEnclosedArchive(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.warc.gz")
	records := withArchive(gzipMember, 200, 3000)
	data, ends := pack(records, gzipMember)
	others := slices.Delete(slices.Clone(records), 2, 3)
	for _, at := range []int{0, 12, 100, 70_000, 300_000} {
		flipped := bytes.Clone(data)
		flipped[ends[1]+at] ^= 4
		got := scanBytes(t, path, flipped)
		got.expect(t, fmt.Sprint("flip at ", at), others, 1)
		if want := (Span{Offset: int64(ends[1]), Length: int64(ends[2] - ends[1])}); got.holes[0] != want {
			t.Errorf("lost %v, want %v", got.holes[0], want)
		}
		zeroed := append(bytes.Clone(data[:ends[1]+at]), make([]byte, 100_000)...)
		scanBytes(t, path, zeroed).expect(t, fmt.Sprint("zeros from ", at), records[:2], 1)
	}
}

func TestALostSectorAtTheStartOfAnEnclosedArchive(t *testing.T) {
	for _, innerCount := range []int{10, 200} {
		records := withArchive(gzipMember, innerCount, 3000)
		data, ends := pack(records, gzipMember)
		clear(data[ends[1]:][:512])
		scanBytes(t, filepath.Join(t.TempDir(), "a.warc.gz"), data).expect(t, fmt.Sprint(innerCount, " enclosed"), slices.Delete(records, 2, 3), 1)
	}
}

func TestRecordsBetweenTwoFaultsSurvive(t *testing.T) {
	eachContainer(t, func(t *testing.T, path string, store func([]byte) []byte) {
		records := someRecords(8, 2000)
		data, ends := pack(records, store)
		data[ends[5]-500] ^= 1
		data = slices.Delete(data, ends[1]-500, ends[1]-400)
		scanBytes(t, path, data).expect(t, "a gap and a flip", slices.Concat(records[:1], records[2:5], records[6:]), 2)
	})
}

func TestRecordsCompressedTogether(t *testing.T) {
	records := someRecords(200, 2000)
	text := slices.Concat(records...)
	inPieces, _ := pack(slices.Collect(slices.Chunk(text, len(records[0])-1)), gzipMember)
	for name, data := range map[string][]byte{
		"one.warc.gz": gzipMember(text), "one.warc.zst": zstdFramer(t)(text), "pieces.warc.gz": inPieces,
	} {
		path := filepath.Join(t.TempDir(), name)
		scanBytes(t, path, data).expect(t, name, records, 0)

		cut := scanBytes(t, path, data[:len(data)*3/4])
		cut.expect(t, name+" cut", records[:max(len(cut.records), 100)], 1)

		flipped := bytes.Clone(data)
		flipped[len(data)/2] ^= 1
		got := scanBytes(t, path, flipped)
		if len(got.holes) == 0 || len(got.records) > 0 && name != "pieces.warc.gz" {
			t.Errorf("%s flipped: %d records, damage at %v", name, len(got.records), got.holes)
		}

		f := openBytes(t, path, data)
		err := Scanner[int]{
			Visit: func(*record.Record) (int, error) { return 0, nil },
			Emit:  func(int, Span) error { return nil },
		}.Scan(t.Context(), f, 0)
		if !errors.Is(err, ErrOneStream) {
			t.Errorf("%s: got %v, want ErrOneStream", name, err)
		}
		f.Close()
	}
}

func TestZstdDictionary(t *testing.T) {
	records := someRecords(20, 500)
	dict, err := zstd.BuildDict(zstd.BuildDictOptions{ID: 40000, Contents: records, History: records[0], Offsets: [3]int{1, 4, 8}})
	if err != nil {
		t.Fatal(err)
	}
	frames, _ := pack(records, zstdFramer(t, zstd.WithEncoderDict(dict)))
	path := filepath.Join(t.TempDir(), "a.warc.zst")
	for _, stored := range [][]byte{dict, zstdFramer(t)(dict)} {
		data := slices.Concat(binary.LittleEndian.AppendUint32([]byte(dictionaryMagic), uint32(len(stored))), stored, frames)
		got := scanBytes(t, path, data)
		got.expect(t, "with a dictionary", records, 0)
		if want := int64(8 + len(stored)); got.spans[0].Offset != want {
			t.Errorf("first record at %d, want %d", got.spans[0].Offset, want)
		}
		data[8] ^= 1
		scanBytes(t, path, data).expect(t, "with a bad dictionary", nil, 1)
	}
}

// badSector fails to read one offset.
type badSector struct {
	io.ReaderAt
	offset int64
}

func (b badSector) ReadAt(p []byte, offset int64) (int, error) {
	if offset <= b.offset && b.offset < offset+int64(len(p)) {
		return 0, &os.PathError{Op: "read", Err: os.ErrPermission}
	}
	return b.ReaderAt.ReadAt(p, offset)
}

func TestAReadErrorIsNotDamage(t *testing.T) {
	eachContainer(t, func(t *testing.T, path string, store func([]byte) []byte) {
		data, _ := pack(someRecords(300, 3000), store)
		for _, offset := range []int{0, 50_000, len(data) / 2, len(data) - 1} {
			f := openBytes(t, path, data)
			f.data = badSector{f.data, int64(offset)}
			if got, err := scanFile(f); !errors.Is(err, os.ErrPermission) || len(got.holes) > 0 {
				t.Errorf("bad sector at %d: error %v, damage at %v", offset, err, got.holes)
			}
			f.Close()
		}
	})
}

func TestEveryResultIsEmittedOrDiscarded(t *testing.T) {
	data, _ := pack(slices.Concat(withArchive(gzipMember, 200, 3000), someRecords(400, 3000)), gzipMember)
	f := openBytes(t, filepath.Join(t.TempDir(), "a.warc.gz"), data)
	defer f.Close()
	var open atomic.Int64
	emitted, enough := 0, errors.New("enough")
	err := Scanner[int]{
		Visit:   func(*record.Record) (int, error) { open.Add(1); return 0, nil },
		Discard: func(int) { open.Add(-1) },
		Emit: func(int, Span) error {
			open.Add(-1)
			if emitted++; emitted == 100 {
				return enough
			}
			return nil
		},
	}.Scan(t.Context(), f, 0)
	if !errors.Is(err, enough) || open.Load() != 0 {
		t.Errorf("error %v, with %d results unaccounted for", err, open.Load())
	}
}

// checkFraming requires that any bytes scan to an end, and that what is
// reported lies in order within them and can be read again by offset.
func checkFraming(t *testing.T, path string, data []byte) {
	f, err := New(path, bytes.NewReader(data), int64(len(data))) // some tests scan thousands, so no file is written
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	got, err := scanFile(f)
	if err != nil {
		t.Fatal(err)
	}
	end := int64(0)
	for i, span := range got.spans {
		if span.Shared {
			continue
		}
		if span.Offset < end || span.End() > int64(len(data)) {
			t.Fatalf("span %v follows offset %d in %d bytes", span, end, len(data))
		}
		end = span.End()
		r, err := f.At(span.Offset)
		if err != nil {
			t.Fatal(err)
		}
		var raw bytes.Buffer
		if _, err := r.WriteTo(&raw); err != nil || !bytes.Equal(raw.Bytes(), got.records[i]) {
			t.Fatalf("At(%d) disagrees with Scan: %v", span.Offset, err)
		}
		r.Close()
	}
}

func TestFramingOfMangledFiles(t *testing.T) {
	eachContainer(t, func(t *testing.T, path string, store func([]byte) []byte) {
		sound, _ := pack(withArchive(store, 3, 100), store)
		r := rand.New(rand.NewPCG(1, 2))
		for range 300 {
			data := sound
			for range 1 + r.IntN(3) {
				data = slices.Concat(data[:r.IntN(len(data)+1)], noise(r.Uint64(), r.IntN(3)), sound[r.IntN(len(sound)):])
			}
			checkFraming(t, path, data)
		}
	})
}

func FuzzScan(f *testing.F) {
	for _, store := range []func([]byte) []byte{bytes.Clone, gzipMember, zstdFramer(f)} {
		data, _ := pack(withArchive(store, 2, 10), store)
		f.Add(data)
	}
	f.Add([]byte("filedesc://a.arc 0.0.0.0 20010203040506 text/plain 8\n1 0 Test\n\nhttp://a/ 192.0.2.1 20010203040507 text/html 2\nhi\n"))
	f.Add([]byte("WARC/1.0\nWARC-Type: response\nContent-Length: 56\n\nHTTP/1.1 200\nTransfer-Encoding: chunked\n\n2\r\nhi\r\n0\r\n\r\n"))
	path := filepath.Join(f.TempDir(), "a.warc")
	f.Fuzz(func(t *testing.T, data []byte) { checkFraming(t, path, data) })
}
