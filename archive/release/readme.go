package release

import (
	"context"
	_ "embed"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	"sitewarc/archive/container"
	"sitewarc/archive/layout"
)

//go:embed readme.tmpl
var readmeTemplate string

// writeReadme tells a recipient what to do with the release.
func (b *builder) writeReadme(context.Context) error {
	readme, err := template.New(readmeName).Parse(readmeTemplate)
	if err != nil {
		return err
	}
	site, err := filepath.Abs(string(b.site))
	if err != nil {
		return err
	}
	has := func(ending string) bool {
		return slices.ContainsFunc(b.Files, func(f layout.ReleasedFile) bool { return strings.HasSuffix(f.Name, ending) })
	}
	return b.write(b.path(readmeName), func(w io.Writer) error {
		return readme.Execute(w, map[string]any{
			"Site": filepath.Base(site), "Folder": filepath.Base(string(b.series.Dir.ReleaseDir(b.Number))),
			"Release": b.Release, "Key": b.Key,
			"Gzip": has(".gz"), "Zstd": has(".zst"), "Max": has(container.MaxEnding),
		})
	})
}
