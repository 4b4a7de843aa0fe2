package verify

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"sitewarc/archive/parallel"
	"sitewarc/archive/tree"
)

// One of these follows each body's name in the sorted list. A body that is both expected
// and found then has two lines in a row, in that order.
const nameExpected, nameFound = "\x00expected", "\x00found"

// checkSurplusBodies reports bodies that belong to no capture.
func (t *treeCheck) checkSurplusBodies() error {
	if err := t.addFoundNames(); err != nil {
		return err
	}
	surplus, expected := cappedReporter{group: &t.group}, ""
	for line, err := range t.names.All() {
		if err != nil {
			return err
		}
		if name, isExpected := strings.CutSuffix(string(line), nameExpected); isExpected {
			expected = name
		} else if name = strings.TrimSuffix(name, nameFound); name != expected {
			surplus.report(finding(Mismatch, t.tree.Body(tree.Name(name)), "no record holds this body, so it may be the last copy"))
		}
	}
	surplus.finish(t.tree.Dir, "bodies have no record")
	return nil
}

func (t *treeCheck) addFoundNames() error {
	type listing struct {
		files []fs.DirEntry
		err   error
	}
	return parallel.Pipeline[string, listing]{
		Seeks: true,
		Work: func(folder string) (l listing) {
			l.files, l.err = os.ReadDir(filepath.Join(t.tree.Dir, folder))
			return l
		},
		Emit: func(folder string, l listing) error {
			for _, file := range l.files {
				name, isBody := strings.CutSuffix(filepath.Join(folder, file.Name()), tree.BodySuffix)
				if l.err == nil && isBody && !strings.HasPrefix(file.Name(), ".") && !strings.Contains(name, "\n") {
					l.err = t.names.Add([]byte(name + nameFound))
				}
			}
			return l.err
		},
	}.Run(t.ctx, t.folders)
}

// folders lists the tree's folders a few at a time, since there can be millions.
func (t *treeCheck) folders(yield func(string, error) bool) {
	dir, err := os.Open(t.tree.Dir)
	if err == nil {
		defer dir.Close()
	}
	for err == nil {
		var entries []fs.DirEntry
		entries, err = dir.ReadDir(512)
		for _, entry := range entries {
			if entry.IsDir() && !yield(entry.Name(), nil) {
				return
			}
		}
	}
	if !errors.Is(err, io.EOF) && !errors.Is(err, fs.ErrNotExist) {
		yield("", err)
	}
}
