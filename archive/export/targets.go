package export

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"sitewarc/archive/media"
	"sitewarc/archive/page"
	"sitewarc/archive/reader"
	"sitewarc/archive/record"
	"sitewarc/archive/weburl"
	"sitewarc/cdxj"
)

// Bounds on the search for a link's target.
const (
	maxRedirects = 10
	maxAttempts  = 8 // captures of one URL that turn out to lead nowhere
)

// A target is the file that a link leads to.
type target struct {
	file
	date  string    // for which its own links are looked up
	use   media.Use // that it is written for
	extra bool      // it is not in the plan, but a page needs this version
}

// targets finds where the links of a site lead. It is safe for concurrent use
// after indexPlan.
type targets struct {
	reader  *reader.Reader
	codec   *captureCodec
	scratch string
	// Requisites come from any date, and from outside the pages that are included.
	requisites reader.Selection
	names      *cdxj.File // the plan, by SURT key

	planned      cache[string, []version]
	archived     cache[string, []version]
	details      cache[detailKey, detail]
	fingerprints cache[string, string]
}

// A version is a capture that a link may lead to. It has a name if it is planned.
type version struct {
	file
	exact bool // of the link's very URL, not one that only shares its key
}

// A detail is what must be read from a capture to follow a link to it.
type detail struct {
	head
	links []page.Mention // of a style sheet
}

type detailKey struct {
	path   string
	offset int64
	use    media.Use
}

func newTargets(j *job) *targets {
	return &targets{
		reader: j.reader, codec: &j.codec, scratch: j.scratch,
		requisites:   reader.Selection{AllVersions: true, Exclude: j.Selection.Exclude, Collections: j.Selection.Collections},
		planned:      newCache[string, []version](4096),
		archived:     newCache[string, []version](1024),
		details:      newCache[detailKey, detail](4096),
		fingerprints: newCache[string, string](4096),
	}
}

// indexPlan sorts the plan by URL. The caller must close t.names.
func (t *targets) indexPlan(ctx context.Context, p plan) error {
	sorter := cdxj.NewSorter(t.scratch)
	defer sorter.Close()
	for f, err := range p.files() {
		if err = cmp.Or(err, ctx.Err()); err == nil {
			err = sorter.Add(t.codec.appendCapture(fmt.Appendf(nil, "%s %s\t%s\t", f.Key, f.Timestamp, f.name), f.Capture))
		}
		if err != nil {
			return err
		}
	}
	out, err := os.Create(filepath.Join(t.scratch, "names"))
	if err != nil {
		return err
	}
	_, err = sorter.WriteTo(out)
	if err = errors.Join(err, out.Close()); err == nil {
		t.names, err = cdxj.Open(out.Name())
	}
	return err
}

func (t *targets) plannedVersions(url string) ([]version, error) {
	return t.planned.get(url, func() (versions []version, _ error) {
		for line, err := range t.names.Prefix(cdxj.Key(url) + " ") {
			if err != nil {
				return nil, err
			}
			fields := bytes.SplitN(line, []byte("\t"), 3)
			c, err := t.codec.capture(fields[2])
			if err != nil {
				return nil, err
			}
			versions = append(versions, version{file{c, string(fields[1])}, c.Is(url)})
		}
		return versions, nil
	})
}

// archivedVersions returns the captures of a URL that are not known to be errors.
func (t *targets) archivedVersions(url string) ([]version, error) {
	return t.archived.get(url, func() (versions []version, _ error) {
		for c, err := range t.reader.Select(t.requisites, t.reader.Versions(url)) {
			if err != nil {
				return nil, err
			}
			if record.Successful(c.Status) || c.Status/100 == 3 {
				versions = append(versions, version{file{Capture: c}, c.Is(url)})
			}
		}
		return versions, nil
	})
}

// detailOf reads a capture. One that cannot be read has a status of -1, so that
// another takes its place.
func (t *targets) detailOf(c reader.Capture, use media.Use) detail {
	d, _ := t.details.get(detailKey{c.Path, c.Offset, use}, func() (d detail, err error) {
		if d.head, err = readHead(t.reader, c, use); err == nil && d.mediaType == "text/css" {
			d.links, err = t.linksOf(c, use)
		}
		if err != nil {
			d = detail{head: head{status: -1}}
		}
		return d, nil
	})
	return d
}

