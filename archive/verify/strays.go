package verify

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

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

// addFoundNames reads the tree's folders a few at a time; there can be millions.
func (t *treeCheck) addFoundNames() error {
	dir, err := os.Open(t.tree.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer dir.Close()
	for {
		folders, err := dir.ReadDir(batchSize)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err = errors.Join(err, t.ctx.Err()); err != nil {
			return err
		}
		for _, folder := range folders {
			if folder.IsDir() {
				if err := t.addBodiesIn(folder.Name()); err != nil {
					return err
				}
			}
		}
	}
}

func (t *treeCheck) addBodiesIn(folder string) error {
	files, err := os.ReadDir(filepath.Join(t.tree.Dir, folder))
	for _, file := range files {
		name, isBody := strings.CutSuffix(filepath.Join(folder, file.Name()), tree.BodySuffix)
		if err == nil && isBody && !strings.HasPrefix(file.Name(), ".") && !strings.Contains(name, "\n") {
			err = t.names.Add([]byte(name + nameFound))
		}
	}
	return err
}
