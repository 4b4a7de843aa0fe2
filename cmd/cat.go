package cmd

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"sitewarc/archive/media"
	"sitewarc/archive/page"
	"sitewarc/archive/parallel"
	"sitewarc/archive/reader"
	"sitewarc/archive/record"
)

type catCmd struct {
	startsAgain
	Path    string `arg:"" help:"Output root, site directory or WARC file."`
	URL     string `arg:"" name:"url" help:"The capture's URL; the scheme may be left out."`
	At      period `placeholder:"DATE" help:"Take the latest capture at or before this date."`
	Headers bool   `help:"Print the status line and the headers first, as they are stored."`
	UTF8    bool   `name:"utf8" help:"Convert text to UTF-8, as is always done for a terminal."`
}

func (*catCmd) Help() string {
	return `Prints the body of a URL's latest successful capture, without its content coding. Example:

	sitewarc cat ./out example.com/logo.png --at 2010 > logo.png`
}

func (c *catCmd) Run(ctx context.Context, a *app) error {
	r, err := a.read(ctx, nil, c.Path)
	if err != nil {
		return err
	}
	defer r.Close()
	capture, err := r.Latest(c.URL, c.At.last)
	if errors.Is(err, reader.ErrNoCapture) {
		if c.At.last != "" {
			err = fmt.Errorf("%w at or before %s", err, day(c.At.last))
		}
		return fmt.Errorf("%w; `sitewarc ls %s` shows what there is", err, shellWord(c.Path))
	} else if err != nil {
		return err
	}
	resp, err := r.Open(capture)
	if err != nil {
		return err
	}
	defer resp.Close()
	if !record.Successful(resp.Head.Status) || !capture.Is(c.URL) && strings.Contains(c.URL, "://") {
		a.notice(fmt.Sprintf("this is %s at %s, with status %d", capture.URL, capture.Timestamp, resp.Head.Status))
	}
	err = c.print(ctx, a.Stdout, resp)
	if resp.Truncated { // which only reading may have shown
		a.notice("this is only the start of the payload; its record has no more")
	}
	return r.end(err)
}

func (c *catCmd) print(ctx context.Context, w io.Writer, resp *reader.Response) error {
	var head string
	if c.Headers {
		head = string(resp.Head.Bytes())
	}
	body, onTerminal := io.Reader(resp), terminalWidth(w) > 0
	if c.UTF8 || onTerminal {
		text, err := page.NewDecoder(resp, resp.Capture.URL, resp.ContentType(), page.DecodeOptions{Redeclare: c.UTF8})
		if err != nil {
			return err
		}
		body = text
		if onTerminal && text.Format == media.Binary {
			body = strings.NewReader("(The body is binary. Redirect the output to save it.)\n")
		}
	}
	body = io.MultiReader(strings.NewReader(head), parallel.Interruptible(ctx, body))
	if onTerminal {
		return showText(w, body)
	}
	_, err := io.Copy(w, body)
	return err
}

// showText copies text to a terminal, on which none of it can act.
func showText(w io.Writer, text io.Reader) error {
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, page.MaxSize)
	for lines.Scan() {
		if _, err := fmt.Fprintln(w, printable(lines.Text())); err != nil {
			return err
		}
	}
	return lines.Err()
}