func (t *targets) linksOf(sheet reader.Capture, use media.Use) ([]page.Mention, error) {
	resp, err := t.reader.Open(sheet)
	if err != nil {
		return nil, err
	}
	defer resp.Close()
	body, _, _, err := sniff(resp, resp, use)
	if err != nil {
		return nil, err
	}
	p, err := page.Read(body, sheet.URL, resp.ContentType())
	if err != nil {
		return nil, err
	}
	return p.Mentions(), nil
}

// nearest returns the index of the accepted version that is closest to a date,
// or -1. Any version of the URL itself comes before those that share its key.
func nearest(versions []version, date string, accept func(i int) bool) int {
	distance := func(i int) cdxj.Distance { return cdxj.DistanceOf(date, versions[i].Timestamp, versions[i].exact) }
	best := -1
	for i, v := range versions {
		nearer := best < 0 || v.exact && !versions[best].exact || v.exact == versions[best].exact && distance(i).Less(distance(best))
		if nearer && accept(i) {
			best = i
		}
	}
	return best
}

// find returns the target of a link in a page of the given date. A link to a
// page stays among the planned files; what a page loads may need another.
func (t *targets) find(l page.Mention, date string) (target, bool, error) {
	if l.Kind != page.Requisite {
		f, found, err := t.plannedPage(l.URL, date, nil)
		if !found && err == nil && l.Legacy != "" {
			f, found, err = t.plannedPage(l.Legacy, date, nil)
		}
		if found || err != nil || l.Kind != page.Frame {
			return target{file: f}, found, err
		}
	}
	c, found, err := t.loadedBy(l, date)
	if !found {
		return target{}, false, err
	}
	needed, err := t.fileFor(c, l.Use, date)
	return needed, true, err
}

// plannedPage returns the planned file of a URL, or else of where it redirects,
// or else of a URL that shares its key.
func (t *targets) plannedPage(url, date string, via []string) (file, bool, error) {
	planned, err := t.plannedVersions(url)
	if err != nil {
		return file{}, false, err
	}
	best := nearest(planned, date, func(int) bool { return true })
	if (best < 0 || !planned[best].exact) && len(via) < maxRedirects && !slices.Contains(via, url) {
		archived, err := t.archivedVersions(url)
		if err != nil {
			return file{}, false, err
		}
		// A redirect may be stored as a revisit, whose line need not have a status.
		mayRedirect := func(i int) bool { return archived[i].Status/100 == 3 || archived[i].Status == 0 }
		if i := nearest(archived, date, mayRedirect); i >= 0 && (best < 0 || archived[i].exact) {
			if location := t.detailOf(archived[i].Capture, 0).location; location != "" {
				if f, found, err := t.plannedPage(location, date, append(via, url)); found || err != nil {
					return f, found, err
				}
			}
		}
	}
	if best < 0 {
		return file{}, false, nil
	}
	return planned[best].file, true, nil
}

// loadedBy returns the requisite of a link, in either of its spellings.
func (t *targets) loadedBy(l page.Mention, date string) (reader.Capture, bool, error) {
	c, found, err := t.requisite(l.URL, date, nil)
	if !found && err == nil && l.Legacy != "" {
		return t.requisite(l.Legacy, date, nil)
	}
	return c, found, err
}

// requisite returns the successful capture that a URL led to nearest to a date,
// a partial one only for want of another. seen holds the URLs that have been tried.
func (t *targets) requisite(url, date string, seen map[string]bool) (reader.Capture, bool, error) {
	var partial reader.Capture
	versions, err := t.archivedVersions(url)
	for tried := []int{}; err == nil && len(tried) < maxAttempts; {
		i := nearest(versions, date, func(i int) bool { return !slices.Contains(tried, i) })
		if i < 0 {
			break
		}
		tried = append(tried, i)
		if partial.URL != "" && weburl.PageOf(versions[i].URL) != weburl.PageOf(partial.URL) {
			continue // a part of the right file is better than all of another
		}
		d := t.detailOf(versions[i].Capture, 0)
		if record.Successful(d.status) && !d.partial {
			return versions[i].Capture, true, nil
		} else if record.Successful(d.status) {
			partial = cmp.Or(partial, versions[i].Capture)
		}
		if seen == nil {
			seen = map[string]bool{}
		}
		seen[url] = true
		if d.location != "" && !seen[d.location] && len(seen) <= maxRedirects {
			if c, found, err := t.requisite(d.location, date, seen); found || err != nil {
				return c, found, err
			}
		}
	}
	return partial, partial.URL != "", err
}
