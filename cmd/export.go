package cmd

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"sitewarc/archive/export"
)

type exportCmd struct {
	Paths  []string       `arg:"" name:"path" help:"Output roots, site directories or WARC files."`
	Output string         `required:"" placeholder:"PATH" help:"Directory to write, or for wacz the file."`
	Format *export.Format `enum:"tree,text,site,wacz" placeholder:"FORMAT" help:"tree: files as the site named them, text in UTF-8 (the default); text: only what pages say; site: a copy to browse offline; wacz: one file for ReplayWeb.page (the default for an output named *.wacz)."`
	Raw    bool           `help:"In a tree, keep text in its own charset."`
	Force  bool           `help:"Write into a directory that is not empty, or replace the file."`
	Select selectionFlags `embed:"" group:"Which captures (default: the latest, but for wacz all):"`
}

func (*exportCmd) Help() string {
	return `Example:

	sitewarc export ./out --format site --at 2010 --output ./copy`
}

func (*exportCmd) interruptedNote() string {
	return "the export is incomplete; run it again with --force"
}

func (c *exportCmd) format() export.Format {
	switch {
	case c.Format != nil:
		return *c.Format
	case strings.EqualFold(filepath.Ext(c.Output), ".wacz"):
		return export.WACZ
	}
	return export.Tree
}

func (c *exportCmd) Run(ctx context.Context, a *app) error {
	selection, err := c.Select.selection(c.format() == export.WACZ)
	if err != nil {
		return err
	}
	if c.Raw && c.format() != export.Tree {
		return errors.New("--raw goes only with --format tree")
	}
	options := export.Options{Format: c.format(), Output: c.Output, Selection: selection, Raw: c.Raw, Force: c.Force, Software: software}
	if err := options.CheckOutput(); err != nil { // before files without an index are read
		return withOutputAdvice(err)
	}
	r, err := a.read(ctx, nil, c.Paths...)
	if err != nil {
		return err
	}
	defer r.Close()
	options.Failed, options.Progress = r.fail, new(export.Progress)
	stop := a.watchExport(options.Progress)
	report, err := export.Export(ctx, r.Reader, options)
	stop()
	if errors.Is(err, export.ErrNothingSelected) {
		return fmt.Errorf("%w; `sitewarc ls` shows what there is", err)
	} else if err != nil {
		return withOutputAdvice(err)
	}
	c.printSummary(a, report)
	return r.end(nil)
}

// withOutputAdvice adds what to do about an output that was refused.
func withOutputAdvice(err error) error {
	switch {
	case errors.Is(err, export.ErrOutputExists), errors.Is(err, export.ErrOutputNotEmpty):
		return fmt.Errorf("%w; choose another --output, or pass --force to write there", err)
	case errors.Is(err, export.ErrNotFile), errors.Is(err, export.ErrWrongExtension):
		return fmt.Errorf("%w; a WACZ is one file, so give --output a name that ends in .wacz", err)
	case errors.Is(err, export.ErrNotFolder), errors.Is(err, export.ErrOverlapsInput):
		return fmt.Errorf("%w; choose another --output", err)
	}
	return err
}

func (c *exportCmd) printSummary(a *app, report export.Report) {
	written := count(report.Written, "file")
	if c.format() == export.WACZ {
		written = count(report.Written, "capture")
	}
	lines := []string{fmt.Sprintf("%s: %s, %s", c.Output, written, size(report.Bytes))}
	if report.Failed > 0 {
		lines[0] += fmt.Sprintf("; %s could not be read", count(report.Failed, "capture"))
	}
	if report.Missing > 0 {
		lines = append(lines, fmt.Sprintf("  Pages lack %s, listed in %s.", count(report.Missing, "requisite"), filepath.Join(c.Output, export.MissingFile)))
	}
	if report.Truncated > 0 {
		line := "  Only the start is there of " + count(report.Truncated, "capture")
		if c.format() != export.WACZ {
			line += ", marked as truncated in " + export.ManifestFile
		}
		lines = append(lines, line+".")
	}
	if report.Undecoded > 0 {
		lines = append(lines, fmt.Sprintf("  Some bytes fit no charset in %s, marked in %s; --raw keeps them.", count(report.Undecoded, "file"), export.ManifestFile))
	}
	a.summary("summary", struct {
		Output string `json:"output"`
		export.Report
	}{c.Output, report}, lines...)
	if c.format() == export.Site {
		a.hint("Open " + filepath.Join(c.Output, export.IndexFile) + " in a browser.")
	}
}
