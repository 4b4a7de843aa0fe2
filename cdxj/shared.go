package cdxj

import (
	"os"
	"path/filepath"
	"runtime"
)

// OpenShared opens an index or a WARC for reading without keeping a writer from
// renaming or replacing it. On Windows os.Open would, while a root does not.
func OpenShared(path string) (*os.File, error) {
	if runtime.GOOS != "windows" {
		return os.Open(path)
	}
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	return os.OpenInRoot(filepath.Dir(resolved), filepath.Base(resolved))
}
