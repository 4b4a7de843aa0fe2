package layout

import (
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"sitewarc/archive/disk"
	"sitewarc/cdxj"
)

// FileStem returns the name that a WARC shares with its sidecar.
func FileStem(path string) string {
	name := filepath.Base(path)
	for _, ending := range []string{".cdxj", ".open", ".gz", ".zst", ".warc", ".arc"} {
		name = strings.TrimSuffix(name, ending)
	}
	return name
}

// RemoveUnfinished deletes the WARCs and sidecars of ours that a killed run was
// writing in a folder under temporary names.
func RemoveUnfinished(fsys disk.FS, dir string) error {
	paths, err := FilesIn(dir, func(name string) bool { return filepath.Ext(name) == disk.TempSuffix && IsOurName(name) })
	for _, path := range paths {
		err = errors.Join(err, fsys.Remove(path))
	}
	return err
}

// NewName returns a stem for a WARC or a sidecar that is unique across sites and
// runs, because pywb opens the first file of a name that it finds. The serial
// orders the files of one second.
func NewName(kind string, serial int) string {
	return fmt.Sprintf("%s-%s-%05d-%s", kind, cdxj.Timestamp(time.Now()), serial, strings.ToLower(rand.Text()[:10]))
}

var ourName = regexp.MustCompile(`^(content|media|style|merged)-\d{14}-\d{5,}-[a-z2-7]{10}[.-]`)

// IsOurName reports whether a file's name starts with a stem from [NewName].
func IsOurName(name string) bool { return ourName.MatchString(name) }
