package archive

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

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
