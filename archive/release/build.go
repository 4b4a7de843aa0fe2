package release

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"sitewarc/archive/layout"
)

// The files of a release that no command reads.
const (
	readmeName = "README.txt"
	urlsName   = "urls.txt"
)

// builder fills the folder of one release.
type builder struct {
	Options
	*plan
	layout.Release
	sums *layout.Sums
}

func (b *builder) build(ctx context.Context) (summary Summary, err error) {
	summary = Summary{WARCs: len(b.warcs), Takedowns: b.takedowns, Superseded: append([]string{}, b.superseded...), Signed: b.Key != nil}
	if err := b.FS.MkdirAll(filepath.Dir(b.Dir.Removed())); err != nil {
		return summary, err
	}
	if summary.URLs, err = b.writeURLs(); err != nil {
		return summary, err
	}
	if len(b.warcs) > 0 {
		if err := b.Pack(ctx, b.warcs, string(b.Dir)); err != nil {
			return summary, err
		}
	}
	if b.sums, err = layout.OpenSums(string(b.Dir)); err != nil {
		return summary, err
	}
	b.sums.Add(b.path(urlsName))
	for _, step := range []func(context.Context) error{b.copyManifests, b.describe, b.writeReadme, b.sign} {
		if err := step(ctx); err != nil {
			return summary, err
		}
	}
	for _, f := range b.Files {
		if len(f.WARCs) > 0 {
			summary.Files, summary.Bytes = summary.Files+1, summary.Bytes+f.Size
		}
	}
	return summary, ctx.Err()
}

func (b *builder) path(name string) string { return filepath.Join(string(b.Dir), name) }

// write adds a file to the release and to its checksums.
func (b *builder) write(path string, content func(io.Writer) error) error {
	b.sums.Add(path)
	return b.FS.Replace(path, content)
}

// writeURLs lists the URLs that have a capture in the release.
func (b *builder) writeURLs() (n int, err error) {
	planned := map[string]bool{}
	for _, w := range b.warcs {
		planned[w.File()] = true
	}
	err = b.FS.Replace(b.path(urlsName), func(w io.Writer) error {
		key, listed := "", map[string]bool{} // the spellings of one key alternate
		for c, err := range b.captures.All() {
			if err != nil {
				return err
			}
			if c.Key != key {
				key, listed = c.Key, map[string]bool{}
			}
			if planned[c.Path] && !listed[c.URL] {
				listed[c.URL] = true
				n++
				if _, err := fmt.Fprintln(w, c.URL); err != nil {
					return err
				}
			}
		}
		return nil
	})
	return n, err
}

// copyManifests gives every release the whole takedown list, the list of logins, and the
// report that status reads.
func (b *builder) copyManifests(context.Context) error {
	for _, manifest := range []func(layout.Dir) string{layout.Dir.Removed, layout.Dir.Logins, layout.Dir.Report} {
		file, err := os.Open(manifest(b.site))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		err = b.write(manifest(b.Dir), func(w io.Writer) error {
			_, err := io.Copy(w, file)
			return err
		})
		if err = errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return nil
}

// describe writes release.json.
func (b *builder) describe(ctx context.Context) (err error) {
	b.Files, b.Superseded = []layout.ReleasedFile{}, []string{}
	if n := len(b.series.Releases); n > 0 {
		before := b.series.Releases[n-1]
		b.Superseded = append(b.Superseded, before.Superseded...)
		if b.Predecessor, err = layout.SumOf(ctx, filepath.Join(string(before.Dir), layout.SumsName)); err != nil {
			return err
		}
	}
	for _, path := range b.superseded {
		b.Superseded = append(b.Superseded, slashedIn(b.series.Dir, path))
	}
	slices.Sort(b.Superseded)
	warcsIn := map[string][]string{}
	for _, c := range layout.Collections() {
		warcs, err := b.Dir.AllWARCs(c)
		if err != nil {
			return err
		}
		for _, w := range warcs {
			warcsIn[w.File()] = append(warcsIn[w.File()], nameOf(w))
		}
	}
	for _, path := range b.sums.Paths() {
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		b.Files = append(b.Files, layout.ReleasedFile{Name: slashedIn(b.Dir, path), Size: info.Size(), WARCs: warcsIn[path]})
	}
	return b.write(b.path(layout.ReleaseName), func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(b.Release)
	})
}

// nameOf returns a WARC's name without its compression.
func nameOf(w layout.WARC) string { return layout.WithoutCompression(filepath.Base(w.Path)) }

// slashedIn takes a path that starts with dir.
func slashedIn(dir layout.Dir, path string) string {
	name, _ := filepath.Rel(string(dir), path)
	return filepath.ToSlash(name)
}

// sign completes the list of checksums, and signs it if there is a key.
func (b *builder) sign(ctx context.Context) error {
	if err := b.sums.Write(ctx, b.FS); err != nil || b.Key == nil {
		return err
	}
	list, err := os.ReadFile(b.path(layout.SumsName))
	if err != nil {
		return err
	}
	signed, err := b.Key.Sign(list)
	if err != nil {
		return err
	}
	return b.FS.Replace(b.path(layout.SignatureName), func(w io.Writer) error {
		_, err := w.Write(signed)
		return err
	})
}
