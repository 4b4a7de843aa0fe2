package cmd

import (
	"context"
	"fmt"

	"sitewarc/archive/layout"
	"sitewarc/archive/recompress"
)

type recompressCmd struct {
	Paths       []string            `arg:"" name:"path" help:"Output roots, site directories, packed copies, or WARC and ARC files."`
	To          recompress.Form     `default:"gzip" enum:"gzip,zstd,solid" placeholder:"FORM" help:"gzip, which pywb replays; zstd, smaller and still readable at random; or solid, smallest (default: ${default})."`
	Output      string              `placeholder:"DIR" help:"Write a copy here. Without it, a site's own WARCs are replaced by their best gzip."`
	Collections []layout.Collection `placeholder:"LIST" help:"Only these of content, media and style."`
}

func (*recompressCmd) Help() string {
	return `Examples:

	sitewarc recompress out/example.com --to zstd --output packed
	sitewarc recompress packed --to gzip --output example.com

The records keep their bytes, and every new file is read back and compared. Run it again to add what is new.`
}

func (c *recompressCmd) Run(ctx context.Context, a *app) error {
	observer := &fileObserver{console: a.console}
	stop := observer.show(a.console)
	summary, err := recompress.Run(ctx, c.Paths, recompress.Options{To: c.To, Output: c.Output, Collections: c.Collections, FS: a.FS}, observer)
	if stop(); err != nil {
		return err
	}
	a.summary("summary", summary, recompressLines(summary)...)
	if summary.Failed > 0 {
		return errSomeFailed
	}
	return nil
}

func recompressLines(s recompress.Summary) (lines []string) {
	line := func(name string, s recompress.Sizes) {
		if s.Files > 0 {
			lines = append(lines, fmt.Sprintf("%-8s %s, %s to %s (%.0f%%); %.1f:1 against %s uncompressed", name+":", count(s.Files, "file"),
				size(s.Before), size(s.After), 100*float64(s.After)/float64(s.Before), float64(s.Uncompressed)/float64(s.After), size(s.Uncompressed)))
		}
	}
	for _, c := range layout.Collections() {
		line(string(c), s.Collections[c])
	}
	line("total", s.Sizes)
	if s.Skipped > 0 {
		lines = append(lines, "Skipped "+count(s.Skipped, "file")+" that an earlier run did.")
	}
	if s.Failed > 0 {
		lines = append(lines, "Left out "+count(s.Failed, "file")+", named above.")
	}
	if len(lines) == 0 {
		lines = []string{"There are no WARCs to recompress."}
	}
	return lines
}
