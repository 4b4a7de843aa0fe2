package repair

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"sitewarc/archive/disk"
	"sitewarc/archive/layout"
	"sitewarc/archive/tree"
)

// unsorted ends the name of an old tree in lost+found until it has been compared
// with the new one.
const unsorted = "captures.unsorted"

// setTreeAside makes room for a tree written from the WARCs alone.
func (m *siteRepair) setTreeAside() error {
	dir := m.Tree(m.opts.FS).Dir
	if _, err := os.Lstat(dir); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	return moveInto(m.opts.FS, dir, m.LostAndFound(), unsorted)
}

// sortOldTrees deletes from the old trees, an interrupted repair's included, all
// that the new tree has. What is left stays in lost+found.
func (m *siteRepair) sortOldTrees(ctx context.Context) error {
	err := eachEntry(m.LostAndFound(), func(old string) error {
		if !strings.HasSuffix(old, unsorted) {
			return nil
		}
		err := eachEntry(old, func(folder string) error { return errors.Join(ctx.Err(), m.sortFolder(folder)) })
		if err != nil || removeIfEmpty(old) {
			return err
		}
		return moveInto(m.opts.FS, old, m.LostAndFound(), "captures-"+m.stamp)
	})
	removeIfEmpty(m.LostAndFound())
	return err
}

// sortFolder sorts the old files of one URL.
func (m *siteRepair) sortFolder(old string) error {
	fresh := filepath.Join(m.Tree(m.opts.FS).Dir, filepath.Base(old))
	err := eachEntry(old, func(path string) error {
		name, isBody := strings.CutSuffix(path, tree.BodySuffix)
		if !isBody {
			// A description whose body was lost, and has been written again.
			name, isMeta := strings.CutSuffix(path, tree.MetaSuffix)
			if isMeta && !disk.Exists(name+tree.BodySuffix) && disk.Exists(filepath.Join(fresh, filepath.Base(path))) {
				return m.opts.FS.Remove(path)
			}
			return nil
		}
		held, err := isHeld(path, fresh)
		if !held && !m.isTakenDown(name+tree.MetaSuffix) {
			m.result.Bodies++
			return err
		}
		return errors.Join(m.opts.FS.Remove(name+tree.MetaSuffix), m.opts.FS.Remove(path))
	})
	removeIfEmpty(old)
	return err
}

// isTakenDown reports whether a .meta.json describes a capture that was taken down.
func (m *siteRepair) isTakenDown(path string) bool {
	var meta tree.Meta
	text, err := os.ReadFile(path)
	if err != nil || json.Unmarshal(text, &meta) != nil {
		return false
	}
	return m.takedowns.Removes(layout.Subject{URL: meta.URL, Timestamp: meta.Timestamp, Digest: meta.Digest, Collection: layout.Collection(meta.Collection)})
}

// isHeld reports whether one of that second's new bodies starts with the whole of
// an old one, which a crash may have cut short.
func isHeld(old, folder string) (bool, error) {
	timestamp, _, _ := strings.Cut(strings.TrimSuffix(filepath.Base(old), tree.BodySuffix), "-")
	for serial := 1; ; serial++ {
		same, err := startsWith(tree.Tree{Dir: folder}.Body(tree.NameOf("", timestamp, serial)), old)
		if errors.Is(err, os.ErrNotExist) {
			return false, nil
		}
		if same || err != nil {
			return same, err
		}
	}
}

func startsWith(path, prefixPath string) (bool, error) {
	whole, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer whole.Close()
	prefix, err := os.Open(prefixPath)
	if err != nil {
		return false, err
	}
	defer prefix.Close()
	var want, got [16 << 10]byte
	for {
		n, err := prefix.Read(want[:])
		if n == 0 {
			if errors.Is(err, io.EOF) {
				return true, nil
			}
			return false, err
		}
		if _, err := io.ReadFull(whole, got[:n]); err != nil || !bytes.Equal(want[:n], got[:n]) {
			return false, nil // when in doubt, the old body is kept
		}
	}
}

// eachEntry visits what dir holds, a few names at a time. It passes over a path
// that is no directory.
func eachEntry(dir string, visit func(path string) error) error {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil
	}
	d, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer d.Close()
	for {
		names, err := d.Readdirnames(1024)
		if errors.Is(err, io.EOF) {
			return nil
		}
		for _, name := range names {
			if err == nil {
				err = visit(filepath.Join(dir, name))
			}
		}
		if err != nil {
			return err
		}
	}
}

func removeIfEmpty(dir string) bool {
	info, err := os.Lstat(dir)
	return err == nil && info.IsDir() && os.Remove(dir) == nil
}
