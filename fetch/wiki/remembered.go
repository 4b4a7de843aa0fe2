package wiki

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"sitewarc/archive/disk"
	"sitewarc/archive/layout"
	"sitewarc/fetch/wiki/mediawiki"
)

// Remembered is what a site keeps of the outputs that were written along with it. It is
// enough to take a page out of them when the wiki is gone. All paths are absolute.
type Remembered struct {
	Site string `json:"site"` // where the site was then

	XML     []string `json:"xml,omitempty"`
	Files   []string `json:"files,omitempty"`
	Folders []string `json:"folders,omitempty"`
	Tables  []string `json:"tables,omitempty"`

	WikiID     string                `json:"wiki_id"`
	MainPages  []string              `json:"main_pages"` // every URL that it has had; an XML dump names its wiki by one
	Articles   mediawiki.ArticlePath `json:"articles"`
	FilePrefix string                `json:"file_prefix"` // of the titles of File pages
}

// RememberedPath returns where a site keeps its [Remembered]. That is in the state's folder,
// which no published copy has, since it names paths on the operator's disk.
func RememberedPath(site layout.Dir) string {
	return filepath.Join(filepath.Dir(site.State()), "wiki.json")
}

// ReadRemembered returns nil for a site that has no other outputs.
func ReadRemembered(site layout.Dir) (*Remembered, error) {
	text, err := os.ReadFile(RememberedPath(site))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var r Remembered
	if err := json.Unmarshal(text, &r); err != nil {
		return nil, fmt.Errorf("%s: %w; mend or delete that file", RememberedPath(site), err)
	}
	return &r, nil
}

// Paths returns those of all the outputs.
func (r *Remembered) Paths() []string { return slices.Concat(r.XML, r.Files, r.Folders, r.Tables) }

// belongsTo reports whether the outputs were written along with this very site. A copy of
// the site remembers the same paths, but must not delete from them.
func (r *Remembered) belongsTo(site layout.Dir) bool {
	return filepath.IsAbs(r.Site) && disk.IsSame(r.Site, string(site))
}

// Remember adds the outputs of opts, and the XML dump at xml if that is not "", to those
// that the site of opts remembers. It comes before anything is written to them.
func Remember(w *mediawiki.Wiki, xml string, opts Options) error {
	site := opts.Site.Dir
	r, err := ReadRemembered(site)
	if err != nil {
		return err
	}
	if r == nil || !r.belongsTo(site) {
		r = &Remembered{}
	}
	if r.Site, err = filepath.Abs(string(site)); err != nil {
		return err
	}
	r.WikiID, r.Articles, r.FilePrefix = w.ID, w.ArticlePath, w.FileTitle("")
	if !slices.Contains(r.MainPages, w.Info.Base) {
		r.MainPages = append(r.MainPages, w.Info.Base)
	}
	for paths, path := range map[*[]string]string{&r.XML: xml, &r.Files: opts.Files, &r.Folders: opts.Folder, &r.Tables: opts.Table} {
		if path == "" {
			continue
		}
		if path, err = filepath.Abs(path); err != nil {
			return err
		}
		// An earlier path that no longer exists is forgotten: as a rule, its output was moved here.
		*paths = append(slices.DeleteFunc(*paths, func(old string) bool { return old == path || !disk.Exists(old) }), path)
	}
	if len(r.Paths()) == 0 {
		return nil
	}
	return opts.FS.Replace(RememberedPath(site), func(file io.Writer) error {
		enc := json.NewEncoder(file)
		enc.SetIndent("", "  ")
		return enc.Encode(r)
	})
}
