package cmd

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"

	"sitewarc/archive/container"
	"sitewarc/archive/layout"
	"sitewarc/archive/parallel"
	"sitewarc/archive/reader"
)

type lsCmd struct {
	startsAgain
	Path   string         `arg:"" help:"Output root, site directory or WARC file."`
	Prefix string         `arg:"" optional:"" name:"url-prefix" help:"Only URLs that start with this, whatever their scheme, case or www."`
	Select selectionFlags `embed:"" group:"Which captures (default: all):"`
}

func (*lsCmd) Help() string {
	return `Prints the date, status, type and URL of each capture. Example:

	sitewarc ls ./out example.com/blog/ --at 2010`
}

type listedCapture struct {
	URL        string            `json:"url"`
	Timestamp  string            `json:"timestamp"`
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
	if _, err := os.Stat(c.Prefix); err == nil && container.IsFileName(c.Prefix) { // from a shell's *.warc.gz
		return fmt.Errorf("%s is a file, not a URL prefix; ls takes one path, so name the folder that holds the files", c.Prefix)
	}
	r, err := a.read(ctx, nil, c.Path)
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
			if listed = true; d.err != nil {
				r.fail(stored, d.err)
			}
			status := "-"
			if d.Status != 0 {
				status = strconv.Itoa(d.Status)
			}
			return out.add("capture",
				listedCapture{d.URL, d.Timestamp, d.Status, d.MIME, d.Digest, stored.IsRevisit(), d.Collection, d.Path, d.Offset},
				fmt.Sprintf("%s  %3s  %-24s  %s", d.Timestamp, status, cmp.Or(d.MIME, "-"), d.URL))
		},
	}.Run(ctx, r.Select(selection, r.Prefix(c.Prefix)))
	if err == nil && !listed {
		a.notice(c.noMatch())
	}
	return r.end(cmp.Or(err, out.Flush()))
}

func (c *lsCmd) noMatch() string {
	if strings.HasPrefix(c.Prefix, "/") {
		return "no capture matches; a prefix starts with its host, as in example.com" + c.Prefix
	}
	return "no capture matches"
}
