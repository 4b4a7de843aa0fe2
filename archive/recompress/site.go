package recompress

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"sitewarc/archive/disk"
	"sitewarc/archive/layout"
	"sitewarc/archive/reader"
)

// copySite copies the lists of takedowns and logins first, so that no part of a copy is
// without them, and the other manifests last, since they vouch for the WARCs.
func (c *copier) copySite(ctx context.Context) error {
	from, to := layout.Dir(c.site), layout.Dir(c.dir)
	failed := c.summary.Failed
	if _, err := from.TakedownsSince(to); err != nil {
		return err
	}
	if err := checkPurged(ctx, from); err != nil {
		return err
	}
	if err := errors.Join(c.copyManifest(ctx, from.Removed(), to.Removed()), c.copyManifest(ctx, from.Logins(), to.Logins())); err != nil {
		return err
	}
	if err := errors.Join(c.reportGaps(), c.reportLeftovers()); err != nil {
		return err
	}
	if err := c.copyFiles(ctx); err != nil {
		return err
	}
	if c.To == Gzip {
		if err := layout.WriteSiteConfig(c.FS, c.dir); err != nil {
			return err
		}
	}
	if c.summary.Failed > failed {
		return nil
	}
	if err := c.copyManifest(ctx, from.URLIndex(), to.URLIndex()); err != nil {
		return err
	}
	return c.copyManifest(ctx, from.Report(), to.Report())
}

// checkPurged keeps out of a copy what a stopped takedown or a backup has left in a working site.
func checkPurged(ctx context.Context, site layout.Dir) error {
	if !disk.Exists(site.Removed()) || !disk.Exists(site.State()) {
		return nil
	}
	r, err := reader.Open(ctx, string(site))
	if err != nil {
		return err
	}
	return errors.Join(r.CheckPurged(), r.Close())
}

// reportGaps keeps a copy of a site that has lost records from passing for whole.
func (c *copier) reportGaps() error {
	gaps, err := layout.Dir(c.site).Gaps()
	for _, gap := range gaps {
		if c.wants(layout.Collection(filepath.Base(filepath.Dir(filepath.Dir(gap.Path))))) {
			c.fail(gap.Path, fmt.Errorf("%w, so %w", gap, ErrIncomplete))
		}
	}
	return err
}

// reportLeftovers names the copies of WARCs that the site has lost, since no takedown reaches those.
func (c *copier) reportLeftovers() error {
	if !disk.Exists(layout.Dir(c.site).Removed()) {
		return nil
	}
	for _, collection := range layout.Collections() {
		own, ownErr := layout.Dir(c.site).AllWARCs(collection)
		copies, err := layout.Dir(c.dir).AllWARCs(collection)
		if err = errors.Join(ownErr, err); err != nil {
			return err
		}
		if len(own) == 0 && !disk.Exists(layout.Dir(c.site).State()) {
			continue // this collection was packed apart
		}
		stems := oldestEditions(own)
		for _, w := range copies {
			copied, ours := layout.EditionOf(w.Path)
			if _, kept := stems[copied.Stem]; ours && !kept {
				c.fail(w.File(), fmt.Errorf("%s is no longer in the site, and may hold captures that have since been removed; "+
					"import %s, repeat the removal, delete that file, and run this again", filepath.Base(w.Path), w.File()))
			}
		}
	}
	return nil
}

// copyManifest leaves alone one that is up to date, or that the site lacks.
func (c *copier) copyManifest(ctx context.Context, from, to string) error {
	want, err := layout.SumOf(ctx, from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if have, _ := layout.SumOf(ctx, to); have != want { // a copy that cannot be read is replaced
		if err := c.unlist(ctx, to); err != nil {
			return err
		}
		if err := c.copyPlain(from, to); err != nil {
			return err
		}
	}
	c.sums.Add(to)
	return nil
}

func (c *copier) copyPlain(from, to string) error {
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := c.FS.MkdirAll(filepath.Dir(to)); err != nil {
		return err
	}
	return c.FS.Replace(to, func(w io.Writer) error {
		_, err := io.Copy(w, file)
		return err
	})
}
