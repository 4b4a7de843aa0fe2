package cmd

import (
	"errors"
	"fmt"

	"sitewarc/archive/importer"
	"sitewarc/archive/layout"
	"sitewarc/archive/release"
	"sitewarc/archive/remove"
	"sitewarc/archive/site"
	"sitewarc/fetch/scope"
)

// withAdvice adds what the user can do about an error. The packages below say only what
// is wrong, since they know nothing of commands and flags.
func withAdvice(err error) error {
	if advice := adviceFor(err); advice != "" {
		return fmt.Errorf("%w; %s", err, advice)
	}
	return err
}

func adviceFor(err error) string {
	if repair, ok := errors.AsType[*layout.RepairError](err); ok {
		return "run `sitewarc repair " + shellWord(repair.Site) + "`"
	}
	if _, ok := errors.AsType[*site.ForeignWARCError](err); ok {
		return "move it out of the site, run `sitewarc repair`, import it, and try again"
	}
	switch {
	case errors.Is(err, release.ErrNoSite):
		return "make one of the files with `sitewarc import`"
	case errors.Is(err, layout.ErrPacked), errors.Is(err, layout.ErrRelease):
		return "make a working site of it with `sitewarc recompress --to gzip --output DIR`"
	case errors.Is(err, remove.ErrNothingNamed):
		return "name the URLs to remove, or choose captures with --prefix, --from, --to, --digest or --collections"
	case errors.Is(err, remove.ErrEmptyURL), errors.Is(err, remove.ErrNoHost):
		return "give each as `sitewarc ls` prints it"
	case errors.Is(err, importer.ErrBadURL):
		return "--as takes a whole http or https URL, such as http://example.com/images/"
	case errors.Is(err, importer.ErrQuery):
		return "name that file, or leave the query out of --as"
	case errors.Is(err, scope.ErrWildcardHost):
		return "name the domain alone, and add --subdomains"
	case errors.Is(err, importer.ErrDateTaken):
		return "give another --date, or first take that URL's captures out with `sitewarc remove`"
	case errors.Is(err, importer.ErrTakenDown):
		return "import another file, or delete its line in manifests/removed.jsonl"
	}
	return ""
}
