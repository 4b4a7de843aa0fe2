package release

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sitewarc/archive/layout"
	"sitewarc/archive/reader"
)

// plan is what the next release holds.
type plan struct {
	site        layout.Dir
	captures    *reader.Reader // of the site
	series      layout.Series
	collections []layout.Collection // if any, the only ones to add to

	// The WARCs of the site and of the series, by their [identity].
	held      map[string]layout.WARC
	published map[string]released

	warcs      []layout.WARC
	superseded []string // paths of released files that hold what has since been taken down
	takedowns  int      // lines of the site's list that the series lacks
}

func (p *plan) isEmpty() bool { return len(p.warcs)+p.takedowns == 0 }

// released is a WARC that the series has.
type released struct {
	name, file string
}

// identity is the same for all editions of a WARC, in any form.
func identity(name string) string {
	if edition, ours := layout.EditionOf(name); ours {
		return edition.Stem
	}
	return name
}

func (p *plan) fill(ctx context.Context) (err error) {
	current := p.series.Current()
	p.published = map[string]released{}
	for path, f := range current {
		for _, name := range f.WARCs {
			p.published[identity(name)] = released{name, path}
		}
	}
	if p.held, err = heldWARCs(p.site); err != nil {
		return err
	}
	if !p.isSiteOfSeries() {
		return fmt.Errorf("%s holds releases of another site than %s; give each site a folder of its own", p.series.Dir, p.site)
	}
	if p.takedowns, err = p.site.TakedownsSince(p.series.Dir); err != nil {
		return err
	}
	outdated, err := p.outdatedFiles(ctx)
	if err != nil {
		return err
	}
	for _, id := range slices.Sorted(maps.Keys(p.held)) {
		// A pack is replaced whole, and a takedown reaches it whichever collections are asked for.
		if old, isPublished := p.published[id]; isPublished && outdated[old.file] || !isPublished && p.wants(p.held[id]) {
			p.warcs = append(p.warcs, p.held[id])
		}
	}
	for _, path := range slices.Sorted(maps.Keys(outdated)) {
		p.superseded = append(p.superseded, path)
		if _, has := current[layout.SidecarOf(path)]; has {
			p.superseded = append(p.superseded, layout.SidecarOf(path))
		}
	}
	return nil
}

func (p *plan) wants(w layout.WARC) bool {
	return len(p.collections) == 0 || slices.Contains(p.collections, w.Collection)
}

func (p *plan) isSiteOfSeries() bool {
	for id := range p.published {
		if _, has := p.held[id]; has {
			return true
		}
	}
	return len(p.published) == 0
}

// heldWARCs returns the latest edition of each of a site's WARCs, by its identity.
func heldWARCs(site layout.Dir) (map[string]layout.WARC, error) {
	held := map[string]layout.WARC{}
	for _, c := range layout.Collections() {
		warcs, err := site.LatestWARCs(c)
		if err != nil {
			return nil, err
		}
		for _, w := range warcs {
			id := identity(nameOf(w))
			if _, twice := held[id]; twice || strings.HasSuffix(w.Path, layout.OpenSuffix) {
				return nil, site.NeedsRepair(fmt.Errorf("%s is left from a run that did not end", w.Path))
			}
			held[id] = w
		}
	}
	return held, nil
}
