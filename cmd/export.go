package cmd

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"

	"sitewarc/archive/export"
)

type exportCmd struct {
	Paths  []string       `arg:"" name:"path" help:"Output roots, site directories, or WARC or WACZ files."`
	Output string         `required:"" placeholder:"PATH" help:"Directory or file to write. A name that ends in .wacz, .warc.gz or .jsonl chooses that format, and one that ends in .zip gets the directory zipped."`
	Format *export.Format `enum:"tree,text,site,wacz,warc,jsonl" placeholder:"FORMAT" help:"One of the formats above (default: tree)."`
	Force  bool           `help:"Write into a directory that is not empty, or replace the file."`
	Select selectionFlags `embed:"" group:"Which captures (default: the latest for tree, text and site, and all for the others):"`

	Raw          bool    `group:"For some formats:" help:"tree: keep text in its own charset."`
	BaseURL      string  `group:"For some formats:" name:"base-url" placeholder:"URL" help:"site: make a copy for hosting at this address, with a sitemap and redirects."`
	MissingLinks *string `group:"For some formats:" enum:"original,wayback" placeholder:"WHERE" help:"site: where links to unsaved pages lead: original (the default) or wayback."`
	MainPage     string  `group:"For some formats:" placeholder:"URL" help:"site, wacz: the home page (default: the site's top page)."`
	Title        string  `group:"For some formats:" placeholder:"TEXT" help:"wacz: its title (default: the home page's)."`
	Description  string  `group:"For some formats:" placeholder:"TEXT" help:"wacz: its description."`
}

func (*exportCmd) Help() string {
	return `Formats:

	tree   files under the site's own names, with text in UTF-8
	text   the same, with only what each page says
	site   a copy to browse offline, or to host
	wacz   one file for ReplayWeb.page
	warc   one WARC that needs no other, with its index
	jsonl  a line of JSON for each capture; --output - prints them

Example:

	sitewarc export ./out --format site --at 2010 --output ./copy`
}

func (*exportCmd) interruptedNote() string {
	return "the export is incomplete; run it again with --force"
}

func (c *exportCmd) format() export.Format {
	if c.Format != nil {
		return *c.Format
	}
	return export.FormatOf(c.Output)
}

// checkFlags refuses a flag that the format would ignore.
func (c *exportCmd) checkFlags() error {
	for _, flag := range []struct {
		name   string
		given  bool
		format export.Format
	}{
		{"--raw", c.Raw, export.Tree},
		{"--base-url", c.BaseURL != "", export.Site},
		{"--missing-links", c.MissingLinks != nil, export.Site},
		{"--title", c.Title != "", export.WACZ},
		{"--description", c.Description != "", export.WACZ},
		{"--output -", c.Output == "-", export.JSONL},
	} {
		if flag.given && c.format() != flag.format {
			return fmt.Errorf("%s goes only with --format %s", flag.name, flag.format)
		}
	}
	if c.MainPage != "" && c.format() != export.WACZ && c.format() != export.Site {
		return errors.New("--main-page goes only with --format site or wacz")
	}
	if c.BaseURL != "" {
		u, err := url.Parse(c.BaseURL)
		if err != nil || !slices.Contains([]string{"http", "https"}, u.Scheme) || u.Host == "" ||
			u.User != nil || u.RawQuery != "" || u.ForceQuery || u.Fragment != "" {
			return errors.New("--base-url must be the address of a folder on the web, such as https://archive.example.org/forum/")
		}
	}
	return nil
}

func (c *exportCmd) Run(ctx context.Context, a *app) error {
	selection, err := c.Select.selection(!c.format().IsFolder())
	if err != nil {
		return err
	}
	if err := c.checkFlags(); err != nil {
		return err
	}
	options := export.Options{
		Format: c.format(), Output: c.Output, Selection: selection, Raw: c.Raw, Force: c.Force, Software: software,
		BaseURL: c.BaseURL, LinkToWayback: c.MissingLinks != nil && *c.MissingLinks == "wayback",
		MainPage: c.MainPage, Title: c.Title, Description: c.Description,
	}
	if c.Output == "-" {
		options.Stream = a.Stdout
	}
	if err := options.CheckOutput(); err != nil { // before files without an index are read
		return c.withAdvice(err)
	}
	r, err := a.read(ctx, nil, c.Paths...)
	if err != nil {
		return err
	}
	defer r.Close()
	if err := a.warnOfLogins(r.Sites); err != nil {
		return err
	}
	options.Failed, options.Progress = r.fail, new(export.Progress)
	if options.Stream != nil { // nothing else may be printed among the lines
		_, err := export.Export(ctx, r.Reader, options)
		return r.end(c.withAdvice(err))
	}
	stop := a.watchExport(options.Progress)
	report, err := export.Export(ctx, r.Reader, options)
	stop()
	if report.TakenDown > 0 {
		a.notice(fmt.Sprintf("deleted %s of an earlier export, because of a takedown", count(report.TakenDown, "file")))
	}
	if err != nil {
		return c.withAdvice(err)
	}
	c.printSummary(a, options, report)
	return r.end(nil)
}

