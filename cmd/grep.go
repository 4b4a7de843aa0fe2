package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/alecthomas/kong"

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
	Pattern *string  `arg:"" optional:"" help:"Regular expression, in RE2 syntax. Leave it out after -e."`
	Paths   []string `arg:"" optional:"" name:"path" help:"Output roots, site directories, or WARC or WACZ files."`

	IgnoreCase   bool         `short:"i" group:"What matches:" help:"Match upper and lower case alike."`
	FixedStrings bool         `short:"F" group:"What matches:" help:"Take the pattern as a literal string."`
	WordRegexp   bool         `short:"w" group:"What matches:" help:"Match only whole words."`
	Visible      bool         `group:"What matches:" help:"Search the title and visible text of pages, not their source."`
	Regexp       grepPatterns `short:"e" placeholder:"PATTERN" group:"What matches:" help:"A pattern. Repeat it to match any of several."`
	InvertMatch  bool         `short:"v" group:"What matches:" help:"Select the lines that do not match."`

	FilesWithMatches  bool    `short:"l" xor:"output" group:"What is printed:" help:"Only the URL and date of each capture that matches."`
	FilesWithoutMatch bool    `short:"L" xor:"output" group:"What is printed:" help:"Only those of each text that does not."`
	Count             bool    `short:"c" xor:"output" group:"What is printed:" help:"How many lines match, for each capture that has any."`
	OnlyMatching      bool    `short:"o" group:"What is printed:" help:"Each match by itself."`
	LineNumber        bool    `short:"n" group:"What is printed:" help:"Each line's number, before its text."`
	Silent            bool    `short:"q" group:"What is printed:" help:"Nothing; stop at the first match."`
	MaxCount          *uint32 `short:"m" placeholder:"N" group:"What is printed:" help:"At most this many lines of each capture."`
	AfterContext      *uint16 `short:"A" placeholder:"N" group:"What is printed:" help:"Also this many lines after each."`
	BeforeContext     *uint16 `short:"B" placeholder:"N" group:"What is printed:" help:"Also this many lines before each."`
	Context           uint16  `short:"C" placeholder:"N" group:"What is printed:" help:"Also this many lines on either side."`
	WholeLines        bool    `group:"What is printed:" help:"All of a long line, not only what surrounds its matches."`

	Recursive bool `short:"r" hidden:""` // typed from habit; folders are always searched

	Colors colorFlag      `embed:"" group:"What is printed:"`
	Select selectionFlags `embed:"" group:"Which captures (default: all):"`
}

// grepPatterns takes any argument as a value, since -e is how to give a pattern that starts with a dash.
type grepPatterns []string

func (p *grepPatterns) Decode(ctx *kong.DecodeContext) error {
	token := ctx.Scan.Pop()
	if token.IsEOL() {
		return errors.New("expected a pattern")
	}
	*p = append(*p, fmt.Sprint(token.Value))
	return nil
}

func (*grepCmd) Help() string {
	return `Prints URL, date and line, separated by tabs, whatever a capture's charset and compression.
Exits 0 if anything matches, 1 if nothing does, and 2 on an error. Example:

	sitewarc grep -i 'tide (table|gauge)' ./out`
}

func (*grepCmd) errorCode() int { return exitGrepError }

// operands returns the patterns and the paths. After -e, the first argument is a path too.
func (c *grepCmd) operands() (patterns, paths []string, err error) {
	switch {
	case c.Pattern != nil && len(c.Regexp) > 0:
		return c.Regexp, append([]string{*c.Pattern}, c.Paths...), nil
	case c.Pattern != nil && len(c.Paths) > 0:
		return []string{*c.Pattern}, c.Paths, nil
	}
	return nil, nil, errors.New("expected a pattern and then a path (see `sitewarc grep --help`)")
}

func (c *grepCmd) query(patterns []string, asJSON bool) search.Query {
	q := search.Query{
		Pattern: patterns[0], Others: patterns[1:], Fixed: c.FixedStrings, IgnoreCase: c.IgnoreCase,
		WholeWords: c.WordRegexp, Invert: c.InvertMatch, Visible: c.Visible, ReportNone: c.FilesWithoutMatch,
	}
	if c.MaxCount != nil {
		q.MaxLines = int(min(*c.MaxCount, math.MaxInt32))
	}
	switch {
	case c.Silent, c.FilesWithMatches, c.FilesWithoutMatch:
		q.MaxLines = 1
	case c.Count:
	case c.OnlyMatching:
		q.OnlyMatches = true
	default:
		q.Before, q.After = int(*cmp.Or(c.BeforeContext, &c.Context)), int(*cmp.Or(c.AfterContext, &c.Context))
		q.Ranges = !asJSON
	}
	return q
}

