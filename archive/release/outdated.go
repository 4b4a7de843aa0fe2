package release

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"sitewarc/archive/layout"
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
	inSeries := map[string]bool{} // the site's files that the series has, or will have
	for id, w := range p.held {
		_, isPublished := p.published[id]
		inSeries[w.File()] = inSeries[w.File()] || isPublished || p.wants(w)
	}
	for _, file := range slices.Sorted(maps.Keys(diverged)) {
		if !outdated[file] && p.takedowns == 0 {
			continue
		}
		surplus, err := p.captures.SurplusOf(ctx, file, func(path string) bool { return inSeries[path] })
		if err != nil {
			return nil, err
		}
		if surplus.TakenDown {
			outdated[file] = true
		}
		if lost := surplus.Lost; lost != nil && outdated[file] {
			return nil, fmt.Errorf("%s must be replaced after a takedown, but holds captures that would then be lost, such as %s at %s; "+
				"import that file into %s, repeat the takedown, and release its collection", file, lost.URL, lost.Timestamp, p.site)
		}
	}
	return outdated, nil
}
