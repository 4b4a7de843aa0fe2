package layout

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sitewarc/archive/container"
	"sitewarc/archive/disk"
	"sitewarc/archive/record"
	"sitewarc/cdxj"
)

var errMissingFile = fmt.Errorf("the file %w", record.ErrMissing)

// Gaps returns the parts of a site's own WARCs that are gone, though its sidecars
// or its checksums list them. Reading the files that are there would not show them.
func (l Dir) Gaps() ([]*record.DamageError, error) {
	if l.IsSeries() {
		return l.Series().Gaps(), nil
	}
	sizes, err := l.IndexedSizes()
	if err != nil {
		return nil, err
	}
	if !disk.Exists(l.lock()) { // a copy that has become a working site has outgrown its list
		sums, _ := ReadSums(string(l)) // the lines that can be read will do
		for name := range sums {
			if container.IsFileName(name) {
				sizes[l.join(filepath.FromSlash(name))] += 0
			}
		}
	}
	var gaps []*record.DamageError
	for _, path := range slices.Sorted(maps.Keys(sizes)) {
		info, err := os.Stat(path + OpenSuffix) // first, as a run may be sealing it
		if err != nil {
			info, err = os.Stat(path)
		}
		switch {
		case !IsOurName(filepath.Base(path)):
		case errors.Is(err, fs.ErrNotExist):
			gaps = append(gaps, &record.DamageError{Path: path, Cause: errMissingFile})
		case err != nil:
			return nil, err
		case info.Size() < sizes[path]:
			gaps = append(gaps, &record.DamageError{Path: path, Offset: info.Size(), Cause: errors.New("the file ends before the records that its index lists")})
		}
	}
	return gaps, nil
}

// IndexedSizes returns how many bytes the sidecars show each WARC to have had, by
// its sealed path. Lines that cannot be read say nothing.
func (l Dir) IndexedSizes() (map[string]int64, error) {
	sizes := map[string]int64{}
	for _, c := range Collections() {
		_, sidecars, err := CollectionFiles(string(l), c)
		if err != nil {
			return nil, err
		}
		for _, path := range sidecars {
			file, err := os.Open(path)
			if err != nil {
				return nil, err
			}
			for text := range cdxj.Read(file) {
				if line, err := cdxj.Parse(text); err == nil && line.Filename != "" {
					warc := WARCOf(path, strings.TrimSuffix(line.Filename, OpenSuffix))
					sizes[warc] = max(sizes[warc], line.Offset+line.Length)
				}
			}
			_ = file.Close() // it was only read
		}
	}
	return sizes, nil
}
