package cmd

import (
	"context"
	"fmt"

	"sitewarc/archive/layout"
	"sitewarc/archive/remove"
	"sitewarc/archive/site"
)

type removeCmd struct {
	Site        string              `arg:"" help:"Site directory to remove from."`
	URLs        []string            `arg:"" optional:"" name:"url" help:"Exact URLs, all of whose captures go."`
	Collections []layout.Collection `placeholder:"LIST" help:"All of these of content, media and style; with URLs, only their captures in these."`
	Yes         bool                `help:"Remove them for good. Without it, they are only listed."`
}

func (*removeCmd) Help() string {
	return `Examples:

	sitewarc remove out/example.com http://example.com/photo.jpg
	sitewarc remove out/example.com --collections media --yes

No later run fetches what was removed, but import may replace it.`
}

func (c *removeCmd) Run(ctx context.Context, a *app) error {
	printer := &removalPrinter{fileObserver: fileObserver{console: a.console}, confirmed: c.Yes}
	stop := printer.show(a.console)
	request := remove.Request{URLs: c.URLs, Collections: c.Collections, Confirmed: c.Yes}
	s, err := remove.Run(ctx, c.Site, request, site.Options{Software: software, FS: a.FS}, printer)
	if stop(); err != nil {
		return err
	}
	a.summary("summary", s, removeLines(s)...)
	switch {
	case s.Captures == 0:
	case c.Yes:
		a.hint("Backups, exports, _utf8 folders and packed copies still hold them; packing again brings a packed copy up to date.")
	default:
		a.hint("Nothing was changed. Add --yes to remove them for good.")
	}
	if s.Failed > 0 {
		return errSomeFailed
	}
	return nil
}

func removeLines(s remove.Summary) []string {
	verb := "would remove"
	if s.Removed {
		verb = "removed"
	}
	lines := []string{fmt.Sprintf("%s: %s %s (%s) from %s", s.Site, verb, count(s.Captures, "capture"), size(s.Bytes), count(s.WARCs, "WARC"))}
	if s.Kept > 0 {
		lines = append(lines, "  Kept whole, though sharing a payload with those: "+count(s.Kept, "capture")+" of other URLs.")
	}
	return lines
}

type removalPrinter struct {
	fileObserver
	confirmed bool
}

func (p *removalPrinter) Found(c remove.Capture) {
	action := "remove"
	if c.Kept {
		action = "keep"
	}
	if !p.confirmed || !p.quiet {
		p.result("capture", c, fmt.Sprintf("%-6s %s %-7s %s", action, c.Timestamp, c.Collection, c.URL))
	}
}
