package release

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"sitewarc/archive/layout"
)

// plan is what the next release holds.
type plan struct {
	site       layout.Dir
	series     layout.Series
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

func makePlan(site layout.Dir, series layout.Series, collections []layout.Collection) (*plan, error) {
	p := &plan{site: site, series: series}
	published, current := map[string]released{}, series.Current()
	for path, f := range current {
		for _, name := range f.WARCs {
			published[identity(name)] = released{name, path}
		}
	}
	held, err := heldWARCs(site)
	if err != nil {
		return nil, err
	}
	if err := p.checkRelation(held, published); err != nil {
		return nil, err
	}
	outdated, err := outdatedFiles(held, published)
	if err != nil {
		return nil, err
	}
	for _, id := range slices.Sorted(maps.Keys(held)) {
		old, isPublished := published[id]
		wanted := len(collections) == 0 || slices.Contains(collections, held[id].Collection)
		// A pack is replaced whole, and a takedown reaches it whichever collections are asked for.
		if isPublished && outdated[old.file] || !isPublished && wanted {
			p.warcs = append(p.warcs, held[id])
		}
	}
	for _, path := range slices.Sorted(maps.Keys(outdated)) {
		p.superseded = append(p.superseded, path)
		if _, has := current[layout.SidecarOf(path)]; has {
			p.superseded = append(p.superseded, layout.SidecarOf(path))
		}
	}
	return p, nil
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

// checkRelation counts the new takedowns. It refuses a site that is not the one of the
// series, or whose release would undo a takedown or fail to carry one out.
func (p *plan) checkRelation(held map[string]layout.WARC, published map[string]released) error {
	var lacked []released
	for _, id := range slices.Sorted(maps.Keys(published)) {
		if _, has := held[id]; !has {
			lacked = append(lacked, published[id])
		}
	}
	if len(lacked) > 0 && len(lacked) == len(published) {
		return fmt.Errorf("%s holds releases of another site than %s; give each site a folder of its own", p.series.Dir, p.site)
	}
	var err error
	if p.takedowns, err = p.site.TakedownsSince(p.series.Dir); err != nil {
		return err
	}
	if len(lacked) > 0 && p.takedowns > 0 {
		return fmt.Errorf("%s is no longer in the site, so the new takedowns cannot reach it in %s; put it back, and repeat them",
			lacked[0].name, lacked[0].file)
	}
	return nil
}

// outdatedFiles returns the paths of the released files with a WARC that a takedown has changed since.
func outdatedFiles(held map[string]layout.WARC, published map[string]released) (map[string]bool, error) {
	outdated := map[string]bool{}
	for id, old := range published {
		was, _ := layout.EditionOf(old.name)
		if is, _ := layout.EditionOf(held[id].Path); is.Cuts > was.Cuts {
			outdated[old.file] = true
		}
	}
	for id, old := range published {
		was, _ := layout.EditionOf(old.name)
		is, _ := layout.EditionOf(held[id].Path)
		if outdated[old.file] && (held[id].Path == "" || is.Salvages > was.Salvages || is.Cuts < was.Cuts) {
			return nil, fmt.Errorf("%s must be replaced after a takedown, but the site no longer has %s as it was released; "+
				"make the site again from the releases, and repeat the takedown there", old.file, old.name)
		}
	}
	return outdated, nil
}
