package wiki

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"sitewarc/archive/disk"
	"sitewarc/archive/layout"
	"sitewarc/fetch/wiki/folder"
	"sitewarc/fetch/wiki/history"
	"sitewarc/fetch/wiki/table"
)

// ErrNotReached is the cause when a path that a site remembers no longer leads to its output.
var ErrNotReached = errors.New("was not reached")

// Removal takes pages and uploads out of the outputs that a site remembers. It needs no
// wiki. If it is stopped, each output is sound, and running it again finishes the job.
type Removal struct {
	*Remembered
	Site layout.Dir
	FS   disk.FS

	// Selects reports whether something is to go. It gets a digest only for an upload, and
	// only if ByDigest is set, since that means reading every file.
	Selects   func(url, digest string) bool
	ByDigest  bool
	Confirmed bool // otherwise what is selected is only listed

	OnFound  func(Found)
	OnFailed func(output string, err error)
}

// Found is a page or an upload that a removal affects.
type Found struct {
	Output string `json:"output"`
	Title  string `json:"title,omitempty"` // of a page
	File   string `json:"file,omitempty"`  // the path of one version of an upload
	URL    string `json:"url"`
	// Kept says that it is an upload which stays, since only its File page was named.
	Kept bool `json:"kept"`
}

// Run takes what is selected out of each output. It reports one that fails, and goes on.
func (r *Removal) Run(ctx context.Context) {
	for _, kind := range []struct {
		paths  []string
		remove func(ctx context.Context, path string) error
	}{{r.XML, r.fromXML}, {r.Files, r.fromFiles}, {r.Folders, r.fromFolder}, {r.Tables, r.fromTable}} {
		for _, path := range kind.paths {
			if err := r.fromOutput(ctx, path, kind.remove); ctx.Err() != nil {
				return
			} else if err != nil {
				r.OnFailed(path, err)
			}
		}
	}
}

// fromOutput runs remove on one output, while it holds that output's lock.
func (r *Removal) fromOutput(ctx context.Context, path string, remove func(context.Context, string) error) error {
	switch {
	case !r.belongsTo(r.Site):
		return fmt.Errorf("%s %w, as the site has been moved or copied since it was written", path, ErrNotReached)
	case !disk.Exists(path) && !disk.Exists(workspaceOf(path).journal()):
		return fmt.Errorf("%s %w, as it is no longer there", path, ErrNotReached)
	}
	ws, err := lockWorkspace(r.FS, path)
	if err != nil {
		return err
	}
	err = remove(ctx, path)
	if other, isOther := errors.AsType[*folder.OtherWikiError](err); isOther {
		err = fmt.Errorf("%s %w, as it holds the wiki %q", path, ErrNotReached, other.Held)
	} else if other, isOther := errors.AsType[*table.OtherWikiError](err); isOther {
		err = fmt.Errorf("%s %w, as it holds the wiki %q", path, ErrNotReached, other.Held)
	} else if err == nil && r.Confirmed { // only now is the output known to be this wiki's
		err = ws.addTakedowns(r.FS, r.Site)
	}
	return errors.Join(err, ws.release())
}

// choose reports those of an output's titles that are selected, and returns them if they are to go now.
func (r *Removal) choose(output string, titles iter.Seq2[string, error]) (chosen []string, _ error) {
	for title, err := range titles {
		if err != nil {
			return nil, err
		}
		if url := r.Articles.ArticleURL(title); r.Selects(url, "") {
			r.OnFound(Found{Output: output, Title: title, URL: url})
			if r.Confirmed {
				chosen = append(chosen, title)
			}
		}
	}
	return chosen, nil
}

func (r *Removal) fromXML(ctx context.Context, path string) (err error) {
	dump, err := history.Open(ctx, r.FS, path, workspaceOf(path).journal())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, dump.Close()) }()
	if base, err := dump.Base(); err != nil {
		return err
	} else if !slices.Contains(r.MainPages, base) {
		return fmt.Errorf("%s %w, as it is the dump of another wiki, %s", path, ErrNotReached, base)
	}
	titles, err := r.choose(path, dump.UnlistedTitles(nil))
	if len(titles) == 0 {
		return err
	}
	if _, err = removeEach(titles, dump.Remove); err == nil {
		_, err = dump.Write(ctx)
	}
	return err
}

func (r *Removal) fromFolder(_ context.Context, path string) error {
	f, err := folder.Open(r.FS, path, r.WikiID)
	if err != nil {
		return err
	}
	titles, err := r.choose(path, f.Titles())
	if err == nil {
		_, err = removeEach(titles, f.Remove)
	}
	return errors.Join(err, f.Close())
}

func (r *Removal) fromTable(_ context.Context, path string) error {
	t, err := table.Open(path, r.WikiID)
	if err != nil {
		return err
	}
	titles, err := r.choose(path, t.Titles())
	if len(titles) > 0 {
		err = t.Erase(titles)
	}
	return errors.Join(err, t.Close())
}

func (r *Removal) fromFiles(ctx context.Context, path string) (err error) {
	uploads, err := folder.OpenUploads(r.FS, path, r.WikiID)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, uploads.Close()) }()
	for version, err := range uploads.Versions() {
		if err == nil {
			err = r.removeVersion(path, version)
		}
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

func (r *Removal) removeVersion(output string, v folder.Version) (err error) {
	var digest string
	if r.ByDigest {
		if digest, err = v.Digest(); err != nil {
			return err
		}
	}
	for _, url := range v.URLs {
		if !r.Selects(url, digest) {
			continue
		}
		r.OnFound(Found{Output: output, File: v.Path, URL: url})
		if !r.Confirmed {
			return nil
		}
		return r.FS.Remove(v.Path)
	}
	if r.Selects(r.Articles.ArticleURL(r.FilePrefix+v.Name), "") {
		r.OnFound(Found{Output: output, File: v.Path, URL: v.URLs[len(v.URLs)-1], Kept: true})
	}
	return nil
}
