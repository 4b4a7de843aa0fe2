package cmd

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"sitewarc/archive/export"
	"sitewarc/archive/page"
)

type convertCmd struct {
	Input        string `required:"" placeholder:"PATH" help:"Folder that holds .body files, at any depth. It is never modified."`
	Output       string `placeholder:"PATH" help:"Folder to write (default: the input's name with _utf8, beside it)."`
	FromEncoding string `placeholder:"NAME" help:"Take all text to be in this charset, whatever it says."`
	Force        bool   `help:"Write into an output that exists."`
}

func (*convertCmd) Help() string {
	return `Example:

	sitewarc convert-utf8 --input ./out/example.com`
}

func (*convertCmd) interruptedNote() string {
	return "the copy is incomplete; run it again with --force"
}

func (c *convertCmd) Run(ctx context.Context, a *app) (err error) {
	options := export.ConvertOptions{Input: c.Input, Output: c.Output, Force: c.Force, Progress: new(export.Progress)}
	if c.FromEncoding != "" {
		if options.From, err = page.LookupCharset(c.FromEncoding); err != nil {
			return fmt.Errorf("--from-encoding: %w", err)
		}
	}
	stop := a.watchExport(options.Progress)
	report, err := export.Convert(ctx, options)
	stop()
	if err != nil {
		return withOutputAdvice(err)
	}
	for _, f := range report.Failures {
		a.problem("failure", f, fmt.Sprintf("failed: %s: %s", f.File, f.Reason))
	}
	lines := []string{fmt.Sprintf("%s: %d converted, %d binary, %d failed; %s copied",
		report.Output, report.Converted, report.Binary, report.Failed, count(report.Copied, "other file"))}
	for _, name := range slices.Sorted(maps.Keys(report.Encodings)) {
		lines = append(lines, fmt.Sprintf("  %d from %s", report.Encodings[name], name))
	}
	if report.TakenDown > 0 {
		lines = append(lines, fmt.Sprintf("  Deleted %s of an earlier run, because of a takedown.", count(report.TakenDown, "capture")))
	}
	if report.Failed+len(report.Warnings) > 0 {
		lines = append(lines, "  Failures and stray bytes are listed in "+filepath.Join(report.Output, export.ConversionReportFile)+".")
	}
	a.summary("summary", report, lines...)
	if report.Converted+report.Binary+report.Failed == 0 {
		a.notice("the input holds no .body file; for a site without its capture tree, use `sitewarc export`")
	}
	if report.Failed > 0 {
		return errSomeFailed
	}
	return nil
}
