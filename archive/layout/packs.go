package layout

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"sitewarc/archive/container"
)

// WARC is one WARC, which is either a file or a member of a pack.
type WARC struct {
	// Path is that of the file. For a member it is the path that it would have if it were
	// unpacked beside its pack, uncompressed.
	Path       string
	Collection Collection // "" outside a site

	Pack   string // the path of the pack, or ""
	Number int    // in the pack's members
	Member container.Member
}

// File returns the path of the file that holds the WARC.
func (w WARC) File() string { return cmp.Or(w.Pack, w.Path) }

// WithoutCompression returns path without the ending that says how it is compressed. It
// is the same for a WARC and for its copies in every form.
func WithoutCompression(path string) string {
	for _, ending := range []string{".gz", ".zst", container.MaxEnding} {
		if strings.HasSuffix(strings.ToLower(path), ending) {
			return path[:len(path)-len(ending)]
		}
	}
	return path
}

// WARCsIn returns the members of the file at path if it is a pack, and else the file
// itself. A file that cannot be read counts as no pack; whoever reads it meets the error.
func WARCsIn(path string, c Collection) []WARC {
	itself := []WARC{{Path: path, Collection: c}}
	if strings.HasSuffix(strings.TrimSuffix(path, OpenSuffix), ".gz") {
		return itself
	}
	f, err := container.Open(path)
	if err != nil {
		return itself
	}
	defer f.Close()
	var members []WARC
	for i, m := range f.Members() {
		members = append(members, WARC{filepath.Join(filepath.Dir(path), filepath.FromSlash(m.Name)), c, path, i, m})
	}
	if members == nil {
		return itself
	}
	return members
}

// AllWARCs returns the WARCs of a collection, in packs or not, in the order of their names.
func (l Dir) AllWARCs(c Collection) (all []WARC, err error) {
	files, _, err := CollectionFiles(string(l), c)
	for _, path := range files {
		all = append(all, WARCsIn(path, c)...)
	}
	slices.SortStableFunc(all, func(a, b WARC) int { return cmp.Compare(a.Path, b.Path) })
	return all, err
}

// LatestWARCs is [Dir.AllWARCs] without those that have a [Successor], and with a WARC
// that two packs hold only once.
func (l Dir) LatestWARCs(c Collection) ([]WARC, error) {
	all, err := l.AllWARCs(c)
	paths := make([]string, len(all))
	for i, w := range all {
		paths[i] = w.Path
	}
	all = slices.CompactFunc(all, func(a, b WARC) bool { return a.Path == b.Path })
	return slices.DeleteFunc(all, func(w WARC) bool { return Successor(w.Path, paths) != "" }), err
}

// packMark ends the stem of a pack's name.
const packMark = "-pack.warc"

// NewPackName returns a name for a pack of a collection's WARCs, or of loose ones, to
// which the ending of its format is to be added.
func NewPackName(c Collection) string { return NewName(cmp.Or(string(c), "merged"), 0) + packMark }

// IsPackName reports whether a file's name is from [NewPackName].
func IsPackName(name string) bool {
	return IsOurName(name) && strings.HasSuffix(WithoutCompression(name), packMark)
}

// IsPackedForm reports whether a file is named as one in a form that only copies have.
func IsPackedForm(path string) bool {
	return strings.HasSuffix(path, ".zst") || strings.HasSuffix(path, container.MaxEnding)
}
