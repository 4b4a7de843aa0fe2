package recompress

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"sitewarc/archive/container"
	"sitewarc/archive/disk"
	"sitewarc/archive/layout"
	"sitewarc/archive/reader"
)

func (r *run) copyAll(ctx context.Context, paths []string, inputs layout.Inputs) error {
	batches, err := r.plan(paths, inputs)
	for _, b := range batches {
		if err == nil {
			err = r.copyBatch(ctx, b)
		}
		if err == nil && r.To == Gzip && b.site != "" && filepath.Dir(absolute(b.dir)) == absolute(r.Output) {
			err = layout.WriteRootConfig(r.FS, r.Output)
		}
	}
	return err
}

// copier fills one folder.
type copier struct {
	*run
	*batch
	tempDir string
	sums    *layout.Sums
	copies  map[string][]layout.WARC // that were there at the start, by the folder of their Path
}

func (r *run) copyBatch(ctx context.Context, b *batch) error {
	tempDir, unlock, err := layout.LockCopy(r.FS, b.dir)
	if err != nil {
		return err
	}
	defer unlock()
	c := &copier{run: r, batch: b, tempDir: tempDir}
	if c.sums, err = layout.OpenSums(b.dir); err != nil {
		return err
	}
	if err := c.listCopies(); err != nil {
		return err
	}
	if b.site == "" {
		err = c.copyFiles(ctx)
	} else {
		err = c.copySite(ctx)
	}
	// What an interrupted run has finished is listed too.
	return errors.Join(err, c.sums.Write(context.WithoutCancel(ctx), r.FS))
}

// listCopies notes what the folder holds, and deletes what a killed run was writing. After
// a takedown, no file of that name is written again.
func (c *copier) listCopies() error {
	dirs := map[string]layout.Collection{filepath.Clean(c.dir): ""}
	for _, src := range c.sources {
		dirs[filepath.Dir(src.target)] = ""
	}
	for _, collection := range layout.Collections() {
		dirs[layout.Dir(c.dir).Archive(collection)], dirs[layout.Dir(c.dir).Indexes(collection)] = collection, collection
	}
	isCopy := func(name string) bool { return container.IsFileName(name) && strings.HasSuffix(name, c.To.ending()) }
	c.copies = map[string][]layout.WARC{}
	for dir, collection := range dirs {
		files, err := layout.FilesIn(dir, isCopy)
		if err = errors.Join(err, layout.RemoveUnfinished(c.FS, dir)); err != nil {
			return err
		}
		for _, path := range files {
			for _, w := range layout.WARCsIn(path, collection) {
				c.copies[filepath.Dir(w.Path)] = append(c.copies[filepath.Dir(w.Path)], w)
			}
		}
	}
	return nil
}

func (c *copier) copyFiles(ctx context.Context) error {
	if c.To.isPack() {
		return c.packFiles(ctx)
	}
	for _, src := range c.sources {
		if err := ctx.Err(); err != nil {
			return err
		}
		sizes, err := c.copyFile(ctx, src)
		if err := c.settle(src, sizes, err); err != nil {
			return err
		}
	}
	return nil
}

// copyFile returns no sizes if an earlier run made the copy.
func (c *copier) copyFile(ctx context.Context, src *source) (sizes Sizes, err error) {
	current, outdated, err := c.findCopies(ctx, src)
	switch {
	case err != nil:
	case current == nil:
		sizes, err = c.write(ctx, src)
	case current.Pack != "":
		err = otherForm(current.Pack, c.To)
	default:
		src.target = current.Path
		err = c.confirm(ctx, src)
	}
	for _, old := range outdated {
		if err == nil && old.Pack != "" {
			err = otherForm(old.Pack, c.To)
		}
		if err == nil {
			err = c.retire(ctx, old.Path, old.Collection, src.target)
		}
	}
	return sizes, err
}

