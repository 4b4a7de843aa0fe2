package layout_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sitewarc/archive/disk"
	"sitewarc/archive/layout"
)

// pywb keeps its list of a folder's sidecars while the folder's times show the same second.
func TestEachChangeOfASidecarGivesItsFolderALaterSecond(t *testing.T) {
	dir := t.TempDir()
	write := func(path string) error { return layout.WriteSidecar(disk.FS{}, path, strings.NewReader("line\n")) }
	remove := func(path string) error { return layout.RemoveSidecar(disk.FS{}, path) }
	second := func() int64 {
		info, err := os.Stat(dir)
		if err != nil {
			t.Fatal(err)
		}
		return info.ModTime().Unix()
	}
	for i, change := range []func(string) error{write, write, remove, write} {
		before := second()
		if err := change(filepath.Join(dir, "a.cdxj")); err != nil {
			t.Fatal(err)
		}
		if after := second(); after <= before {
			t.Errorf("change %d took the folder's time from %d to %d", i, before, after)
		}
	}
}
