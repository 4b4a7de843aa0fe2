package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sitewarc/archive/layout"
	"sitewarc/archive/remove"
	"sitewarc/archive/site"
)

type removeCmd struct {
	Path        string              `arg:"" help:"Site directory, or an output root for all its sites."`
	URLs        []string            `arg:"" optional:"" name:"url" help:"Pages to remove, in every spelling: with http or https, www. or a session ID."`
	Yes         bool                `help:"Remove them for good. Without it, they are only listed."`
	Exact       bool                `help:"Take only the very URLs that are named, and no other spelling."`
	Prefix      []string            `sep:"none" placeholder:"URL" help:"Also every page that starts with this. Repeatable."`
	From        period              `placeholder:"DATE" help:"No capture before this date."`
	To          period              `placeholder:"DATE" help:"No capture after this date."`
	Digest      []string            `placeholder:"DIGEST" help:"Only captures with this payload, as ls --json or sha1sum prints it. Repeatable."`
	Collections []layout.Collection `placeholder:"LIST" help:"Only these of content, media and style."`
}

func (*removeCmd) Help() string {
	return `Examples:

	sitewarc remove out http://example.com/photo.jpg
	sitewarc remove out --prefix example.com/members/ --to 2010 --yes
	sitewarc remove out/example.com --collections media --yes

No later run fetches what was removed, but import may replace it.`
}

func (c *removeCmd) Run(ctx context.Context, a *app) error {
	if err := checkOrder(c.From, c.To, "--to"); err != nil {
		return err
	}
	if c.Exact && len(c.URLs) == 0 {
		return errors.New("--exact goes with URLs")
	}
	sites, err := findSites(c.Path)
	if err != nil {
		return err
	}
	var errs []error
	var unmatched []string // in every site so far
	found, failed := 0, 0
	for i, dir := range sites {
		s, err := c.removeFrom(ctx, a, dir)
		if errors.Is(err, remove.ErrNothingNamed) || errors.Is(err, remove.ErrEmptyURL) || errors.Is(err, remove.ErrNoHost) || ctx.Err() != nil {
			return cmp.Or(err, ctx.Err())
		}
		if err == nil {
			outside := wikiRemoval{app: a, summary: &s}
			err = outside.run(ctx, layout.Dir(dir), c.request())
			found += outside.found
		}
		if i == 0 {
			unmatched = s.Unmatched
		}
		unmatched = slices.DeleteFunc(unmatched, func(named string) bool { return !slices.Contains(s.Unmatched, named) })
		errs, found, failed = append(errs, err), found+s.Captures, failed+s.Failed
	}
	for _, named := range unmatched {
		(&fileObserver{console: a.console}).Failed(named, fmt.Errorf("there is no capture of %s to remove; `sitewarc ls` shows what there is", named))
	}
	if i := slices.IndexFunc(c.URLs, func(url string) bool { return strings.HasSuffix(url, "/") }); i >= 0 && len(c.Prefix) == 0 {
		a.hint(printable(c.URLs[i]) + " is only that one page. --prefix takes the pages below it too.")
	}
	switch {
	case found == 0:
	case c.Yes:
		a.hint("Backups still hold them. Copies and exports follow when you run the command that made them again.")
	default:
		a.hint("Nothing was changed. Add --yes to remove them for good.")
	}
	if err := errors.Join(errs...); err != nil || failed+len(unmatched) == 0 {
		return err
	}
	return errSomeFailed
}

func (c *removeCmd) request() remove.Request {
	return remove.Request{
		URLs: c.URLs, Exact: c.Exact, Prefixes: c.Prefix, From: c.From.first, To: c.To.last,
		Digests: c.Digest, Collections: c.Collections, Confirmed: c.Yes,
	}
}

func (c *removeCmd) removeFrom(ctx context.Context, a *app, dir string) (remove.Summary, error) {
	printer := &removalPrinter{fileObserver: fileObserver{console: a.console}, confirmed: c.Yes}
	stop := printer.show(a.console)
	s, err := remove.Run(ctx, dir, c.request(), site.Options{Software: software, FS: a.FS}, printer)
	stop()
	if errors.Is(err, layout.ErrPacked) || errors.Is(err, layout.ErrRelease) {
		// Not wrapped, as the usual advice to make a working site of it would leave this copy as it is.
		return s, errors.New(err.Error() + "; remove the captures from the site that it was made from, and repeat the command that made it")
	}
	if c.Yes {
		err = errors.Join(err, a.forgetTakedowns(ctx, dir))
	}
	if err == nil {
		a.summary("summary", s, removeLines(s)...)
	}
	return s, err
}

func removeLines(s remove.Summary) []string {
	verb := "would remove"
	if s.Removed {
		verb = "removed"
	}
	lines := []string{fmt.Sprintf("%s: %s %s (%s) from %s", s.Site, verb, count(s.Captures, "capture"), size(s.Bytes), count(s.WARCs, "WARC"))}
	if s.Kept > 0 {
		lines = append(lines, "  Kept whole, though sharing a payload with those: "+count(s.Kept, "capture")+".")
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
