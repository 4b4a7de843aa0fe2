package recompress

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"sitewarc/archive/container"
	"sitewarc/archive/disk"
	"sitewarc/archive/layout"
	"sitewarc/archive/record"
	"sitewarc/archive/site"
	"sitewarc/cdxj"
)

// write makes src's copy, and then its sidecar.
func (c *copier) write(ctx context.Context, src *source) (sizes Sizes, err error) {
	if err := c.FS.MkdirAll(filepath.Dir(src.target)); err != nil {
		return sizes, err
	}
	// A line from before the file went missing must not outlive a crash.
	if err := c.unlist(src.target, c.sidecarOf(src.target, src.collection)); err != nil {
		return sizes, err
	}
	err = c.withSidecar(src, func(index func(cdxj.Line) error) error {
		return site.WriteVerified(ctx, c.FS, src.target, func(out io.Writer) (all record.Fingerprint, err error) {
			all, sizes, err = c.convert(ctx, src, out, c.tempDir)
			return all, err
		}, index)
	})
	if err != nil {
		return sizes, err
	}
	info, err := os.Stat(src.target)
	if err == nil {
		sizes.After = info.Size()
	}
	return sizes, err
}

// confirm checks that a file where src's copy belongs is that copy, and supplies
// a sidecar that a crash kept from it. Our own WARCs never change under one name,
// so the checksum of such a copy is enough.
func (c *copier) confirm(ctx context.Context, src *source) error {
	sidecar := c.sidecarOf(src.target, src.collection)
	indexed := disk.Exists(sidecar)
	if c.To == Solid && indexed {
		return otherForm(src.target, c.To)
	}
	summed, err := c.sums.check(src.target)
	if err != nil {
		return err
	}
	edition, ours := layout.EditionOf(src.path)
	copied, _ := layout.EditionOf(src.target)
	// The copy may be from before a repair, or after a takedown that this site lacks.
	differs := copied.Salvages != edition.Salvages || copied.Cuts > edition.Cuts
	sameName := strings.HasPrefix(filepath.Base(src.target), strings.TrimSuffix(filepath.Base(src.path), filepath.Ext(src.path)))
	if ours && summed && (differs || sameName) && (indexed || c.To == Solid) {
		if indexed {
			c.sums.add(sidecar)
		}
		return nil
	}
	return c.withSidecar(src, func(index func(cdxj.Line) error) error {
		found, err := site.ReadBack(ctx, src.target, index)
		if errors.Is(err, container.ErrOneStream) {
			return otherForm(src.target, c.To)
		}
		if _, damaged := errors.AsType[*record.DamageError](err); damaged {
			return refuse("%w; move it away, and run this again", err)
		}
		if err != nil || differs {
			return err
		}
		wanted, err := site.ReadBack(ctx, src.path, nil)
		if err == nil && found != wanted {
			return refuse("%s exists, and holds other records than %s; move it away, or name another folder", src.target, src.path)
		}
		return blameSource(err)
	})
}

// withSidecar publishes the index lines that read passes on, unless the form has none.
func (c *copier) withSidecar(src *source, read func(index func(cdxj.Line) error) error) error {
	if c.To == Solid {
		err := read(nil)
		if err == nil {
			c.sums.add(src.target)
		}
		return err
	}
	sorter := cdxj.NewSorter(c.tempDir)
	defer sorter.Close()
	var text []byte
	err := read(func(line cdxj.Line) error {
		line.Filename = filepath.Base(src.target)
		text = line.Append(text[:0])
		return sorter.Add(text)
	})
	sidecar := c.sidecarOf(src.target, src.collection)
	if err == nil {
		err = c.FS.MkdirAll(filepath.Dir(sidecar))
	}
	if err == nil {
		err = layout.WriteSidecar(c.FS, sidecar, sorter)
	}
	if err == nil {
		c.sums.add(src.target, sidecar)
	}
	return err
}

// sidecarOf gives a loose file's its whole name, since x.warc and x.arc may be neighbours.
func (c *copier) sidecarOf(warc string, collection layout.Collection) string {
	if collection == "" {
		return warc + ".cdxj"
	}
	name := strings.TrimSuffix(filepath.Base(warc), filepath.Ext(warc))
	return filepath.Join(layout.Dir(c.dir).Indexes(collection), strings.TrimSuffix(name, filepath.Ext(name))+".cdxj")
}
