package cmd

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"sitewarc/archive/layout"
	"sitewarc/archive/recompress"
)

type recompressCmd struct {
	Paths       []string            `arg:"" name:"path" help:"Output roots, site directories, copies, or WARC, ARC and WACZ files."`
	To          recompress.Form     `default:"gzip" enum:"gzip,zstd,solid,max" placeholder:"FORM" help:"The form to store the records in; see above (default: ${default})."`
	Output      string              `placeholder:"DIR" help:"Write a copy here. Without it, a site's own WARCs are replaced by their best gzip."`
	Collections []layout.Collection `placeholder:"LIST" help:"Only these of content, media and style."`
}

func (*recompressCmd) Help() string {
	return `Examples:

	sitewarc recompress out/example.com --to solid --output packed
	sitewarc recompress packed --output example.com

Forms:

	gzip    what pywb and all other WARC tools read
	zstd    smaller; the standard .warc.zst
	solid   much smaller, and sitewarc still reads it in place
	max     the smallest, for cold storage; slow to make and to read

The records keep their bytes, and every new file is read back and compared. Run it again to add what is new.`
}

// recompressObserver adds advice to failures.
type recompressObserver struct{ *fileObserver }

func (o recompressObserver) Failed(path string, err error) {
	o.fileObserver.Failed(path, adviseRecompress(err))
}

func adviseRecompress(err error) error {
	switch {
	case errors.Is(err, recompress.ErrNeedsOutput):
		return fmt.Errorf("%w; name a folder for it with --output DIR", err)
	case errors.Is(err, recompress.ErrNoCollections):
		return fmt.Errorf("%w; split it with `sitewarc import` first", err)
	case errors.Is(err, recompress.ErrWorkingSite):
		return fmt.Errorf("%w; name another folder, or add to it with `sitewarc import`", err)
	case errors.Is(err, recompress.ErrIncomplete):
		return fmt.Errorf("%w; `sitewarc verify` on the site says what is lost", err)
	case errors.Is(err, recompress.ErrDamagedSource):
		return fmt.Errorf("%w. `sitewarc repair` mends a site, and `sitewarc import` takes the intact records of any file", err)
	}
	return err
}

func (c *recompressCmd) Run(ctx context.Context, a *app) error {
	if c.To == recompress.Solid || c.To == recompress.Max {
		// Packing holds a few large buffers, which are quick to collect and costly to hold twice.
		defer debug.SetGCPercent(debug.SetGCPercent(25))
	}
	observer := &fileObserver{console: a.console}
	stop := observer.show(a.console)
	opts := recompress.Options{To: c.To, Output: c.Output, Collections: c.Collections, FS: a.FS}
	summary, err := recompress.Run(ctx, c.Paths, opts, recompressObserver{observer})
	stop()
	if c.Output != "" {
		err = errors.Join(err, a.forgetTakedowns(ctx, c.Output))
	}
	if err != nil {
		return adviseRecompress(err)
	}
	if c.Output != "" && summary.Files > 0 {
		inputs, _ := layout.FindInputs(c.Paths...) // the run has reported any error
		if err := a.warnOfLogins(inputs.Sites); err != nil {
			return err
		}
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
			percent, ratio := 100*float64(s.After)/float64(max(s.Before, 1)), float64(s.Uncompressed)/float64(s.After)
			lines = append(lines, fmt.Sprintf("%-8s %s, %s to %s (%.0f%%); %.1f:1 against %s uncompressed",
				name+":", count(s.Files, "file"), size(s.Before), size(s.After), percent, ratio, size(s.Uncompressed)))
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
