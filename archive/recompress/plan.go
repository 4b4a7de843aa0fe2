package recompress

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sitewarc/archive/disk"
	"sitewarc/archive/layout"
)

// A batch is the files that go into one folder with one SHA256SUMS: a site's, or
// all of the loose ones.
type batch struct {
	site    string // "" for loose files, and for a choice of WARCs
	dir     string
	sources []*source
}

// plan decides where every copy goes, and refuses what cannot work before
// anything is written. Paths stay as they are below the folder that holds them all.
func (r *run) plan(paths []string, inputs layout.Inputs) ([]*batch, error) {
	if info, err := os.Stat(r.Output); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("%s is a file; name a folder as the output", r.Output)
	}
	root, err := commonFolder(paths)
	if err != nil {
		return nil, err
	}
	// A folder that holds the output would lead to the copies of an earlier run.
	isCopy := func(path string) bool {
		leadsHere := func(named string) bool { return isUnder(named, r.Output) && isUnder(path, named) }
		return isUnder(path, r.Output) && !slices.ContainsFunc(paths, leadsHere)
	}
	sites := slices.DeleteFunc(inputs.Sites, isCopy)
	rejoin := len(sites) == len(paths) && arePartsOfOneSite(sites)
	var batches []*batch
	for _, site := range sites {
		dir := filepath.Join(r.Output, relative(root, site))
		if rejoin && slices.ContainsFunc(paths, func(path string) bool { return disk.IsSame(path, site) }) {
			dir = r.Output
		}
		b, err := r.planSite(site, dir)
		if err != nil {
			return nil, err
		}
		batches = append(batches, b)
	}
	loose := &batch{dir: r.Output}
	for _, path := range slices.DeleteFunc(inputs.Files, isCopy) {
		if len(r.Collections) > 0 {
			return nil, fmt.Errorf("%s %w", path, ErrNoCollections)
		}
		for _, w := range layout.WARCsIn(path, "") {
			if err := r.addSource(loose, w, filepath.Join(r.Output, relative(root, filepath.Dir(w.Path)))); err != nil {
				return nil, err
			}
		}
	}
	if len(loose.sources) > 0 {
		batches = append(batches, loose)
	}
	if err := checkBatches(batches); err != nil {
		return nil, err
	}
	return batches, r.checkOutput(batches)
}

func (r *run) planSite(site, dir string) (*batch, error) {
	if disk.IsWithin(dir, site) && !disk.IsSame(dir, site) {
		return nil, fmt.Errorf("%s is inside the site %s, where no takedown would reach it; name another folder", dir, site)
	}
	if err := r.checkForm(dir); err != nil {
		return nil, err
	}
	b := &batch{site: site, dir: dir}
	related, comparable, hasTakedowns := false, false, disk.Exists(layout.Dir(site).Removed())
	for _, c := range layout.Collections() {
		copies, copiesErr := layout.Dir(dir).AllWARCs(c)
		warcs, err := layout.Dir(site).LatestWARCs(c)
		if err = errors.Join(err, copiesErr); err != nil {
			return nil, err
		}
		oldest := oldestEditions(copies)
		comparable = comparable || len(oldest) > 0 && len(warcs) > 0
		for _, w := range warcs {
			edition, _ := layout.EditionOf(w.Path)
			earlier, isCopied := oldest[edition.Stem]
			related = related || isCopied
			// A takedown reaches the copy whichever collections are asked for.
			if r.wants(c) || isCopied && (earlier.Cuts < edition.Cuts || hasTakedowns && earlier.Salvages < edition.Salvages) {
				if err := r.addSource(b, w, layout.Dir(dir).Archive(c)); err != nil {
					return nil, err
				}
			}
		}
	}
	if !related && len(collectionsOf(dir)) > 0 && (comparable || !listSameCaptures(site, dir)) {
		return nil, fmt.Errorf("%s is a copy of another site than %s; give each site a folder of its own", dir, site)
	}
	return b, nil
}

// oldestEditions returns, by stem, the edition among warcs that has had the fewest takedowns.
func oldestEditions(warcs []layout.WARC) map[string]layout.Edition {
	oldest := map[string]layout.Edition{}
	for _, w := range warcs {
		e, ours := layout.EditionOf(w.Path)
		if earlier, seen := oldest[e.Stem]; ours && (!seen || e.Cuts < earlier.Cuts) {
			oldest[e.Stem] = e
		}
	}
	return oldest
}