func (c *exportCmd) withAdvice(err error) error {
	switch {
	case errors.Is(err, export.ErrNothingSelected):
		return fmt.Errorf("%w; `sitewarc ls` shows what there is", err)
	case errors.Is(err, export.ErrNoMainPage):
		return fmt.Errorf("--main-page %w; `sitewarc ls` shows what there is", err)
	case !errors.Is(err, export.ErrNotFile) && !errors.Is(err, export.ErrWrongExtension):
		return withOutputAdvice(err)
	case c.format().IsFolder():
		return fmt.Errorf("%w; --format %s writes a directory, or a ZIP file if --output ends in .zip", err, c.format())
	case c.format() == export.WARC:
		return fmt.Errorf("%w; --format warc writes one file, so give --output a name that ends in .warc.gz", err)
	}
	return fmt.Errorf("%w; --format %s writes one file, so give --output a name that ends in .%[2]s", err, c.format())
}

// withOutputAdvice adds what to do about an output that was refused.
func withOutputAdvice(err error) error {
	switch {
	case errors.Is(err, export.ErrOutputExists), errors.Is(err, export.ErrOutputNotEmpty):
		return fmt.Errorf("%w; choose another --output, or pass --force to write there", err)
	case errors.Is(err, export.ErrNotFolder), errors.Is(err, export.ErrOverlapsInput):
		return fmt.Errorf("%w; choose another --output", err)
	}
	return err
}

func (c *exportCmd) printSummary(a *app, options export.Options, report export.Report) {
	noun := "capture"
	if c.format().IsFolder() {
		noun = "file"
	}
	lines := []string{fmt.Sprintf("%s: %s, %s", c.Output, count(report.Written, noun), size(report.Bytes))}
	if report.Failed > 0 {
		lines[0] += fmt.Sprintf("; %s could not be read", count(report.Failed, "capture"))
	}
	note := func(applies bool, format string, args ...any) {
		if applies {
			lines = append(lines, "  "+fmt.Sprintf(format, args...))
		}
	}
	marked := ""
	if c.format().IsFolder() {
		marked = ", marked as truncated in " + export.ManifestFile
	}
	note(c.format() == export.WARC, "Its index is %s.", export.IndexOf(c.Output))
	note(report.MainPage != "", "The home page is %s; --main-page chooses another.", report.MainPage)
	note(report.Missing > 0, "Pages lack %s, listed in %s.", count(report.Missing, "requisite"), filepath.Join(c.Output, export.MissingFile))
	note(report.NeedScripts > 0, "Scripts build %s, which may stay empty in this copy; `sitewarc serve` and a WACZ run them.",
		count(report.NeedScripts, "page"))
	note(report.Truncated > 0, "Only the start is there of %s%s.", count(report.Truncated, "capture"), marked)
	note(report.Undecoded > 0, "Some bytes fit no charset in %s, marked in %s; --raw keeps them.",
		count(report.Undecoded, "file"), export.ManifestFile)
	note(report.Unlisted > 0, "ReplayWeb.page's list and search leave out %s, which still open by link or URL.",
		count(report.Unlisted, "page version"))
	a.summary("summary", struct {
		Output string `json:"output"`
		export.Report
	}{c.Output, report}, lines...)
	switch {
	case c.BaseURL != "":
		a.hint(fmt.Sprintf("Serve its files at %s. Redirects from the original URLs are in %s and %s.",
			c.BaseURL, export.RedirectsFile, export.NginxFile))
	case c.format() == export.Site && !options.IsZipped():
		a.hint("Open " + filepath.Join(c.Output, export.IndexFile) + " in a browser.")
	}
}