func (c *grepCmd) Run(ctx context.Context, a *app) error {
	selection, err := c.Select.selection(true)
	if err != nil {
		return err
	}
	patterns, paths, err := c.operands()
	if err != nil {
		return err
	}
	query := c.query(patterns, a.json)
	searcher, err := search.New(query)
	if err != nil && !c.FixedStrings {
		return fmt.Errorf("%w; -F takes it as a literal string", err)
	} else if err != nil {
		return err
	}
	if c.MaxCount != nil && *c.MaxCount == 0 {
		return exitNotFound
	}
	r, err := a.read(ctx, func(resp *reader.Response) {
		if selection.Admits(resp.Capture) {
			searcher.Preview(ctx, resp)
		}
	}, paths...)
	if err != nil {
		return err
	}
	defer r.Close()
	out := &grepOutput{grepCmd: c, listing: a.listing(), styler: c.Colors.styler(a), hasContext: query.Before+query.After > 0}
	err = searcher.Run(ctx, r.Reader, r.Select(selection, r.All()), out.report, r.fail)
	if errors.Is(err, errFirstMatch) {
		return nil
	}
	err = r.end(cmp.Or(err, out.endCapture(), out.Flush()))
	if err == nil && !out.matched {
		return exitNotFound
	}
	return err
}

// errFirstMatch ends a search under -q.
var errFirstMatch = errors.New("a line matches")

// grepOutput prints lines as the flags ask.
type grepOutput struct {
	*grepCmd
	listing
	styler
	hasContext bool

	matched  bool           // in any capture
	printed  bool           // any line
	capture  reader.Capture // of the last line
	number   int            // of the last line, or 0 at the start of a capture
	selected int            // lines in that capture
}

type grepResult struct {
	URL       string  `json:"url"`
	Timestamp string  `json:"timestamp"`
	Line      int     `json:"line,omitempty"`
	Text      *string `json:"text,omitempty"`
	Count     int     `json:"count,omitempty"`
}

func (o *grepOutput) report(c reader.Capture, l search.Line) error {
	if c != o.capture {
		if err := o.endCapture(); err != nil {
			return err
		}
		o.capture, o.number, o.selected = c, 0, 0
	}
	if l.Kind == search.Selected {
		o.matched = true
		o.selected++
	}
	switch {
	case o.Silent && o.matched:
		return errFirstMatch
	case o.Silent, o.Count, o.FilesWithoutMatch && l.Kind != search.None:
		return nil
	case o.FilesWithMatches, o.FilesWithoutMatch:
		return o.print("capture", grepResult{}, "")
	}
	return o.printLine(l)
}

func (o *grepOutput) printLine(l search.Line) error {
	if o.json && l.Kind == search.Context {
		return o.print("context", grepResult{Line: l.Number, Text: &l.Text}, "")
	} else if o.json {
		return o.print("match", grepResult{Line: l.Number, Text: &l.Text}, "")
	}
	if o.hasContext && o.printed && (o.number == 0 || l.Number > o.number+1) {
		fmt.Fprintln(o, "--")
	}
	o.printed, o.number = true, l.Number
	if !o.WholeLines && !o.OnlyMatching {
		l = l.Excerpt()
	}
	text := "\t" + markRanges(o.styler, l.Text, l.Ranges)
	if o.LineNumber {
		text = "\t" + strconv.Itoa(l.Number) + text
	}
	return o.print("", grepResult{}, text)
}

func (o *grepOutput) endCapture() error {
	if o.Count && o.selected > 0 {
		return o.print("count", grepResult{Count: o.selected}, "\t"+strconv.Itoa(o.selected))
	}
	return nil
}

// print prints the capture's URL and date with a result, or with text that is printable already.
func (o *grepOutput) print(kind string, result grepResult, text string) error {
	result.URL, result.Timestamp = o.capture.URL, o.capture.Timestamp
	if o.json {
		return o.add(kind, result, "")
	}
	_, err := o.WriteString(o.style(urlStyle, result.URL) + "\t" + o.style(dateStyle, result.Timestamp) + text + "\n")
	if err == nil && o.live {
		err = o.Flush()
	}
	return err
}