// findCopies looks for src among the copies, under its own name or, if it is one of our
// WARCs, as another edition. Current is one with the same records, or nil. Outdated are
// those from before a takedown.
func (c *copier) findCopies(ctx context.Context, src *source) (current *layout.WARC, outdated []layout.WARC, err error) {
	if src.Collection != "" && strings.HasSuffix(src.Path, layout.OpenSuffix) {
		return nil, nil, refuse("%s is not finished, so the copy lacks it; let its run end, or run that command again, and then this one",
			src.Path)
	}
	edition, ours := layout.EditionOf(src.Path)
	for _, w := range c.copies[filepath.Dir(src.target)] {
		if layout.WithoutCompression(w.Path) == layout.WithoutCompression(src.target) {
			current = &w
			continue
		}
		if !ours || !strings.HasPrefix(filepath.Base(w.Path), edition.Stem) {
			continue
		}
		switch copied, _ := layout.EditionOf(w.Path); {
		case copied.Cuts > edition.Cuts && src.Collection == "": // a site's takedown list tells of this
			return nil, nil, refuse("%s is from before the takedown that made %s; name another folder if its captures are wanted",
				src.Path, w.File())
		case copied.Salvages > edition.Salvages:
			return nil, nil, refuse("%s was copied from a repaired site, and may lack records that %s has; move it away, and run this again",
				w.File(), src.Path)
		}
		switch isOutdated, err := c.isOutdated(ctx, src, w); {
		case err != nil:
			return nil, nil, err
		case isOutdated:
			outdated = append(outdated, w)
		case current == nil:
			current = &w
		}
	}
	return current, outdated, nil
}

// isOutdated reports whether another edition of src holds captures that have been taken
// down. It refuses one that cannot be replaced without loss.
//
// The names tell, unless the site has been salvaged or restored since. The copy may then
// hold captures that no takedown in the site could see.
func (c *copier) isOutdated(ctx context.Context, src *source, copied layout.WARC) (bool, error) {
	edition, _ := layout.EditionOf(src.Path)
	other, _ := layout.EditionOf(copied.Path)
	outdated := other.Cuts < edition.Cuts
	switch hasList := c.site != "" && disk.Exists(layout.Dir(c.site).Removed()); {
	case !mayDiffer(src, copied), !hasList && !outdated:
		return outdated, nil
	case !hasList:
		return false, refuse("%s holds captures that have since been removed, but may also hold records that %s has lost; "+
			"name another folder", copied.File(), src.Path)
	}
	captures, err := reader.Open(ctx, c.site)
	if err != nil {
		return false, err
	}
	defer captures.Close()
	surplus, err := captures.SurplusOf(ctx, copied.File(), func(string) bool { return true })
	outdated = outdated || surplus.TakenDown
	if lost := surplus.Lost; lost != nil && outdated {
		return false, refuse("%s holds captures that have since been removed, but also some that the site has lost, such as %s at %s; "+
			"import it, repeat the removal, and run this again", copied.File(), lost.URL, lost.Timestamp)
	}
	return outdated, blameCopy(err)
}

// retire deletes a copy from before a takedown. It takes the file last, so that nothing
// ever names a missing one.
func (c *copier) retire(ctx context.Context, path string, collection layout.Collection, successor string) error {
	c.observer.Notice(fmt.Sprintf("%s replaces %s, which held captures that have since been removed", successor, filepath.Base(path)))
	sidecar := c.sidecarOf(path, collection)
	if err := c.unlist(ctx, path, sidecar); err != nil {
		return err
	}
	if err := layout.RemoveSidecar(c.FS, sidecar); err != nil {
		return err
	}
	return c.FS.Remove(path)
}

// unlist takes files out of SHA256SUMS at once, if they are in it.
func (c *copier) unlist(ctx context.Context, paths ...string) error {
	if !c.sums.Forget(paths...) {
		return nil
	}
	return c.sums.Write(ctx, c.FS)
}

// checkSum reports whether a file is in SHA256SUMS, and refuses one that has changed since.
func (c *copier) checkSum(ctx context.Context, path string) (listed bool, err error) {
	want := c.sums.Get(path)
	if want == "" {
		return false, nil
	}
	sum, err := layout.SumOf(ctx, path)
	if err == nil && sum != want {
		err = refuse("%s does not match its line in %s; move it away, and run this again", path, layout.SumsName)
	}
	return true, err
}
