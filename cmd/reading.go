package cmd

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"

	"sitewarc/archive/capture"
	"sitewarc/archive/layout"
	"sitewarc/archive/reader"
)

// selectionFlags are embedded by the commands that read captures.
type selectionFlags struct {
	At          period              `placeholder:"DATE" xor:"versions" help:"Only each URL's latest successful capture at or before this date: 2005, 200503, 2005-03-01 or YYYYMMDDhhmmss."`
	Latest      bool                `xor:"versions" help:"Only each URL's latest successful capture."`
	AllVersions bool                `xor:"versions" help:"Every capture, with redirects and errors."`
	From        period              `placeholder:"DATE" help:"No capture before this date."`
	To          period              `placeholder:"DATE" help:"No capture after this date."`
	Include     patterns            `placeholder:"RE" help:"Only URLs that match. Repeatable."`
	Exclude     patterns            `placeholder:"RE" help:"No URLs that match. Repeatable."`
	Collections []layout.Collection `placeholder:"LIST" help:"Only these of content, media and style."`
}

// selection takes all versions or only the latest, as the command does when no flag says.
func (f *selectionFlags) selection(allByDefault bool) (reader.Selection, error) {
	return reader.Selection{
		At: f.At.last, From: f.From.first, To: f.To.last,
		AllVersions: f.AllVersions || allByDefault && !f.Latest && f.At.last == "",
		Include:     f.Include, Exclude: f.Exclude, Collections: f.Collections,
	}, cmp.Or(checkOrder(f.From, f.To, "--to"), checkOrder(f.From, f.At, "--at"))
}

// A reading is a command's archive, and its record of what could not be read.
type reading struct {
	*reader.Reader
	console *console
	failed  bool
}

// read opens a command's PATH arguments, and reports the damage met in files
// without an index. preview may be nil. The caller must close the result.
func (a *app) read(ctx context.Context, preview func(*reader.Response), paths ...string) (*reading, error) {
	r, err := reader.OpenWithPreview(ctx, preview, paths...)
	if err != nil {
		return nil, err
	}
	for _, passed := range r.PassedOver {
		a.notice(passed.String())
	}
	for _, behind := range r.Behind {
		a.notice(withAdvice(behind).Error())
	}
	for _, path := range r.Undated {
		a.notice(capture.UndatedNotice(path))
	}
	if len(r.Damaged) > 0 {
		a.printError(errors.Join(r.Damaged...))
	}
	return &reading{r, a.console, len(r.Damaged) > 0}, nil
}

// fail reports a capture that cannot be read.
func (r *reading) fail(c reader.Capture, err error) {
	r.failed, err = true, withAdvice(err)
	r.console.problem("failure", struct {
		URL       string `json:"url"`
		Timestamp string `json:"timestamp"`
		Reason    string `json:"reason"`
	}{c.URL, c.Timestamp, err.Error()}, fmt.Sprintf("failed: %s %s: %v", c.Timestamp, c.URL, err))
}

// end returns the command's error, given that of its work.
func (r *reading) end(err error) error {
	if err == nil && r.failed {
		return errSomeFailed
	}
	return err
}

// A listing prints results that may run to millions of lines, and unlike the
// console it tells when they could not be written. The caller must flush it.
type listing struct {
	*bufio.Writer
	json, live bool
}

func (a *app) listing() listing {
	return listing{bufio.NewWriterSize(a.Stdout, 64<<10), a.json, terminalWidth(a.Stdout) > 0}
}

func (l listing) add(kind string, value any, line string) (err error) {
	if l.json {
		_, err = l.Write(jsonLine(kind, value))
	} else {
		_, err = l.WriteString(printable(line) + "\n")
	}
	if err == nil && l.live {
		err = l.Flush()
	}
	return err
}

// startsAgain is embedded by commands that cannot go on from where they were interrupted.
type startsAgain struct{}

func (startsAgain) interruptedNote() string { return "the output is incomplete" }
