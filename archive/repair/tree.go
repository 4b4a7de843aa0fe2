package repair

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"os"
	"path/filepath"
	"strings"

	"sitewarc/archive/disk"
	"sitewarc/archive/layout"
	"sitewarc/archive/parallel"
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
		if err := m.sortTree(ctx, old); err != nil || removeIfEmpty(old) {
			return err
		}
		return moveInto(m.opts.FS, old, m.LostAndFound(), "captures-"+m.stamp)
	})
	removeIfEmpty(m.LostAndFound())
	return err
}

// sortTree sorts many folders at once, since each waits for the disk.
func (m *siteRepair) sortTree(ctx context.Context, old string) error {
	type sorted struct {
		kept int
		err  error
	}
	return parallel.Pipeline[string, sorted]{
		Seeks: true,
		Work: func(folder string) (s sorted) {
			s.kept, s.err = m.sortFolder(folder)
			return s
		},
		Emit: func(_ string, s sorted) error {
			m.result.Bodies += s.kept
			return s.err
		},
	}.Run(ctx, entriesOf(old))
}

// sortFolder sorts the old files of one URL, and counts the bodies that it keeps.
func (m *siteRepair) sortFolder(old string) (kept int, _ error) {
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
			kept++
			return err
		}
		return errors.Join(m.opts.FS.Remove(name+tree.MetaSuffix), m.opts.FS.Remove(path))
	})
	removeIfEmpty(old)
	return kept, err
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

func eachEntry(dir string, visit func(path string) error) error {
	for path, err := range entriesOf(dir) {
		if err == nil {
			err = visit(path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// entriesOf streams the paths in dir. A path that is no directory has none.
func entriesOf(dir string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return
		}
		for name, err := range disk.NamesIn(dir) {
			if !yield(filepath.Join(dir, name), err) {
				return
			}
		}
	}
}

func removeIfEmpty(dir string) bool {
	info, err := os.Lstat(dir)
	return err == nil && info.IsDir() && os.Remove(dir) == nil
}
