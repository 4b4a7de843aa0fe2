package recompress

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sitewarc/archive/disk"
	"sitewarc/archive/layout"
)

// packFiles puts the WARCs that the folder lacks into new packs: one for each collection,
// and one for all loose WARCs. An ARC gets its own, since a WARC can hold no ARC records.
func (c *copier) packFiles(ctx context.Context) error {
	var groups [][]*source
	byCollection := map[layout.Collection]int{}
	for _, src := range c.sources {
		i, begun := byCollection[src.Collection]
		if !begun || isARC(src) {
			i, groups = len(groups), append(groups, nil)
		}
		if !isARC(src) {
			byCollection[src.Collection] = i
		}
		groups[i] = append(groups[i], src)
	}
	failed := c.summary.Failed
	damaged, err := c.checkPacks(ctx)
	for _, group := range groups {
		if err == nil {
			err = c.packGroup(ctx, group, damaged)
		}
	}
	if err == nil && c.summary.Failed == failed {
		c.forgetMissingPacks()
	}
	return err
}

func isARC(src *source) bool {
	return strings.EqualFold(filepath.Ext(layout.WithoutCompression(src.target)), ".arc")
}

// checkPacks reports the files in the folder that are damaged, and returns their paths. It
// lists those that a crash kept out of SHA256SUMS.
func (c *copier) checkPacks(ctx context.Context) (damaged map[string]bool, _ error) {
	damaged = map[string]bool{}
	for _, copies := range c.copies {
		for _, w := range copies {
			path := w.File()
			if _, checked := damaged[path]; checked || w.Pack == "" && w.Collection == "" && c.sums.Get(path) == "" {
				continue // the second is some other loose file, perhaps
			}
			listed, err := c.checkSum(ctx, path)
			if err == nil && !listed {
				_, err = fingerprintOf(ctx, layout.WARC{Path: path})
			}
			_, damaged[path] = errors.AsType[refusal](blameCopy(err))
			switch {
			case damaged[path]:
				c.fail(path, blameCopy(err))
			case err != nil:
				return nil, err
			default:
				c.sums.Add(path)
			}
		}
	}
	return damaged, nil
}

// forgetMissingPacks is called once the folder holds every source. A pack of them that
// was moved away has then been made up for, under a new name.
func (c *copier) forgetMissingPacks() {
	for _, path := range c.sums.Paths() {
		heldSources := func(src *source) bool {
			return src.Collection == "" || filepath.Dir(src.target) == filepath.Dir(path) && c.wants(src.Collection)
		}
		if layout.IsPackName(filepath.Base(path)) && !disk.Exists(path) && slices.ContainsFunc(c.sources, heldSources) {
			c.sums.Forget(path)
			c.observer.Notice(fmt.Sprintf("%s is gone; the WARCs that were missing have been packed again", path))
		}
	}
}

// packGroup makes at most one pack. After a takedown, that also takes over the other
// members of each outdated pack, which is then deleted.
func (c *copier) packGroup(ctx context.Context, group []*source, damaged map[string]bool) error {
	p := newPacker(c)
	defer p.close()
	outdated := map[string][]string{} // the paths of WARCs, by the file that holds them
	for _, src := range group {
		current, old, err := c.findCopies(ctx, src)
		if err == nil && current == nil {
			err = p.survey(ctx, src)
		} else if err == nil && !damaged[current.File()] {
			err = c.confirmPacked(ctx, src, *current)
		}
		if err == nil {
			for _, w := range old {
				outdated[w.File()] = append(outdated[w.File()], w.Path)
			}
		}
		if err != nil || current != nil {
			if err := c.settle(src, Sizes{}, err); err != nil {
				return err
			}
		}
	}
	retired, err := c.takeOver(ctx, p, group[0].Collection, outdated)
	if err != nil {
		return err
	}
	successor := filepath.Dir(group[0].target)
	if len(p.members) > 0 {
		successor = c.packPath(p.sources())
		if err := c.writePack(ctx, p, successor); err != nil {
			return err
		}
	}
	for _, path := range retired {
		if err := c.retire(ctx, path, group[0].Collection, successor); err != nil {
			return err
		}
	}
	return nil
}

// confirmPacked checks that a WARC in the folder is src's copy.
func (c *copier) confirmPacked(ctx context.Context, src *source, copied layout.WARC) error {
	if copied.Pack == "" && disk.Exists(c.sidecarOf(copied.Path, src.Collection)) {
		return otherForm(copied.Path, c.To)
	}
	if !nameProvesCopy(src, copied) {
		found, err := fingerprintOf(ctx, copied)
		if err != nil {
			return blameCopy(err)
		}
		if err := compareCopy(ctx, src, copied, found); err != nil {
			return err
		}
	}
	c.sums.Add(copied.File())
	return nil
}

// takeOver adds to p what would be lost with the outdated files, and returns those that
// can then go.
func (c *copier) takeOver(ctx context.Context, p *packer, of layout.Collection, outdated map[string][]string) ([]string, error) {
	var retired []string
	taken := map[string]bool{}
	for path, replaced := range outdated {
		var failure error
		for _, w := range layout.WARCsIn(path, of) {
			elsewhere := func(other layout.WARC) bool { return other.Path == w.Path && outdated[other.File()] == nil }
			kept := taken[w.Path] || slices.ContainsFunc(c.copies[filepath.Dir(w.Path)], elsewhere)
			if failure != nil || kept || slices.Contains(replaced, w.Path) {
				continue
			}
			src, err := c.newSource(w)
			if err != nil {
				return nil, err
			}
			src.target = w.Path + c.To.ending()
			failure = p.survey(ctx, src)
			taken[w.Path] = failure == nil
		}
		if _, refused := errors.AsType[refusal](failure); refused {
			c.fail(path, fmt.Errorf("%s holds captures that have since been removed, but cannot be replaced: %w", path, failure))
		} else if failure != nil {
			return nil, failure
		} else {
			retired = append(retired, path)
		}
	}
	return retired, nil
}

// packPath names the pack of one loose file after it.
func (c *copier) packPath(sources []*source) string {
	first := sources[0]
	switch {
	case first.Collection != "":
		return filepath.Join(filepath.Dir(first.target), layout.NewPackName(first.Collection)+c.To.ending())
	case len(sources) == 1 && !disk.Exists(first.target):
		return first.target
	}
	return filepath.Join(c.dir, layout.NewPackName("")+c.To.ending())
}

// writePack also counts the pack's members as done.
func (c *copier) writePack(ctx context.Context, p *packer, path string) error {
	if err := c.FS.MkdirAll(filepath.Dir(path)); err != nil {
		return err
	}
	// A line from before the file went missing must not outlive a crash.
	if err := c.unlist(ctx, path); err != nil {
		return err
	}
	if err := p.write(ctx, path); err != nil {
		return err
	}
	c.sums.Add(path)
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	after := info.Size() // counted with the first member
	for _, m := range p.members {
		if err := c.settle(m.source, Sizes{Files: 1, Before: m.source.size, After: after, Uncompressed: m.Size}, nil); err != nil {
			return err
		}
		after = 0
	}
	return nil
}
