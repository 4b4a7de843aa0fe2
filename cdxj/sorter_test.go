package cdxj

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func collect(t *testing.T, lines Lines) (all []string) {
	t.Helper()
	for line, err := range lines {
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, string(line))
	}
	return all
}

// randomLines returns lines with repeats, a few longer than a search block.
func randomLines(n int) (lines, sorted []string) {
	r := rand.New(rand.NewPCG(5, uint64(n)))
	for range n {
		line := fmt.Sprintf("%x %d", r.IntN(500), r.IntN(9))
		if r.IntN(100) == 0 {
			line += strings.Repeat("x", r.IntN(5*searchBlock))
		}
		lines = append(lines, line)
	}
	return lines, slices.Compact(slices.Sorted(slices.Values(lines)))
}

func TestSorterSpills(t *testing.T) {
	dir := t.TempDir()
	s := NewSorter(dir)
	s.limit = 4000
	lines, want := randomLines(5000)
	for i, line := range lines {
		if err := s.Add([]byte(line)); err != nil {
			t.Fatal(err)
		}
		if i == 2000 {
			collect(t, s.All()) // reading midway must not disturb the rest
		}
	}
	if len(s.runs) < 10 || !slices.Equal(collect(t, s.All()), want) {
		t.Errorf("wrong result from %d runs", len(s.runs))
	}
	if s.Add([]byte("two\nlines")) == nil {
		t.Error("Add took two lines as one")
	}
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("Close left %v", left)
	}
}

func TestMergePassesOnErrors(t *testing.T) {
	broken := io.MultiReader(strings.NewReader("b\ncut sho"), iotest.ErrReader(io.ErrClosedPipe))
	var out strings.Builder
	_, err := Write(&out, Merge(Read(strings.NewReader("a\nz\n")), Read(broken)))
	if !errors.Is(err, io.ErrClosedPipe) || strings.Contains(out.String(), "cut") {
		t.Errorf("wrote %q with error %v", out.String(), err)
	}
}

func TestFileSearch(t *testing.T) {
	for _, n := range []int{0, 1, 3000} {
		_, lines := randomLines(n)
		path := filepath.Join(t.TempDir(), "index.cdxj")
		if err := os.WriteFile(path, []byte(strings.Join(lines, "\n")), 0o644); err != nil {
			t.Fatal(err)
		}
		f, err := Open(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, prefix := range append([]string{"", "!", "1", "1a ", "zz"}, lines...) {
			want := slices.DeleteFunc(slices.Clone(lines), func(l string) bool { return !strings.HasPrefix(l, prefix) })
			if got := collect(t, f.Prefix(prefix)); !slices.Equal(got, want) {
				t.Fatalf("Prefix(%.20q) gives %d lines, want %d", prefix, len(got), len(want))
			}
		}
		if err := f.Close(); err != nil {
			t.Fatal(err)
		}
	}
}
