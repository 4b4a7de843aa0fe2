package layout

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"sitewarc/archive/disk"
)

const rootConfig = `# For pywb: /<site>/ replays one site, and /all/ every site.
collections_root: .
index_paths: 'collections/*/indexes'
archive_paths: [collections/content/archive, collections/media/archive, collections/style/archive]
collections:
  all: $all
`

const siteConfig = `# For pywb: /all/ replays the site; /content/, /media/ and /style/ one part each.
collections:
  all: $all
`

// WriteSiteConfig gives a site directory its pywb configuration, unless it has one.
func WriteSiteConfig(fsys disk.FS, site string) error { return writeConfig(fsys, site, siteConfig) }

// WriteRootConfig gives an output root its pywb configuration, unless it has one.
func WriteRootConfig(fsys disk.FS, root string) error { return writeConfig(fsys, root, rootConfig) }

func writeConfig(fsys disk.FS, dir, text string) error {
	path := filepath.Join(dir, "config.yaml")
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	err := fsys.Replace(path, func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
	if _, statErr := os.Lstat(path); statErr == nil && errors.Is(err, fs.ErrNotExist) {
		return nil // a run beside this one wrote the same text first
	}
	return err
}

// WriteSidecar gives the sidecar at path these lines, so that a running pywb notices.
func WriteSidecar(fsys disk.FS, path string, lines io.WriterTo) error {
	return withNewFolderTime(filepath.Dir(path), func() error {
		return fsys.Replace(path, func(w io.Writer) error {
			_, err := lines.WriteTo(w)
			return err
		})
	})
}

// RemoveSidecar removes the sidecar at path, so that a running pywb notices.
func RemoveSidecar(fsys disk.FS, path string) error {
	return withNewFolderTime(filepath.Dir(path), func() error { return fsys.Remove(path) })
}

// withNewFolderTime runs change, and gives dir a later time than it has ever had. pywb lists
// a folder again only if its times have changed, and it compares whole seconds.
func withNewFolderTime(dir string, change func() error) error {
	const step = 2 * time.Second // FAT's
	before, statErr := os.Stat(dir)
	if err := change(); err != nil || statErr != nil {
		return err
	}
	latest := time.Now()
	if before.ModTime().After(latest) {
		latest = before.ModTime()
	}
	_ = os.Chtimes(dir, time.Time{}, latest.Add(step)) // only the folder's owner may
	return nil
}
