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
	"sitewarc/fetch/wiki"
)

// wikiRemoval carries a request to the XML dump, uploads, folder and table that were
// written along with a site.
type wikiRemoval struct {
	*app
	summary *remove.Summary // the site's; failures are added to it, and what matches here leaves its Unmatched
	found   int
}

func (w *wikiRemoval) run(ctx context.Context, site layout.Dir, request remove.Request) error {
	outputs, err := wiki.ReadRemembered(site)
	if outputs == nil {
		return err
	}
	if request.NamesVersions() {
		w.warn("dates and collections choose only among captures, so nothing goes from " + strings.Join(outputs.Paths(), ", ") +
			"; name a page or an upload without them to take it out there too")
		return nil
	}
	match, err := request.Matcher()
	if err != nil {
		return err
	}
	removal := wiki.Removal{
		Remembered: outputs, Site: site, FS: w.FS, ByDigest: len(request.Digests) > 0, Confirmed: request.Confirmed,
		Selects: func(url, digest string) bool {
			named := match(url, digest)
			w.summary.Unmatched = slices.DeleteFunc(w.summary.Unmatched, func(typed string) bool { return slices.Contains(named, typed) })
			return len(named) > 0
		},
		OnFound: func(f wiki.Found) { w.print(f, request.Confirmed) },
		OnFailed: func(output string, err error) {
			if errors.Is(err, wiki.ErrNotReached) {
				err = fmt.Errorf("%w; correct or delete the paths in %s, and run this again", err, wiki.RememberedPath(site))
			}
			w.summary.Failed++
			(&fileObserver{console: w.console}).Failed(output, err)
		},
	}
	removal.Run(ctx)
	return ctx.Err()
}

func (w *wikiRemoval) print(f wiki.Found, confirmed bool) {
	line := "remove " + cmp.Or(f.File, f.Title+" from "+f.Output)
	if f.Kept {
		line = "keep   " + f.File + ", as only its File page is named; its own address is " + cmp.Or(f.URL, "not known")
	} else {
		w.found++
	}
	if !confirmed || !w.quiet || f.Kept {
		w.result("wiki_item", f, line)
	}
}
