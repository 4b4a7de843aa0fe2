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
	site    string // "" for loose files
	dir     string
	sources []*source
}

// plan decides where every copy goes, and refuses what cannot work before
// anything is written. Paths stay as they are below the folder that holds them all.
func (r *run) plan(paths []string, inputs layout.Inputs) ([]*batch, error) {
	if info, err := os.Stat(r.Output); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("--output %s is a file; name a folder", r.Output)
	}
	root, err := commonFolder(paths)
	if err != nil {
		return nil, err
	}
	// A folder that holds the output would lead to the copies of an earlier run.
	isCopy := func(path string) bool {
		return isUnder(path, r.Output) && !slices.ContainsFunc(paths, func(named string) bool { return isUnder(named, r.Output) && isUnder(path, named) })
	}
	var batches []*batch
	for _, site := range slices.DeleteFunc(inputs.Sites, isCopy) {
		b, err := r.planSite(site, filepath.Join(r.Output, relative(root, site)))
		if err != nil {
			return nil, err
		}
		batches = append(batches, b)
	}
	loose := &batch{dir: r.Output}
	for _, path := range slices.DeleteFunc(inputs.Files, isCopy) {
		if len(r.Collections) > 0 {
			return nil, fmt.Errorf("%s is not in a site, so it has no collections; split it with `sitewarc import` first", path)
		}
		if err := r.addSource(loose, path, "", filepath.Join(r.Output, relative(root, path))); err != nil {
			return nil, err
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
	b := &batch{site: site, dir: dir}
	copies, related := 0, false
	for _, c := range layout.Collections() {
		there, _, err := layout.CollectionFiles(dir, c)
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(there, func(path string) bool { return filepath.Ext(path) != r.To.ending() }); i >= 0 {
			return nil, otherForm(there[i], r.To)
		}
		copied := map[string]layout.Edition{} // the least cut of each stem
		for _, path := range there {
			if e, ours := layout.EditionOf(path); ours && (copied[e.Stem].Stem == "" || e.Cuts < copied[e.Stem].Cuts) {
				copied[e.Stem] = e
			}
		}
		copies += len(copied)
		warcs, err := layout.Dir(site).CurrentWARCs(c)
		for _, path := range warcs {
			edition, _ := layout.EditionOf(path)
			earlier, isCopied := copied[edition.Stem]
			related = related || isCopied
			// A takedown reaches the copy whichever collections are asked for.
			if err == nil && (r.wants(c) || isCopied && earlier.Cuts < edition.Cuts) {
				err = r.addSource(b, path, c, filepath.Join(layout.Dir(dir).Archive(c), filepath.Base(path)))
			}
		}
		if err != nil {
			return nil, err
		}
	}
	if copies > 0 && !related {
		return nil, fmt.Errorf("%s is a copy of another site than %s; give each site a folder of its own", dir, site)
	}
	return b, nil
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
			return fmt.Errorf("%s holds sites, so it cannot become one; use --output %s", r.Output, filepath.Join(r.Output, filepath.Base(absolute(b.site))))
		case isSite && !becomesSite:
			return fmt.Errorf("%s is the directory of one site, so it cannot hold other sites or loose files; name another folder", r.Output)
		}
	}
	return nil
}

func (r *run) addSource(b *batch, path string, c layout.Collection, target string) error {
	src, err := r.newSource(path, c)
	if err != nil {
		return err
	}
	target = strings.TrimSuffix(target, layout.OpenSuffix)
	if ending := strings.ToLower(filepath.Ext(target)); ending == Gzip.ending() || ending == Zstd.ending() {
		target = target[:len(target)-len(ending)]
	}
	if ending := strings.ToLower(filepath.Ext(target)); ending != ".warc" && ending != ".arc" {
		target += ".warc"
	}
	src.target = target + r.To.ending()
	b.sources = append(b.sources, src)
	return nil
}

func (f Form) ending() string {
	if f == Gzip {
		return ".gz"
	}
	return ".zst"
}

func otherForm(path string, wanted Form) error {
	return refuse("%s is not in the %s form; give each form a folder of its own", path, wanted)
}

func checkBatches(batches []*batch) error {
	taken := map[string]string{} // in lower case, as some file systems see names
	for _, b := range batches {
		if _, err := os.Stat(layout.Dir(b.dir).State()); err == nil {
			return fmt.Errorf("%s is a working site; name another folder, or add to it with `sitewarc import`", b.dir)
		}
		for _, src := range b.sources {
			if other, clash := taken[strings.ToLower(src.target)]; clash {
				return fmt.Errorf("%s and %s would both become %s; recompress them into different folders", other, src.path, src.target)
			}
			taken[strings.ToLower(src.target)] = src.path
			if disk.IsSame(src.path, src.target) {
				return fmt.Errorf("the copy of %s would take its place; name another folder", src.path)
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
