package cmd

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"sitewarc/archive/disk"
	"sitewarc/archive/layout"
	"sitewarc/archive/parallel"
	"sitewarc/archive/reader"
)

type lsCmd struct {
	startsAgain
	Arguments []string       `arg:"" name:"path" help:"Output roots, site directories, or WARC or WACZ files. A URL prefix may follow them."`
	Select    selectionFlags `embed:"" group:"Which captures (default: all):"`
}

func (*lsCmd) Help() string {
	return `Prints the date, status, type and URL of each capture. With a URL prefix, it lists only the URLs that start with that, whatever their scheme, case or www. Example:

	sitewarc ls ./out example.com/blog/ --at 2010`
}

type listedCapture struct {
	URL        string            `json:"url"`
	Timestamp  string            `json:"timestamp"`
	Method     string            `json:"method,omitempty"` // unless it is GET
	Status     int               `json:"status,omitempty"`
	MIME       string            `json:"mime"`
	Digest     string            `json:"digest"`
	Revisit    bool              `json:"revisit"`
	Collection layout.Collection `json:"collection,omitempty"`
	File       string            `json:"file"`
	Offset     int64             `json:"offset"`
}

func (c *lsCmd) Run(ctx context.Context, a *app) error {
	selection, err := c.Select.selection(true)
	if err != nil {
		return err
	}
	paths, prefix := c.pathsAndPrefix()
	r, err := a.read(ctx, nil, paths...)
	if err != nil {
		return err
	}
	defer r.Close()
	type described struct {
		reader.Capture
		err error
	}
	out, listed := a.listing(), false
	err = parallel.Pipeline[reader.Capture, described]{
		Work: func(stored reader.Capture) (d described) {
			d.Capture, d.err = r.Describe(stored)
			return d
		},
		Emit: func(stored reader.Capture, d described) error {
			listed = true
			if d.err != nil {
				r.fail(stored, d.err)
			}
			status := "-"
			if d.Status != 0 {
				status = strconv.Itoa(d.Status)
			}
			line := fmt.Sprintf("%s  %3s  %-24s  %s", d.Timestamp, status, cmp.Or(d.MIME, "-"), d.URL)
			if d.Request.Method != "" {
				line += "  (" + d.Request.Method + ")"
			}
			return out.add("capture", listedCapture{
				d.URL, d.Timestamp, d.Request.Method, d.Status, d.MIME, d.Digest, stored.IsRevisit(), d.Collection, d.Path, d.Offset,
			}, line)
		},
	}.Run(ctx, r.Select(selection, r.Prefix(prefix)))
	if err == nil && !listed {
		a.notice(noMatch(prefix))
	}
	return r.end(cmp.Or(err, out.Flush()))
}

// pathsAndPrefix takes the last argument as a URL prefix, unless it names a further path.
// A site directory is named like its host, so in "ls . example.com" it adds no path.
func (c *lsCmd) pathsAndPrefix() (paths []string, prefix string) {
	paths, last := c.Arguments[:len(c.Arguments)-1], c.Arguments[len(c.Arguments)-1]
	overlaps := func(path string) bool { return disk.IsWithin(last, path) || disk.IsWithin(path, last) }
	if _, err := os.Stat(last); len(paths) == 0 || err == nil && !slices.ContainsFunc(paths, overlaps) {
		return c.Arguments, ""
	}
	return paths, last
}

func noMatch(prefix string) string {
	switch {
	case prefix == "":
		return "no capture matches"
	case strings.HasPrefix(prefix, "/"):
		return "no capture matches; a prefix starts with its host, as in example.com" + prefix
	}
	return fmt.Sprintf("no capture matches the URL prefix %.200q", prefix)
}
