package container

import (
	"archive/zip"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"sort"
	"strings"
	"sync"

	"sitewarc/archive/record"
)

const (
	// maxNesting is how deep packages may lie inside a WACZ. The tools that nest them stop at one.
	maxNesting = 3
	// maxEntrySize keeps a made-up size from overflowing positions.
	maxEntrySize = 1 << 42
)

// A zipFile is a WACZ, or a package inside one.
type zipFile struct {
	*zip.Reader
	path string
	data io.ReaderAt
}

// An entry is a WARC or ARC in a WACZ.
type entry struct {
	name       string // without its folders
	base, size int64  // its positions
	open       func() (*File, error)
}

// openWACZ lists the WARCs of a WACZ, without reading any.
func (f *File) openWACZ() error {
	err := f.addPackage(f.path, f.data, f.size, 0)
	if _, named := formatByName(f.path); !named && len(f.entries) == 0 && (err == nil || isDamage(err)) {
		return fmt.Errorf("%s: %w", f.path, ErrNotArchive)
	}
	if damage, ok := errors.AsType[*record.DamageError](err); ok {
		f.flaw, err = damage, nil
	}
	if err == nil && f.flaw == nil && len(f.entries) == 0 {
		f.flaw = &record.DamageError{Path: f.path, Cause: errors.New("the package holds no WARC")}
	}
	return err
}

// addPackage goes on after a damaged package inside this one, and returns the first damage.
func (f *File) addPackage(name string, data io.ReaderAt, size int64, depth int) (damage error) {
	if depth > maxNesting {
		return &record.DamageError{Path: name, Cause: fmt.Errorf("packages are nested more than %d deep", maxNesting)}
	}
	archive, err := zip.NewReader(data, size)
	if archive == nil { // it also returns an error for a name that it would be unsafe to extract
		return zipDamage(name, err)
	}
	z := &zipFile{archive, name, data}
	f.packages = append(f.packages, z)
	for _, file := range archive.File {
		format, known := formatByName(file.Name)
		switch {
		case !known || strings.HasPrefix(path.Base(file.Name), "."):
		case format == WACZ:
			data, err := f.extract(z, file)
			if err == nil {
				err = f.addPackage(z.pathOf(file.Name), data, data.Size(), depth+1)
			}
			if err != nil && !isDamage(err) {
				return err
			}
			damage = cmp.Or(damage, err)
		default:
			f.entries = append(f.entries, &entry{
				name: path.Base(file.Name), base: f.entriesSize(), size: int64(min(file.UncompressedSize64, maxEntrySize)),
				open: sync.OnceValues(func() (*File, error) { return f.openEntry(z, file) }),
			})
		}
	}
	return cmp.Or(damage, z.missingFile())
}

func (z *zipFile) pathOf(name string) string { return z.path + "/" + name }

// zipDamage takes any failure for damage, except one to read or write a file.
func zipDamage(name string, err error) error {
	if _, system := errors.AsType[*fs.PathError](err); system {
		return err
	}
	return &record.DamageError{Path: name, Cause: fmt.Errorf("it cannot be read as ZIP data (%s)", err.Error())}
}

func (f *File) openEntry(z *zipFile, file *zip.File) (*File, error) {
	data, err := f.extract(z, file)
	if err != nil {
		return nil, err
	}
	inner, err := New(z.pathOf(file.Name), data, data.Size())
	if err == nil && (inner.format == WACZ || inner.format.IsPack()) { // their positions are not offsets
		return nil, errors.Join(&record.DamageError{Path: inner.path, Cause: ErrNotArchive}, inner.Close())
	}
	return inner, err
}

// extract gives a file of a package in place if it is stored, as it should be, and
// otherwise inflates it into a temporary file.
func (f *File) extract(z *zipFile, file *zip.File) (*io.SectionReader, error) {
	const encrypted = 1
	if file.Flags&encrypted != 0 {
		return nil, zipDamage(z.pathOf(file.Name), errors.New("it is encrypted"))
	}
	if file.Method == zip.Store {
		offset, err := file.DataOffset()
		if err != nil {
			return nil, zipDamage(z.pathOf(file.Name), err)
		}
		return io.NewSectionReader(z.data, offset, int64(min(file.UncompressedSize64, maxEntrySize))), nil
	}
	text, err := file.Open()
	if err != nil {
		return nil, zipDamage(z.pathOf(file.Name), err)
	}
	defer text.Close()
	temp, err := f.temps.create()
	if err != nil {
		return nil, err
	}
	size, err := io.Copy(temp, text)
	if err != nil {
		return nil, zipDamage(z.pathOf(file.Name), err)
	}
	return io.NewSectionReader(temp, 0, size), nil
}

func (f *File) entriesSize() int64 {
	if len(f.entries) == 0 {
		return 0
	}
	last := f.entries[len(f.entries)-1]
	return last.base + last.size
}

// entryAt returns nil unless a WARC of a WACZ holds the position.
func (f *File) entryAt(position int64) *entry {
	i := sort.Search(len(f.entries), func(i int) bool { return f.entries[i].base+f.entries[i].size > position })
	if i == len(f.entries) {
		return nil
	}
	return f.entries[i]
}

// Place returns the file name and the offset by which other tools' indexes know a
// position. In a WACZ they are those of the WARC that holds it.
func (f *File) Place(position int64) (filename string, offset int64) {
	if e := f.entryAt(position); e != nil {
		return e.name, position - e.base
	}
	return filepath.Base(f.path), position
}
