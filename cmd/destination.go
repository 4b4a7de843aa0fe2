package cmd

import (
	"cmp"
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

// checkOutput refuses an output root before anything is changed.
func checkOutput(root string) error {
	if root == "" {
		return errors.New("name the folder to write to with --output PATH")
	}
	if info, err := os.Stat(root); err == nil && !info.IsDir() {
		return fmt.Errorf("--output %s is a file; name a folder", root)
	}
	return layout.CheckRoot(root)
}

// makeOutput is [checkOutput] for a run of many sites, which would each fail alike.
func makeOutput(root string) error {
	if err := checkOutput(root); err != nil {
		return err
	}
	if err := (disk.FS{}).MkdirAll(root); err != nil {
		return fmt.Errorf("cannot write to --output: %w", err)
	}
	return nil
}

// prepareDestination checks --output and --into. With neither, each group's site goes in
// the current folder, which is the user's own and so gets no other file.
func (r *runner) prepareDestination(root string, groups []*seedGroup) error {
	switch into := groups[0].into; {
	case into != "" && root != "":
		return errors.New("--into names the site itself, so it goes without --output")
	case into != "":
		return checkSiteDirectory(into, "give --into a site directory or a new folder")
	case root != "":
		return makeOutput(root)
	}
	if layout.CheckRoot(".") != nil {
		return errors.New("this folder is a site directory; add to it with --into ., or name another with --output PATH")
	}
	for _, group := range groups {
		group.into = r.findSite(".", group)
		if err := checkSiteDirectory(group.into, "name the folder to write to with --output PATH"); err != nil {
			return err
		}
	}
	return nil
}

// checkSiteDirectory refuses a folder that has other files in it, and no site.
func checkSiteDirectory(dir, advice string) error {
	entries, err := os.ReadDir(dir)
	isVisible := func(entry os.DirEntry) bool {
		return !strings.HasPrefix(entry.Name(), ".") && entry.Name() != "lost+found"
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return fmt.Errorf("%w; %s", err, advice)
	case slices.ContainsFunc(entries, isVisible) && !disk.Exists(filepath.Dir(layout.Dir(dir).State())):
		return fmt.Errorf("%s is no working site directory, and is not empty; %s", dir, advice)
	}
	return nil
}

// chooseSite returns a group's site directory, and notes what that is to remember.
func (r *runner) chooseSite(root string, group *seedGroup) (dir string, err error) {
	if r.repeating != nil {
		r.command = r.repeating.Command
		return r.repeating.dir, nil
	}
	dir = filepath.Clean(group.into)
	if group.into == "" {
		dir = r.findSite(root, group)
	}
	r.command, err = r.commandFor(group, dir)
	return dir, err
}

// findSite returns the directory under root that is named after a group's seed, or else
// one that the seed has filled under another name, or else a new one. Only in the same
// directory does the site's takedown list hold.
func (r *runner) findSite(root string, group *seedGroup) string {
	named := filepath.Join(root, group.id)
	if disk.Exists(named) {
		return named
	}
	if r.renamed == nil {
		r.renamed = map[string]string{}
		entries, _ := os.ReadDir(root) // opening the site reports any error
		for _, entry := range entries {
			dir := filepath.Join(root, entry.Name())
			commands, _ := commandsOf(layout.Dir(dir)) // what cannot be read is not this seed's
			for _, command := range commands {
				for _, identity := range command.Seeds {
					r.renamed[identity] = cmp.Or(r.renamed[identity], dir)
				}
			}
		}
	}
	return cmp.Or(r.renamed[group.identities[0]], named)
}
