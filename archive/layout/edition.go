package layout

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Edition is what the name of one of our WARCs says of its history. A WARC that
// replaces another keeps its stem, so the names alone show which one counts, and
// sort as they did before.
type Edition struct {
	Stem     string // from [NewName]
	Salvages int    // how often a repair has taken damage out of it
	Cuts     int    // how often a takedown has changed its records
	Best     bool   // it has been recompressed
	Open     bool   // it is named as it was before it was sealed
}

const (
	markSalvaged = "-salvaged"
	markBest     = "-best"
)

var markCut = regexp.MustCompile(`-cut(\d+)-`)

// EditionOf reads a file's name, and reports false if it is not one of ours.
func EditionOf(path string) (Edition, bool) {
	name := filepath.Base(path)
	stem := ourName.FindString(name)
	if stem == "" {
		return Edition{}, false
	}
	marks := name[len(stem)-1:]
	e := Edition{Stem: stem[:len(stem)-1], Salvages: strings.Count(marks, markSalvaged), Best: strings.Contains(marks, markBest)}
	e.Open = strings.HasSuffix(name, OpenSuffix)
	if cut := markCut.FindStringSubmatch(marks); cut != nil {
		e.Cuts, _ = strconv.Atoi(cut[1]) // too many digits give the largest int
	}
	return e, true
}

// FileName returns a file name for the edition. That of a cut has a random part,
// since two copies of a site may be cut differently.
func (e Edition) FileName() string {
	name := e.Stem + strings.Repeat(markSalvaged, e.Salvages)
	if e.Cuts > 0 {
		name += fmt.Sprintf("-cut%d-%s", e.Cuts, strings.ToLower(rand.Text()[:4]))
	}
	if e.Best {
		name += markBest
	}
	return name + ".warc.gz"
}

// Replaces reports whether e was made to take the place of older.
func (e Edition) Replaces(older Edition) bool { return e.sameLine(older) && e.Compare(older) > 0 }

// Successor returns the one of paths that was made to take the place of the WARC
// at path, or "". The two are side by side only if a replacement was cut off, or
// a backup has put the earlier one back.
func Successor(path string, paths []string) string {
	if edition, ours := EditionOf(path); ours {
		for _, other := range paths {
			if !strings.HasPrefix(filepath.Base(other), edition.Stem) {
				continue // which spares parsing thousands of names for each
			}
			if later, _ := EditionOf(other); later.Replaces(edition) {
				return other
			}
		}
	}
	return ""
}

// CurrentWARCs returns the paths of a collection's WARCs that have no [Successor].
func (l Dir) CurrentWARCs(c Collection) ([]string, error) {
	all, _, err := CollectionFiles(string(l), c)
	return slices.DeleteFunc(slices.Clone(all), func(path string) bool { return Successor(path, all) != "" }), err
}

// sameLine leaves salvaged files apart, as repair itself retires their originals.
func (e Edition) sameLine(other Edition) bool {
	return e.Stem == other.Stem && e.Salvages == other.Salvages
}

// Compare orders the editions of one WARC, the earliest first.
func (e Edition) Compare(other Edition) int {
	stage := func(e Edition) int {
		switch {
		case e.Open:
			return 0
		case e.Best:
			return 2
		}
		return 1
	}
	return cmp.Or(cmp.Compare(e.Cuts, other.Cuts), cmp.Compare(stage(e), stage(other)))
}
