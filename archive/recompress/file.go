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
	if err := c.unlist(ctx, src.target, c.sidecarOf(src.target, src.Collection)); err != nil {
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
// a sidecar that a crash kept from it.
func (c *copier) confirm(ctx context.Context, src *source) error {
	copied := layout.WARC{Path: src.target}
	sidecar := c.sidecarOf(src.target, src.Collection)
	summed, err := c.checkSum(ctx, src.target)
	if err != nil {
		return err
	}
	if summed && nameProvesCopy(src, copied) && disk.Exists(sidecar) {
		c.sums.Add(sidecar)
		return nil
	}
	return c.withSidecar(src, func(index func(cdxj.Line) error) error {
		found, err := site.ReadBack(ctx, src.target, index)
		if errors.Is(err, container.ErrOneStream) {
			return otherForm(src.target, c.To)
		}
		if err != nil {
			return blameCopy(err)
		}
		return compareCopy(ctx, src, copied, found)
	})
}

// nameProvesCopy reports whether a sound file must be src's copy, since our own WARCs
// never change under one name.
func nameProvesCopy(src *source, copied layout.WARC) bool {
	_, ours := layout.EditionOf(src.Path)
	name := func(path string) string { return layout.WithoutCompression(filepath.Base(path)) }
	return ours && name(copied.Path) == name(src.Path) || mayDiffer(src, copied)
}

// mayDiffer reports whether a copy is from before a repair, or from after a takedown that src lacks.
func mayDiffer(src *source, copied layout.WARC) bool {
	edition, _ := layout.EditionOf(src.Path)
	other, _ := layout.EditionOf(copied.Path)
	return other.Salvages != edition.Salvages || other.Cuts > edition.Cuts
}

// compareCopy refuses a copy whose records, which have the fingerprint found, are not src's.
func compareCopy(ctx context.Context, src *source, copied layout.WARC, found record.Fingerprint) error {
	if mayDiffer(src, copied) {
		return nil
	}
	wanted, err := fingerprintOf(ctx, src.WARC)
	if err == nil && found != wanted {
		return refuse("%s exists, and holds other records than %s; move it away, or name another folder", copied.File(), src.Path)
	}
	return blameSource(err)
}

func blameCopy(err error) error {
	if _, damaged := errors.AsType[*record.DamageError](err); damaged {
		return refuse("%w; move it away, and run this again", err)
	}
	return err
}

// withSidecar publishes the index lines that read passes on.
func (c *copier) withSidecar(src *source, read func(index func(cdxj.Line) error) error) error {
	sorter := cdxj.NewSorter(c.tempDir)
	defer sorter.Close()
	var text []byte
	err := read(func(line cdxj.Line) error {
		line.Filename = filepath.Base(src.target)
		text = line.Append(text[:0])
		return sorter.Add(text)
	})
	sidecar := c.sidecarOf(src.target, src.Collection)
	if err == nil {
		err = c.FS.MkdirAll(filepath.Dir(sidecar))
	}
	if err == nil {
		err = layout.WriteSidecar(c.FS, sidecar, sorter)
	}
	if err == nil {
		c.sums.Add(src.target, sidecar)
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
