package cmd

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"sitewarc/archive/container"
	"sitewarc/archive/export"
	"sitewarc/archive/importer"
	"sitewarc/archive/layout"
	"sitewarc/archive/reader"
	"sitewarc/archive/site"
	"sitewarc/cdxj"
)

type importCmd struct {
	Sources []string       `arg:"" name:"source" help:"WARC, ARC or WACZ files of any tool, folders of them, or sites. With --as, plain files and folders."`
	Into    string         `required:"" placeholder:"SITE" help:"Site directory to add to; it is made if need be."`
	As      string         `placeholder:"URL" help:"Take the sources as plain files, whose folder is at this URL."`
	Date    period         `placeholder:"DATE" help:"With --as, the date that the files get (default: now)."`
	Site    siteFlags      `embed:""`
	Select  selectionFlags `embed:"" group:"Which captures (default: all):"`
}

func (*importCmd) Help() string {
	return `Examples:

	sitewarc import crawl.warc.gz --into out/example.com
	sitewarc import images --as example.com/images/ --into out/example.com

Importing twice adds nothing. Of a damaged file every intact record is taken, and the exit code is 2.`
}

func (c *importCmd) Run(ctx context.Context, a *app) error {
	observer := &fileObserver{console: a.console}
	stop := observer.show(a.console)
	summary, err := c.run(ctx, c.Site.options(a), observer)
	stop()
	if c.Into != "" {
		err = errors.Join(err, a.forgetTakedowns(ctx, c.Into))
	}
	if err != nil {
		return err
	}
	a.summary("summary", summary, importLines(summary)...)
	reportTakedowns(a.console, summary)
	if summary.Damaged+summary.Refused+len(summary.Takedowns) > 0 {
		return errSomeFailed
	}
	return nil
}

func (c *importCmd) run(ctx context.Context, opts site.Options, observer importer.Observer) (_ importer.Summary, err error) {
	selection, err := c.selection(observer)
	if err != nil {
		return importer.Summary{}, err
	}
	plain := importer.Plain{Paths: c.Sources, URL: c.As}
	switch {
	case c.As != "" && selection != nil:
		return importer.Summary{}, errors.New("--as takes every file that is named, so it goes with no flag that chooses captures")
	case c.Into == "":
		return importer.Summary{}, errors.New("name the site directory with --into SITE")
	case c.As == "" && c.Date.first != "":
		return importer.Summary{}, errors.New("--date goes with --as; the records of a WARC keep their own dates")
	case c.As == "":
		summary, err := importer.WARCs(ctx, c.Sources, selection, c.Into, opts, observer)
		if errors.Is(err, layout.ErrNoInputs) {
			err = fmt.Errorf("%w; for plain files, give their address with --as URL", err)
		} else if errors.Is(err, container.ErrNotArchive) {
			err = fmt.Errorf("%w; for a plain file, give its address with --as URL", err)
		}
		return summary, err
	case c.Date.first != "":
		if plain.Date, err = cdxj.ParseTimestamp(c.Date.first); err != nil {
			return importer.Summary{}, fmt.Errorf("--date: %w", err)
		}
	}
	return importer.Files(ctx, plain, c.Into, opts, observer)
}

// selection returns nil if no flag chooses captures.
func (c *importCmd) selection(observer importer.Observer) (*importer.Selection, error) {
	captures, err := c.Select.selection(true)
	if err != nil || reflect.DeepEqual(captures, reader.Selection{AllVersions: true}) {
		return nil, err
	}
	writeWhole := func(ctx context.Context, r *reader.Reader, captures reader.Selection, path string) error {
		_, err := export.Export(ctx, r, export.Options{
			Format: export.WARC, Output: path, Selection: captures, Software: software,
			Failed: func(c reader.Capture, err error) { observer.Failed(c.Path, err) }, // the import counts the damage
		})
		return err
	}
	return &importer.Selection{Selection: captures, WriteWhole: writeWhole}, nil
}

func importLines(s importer.Summary) []string {
	lines := []string{fmt.Sprintf("%s: %s added from %s (%d content, %d media, %d style); %s written", s.Site, count(s.Added, "capture"), count(s.Files, "file"),
		s.Collections[layout.Content], s.Collections[layout.Media], s.Collections[layout.Style], size(s.Written))}
	if s.Known > 0 {
		lines = append(lines, "  The site already had "+count(s.Known, "capture")+".")
	}
	if s.Orphans > 0 {
		lines = append(lines, "  "+count(s.Orphans, "revisit")+" with no original went to content, and will replay once that is imported too.")
	}
	if s.Withheld > 0 {
		lines = append(lines, "  Left out, as they were taken down: "+count(s.Withheld, "capture")+".")
	}
	if s.Removed > 0 {
		lines = append(lines, "  Removed, as a source has taken them down: "+count(s.Removed, "capture")+".")
	}
	if s.TakenDown > 0 {
		lines = append(lines, "  Added at URLs that had been taken down: "+count(s.TakenDown, "capture")+". Run `sitewarc remove` again if they must stay out.")
	}
	if s.Damaged > 0 {
		lines = append(lines, fmt.Sprintf("  Left out %s in %s, listed in %s.", count(s.BytesLost, "byte"), count(s.Damaged, "damaged range"), layout.Dir(s.Site).Damage()))
	}
	return lines
}

// urlsPerCommand keeps a command short enough to paste.
const urlsPerCommand = 50

// reportTakedowns spells out the removals that the sources have had and the site has not.
func reportTakedowns(c *console, s importer.Summary) {
	if len(s.Takedowns) == 0 || c.json { // the summary has them
		return
	}
	c.problem("", nil, fmt.Sprintf("%s has captures of its own of %s that a source has taken down. To remove those too, run:",
		s.Site, count(len(s.Takedowns), "page")))
	for some := range slices.Chunk(s.Takedowns, urlsPerCommand) {
		command := []string{"  sitewarc remove", shellWord(s.Site)}
		for _, t := range some {
			command = append(command, shellWord(t.URL))
		}
		c.problem("", nil, strings.Join(command, " ")+" --yes")
	}
}
