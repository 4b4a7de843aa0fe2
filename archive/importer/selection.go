package importer

import (
	"context"
	"errors"
	"hash/maphash"
	"path/filepath"
	"slices"
	"strconv"

	"sitewarc/archive/layout"
	"sitewarc/archive/reader"
)

// ErrNothingSelected is the cause when a [Selection] chooses no capture.
var ErrNothingSelected = errors.New("no capture of the sources matches the selection")

// Selection narrows an import to some of the sources' captures.
type Selection struct {
	reader.Selection
	// WriteWhole writes some of r's captures as a WARC in which revisits have their payloads.
	WriteWhole func(ctx context.Context, r *reader.Reader, captures reader.Selection, path string) error
}

// chosen is the captures that a Selection chooses, as hashes of their URLs and dates.
type chosen struct {
	*Selection
	reader *reader.Reader
	seed   maphash.Seed
	// asStored holds those whose records are taken as they are, and their URLs with no date.
	asStored map[uint64]bool
	// twins holds, by [chosen.contentKey], those that are not chosen but have the URL and date of one that is.
	twins map[uint64]bool
	// withoutOriginal holds the revisits whose original is not chosen, which need its payload.
	withoutOriginal map[uint64]bool
}

func (c *chosen) key(url, timestamp string) uint64 {
	return maphash.Comparable(c.seed, [2]string{url, timestamp})
}

func (c *chosen) contentKey(url, timestamp, digest string, status int) uint64 {
	return maphash.Comparable(c.seed, [4]string{url, timestamp, reader.PayloadKey(digest), strconv.Itoa(status)})
}

func (c *chosen) has(url, timestamp, digest string, status int) bool {
	return c.asStored[c.key(url, timestamp)] && !c.twins[c.contentKey(url, timestamp, digest, status)]
}

// choose reads the sources' indexes. The caller must close the result's reader.
func (s *Selection) choose(ctx context.Context, inputs layout.Inputs) (*chosen, error) {
	r, err := reader.Open(ctx, slices.Concat(inputs.Sites, inputs.Files)...)
	if err != nil {
		return nil, err
	}
	c := &chosen{s, r, maphash.MakeSeed(), map[uint64]bool{}, map[uint64]bool{}, map[uint64]bool{}}
	if err := c.fill(ctx); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return c, nil
}

func (c *chosen) fill(ctx context.Context) error {
	selected := c.reader.Select(c.Selection.Selection, c.reader.All())
	contents := map[uint64]bool{}
	for capture, err := range selected {
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		c.asStored[c.key(capture.URL, capture.Timestamp)], c.asStored[c.key(capture.URL, "")] = true, true
		contents[c.contentKey(capture.URL, capture.Timestamp, capture.Digest, capture.Status)] = true
	}
	if len(c.asStored) == 0 {
		return ErrNothingSelected
	}
	for capture, err := range c.reader.All() {
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		content := c.contentKey(capture.URL, capture.Timestamp, capture.Digest, capture.Status)
		if c.asStored[c.key(capture.URL, capture.Timestamp)] && !contents[content] {
			c.twins[content] = true
		}
	}
	for capture, err := range selected {
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		// A revisit whose original cannot be found is taken as it is, and reported then.
		if original, err := c.reader.Original(capture); err == nil && !c.has(original.URL, original.Timestamp, original.Digest, original.Status) {
			c.withoutOriginal[c.key(capture.URL, capture.Timestamp)] = true
		}
	}
	return nil
}

// takes reports whether a group is imported as it is stored. A nil c takes all.
func (c *chosen) takes(g group) bool {
	if c == nil || g[0].Type == "warcinfo" {
		return true
	}
	if capture := g.capture(); capture != nil {
		return c.has(capture.URL, capture.Timestamp, capture.Digest, capture.Status) && !c.withoutOriginal[c.key(capture.URL, capture.Timestamp)]
	}
	return c.asStored[c.key(g[0].URL, "")]
}

// takeWithoutOriginals imports as whole captures the revisits that [chosen.takes] passes over.
func (im *importer) takeWithoutOriginals(ctx context.Context, c *chosen) error {
	if c == nil || len(c.withoutOriginal) == 0 {
		return nil
	}
	path := filepath.Join(im.site.Temp(), "whole.warc.gz")
	only := func(capture reader.Capture) bool { return c.withoutOriginal[c.key(capture.URL, capture.Timestamp)] }
	if err := c.WriteWhole(ctx, c.reader, reader.Selection{AllVersions: true, Only: only}, path); err != nil {
		return err
	}
	return im.read(ctx, path, func(g group) error {
		if g.capture() == nil {
			return nil // a warcinfo, which would be new in every run
		}
		return im.store(g)
	}, func(int64) {})
}