// checkForm refuses a folder that holds a site in another form. A zstd file without a
// sidecar may be either a solid one or an unfinished copy, and is judged when it is read.
func (r *run) checkForm(dir string) error {
	for _, c := range layout.Collections() {
		files, sidecars, err := layout.CollectionFiles(dir, c)
		if err != nil {
			return err
		}
		for _, path := range files {
			isPack := layout.IsPackName(filepath.Base(path))
			if !strings.HasSuffix(path, r.To.ending()) || isPack && !r.To.isPack() || len(sidecars) > 0 && r.To.isPack() {
				return otherForm(path, r.To)
			}
		}
	}
	return nil
}

// checkOutput keeps sites from hiding each other: no command looks for one inside another.
func (r *run) checkOutput(batches []*batch) error {
	there, err := layout.FindInputs(r.Output)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, layout.ErrNoInputs) {
		return nil
	} else if err != nil || len(there.Sites) == 0 {
		return err
	}
	isSite := disk.IsSame(there.Sites[0], r.Output)
	for _, b := range batches {
		switch becomesSite := b.site != "" && absolute(b.dir) == absolute(r.Output); {
		case becomesSite && !isSite:
			inside := filepath.Join(r.Output, filepath.Base(absolute(b.site)))
			return fmt.Errorf("%s holds sites, so it cannot become one; name %s as the output", r.Output, inside)
		case isSite && !becomesSite:
			return fmt.Errorf("%s is the directory of one site, so it cannot hold other sites or loose files; name another folder", r.Output)
		}
	}
	return nil
}

// addSource plans a copy of w in dir.
func (r *run) addSource(b *batch, w layout.WARC, dir string) error {
	src, err := r.newSource(w)
	if err != nil {
		return err
	}
	name := layout.WithoutCompression(strings.TrimSuffix(filepath.Base(w.Path), layout.OpenSuffix))
	if ending := strings.ToLower(filepath.Ext(name)); ending != ".warc" && ending != ".arc" {
		name += ".warc"
	}
	src.target = filepath.Join(dir, name+r.To.ending())
	b.sources = append(b.sources, src)
	return nil
}

func otherForm(path string, wanted Form) error {
	return refuse("%s is not in the %s form; give each form a folder of its own", path, wanted)
}

func checkBatches(batches []*batch) error {
	taken := map[string]string{} // in lower case, as some file systems see names
	for _, b := range batches {
		if len(layout.Dir(b.dir).Series().Releases) > 0 {
			return fmt.Errorf("%s holds a release, which must never change; name another folder", b.dir)
		}
		if _, err := os.Stat(layout.Dir(b.dir).State()); err == nil {
			return fmt.Errorf("%s %w", b.dir, ErrWorkingSite)
		}
		for _, src := range b.sources {
			if other, clash := taken[strings.ToLower(src.target)]; clash {
				return fmt.Errorf("%s and %s would both become %s; recompress them into different folders", other, src.Path, src.target)
			}
			taken[strings.ToLower(src.target)] = src.Path
			if disk.IsSame(src.File(), src.target) || disk.IsSame(b.site, b.dir) {
				return fmt.Errorf("the copy of %s would take its place; name another folder", src.File())
			}
		}
	}
	return nil
}

// commonFolder returns the deepest folder that is or holds each of paths.
func commonFolder(paths []string) (root string, err error) {
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return "", err
		}
		if path = absolute(path); !info.IsDir() {
			path = filepath.Dir(path)
		}
		if root == "" {
			root = path
		}
		for !isUnder(path, root) {
			if root == filepath.Dir(root) {
				return "", errors.New("the paths are on different drives; recompress them one at a time")
			}
			root = filepath.Dir(root)
		}
	}
	return root, nil
}

// isUnder goes by the spelling of the paths, which need not exist.
func isUnder(path, dir string) bool { return filepath.IsLocal(relative(dir, path)) }

// relative returns "" if there is no way from dir to path.
func relative(dir, path string) string {
	rel, _ := filepath.Rel(absolute(dir), absolute(path))
	return rel
}

func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}
