package recompress

import (
	"bytes"
	"compress/gzip"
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
	"testing"

	"github.com/klauspost/compress/zstd"

	"sitewarc/archive/disk"
	"sitewarc/archive/layout"
	"sitewarc/cdxj"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// failures is an [Observer] that keeps only those.
type failures []error

func (*failures) Progress(_, _ int64)          {}
func (*failures) Notice(string)                {}
func (f *failures) Failed(_ string, err error) { *f = append(*f, err) }

func resource(n int, body, ending string) string {
	return fmt.Sprintf("WARC/1.0\r\nWARC-Type: resource\r\nWARC-Target-URI: http://a.test/%d\r\nWARC-Date: 2001-01-01T00:00:00Z\r\n"+
		"Content-Type: text/plain\r\nContent-Length: %d\r\n\r\n%s%s", n, len(body), body, ending)
}

func noise(seed byte, size int) string {
	return string(must(io.ReadAll(io.LimitReader(rand.NewChaCha8([32]byte{seed}), int64(size)))))
}

// pages share a frame that only a dictionary or a solid stream can store once.
func pages(n int) (records []string) {
	for i := range n {
		records = append(records, resource(i, fmt.Sprintf("%x page %d", noise(0, 2000), i), "\r\n\r\n"))
	}
	return records
}

func gzipped(level int, members ...string) []byte {
	var all bytes.Buffer
	for _, text := range members {
		w := must(gzip.NewWriterLevel(&all, level))
		must(io.WriteString(w, text))
		must(0, w.Close())
	}
	return all.Bytes()
}

func write(t *testing.T, name string, data []byte) string {
	path := filepath.Join(t.TempDir(), name)
	must(0, os.WriteFile(path, data, 0o666))
	return path
}

// convert returns the path of a file's copy.
func convert(t *testing.T, path string, to Form) string {
	t.Helper()
	var failed failures
	dir := t.TempDir()
	if _, err := Run(t.Context(), []string{path}, Options{To: to, Output: dir}, &failed); err != nil || len(failed) > 0 {
		t.Fatal(err, failed)
	}
	return must(filepath.Glob(filepath.Join(dir, "*"+to.ending())))[0]
}

func TestEveryFormKeepsTheStream(t *testing.T) {
	// Tools end records with anything from no newline to several.
	records := append(pages(20), resource(20, "", "\r\n\r\n"), resource(21, noise(1, 600<<10), "\r\n\r\n\r\n\n"),
		resource(22, "x", "\r\n"), resource(23, "WARC/1.0\r\n", "\r\n\r\n"), resource(24, "last", ""))
	stream := strings.Join(records, "")
	var pieces []string
	for piece := range slices.Chunk([]byte(stream), 1000) {
		pieces = append(pieces, string(piece))
	}
	for name, data := range map[string][]byte{
		"plain.warc":      []byte(stream),
		"members.warc.gz": gzipped(gzip.BestSpeed, records...),
		"single.warc.gz":  gzipped(gzip.BestSpeed, stream),
		"pieces.warc.gz":  gzipped(gzip.BestSpeed, pieces...),
		"misnamed.dat":    gzipped(gzip.BestSpeed, records...),
	} {
		t.Run(name, func(t *testing.T) {
			path := write(t, name, data)
			forms := []Form{Gzip, Zstd, Solid, Gzip}
			if name == "plain.warc" { // max is slow, and by then every input has become the same
				forms = []Form{Gzip, Zstd, Solid, Max, Gzip}
			}
			for _, to := range forms {
				path = convert(t, path, to)
			}
			file := must(os.ReadFile(path))
			if got := must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(file))))); string(got) != stream {
				t.Fatalf("%d bytes came back that are not the %d put in", len(got), len(stream))
			}
			indexed := 0
			for text := range bytes.Lines(must(os.ReadFile(path + ".cdxj"))) {
				line := must(cdxj.Parse(bytes.TrimSpace(text)))
				member := must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(file[line.Offset:][:line.Length])))))
				if indexed++; !slices.Contains(records, string(member)) || !bytes.Contains(member, []byte(line.URL+"\r\n")) {
					t.Errorf("the line of %s leads to %.100q", line.URL, member)
				}
			}
			if indexed != len(records) {
				t.Errorf("%d lines for %d records", indexed, len(records))
			}
		})
	}
}

