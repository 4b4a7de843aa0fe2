package recompress

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"

	"sitewarc/archive/layout"
	"sitewarc/archive/record"
	"sitewarc/archive/site"
	"sitewarc/resume"
)

// inPlace replaces the sites' own WARCs by their best gzip.
func (r *run) inPlace(ctx context.Context, inputs layout.Inputs) error {
	sites := map[string][]string{} // the names to work on, or nil for all
	for _, path := range inputs.Files {
		site, ok := siteOf(path)
		if !ok {
			return fmt.Errorf("%s is not one of a site directory's own WARCs, so %w", path, ErrNeedsOutput)
		}
		sites[site] = append(sites[site], filepath.Base(path))
	}
	for _, site := range inputs.Sites {
		sites[site] = nil
	}
	for _, dir := range slices.Sorted(maps.Keys(sites)) {
		site, err := site.Open(ctx, dir, site.Options{FS: r.FS})
		if err != nil {
			return err
		}
		if err := errors.Join(r.recompressSite(ctx, site, sites[dir]), site.Close(ctx)); err != nil {
			return err
		}
	}
	return nil
}

// siteOf returns the site directory of one of our WARCs, if it is in one.
func siteOf(path string) (site string, ok bool) {
	dir, err := filepath.Abs(filepath.Dir(path))
	site = filepath.Join(dir, "..", "..", "..")
	inPlace := func(c layout.Collection) bool { return layout.Dir(site).Archive(c) == dir }
	return site, err == nil && layout.IsOurName(filepath.Base(path)) && slices.ContainsFunc(layout.Collections(), inPlace)
}

func (r *run) recompressSite(ctx context.Context, site *site.Site, names []string) error {
	warcs, err := site.State().WARCs()
	if err != nil {
		return err
	}
	warcs = slices.DeleteFunc(warcs, func(w resume.WARC) bool {
		return !r.wants(layout.Collection(w.Collection)) || names != nil && !slices.Contains(names, w.Name)
	})
	sources := make([]*source, len(warcs))
	for i, w := range warcs {
		if sources[i], err = r.newSource(layout.WARC{Path: site.PathOf(w), Collection: layout.Collection(w.Collection)}); err != nil {
			return err
		}
	}
	for i, w := range warcs {
		sizes, err := r.replaceWARC(ctx, site, w, sources[i])
		if err := r.settle(sources[i], sizes, err); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) replaceWARC(ctx context.Context, site *site.Site, w resume.WARC, src *source) (sizes Sizes, err error) {
	edition, ours := layout.EditionOf(w.Name)
	if !ours {
		return sizes, refuse("another tool wrote %s, so %w", src.Path, ErrNeedsOutput)
	}
	if edition.Best {
		return sizes, nil
	}
	edition.Best = true
	w, err = site.Replace(ctx, w, edition, func(out io.Writer) (all record.Fingerprint, err error) {
		all, sizes, err = r.convert(ctx, src, out, site.Temp())
		return all, err
	})
	sizes.After = w.Size
	return sizes, err
}
