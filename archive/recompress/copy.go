package recompress

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"sitewarc/archive/disk"
	"sitewarc/archive/layout"
)

// maxSolid bounds the solid files made at once. Each keeps one core busy, and its
// window in memory.
const maxSolid = 4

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
	sums    *sums
}

func (r *run) copyBatch(ctx context.Context, b *batch) error {
	c := &copier{run: r, batch: b, tempDir: filepath.Join(b.dir, ".sitewarc-tmp")}
	release, err := c.lock()
	if err != nil {
		return err
	}
	defer release()
	if c.sums, err = readSums(b.dir); err != nil {
		return err
	}
	if err := c.removeUnfinished(); err != nil {
		return err
	}
	if b.site == "" {
		err = c.copyFiles(ctx)
	} else {
		err = c.copySite(ctx)
	}
	if r.To != Gzip {
		err = errors.Join(err, c.sums.write(r.FS))
	}
	return err
}

// lock keeps a second run out of the folder, and provides for temporary files.
func (c *copier) lock() (release func(), err error) {
	if err := c.FS.MkdirAll(c.tempDir); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(c.tempDir, "lock"))
	if taken, err := lock.TryLock(); err != nil {
		return nil, err
	} else if !taken {
		return nil, fmt.Errorf("%s: %w", c.dir, layout.ErrLocked)
	}
	return func() {
		_ = lock.Unlock()           // it ends with the process too
		_ = os.RemoveAll(c.tempDir) // or the next run does
	}, nil
}

// removeUnfinished deletes what a killed run was writing. After a takedown, no
// file of that name is written again.
func (c *copier) removeUnfinished() (err error) {
	dirs := map[string]bool{}
	for _, collection := range layout.Collections() {
		dirs[layout.Dir(c.dir).Archive(collection)], dirs[layout.Dir(c.dir).Indexes(collection)] = true, true
	}
	for _, src := range c.sources {
		dirs[filepath.Dir(src.target)] = true
	}
	for dir := range dirs {
		err = errors.Join(err, layout.RemoveUnfinished(c.FS, dir))
	}
	return err
}

func (c *copier) copyFiles(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	if group.SetLimit(1); c.To == Solid {
		group.SetLimit(min(runtime.GOMAXPROCS(0), maxSolid))
	}
	for _, src := range c.sources {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			sizes, err := c.copyFile(ctx, src)
			return c.settle(src, sizes, err)
		})
	}
	return group.Wait()
}

// copyFile returns no sizes if an earlier run made the copy.
func (c *copier) copyFile(ctx context.Context, src *source) (sizes Sizes, err error) {
	if src.collection != "" && strings.HasSuffix(src.path, layout.OpenSuffix) {
		return sizes, refuse("%s is not finished, so the copy lacks it; let its run end, or run that command again, and then this one", src.path)
	}
	outdated, err := c.findEarlierCopy(src)
	if err != nil {
		return sizes, err
	}
	if disk.Exists(src.target) {
		err = c.confirm(ctx, src)
	} else {
		sizes, err = c.write(ctx, src)
	}
	for _, path := range outdated {
		if err == nil {
			c.observer.Notice(fmt.Sprintf("%s replaces %s, which held captures that have since been removed", src.target, filepath.Base(path)))
			err = c.delete(path, src.collection)
		}
	}
	return sizes, err
}

// findEarlierCopy looks for other editions of one of our WARCs among the copies. One
// with the same records becomes src's target; those from before a takedown are returned.
func (c *copier) findEarlierCopy(src *source) (outdated []string, err error) {
	edition, ours := layout.EditionOf(src.path)
	dir := filepath.Dir(src.target)
	if !ours || !disk.Exists(dir) {
		return nil, nil
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		switch copied, _ := layout.EditionOf(path); {
		case copied.Stem != edition.Stem, filepath.Ext(path) != c.To.ending():
		case copied.Cuts > edition.Cuts && src.collection == "": // a site's tombstones tell of this
			return nil, refuse("%s is from before the takedown that made %s; name another folder if its captures are wanted", src.path, path)
		case copied.Salvages > edition.Salvages:
			return nil, refuse("%s was copied from a repaired site, and may lack records that %s has; move it away, and run this again", path, src.path)
		case copied.Cuts >= edition.Cuts:
			src.target = path
		case copied.Salvages != edition.Salvages:
			return nil, refuse("%s holds captures that have since been removed, but also records that the site has lost; import it, "+
				"repeat the removal, delete it, and run this again", path)
		default:
			outdated = append(outdated, path)
		}
	}
	return outdated, err
}

// delete takes the file last, so that nothing ever names a missing one.
func (c *copier) delete(path string, collection layout.Collection) error {
	sidecar := c.sidecarOf(path, collection)
	if err := c.unlist(path, sidecar); err != nil {
		return err
	}
	if err := layout.RemoveSidecar(c.FS, sidecar); err != nil {
		return err
	}
	return c.FS.Remove(path)
}

// unlist takes files out of SHA256SUMS at once, if they are in it.
func (c *copier) unlist(paths ...string) error {
	if !c.sums.forget(paths...) {
		return nil
	}
	return c.sums.write(c.FS)
}
