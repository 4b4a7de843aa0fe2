package container

import (
	"bytes"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/klauspost/compress/zstd"
)

func openPackBytes(t *testing.T, data io.ReaderAt, size int) *File {
	t.Helper()
	f, err := New("a.warc.zst", data, int64(size))
	check(t, err)
	t.Cleanup(func() { check(t, f.Close()) })
	return f
}

func TestADamagedBlockCostsOnlyItsOwnRecords(t *testing.T) {
	records := someRecords(40, 1000)
	for _, format := range []Format{Solid, Max} {
		data := packOf(t, format, records)
		sound := openPackBytes(t, bytes.NewReader(data), len(data))
		all, err := scanFile(sound)
		check(t, err)
		for i, b := range sound.contents.Records {
			var others [][]byte
			for n, span := range all.spans {
				if sound.records.find(span.Offset) != i {
					others = append(others, records[n])
				}
			}
			flipped := bytes.Clone(data)
			flipped[b.Offset+b.Stored/2] ^= 1
			got, err := scanFile(openPackBytes(t, bytes.NewReader(flipped), len(data)))
			check(t, err)
			got.expect(t, "one damaged block", others, 1)
		}
	}
}

// Memory passes from block to block, so a reader must keep its own while others move on.
func TestReadersOfAPackKeepTheirBlocks(t *testing.T) {
	records := someRecords(100, 4000)
	data, text := packOf(t, Solid, records), slices.Concat(records...)
	f := openPackBytes(t, bytes.NewReader(data), len(data))
	var readers sync.WaitGroup
	for step := 500; step < 5000; step *= 2 {
		readers.Go(func() {
			r := &blockReader{blocks: f.records}
			defer r.release()
			got := make([]byte, step)
			for at := 0; at+step <= len(text); at += step {
				f.records.decodeAhead(int64(at))
				if _, err := r.ReadAt(got, int64(at)); err != nil || !bytes.Equal(got, text[at:at+step]) {
					t.Errorf("wrong bytes at %d: %v", at, err)
					return
				}
				runtime.Gosched()
			}
		})
	}
	readers.Wait()
}

// countingReader counts the bytes that are read through it.
type countingReader struct {
	io.ReaderAt
	count atomic.Int64
}

func (c *countingReader) ReadAt(p []byte, offset int64) (int, error) {
	c.count.Add(int64(len(p)))
	return c.ReaderAt.ReadAt(p, offset)
}

func TestOneRecordCostsOneBlock(t *testing.T) {
	records := someRecords(40, 1000)
	data := packOf(t, Solid, records)
	position := int64(0)
	for _, text := range records {
		counter := &countingReader{ReaderAt: bytes.NewReader(data)}
		f := openPackBytes(t, counter, len(data))
		counter.count.Store(0)
		r, err := f.At(position)
		check(t, err)
		check(t, r.Check())
		check(t, r.Close())
		if got, want := counter.count.Load(), f.contents.Records[f.records.find(position)].Stored; got != want {
			t.Errorf("the record at %d cost %d bytes, and its block has %d", position, got, want)
		}
		position += int64(len(text))
	}
}

func TestASolidPackIsPlainZstd(t *testing.T) {
	records := someRecords(40, 1000)
	data := packOf(t, Solid, records)
	decoder, err := zstd.NewReader(nil)
	check(t, err)
	defer decoder.Close()
	if text, err := decoder.DecodeAll(data, nil); err != nil || !bytes.Equal(text, slices.Concat(records...)) {
		t.Errorf("a zstd decoder does not give the records: %v", err)
	}
	// So its records outlive its list of contents.
	got, err := scanFile(openPackBytes(t, bytes.NewReader(data), len(data)-1))
	check(t, err)
	if !slices.EqualFunc(got.records, records, bytes.Equal) || len(got.holes) == 0 {
		t.Errorf("without its last byte: %d records, damage at %v", len(got.records), got.holes)
	}
}

func TestDamageToAPacksIndexOrOriginsShows(t *testing.T) {
	data := packOf(t, Solid, someRecords(4, 100))
	sound := openPackBytes(t, bytes.NewReader(data), len(data))
	if index, err := io.ReadAll(sound.Index()); err != nil || string(index) != "the index\n" || !sound.HasSoundOrigins() {
		t.Fatalf("the index is %q (%v), and the origins are sound: %v", index, err, sound.HasSoundOrigins())
	}
	for _, b := range slices.Concat(sound.contents.Index, sound.contents.Origins) {
		data[b.Offset+b.Stored-1] ^= 1
	}
	if f := openPackBytes(t, bytes.NewReader(data), len(data)); f.Index() != nil || f.HasSoundOrigins() {
		t.Error("the damage does not show")
	}
}

func TestAPackCannotNameAFileOutsideItsFolder(t *testing.T) {
	var out bytes.Buffer
	text := resourceBytes("/", nil)
	w, err := NewPackWriter(&out, Solid, []Member{{Name: "../a.warc", Size: int64(len(text))}}, t.TempDir())
	check(t, err)
	defer w.Close()
	_, err = w.Add(Origin{}, int64(len(text)), bytes.NewReader(text))
	check(t, err)
	check(t, w.Finish(&bytes.Buffer{}))
	if members := openPackBytes(t, bytes.NewReader(out.Bytes()), out.Len()).Members(); members != nil {
		t.Errorf("the members are %v", members)
	}
}

func TestEveryMethodOfAMaxPackGivesItsBytesBack(t *testing.T) {
	style, err := newMaxStyle(&countingWriter{})
	check(t, err)
	page := fmt.Appendf(nil, "<p>%x</p>\n", noise(1, 500))
	for _, text := range [][]byte{noise(2, 10_000), page, bytes.Repeat(page, smallMaxBlock/len(page)+1)} {
		stored, err := style.compress(text)
		check(t, err)
		got := make([]byte, len(text))
		if err := decodeKanzi(got, stored); err != nil || !bytes.Equal(got, text) {
			t.Errorf("%d bytes do not come back: %v", len(text), err)
		}
	}
}
