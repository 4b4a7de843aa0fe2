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

// These follow a body's name, so that one that is due sorts just before one that is found.
const nameDue, nameFound = "\x00due", "\x00found"

// checkStrays reports bodies that belong to no capture.
func (t *treeCheck) checkStrays() error {
	if err := t.addFoundNames(); err != nil {
		return err
	}
	strays, due := series{group: &t.group}, ""
	for line, err := range t.names.All() {
		if err != nil {
			return err
		}
		if name, isDue := strings.CutSuffix(string(line), nameDue); isDue {
			due = name
		} else if name = strings.TrimSuffix(name, nameFound); name != due {
			strays.report(finding(Mismatch, t.tree.Body(tree.Name(name)), "no record holds this body, so it may be the last copy"))
		}
	}
	strays.finish(t.tree.Dir, "bodies have no record")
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

// folders reads the tree's a few at a time; there can be millions.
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
