package recompress

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sitewarc/archive/disk"
	"sitewarc/archive/layout"
)

// copySite copies the tombstones first, so that no part of a copy is without them,
// and the other manifests last, since they vouch for the WARCs.
func (c *copier) copySite(ctx context.Context) error {
	from, to := layout.Dir(c.site), layout.Dir(c.dir)
	failed := c.summary.Failed
	if err := checkTombstones(from, to); err != nil {
		return err
	}
	if err := c.copyManifest(from.Removed(), to.Removed()); err != nil {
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
	if err := c.copyManifest(from.URLIndex(), to.URLIndex()); err != nil {
		return err
	}
	return c.copyManifest(from.Report(), to.Report())
}

// reportGaps keeps a copy of a site that has lost records from passing for whole.
func (c *copier) reportGaps() error {
	gaps, err := layout.Dir(c.site).Gaps()
	for _, gap := range gaps {
		if c.wants(layout.Collection(filepath.Base(filepath.Dir(filepath.Dir(gap.Path))))) {
			c.fail(gap.Path, fmt.Errorf("%w, so the copy is incomplete; see `sitewarc verify %s`", gap, c.site))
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
		own, _, ownErr := layout.CollectionFiles(c.site, collection)
		copies, _, err := layout.CollectionFiles(c.dir, collection)
		if err = errors.Join(ownErr, err); err != nil {
			return err
		}
		for _, path := range copies {
			copied, ours := layout.EditionOf(path)
			if ours && !slices.ContainsFunc(own, func(warc string) bool { return strings.HasPrefix(filepath.Base(warc), copied.Stem) }) {
				c.fail(path, fmt.Errorf("%s is no longer in the site, and may hold captures that have since been removed; import it, "+
					"repeat the removal, delete it, and run this again", path))
			}
		}
	}
	return nil
}

// checkTombstones refuses to undo a takedown that another copy of the site has put in the folder.
func checkTombstones(from, to layout.Dir) error {
	only := map[string]bool{}
	for t, err := range to.Takedowns() {
		if err == nil { // a list that cannot be read is replaced
			only[t.String()] = true
		}
	}
	for t, err := range from.Takedowns() {
		if err != nil {
			return err
		}
		delete(only, t.String())
	}
	for t := range only {
		return fmt.Errorf("%s lists takedowns that the site lacks, such as %.200s; repeat them with `sitewarc remove`, or delete that file", to.Removed(), t)
	}
	return nil
}

// copyManifest leaves alone one that is up to date, or that the site lacks.
func (c *copier) copyManifest(from, to string) error {
	want, err := sumOf(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if have, _ := sumOf(to); !bytes.Equal(have, want) { // a copy that cannot be read is replaced
		if err := c.unlist(to); err != nil {
			return err
		}
		if err := c.copyPlain(from, to); err != nil {
			return err
		}
	}
	c.sums.add(to)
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
