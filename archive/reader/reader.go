package reader

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"sitewarc/archive/layout"
	"sitewarc/cdxj"
)

// Reader finds and opens the captures in any number of sites and loose files,
// as one archive. It searches their indexes on disk, so it holds little in
// memory, and it changes nothing. It is safe for concurrent use.
//
// A Reader sees what was indexed when it was opened, even while a run goes on.
type Reader struct {
	layout.Inputs
	// Damaged describes missing and unreadable files, and the first of the damaged
	// records that were met in files without an index. The rest can still be read.
	Damaged []error
	// Behind describes the sidecars that could not be used. No capture is missed for that.
	Behind []error
	// Undated is the files without an index in which a capture has the [record.DateFallback].
	Undated []string

	indexes  []index
	sidecars map[string]int64 // the size of each site's, by path
	files    fileCache
	preview  func(*Response)
	later    laterReader

	takedowns map[string]*layout.TakedownList // by site, for those that have any
	imported  sync.Map                        // whether each WARC is, by path

	byDigest, byID sideIndex
	holders        holdersCache
	sessions       sessionIndex
	folders        movedLines
	segments       segmentJoiner
	requests       sync.Map // requestOffsets, by path
}

// An index is sorted lines, and the way to the files that they name.
type index struct {
	*cdxj.File
	close   func() error
	locate  func(filename string) Place
	foreign bool // it may have the lines of cdxj-indexer, not of [capture.IndexLine]
}

// Place is where a record is kept.
type Place struct {
	Path       string            // of its file, which may have been sealed since
	Site       string            // its site directory, or "" for a loose file
	Collection layout.Collection // "" for a loose file
}

// badIndex marks err as one that a repair mends, if the place is in a site.
func (p Place) badIndex(err error) error {
	if p.Site == "" {
		return err
	}
	return layout.Dir(p.Site).NeedsRepair(err)
}

// Open opens output roots, site directories, packed sites, WARC and ARC
// files, and folders of them. Files without a usable sidecar are indexed first,
// into a temporary file. The caller must close the Reader.
func Open(ctx context.Context, paths ...string) (*Reader, error) {
	return OpenWithPreview(ctx, nil, paths...)
}

// OpenWithPreview is [Open] for a caller that will read every payload. As
// it indexes a file, it offers preview, unless nil, each capture that has a
// payload and states its digest. The calls come from several goroutines, and may
// include records that prove not to be whole. preview must not close the response.
func OpenWithPreview(ctx context.Context, preview func(*Response), paths ...string) (*Reader, error) {
	inputs, err := layout.FindInputs(paths...)
	if err != nil {
		return nil, err
	}
	r := &Reader{Inputs: inputs, sidecars: map[string]int64{}, takedowns: map[string]*layout.TakedownList{}, preview: preview}
	if err := r.openIndexes(ctx); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func (r *Reader) openIndexes(ctx context.Context) error {
	for _, unreadable := range r.Unreadable {
		r.Damaged = append(r.Damaged, unreadable.Err)
	}
	var unindexed []Place
	for _, site := range r.Sites {
		places, err := r.openSite(layout.Dir(site))
		if err != nil {
			return err
		}
		unindexed = append(unindexed, places...)
	}
	for _, path := range r.Files {
		if sidecar := looseSidecar(ctx, path); sidecar != nil {
			r.indexes = append(r.indexes, index{sidecar, sidecar.Close, func(string) Place { return Place{Path: path} }, true})
		} else {
			unindexed = append(unindexed, Place{Path: path})
		}
	}
	return r.indexFiles(ctx, unindexed)
}

// Changed reports whether a site's sidecars have changed, so that a new Reader
// would see other captures.
func (r *Reader) Changed() bool {
	now := map[string]int64{}
	for _, site := range r.Sites {
		series := layout.Dir(site).Series()
		for _, c := range layout.Collections() {
			_, sidecars, _ := series.CollectionFiles(c) // what cannot be listed has changed
			for _, path := range sidecars {
				if info, err := os.Stat(path); err == nil {
					now[path] = info.Size()
				}
			}
		}
	}
	return !maps.Equal(now, r.sidecars)
}

// Close closes all files. Nothing from the Reader may be in use.
func (r *Reader) Close() error {
	errs := []error{r.files.close(), r.later.close(), r.segments.close()}
	for _, ix := range r.indexes {
		errs = append(errs, ix.close())
	}
	return errors.Join(append(errs, r.byDigest.close(), r.byID.close(), r.sessions.file.close(), r.folders.file.close())...)
}

// lines returns the lines of index i that start with prefix and do not sort
// before start. Each is followed by a tab and i, so that it can be merged.
func (r *Reader) lines(i int, prefix, start string) cdxj.Lines {
	return func(yield func([]byte, error) bool) {
		var tagged []byte
		for line, err := range withPrefix(r.indexes[i].From(max(prefix, start)), prefix) {
			tagged = strconv.AppendInt(append(append(tagged[:0], line...), '\t'), int64(i), 10)
			if !yield(tagged, err) {
				return
			}
		}
	}
}

// parseCapture reads one of those lines.
func (r *Reader) parseCapture(tagged []byte) (Capture, error) {
	tab := bytes.LastIndexByte(tagged, '\t')
	i, err := strconv.Atoi(string(tagged[tab+1:]))
	if err != nil {
		return Capture{}, err
	}
	line, err := cdxj.Parse(tagged[:tab])
	if err != nil {
		return Capture{}, r.indexes[i].locate("").badIndex(fmt.Errorf("%s: %w", r.indexes[i].Path(), err))
	}
	c := Capture{Line: line, Place: r.indexes[i].locate(line.Filename), index: i}
	c.Filename = strings.TrimSuffix(filepath.Base(c.Path), layout.OpenSuffix)
	return c, nil
}
