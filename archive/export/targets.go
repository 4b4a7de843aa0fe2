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

	planned      *cache[historyKey, history]
	archived     *cache[historyKey, history]
	details      *cache[detailKey, detail]
	fingerprints *cache[string, string]
}

// cacheSize counts captures or links, of some hundred bytes each.
const cacheSize = 25_000

// A detail is what must be read from a capture to follow a link to it.
type detail struct {
	head
	links []page.Mention // of a style sheet
}

type detailKey struct {
	place
	use media.Use
}

func newTargets(j *job) *targets {
	return &targets{
		reader: j.reader, codec: &j.codec, scratch: j.scratch,
		requisites:   reader.Selection{AllVersions: true, Exclude: j.Selection.Exclude, Collections: j.Selection.Collections},
		planned:      newCache[historyKey](cacheSize, history.size),
		archived:     newCache[historyKey](cacheSize, history.size),
		details:      newCache[detailKey](cacheSize, func(d detail) int { return len(d.links) }),
		fingerprints: newCache[string, string](cacheSize, nil),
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

func (t *targets) plannedVersions(url string) (history, error) {
	k := historyKeyOf(url)
	return t.planned.get(k, func() (history, error) {
		return newHistory(k.page, parseLines(t.names.Prefix(k.key+" "), func(line []byte) (file, error) {
			fields := bytes.SplitN(line, []byte("\t"), 3)
			c, err := t.codec.capture(fields[2])
			return file{c, string(fields[1])}, err
		}))
	})
}

// archivedVersions returns the captures of a URL that are not known to be errors.
func (t *targets) archivedVersions(url string) (history, error) {
	k := historyKeyOf(url)
	return t.archived.get(k, func() (history, error) {
		return newHistory(k.page, func(yield func(file, error) bool) {
			for c, err := range t.reader.Select(t.requisites, t.reader.Versions(url)) {
				if (err != nil || record.Successful(c.Status) || c.Status/100 == 3) && !yield(file{Capture: c}, err) {
					return
				}
			}
		})
	})
}

// detailOf reads a capture. One that cannot be read has a status of -1, so that
// another takes its place.
func (t *targets) detailOf(c reader.Capture, use media.Use) detail {
	d, _ := t.details.get(detailKey{placeOf(c), use}, func() (d detail, err error) {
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

// plannedPage returns the planned file of a URL's page, or else of where it redirects,
// or else of another page that shares its key. via holds the pages that redirected to it.
func (t *targets) plannedPage(url, date string, via []string) (file, bool, error) {
	planned, err := t.plannedVersions(url)
	if f, found := planned.page.all.nearest(url, date, nil); found || err != nil {
		return f, found, err
	}
	archived, err := t.archivedVersions(url)
	if err != nil {
		return file{}, false, err
	}
	via = append(via, weburl.Page(url))
	if f, found, err := t.redirectTarget(archived.page.redirects, url, date, via); found || err != nil {
		return f, found, err
	}
	if f, found := planned.others.all.nearest(url, date, nil); found {
		return f, true, nil
	}
	return t.redirectTarget(archived.others.redirects, url, date, via)
}

// redirectTarget follows the nearest of a URL's redirects that leads to a new page.
func (t *targets) redirectTarget(redirects timeline, url, date string, via []string) (file, bool, error) {
	attempts := 0
	for v := range redirects.byDistance(url, date) {
		if attempts == maxAttempts || len(via) > maxRedirects {
			break
		}
		attempts++
		if location := t.detailOf(v.Capture, 0).location; location != "" && !slices.Contains(via, weburl.Page(location)) {
			return t.plannedPage(location, date, via)
		}
	}
	return file{}, false, nil
}

// loadedBy returns the requisite of a link, in either of its spellings.
func (t *targets) loadedBy(l page.Mention, date string) (reader.Capture, bool, error) {
	c, found, err := t.requisite(l.URL, date, map[string]bool{})
	if !found && err == nil && l.Legacy != "" {
		return t.requisite(l.Legacy, date, map[string]bool{})
	}
	return c, found, err
}

// requisite returns the successful capture that a URL led to nearest to a date.
// seen holds the pages whose redirects have been followed.
func (t *targets) requisite(url, date string, seen map[string]bool) (reader.Capture, bool, error) {
	archived, err := t.archivedVersions(url)
	if err != nil {
		return reader.Capture{}, false, err
	}
	// A part of the right file is better than all of another.
	if c, found, err := t.firstSuccess(url, archived.page.all, date, seen); found || err != nil {
		return c, found, err
	}
	return t.firstSuccess(url, archived.others.all, date, seen)
}

// firstSuccess tries a URL's versions from the nearest on. It takes a partial one only for want of a whole one.
func (t *targets) firstSuccess(url string, versions timeline, date string, seen map[string]bool) (reader.Capture, bool, error) {
	var partial reader.Capture
	attempts := 0
	for v := range versions.byDistance(url, date) {
		d := t.detailOf(v.Capture, 0)
		switch {
		case record.Successful(d.status) && !d.partial:
			return v.Capture, true, nil
		case record.Successful(d.status):
			partial = cmp.Or(partial, v.Capture)
		case d.location != "" && weburl.SamePage(d.location, url):
			continue // there may be any number of these, and none may hide the page
		case d.location != "" && !seen[weburl.Page(d.location)] && len(seen) < maxRedirects:
			seen[weburl.Page(url)], seen[weburl.Page(d.location)] = true, true
			if c, found, err := t.requisite(d.location, date, seen); found || err != nil {
				return c, found, err
			}
		}
		attempts++
		if attempts == maxAttempts {
			break
		}
	}
	return partial, partial.URL != "", nil
}
