package record

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

func TestDecodeTellsStrayBytesFromACut(t *testing.T) {
	const text = "<html>some text, and some more text"
	for coding, newWriter := range map[string]func(io.Writer) io.WriteCloser{
		"gzip":    func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) },
		"deflate": func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) },
		"br":      func(w io.Writer) io.WriteCloser { return brotli.NewWriter(w) },
		"zstd":    func(w io.Writer) io.WriteCloser { z, _ := zstd.NewWriter(w); return z },
	} {
		var coded bytes.Buffer
		w := newWriter(&coded)
		_, _ = io.WriteString(w, text)
		w.Close()
		decode := func(payload string) (string, error) {
			r, err := Decode(strings.NewReader(payload), []string{coding}, 0)
			if err != nil {
				return "", err
			}
			defer r.Close()
			got, err := io.ReadAll(r)
			return string(got), err
		}
		for stray := range 20 {
			likeACut := coding == "zstd" && stray < 4 // its decoder cannot tell
			if got, err := decode(coded.String() + strings.Repeat("\n", stray)); got != text || err != nil && !likeACut {
				t.Errorf("%s and %d bytes: %q, %v", coding, stray, got, err)
			}
		}
		for cut := 1; cut < 12; cut++ {
			if _, err := decode(coded.String()[:coded.Len()-cut]); !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Errorf("%s less %d bytes: %v", coding, cut, err)
			}
		}
		if got, _ := decode(coded.String() + coded.String()); slices.Contains([]string{"gzip", "zstd"}, coding) && got != text+text {
			t.Errorf("%s twice: %q", coding, got)
		}
		plain := NewSpool("")
		_, _ = io.WriteString(plain, text)
		if found := TrueCodings(plain, []string{coding}); found != nil {
			t.Errorf("plain text has the codings %q", found)
		}
		plain.Close()
	}
}