func TestGzipIsNeverLarger(t *testing.T) {
	for _, level := range []int{gzip.NoCompression, gzip.HuffmanOnly, gzip.BestCompression} {
		for _, text := range []string{pages(1)[0], resource(0, noise(1, 100<<10), "\r\n\r\n"), resource(0, "", "")} {
			before := gzipped(level, text)
			if after := must(os.ReadFile(convert(t, write(t, "a.warc.gz", before), Gzip))); len(after) > len(before) {
				t.Errorf("at level %d, %d bytes became %d", level, len(before), len(after))
			}
		}
	}
}

// The IIPC's format wants the dictionary first, and all three facts in every frame.
func TestZstdFollowsTheFormat(t *testing.T) {
	records := append(pages(100), resource(100, "", "\r\n\r\n"), resource(101, strings.Repeat("long ", 2<<20), "\r\n\r\n"))
	source := gzipped(gzip.BestSpeed, records...)
	path := convert(t, write(t, "a.warc.gz", source), Zstd)
	file := must(os.ReadFile(path))
	if binary.LittleEndian.Uint32(file) != dictionaryFrame || len(file) > len(source)/5 {
		t.Fatalf("%d bytes of gzip gave %d that start with % x", len(source), len(file), file[:4])
	}
	for text := range bytes.Lines(must(os.ReadFile(path + ".cdxj"))) {
		line := must(cdxj.Parse(bytes.TrimSpace(text)))
		var h zstd.Header
		must(0, h.Decode(file[line.Offset:]))
		if h.SingleSegment {
			h.WindowSize = h.FrameContentSize
		}
		if !h.HasFCS || !h.HasCheckSum || h.DictionaryID == 0 || h.WindowSize > frameWindow {
			t.Errorf("the frame of %s: %+v", line.URL, h)
		}
	}
}

func TestDamageIsNamedAndNotCopied(t *testing.T) {
	sound := gzipped(gzip.BestSpeed, pages(3)...)
	flipped := slices.Clone(sound)
	flipped[len(flipped)/2] ^= 1
	for name, data := range map[string][]byte{
		"flipped": flipped, "cut": sound[:len(sound)-3], "followed by junk": append(slices.Clone(sound), "junk"...), "empty": nil,
	} {
		for _, to := range []Form{Gzip, Zstd, Solid, Max} {
			var failed failures
			bad, dir := write(t, "bad.warc.gz", data), t.TempDir()
			good := filepath.Join(filepath.Dir(bad), "good.warc.gz")
			must(0, os.WriteFile(good, sound, 0o666))
			summary := must(Run(t.Context(), []string{bad, good}, Options{To: to, Output: dir}, &failed))
			if summary.Files != 1 || len(failed) != 1 || !strings.Contains(failed[0].Error(), bad) || len(must(filepath.Glob(dir+"/bad*"))) > 0 {
				t.Errorf("%s, to %s: %+v, %v", name, to, summary, failed)
			}
		}
	}
}

func TestACopyThatReadsBackWrongGetsNoName(t *testing.T) {
	records, dir := pages(2), t.TempDir()
	forgetful := disk.FS{Hook: func(op disk.Op, path string) error {
		if op == disk.OpSync {
			return os.WriteFile(path, gzipped(gzip.BestSpeed, records[0]), 0o666)
		}
		return nil
	}}
	_, err := Run(t.Context(), []string{write(t, "a.warc", []byte(records[0]+records[1]))}, Options{To: Gzip, Output: dir, FS: forgetful}, &failures{})
	if left := must(os.ReadDir(dir)); err == nil || !strings.Contains(err.Error(), "does not read back") || len(left) > 0 {
		t.Errorf("error %v, and left are %v", err, left)
	}
}

func TestOneRunAtATimeFillsAFolder(t *testing.T) {
	paths := []string{write(t, "a.warc", []byte(pages(1)[0]))}
	second := Options{To: Gzip, Output: t.TempDir()}
	first := second
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	first.FS.Hook = func(op disk.Op, _ string) error {
		if op == disk.OpSync {
			if _, err := Run(t.Context(), paths, second, &failures{}); !errors.Is(err, layout.ErrLocked) {
				t.Errorf("the second run: %v", err)
			}
			interrupt()
		}
		return nil
	}
	if _, err := Run(ctx, paths, first, &failures{}); !errors.Is(err, context.Canceled) {
		t.Errorf("the first run: %v", err)
	}
	if summary := must(Run(t.Context(), paths, second, &failures{})); summary.Files != 1 {
		t.Errorf("after the interrupt: %+v", summary)
	}
}
