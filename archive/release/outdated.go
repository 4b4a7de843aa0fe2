package release

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"sitewarc/archive/layout"
	"sitewarc/archive/reader"
)

// outdatedFiles returns the paths of the released files that hold what has since been taken
// down. It is an error if the site cannot replace one without loss.
//
// The names of the WARCs tell, unless the site has lost or salvaged one since it was released.
// The released file may then hold captures that no takedown in the site could see.
func (p *plan) outdatedFiles(ctx context.Context) (map[string]bool, error) {
	outdated, diverged := map[string]bool{}, map[string]bool{}
	for id, old := range p.published {
		w, has := p.held[id]
		was, _ := layout.EditionOf(old.name)
		is, _ := layout.EditionOf(w.Path)
		if is.Cuts > was.Cuts {
			outdated[old.file] = true
		}
		if !has || is.Salvages != was.Salvages || is.Cuts < was.Cuts {
			diverged[old.file] = true
		}
	}
	for _, file := range slices.Sorted(maps.Keys(diverged)) {
		if !outdated[file] && p.takedowns == 0 {
			continue
		}
		takenDown, lost, err := p.compare(ctx, file)
		if err != nil {
			return nil, err
		}
		if takenDown {
			outdated[file] = true
		}
		if outdated[file] && lost != nil {
			return nil, fmt.Errorf("%s must be replaced after a takedown, but holds captures that would then be lost, such as %s at %s; "+
				"import that file into %s, repeat the takedown, and release its collection", file, lost.URL, lost.Timestamp, p.site)
		}
	}
	return outdated, nil
}

// compare looks in a released file for captures that the site's part of the series will lack.
// It reports whether a takedown covers any of them, and returns one that none covers, or nil.
func (p *plan) compare(ctx context.Context, file string) (takenDown bool, lost *reader.Capture, err error) {
	r, err := openWhole(ctx, file)
	if err != nil {
		return false, nil, err
	}
	defer r.Close()
	inSeries := map[string]bool{} // the site's files that the series has, or will have
	for id, w := range p.held {
		_, isPublished := p.published[id]
		inSeries[w.File()] = inSeries[w.File()] || isPublished || p.wants(w)
	}
	collection := layout.Collection(filepath.Base(filepath.Dir(filepath.Dir(file))))
	for c, err := range r.All() {
		if err != nil {
			return false, nil, err
		}
		kept, err := p.siteHas(c, inSeries)
		switch {
		case err != nil:
			return false, nil, err
		case kept:
		case p.captures.Covers(layout.Subject{URL: c.URL, Timestamp: c.Timestamp, Digest: c.Digest, Collection: collection}):
			takenDown = true
		case lost == nil:
			lost = &c
		}
	}
	return takenDown, lost, ctx.Err()
}

// siteHas reports whether one of those files of the site has a capture.
func (p *plan) siteHas(c reader.Capture, files map[string]bool) (bool, error) {
	for own, err := range p.captures.Keys(c.Key+" "+c.Timestamp, "") {
		if err != nil || files[own.Path] && own.URL == c.URL && reader.PayloadKey(own.Digest) == reader.PayloadKey(c.Digest) {
			return err == nil, err
		}
	}
	return false, nil
}
