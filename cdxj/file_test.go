package cdxj

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// What one search remembers must not mislead another, even one for a longer prefix.
func TestFileSearchesInAnyOrder(t *testing.T) {
	var lines []string
	for i := range 600 {
		lines = append(lines, fmt.Sprintf("%02d%s%04d", i/10, strings.Repeat("x", i/10%3*probeText), i))
	}
	path := filepath.Join(t.TempDir(), "index.cdxj")
	if err := os.WriteFile(path, []byte(strings.Join(lines, "\r\n\n")), 0o644); err != nil {
		t.Fatal(err)
	}
	f, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	expectFirst := func(start, want string) {
		for line, err := range f.From(start) {
			if err != nil || string(line) != want {
				t.Errorf("From(%.8q) starts with %.8q and error %v", start, line, err)
			}
			return
		}
		t.Errorf("From(%.8q) is empty", start)
	}
	var searchers sync.WaitGroup
	for seed := range uint64(4) {
		searchers.Go(func() {
			for _, i := range rand.New(rand.NewPCG(seed, 0)).Perm(len(lines)) {
				expectFirst(lines[i][:2], lines[i/10*10])
				expectFirst(lines[i], lines[i])
			}
		})
	}
	searchers.Wait()
}
