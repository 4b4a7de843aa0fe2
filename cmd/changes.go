package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"sitewarc/archive/layout"
	"sitewarc/archive/reader"
)

type changesCmd struct {
	startsAgain
	Paths       []string            `arg:"" name:"path" help:"Output roots, site directories, or WARC or WACZ files."`
	From        period              `required:"" placeholder:"DATE" help:"Compare the site as it was at the end of this year, month, day or second."`
	To          period              `placeholder:"DATE" help:"With the site at the end of this one (default: its latest captures)."`
	Visible     bool                `help:"Count an HTML page as changed only if its title or visible text has."`
	Include     patterns            `placeholder:"RE" help:"Only URLs that match. Repeatable."`
	Exclude     patterns            `placeholder:"RE" help:"No URLs that match. Repeatable."`
	Collections []layout.Collection `placeholder:"LIST" help:"Only these of content, media and style."`
}

func (*changesCmd) Help() string {
	return `Prints each page that appeared, changed or went, with the dates of the two captures that show it. Example:

	sitewarc changes ./out --from 2010 --to 2015 --collections content`
}

type listedChange struct {
	Change   reader.ChangeKind `json:"change"`
	URL      string            `json:"url"`
	Before   string            `json:"before,omitempty"`
	After    string            `json:"after"`
	Status   int               `json:"status,omitempty"` // of a page that went
	Redirect string            `json:"redirect,omitempty"`
}

func (c *changesCmd) Run(ctx context.Context, a *app) error {
	if c.To.last != "" && c.To.last <= c.From.last {
		return errors.New("--to must end later than --from, since each stands for the end of its period; " +
			"for the changes of 2010, give --from 2009 --to 2010")
	}
	r, err := a.read(ctx, nil, c.Paths...)
	if err != nil {
		return err
	}
	defer r.Close()
	comparison := reader.Comparison{
		Pages: reader.Selection{Include: c.Include, Exclude: c.Exclude, Collections: c.Collections},
		From:  c.From.last, To: c.To.last, Visible: c.Visible,
	}
	out := a.listing()
	counts := map[reader.ChangeKind]int{reader.Appeared: 0, reader.Changed: 0, reader.Went: 0, reader.Unchanged: 0, reader.Unchecked: 0}
	err = r.Changes(ctx, comparison, func(change reader.Change) error {
		counts[change.Kind]++
		if change.Err != nil {
			r.fail(change.After, change.Err)
		}
		if change.Kind == reader.Unchanged || change.Kind == reader.Unchecked {
			return nil
		}
		listed, line := describeChange(change)
		return out.add("change", listed, line)
	})
	if err := cmp.Or(err, out.Flush()); err != nil {
		return err
	}
	if a.json {
		a.summary("summary", counts)
	} else { // on stderr, so that a pipe gets only the pages
		a.notice(fmt.Sprintf("%d appeared, %d changed, %d went; %d stayed the same, and %d had no capture between the dates",
			counts[reader.Appeared], counts[reader.Changed], counts[reader.Went], counts[reader.Unchanged], counts[reader.Unchecked]))
	}
	return r.end(nil)
}

func describeChange(c reader.Change) (listedChange, string) {
	listed := listedChange{Change: c.Kind, URL: c.After.URL, Before: c.Before.Timestamp, After: c.After.Timestamp, Redirect: c.Redirect}
	line := fmt.Sprintf("%-8s  %-14s  %s  %s", c.Kind, cmp.Or(listed.Before, "-"), listed.After, listed.URL)
	if c.Kind == reader.Went {
		listed.Status = c.After.Status
		line += fmt.Sprintf("  %d", listed.Status)
	}
	if c.Redirect != "" {
		line += " " + c.Redirect
	}
	return listed, line
}
