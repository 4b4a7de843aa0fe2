package cmd

import (
	"cmp"
	"context"
	"fmt"

	"sitewarc/archive/reader"
	"sitewarc/archive/search"
)

// grep's own exit codes.
const (
	exitNotFound  = exitCode(1)
	exitGrepError = 2
)

type grepCmd struct {
	startsAgain
	Pattern          string         `arg:"" help:"Regular expression, in RE2 syntax."`
	Paths            []string       `arg:"" name:"path" help:"Output roots, site directories or WARC files."`
	IgnoreCase       bool           `short:"i" help:"Match upper and lower case alike."`
	FixedStrings     bool           `short:"F" help:"Take the pattern as a literal string."`
	FilesWithMatches bool           `short:"l" xor:"output" help:"Print only the URL and date of each capture that matches."`
	Count            bool           `short:"c" xor:"output" help:"Print how many lines match, for each capture that has any."`
	Visible          bool           `help:"Search the title and visible text of pages, not their source."`
	Select           selectionFlags `embed:"" group:"Which captures (default: all):"`
}

func (*grepCmd) Help() string {
	return `Prints URL, date and line, separated by tabs, whatever a capture's charset and compression.
Exits 0 if anything matches, 1 if nothing does, and 2 on an error. Example:

	sitewarc grep -i 'tide (table|gauge)' ./out`
}

func (*grepCmd) errorCode() int { return exitGrepError }

func (c *grepCmd) Run(ctx context.Context, a *app) error {
	selection, err := c.Select.selection(true)
	if err != nil {
		return err
	}
	query := search.Query{Pattern: c.Pattern, Fixed: c.FixedStrings, IgnoreCase: c.IgnoreCase, Visible: c.Visible}
	if c.FilesWithMatches {
		query.MaxLines = 1
	}
	searcher, err := search.New(query)
	if err != nil {
		return fmt.Errorf("%w; -F takes it as a literal string", err)
	}
	r, err := a.read(ctx, func(resp *reader.Response) {
		if selection.Admits(resp.Capture) {
			searcher.Preview(ctx, resp)
		}
	}, c.Paths...)
	if err != nil {
		return err
	}
	defer r.Close()
	out := &grepOutput{grepCmd: c, listing: a.listing()}
	err = searcher.Run(ctx, r.Reader, r.Select(selection, r.All()), out.match, r.fail)
	if err = r.end(cmp.Or(err, out.endCapture(), out.Flush())); err == nil && out.lines == 0 {
		return exitNotFound
	}
	return err
}

// grepOutput prints matches as the flags ask.
type grepOutput struct {
	*grepCmd
	listing
	capture reader.Capture // of the last match
	lines   int            // that matched in it
}

type grepResult struct {
	URL       string  `json:"url"`
	Timestamp string  `json:"timestamp"`
	Line      int     `json:"line,omitempty"`
	Text      *string `json:"text,omitempty"`
	Count     int     `json:"count,omitempty"`
}

func (o *grepOutput) match(c reader.Capture, l search.Line) error {
	if c != o.capture {
		if err := o.endCapture(); err != nil {
			return err
		}
		o.capture, o.lines = c, 0
	}
	o.lines++
	result, where := grepResult{URL: c.URL, Timestamp: c.Timestamp}, c.URL+"\t"+c.Timestamp
	switch {
	case o.Count:
		return nil
	case o.FilesWithMatches:
		return o.add("capture", result, where)
	}
	result.Line, result.Text = l.Number, &l.Text
	return o.add("match", result, where+"\t"+l.Text)
}

func (o *grepOutput) endCapture() error {
	if c := o.capture; o.Count && o.lines > 0 {
		return o.add("count", grepResult{URL: c.URL, Timestamp: c.Timestamp, Count: o.lines}, fmt.Sprintf("%s\t%s\t%d", c.URL, c.Timestamp, o.lines))
	}
	return nil
}
