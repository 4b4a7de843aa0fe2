package container

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sitewarc/archive/record"
)

func TestDamageReachesTheReader(t *testing.T) {
	data := gzipMember(resourceBytes("/", make([]byte, 100_000)))
	data[len(data)-6] ^= 1
	f := openBytes(t, filepath.Join(t.TempDir(), "a.warc.gz"), data)
	defer f.Close()
	r, err := f.At(0)
	if err == nil {
		_, err = io.ReadAll(r.Entity())
	}
	if _, ok := errors.AsType[*record.DamageError](err); !ok {
		t.Errorf("got %v, want damage", err)
	}
}

func TestOpenRefusesOtherFiles(t *testing.T) {
	if _, err := Open("file_test.go"); !errors.Is(err, ErrNotArchive) {
		t.Errorf("got %v, want ErrNotArchive", err)
	}
}

func TestSamplesKeepTheirBytes(t *testing.T) {
	if os.Getenv("SITEWARC_SAMPLES") == "" {
		t.Skip("SITEWARC_SAMPLES does not name the folder of other tools' files")
	}
	paths, _ := filepath.Glob(filepath.Join(os.Getenv("SITEWARC_SAMPLES"), "warc-samples", "*", "*"))
	if paths = slices.DeleteFunc(paths, func(path string) bool { return !IsFileName(path) }); len(paths) == 0 {
		t.Fatal("no samples")
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		got := scanBytes(t, filepath.Join(t.TempDir(), filepath.Base(path)), data)
		var codings []string
		if strings.HasSuffix(path, ".gz") {
			codings = []string{"gzip"}
		}
		want, err := record.Decode(bytes.NewReader(data), codings, 0)
		if err != nil || len(got.holes) > 0 {
			t.Errorf("%s: %v, damage at %v", path, err, got.holes)
			continue
		}
		if text, err := io.ReadAll(want); err != nil || !bytes.Equal(text, slices.Concat(got.records...)) {
			t.Errorf("%s: its records are not its uncompressed bytes (%v)", path, err)
		}
	}
}
