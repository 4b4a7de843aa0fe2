package remove

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"sitewarc/archive/layout"
	"sitewarc/archive/reader"
	"sitewarc/archive/site"
	"sitewarc/archive/weburl"
	"sitewarc/resume"
)

// fate is what becomes of a record.
type fate int

const (
	keep fate = iota
	drop
	makeWhole // a revisit whose original goes
)

func (r *removal) readURLs(urls []string) error {
	for _, url := range urls {
		if url = strings.TrimSpace(url); url == "" {
			return errors.New("one of the URLs is empty; give each as `sitewarc ls` prints it")
		}
		r.urls = append(r.urls, url)
		for _, key := range keysOf(url) {
			r.matched[key] = false
		}
	}
	return nil
}

// keysOf returns the key of a typed URL as we would record it; as other tools do,
// which leave text beyond ASCII unescaped; and as it stands, for the likes of "dns:".
func keysOf(typed string) []string {
	url := weburl.WithScheme(typed)
	return []string{site.KeysOf(url).Key, weburl.Key(url), weburl.Key(typed)}
}

func (r *removal) selects(urlKey, collection string) bool {
	_, named := r.matched[urlKey]
	return (named || len(r.urls) == 0) && (len(r.collections) == 0 || slices.Contains(r.collections, layout.Collection(collection)))
}

// fateOfSelected covers a capture's request and metadata too.
func (r *removal) fateOfSelected(rec resume.Record) (fate, error) {
	if rec.Type != "warcinfo" && r.selects(rec.URLKey, rec.Collection) {
		return drop, nil
	}
	if linked, err := r.describesSelected(rec); !linked {
		return keep, err
	}
	return drop, nil
}

// fateOfDependent judges a revisit that is not selected itself. One that was imported
// before its original is in content, but counts as in the original's collection.
func (r *removal) fateOfDependent(rec resume.Record) (fate, error) {
	if rec.Type != "revisit" || rec.Serial == 0 || r.selects(rec.URLKey, rec.Collection) {
		return keep, nil
	}
	if possible, err := r.mayDepend(rec); !possible {
		return keep, err
	}
	var original reader.Capture
	err := r.site.Read(rec, func(resp *reader.Response) error { original = resp.Original; return nil })
	switch {
	case errors.Is(err, reader.ErrNoOriginal):
		return keep, nil
	case err != nil, !r.selects(weburl.Key(original.URL), string(original.Collection)):
		return keep, err
	case r.selects(rec.URLKey, string(original.Collection)):
		return drop, nil
	}
	return makeWhole, nil
}

// mayDepend spares reading our own revisits, which spell their original's digest exactly.
func (r *removal) mayDepend(rec resume.Record) (bool, error) {
	if rec.Source == "" {
		return true, nil
	}
	for holder, err := range r.site.State().Holders(rec.Digest) {
		if err != nil || r.selects(holder.URLKey, holder.Collection) {
			return err == nil, err
		}
	}
	return false, nil
}

// verdict is a record that does not stay as it is.
type verdict struct {
	resume.Record
	fate      fate
	dependent bool
}

// verdicts streams those of the whole site, in the order of writing.
func (r *removal) verdicts(ctx context.Context) iter.Seq2[verdict, error] {
	return func(yield func(verdict, error) bool) {
		for rec, err := range r.site.State().Records() {
			v := verdict{Record: rec}
			if err = errors.Join(err, ctx.Err()); err == nil {
				v.fate, err = r.fateOfSelected(rec)
			}
			if v.dependent = v.fate == keep; v.dependent && err == nil {
				v.fate, err = r.fateOfDependent(rec)
			}
			if (v.fate != keep || err != nil) && !yield(v, err) {
				return
			}
		}
	}
}

// survey lists what the request affects, and changes nothing.
func (r *removal) survey(ctx context.Context) error {
	if err := r.addCompanions(ctx); err != nil {
		return err
	}
	dependent, selected := map[int64]bool{}, map[int64]bool{}
	for v, err := range r.verdicts(ctx) {
		if err != nil {
			return err
		}
		if v.dependent {
			dependent[v.WARC] = true
		} else {
			selected[v.WARC] = true
		}
		r.count(v)
	}
	if err := r.chooseWARCs(dependent, selected); err != nil {
		return err
	}
	for _, url := range r.urls {
		if err := r.checkURL(url); err != nil {
			return err
		}
	}
	return nil
}

func (r *removal) count(v verdict) {
	if v.Serial > 0 {
		r.observer.Found(Capture{v.URL, v.Timestamp, v.Collection, v.fate == makeWhole})
	}
	if v.fate == makeWhole {
		r.summary.Kept++
		return
	}
	r.summary.Bytes += v.Length
	if v.Serial > 0 {
		r.summary.Captures++
	}
	if _, named := r.matched[v.URLKey]; named {
		r.matched[v.URLKey] = true
	}
}

func (r *removal) chooseWARCs(dependent, selected map[int64]bool) error {
	warcs, err := r.site.State().WARCs()
	for _, w := range warcs {
		if !dependent[w.ID] && !selected[w.ID] {
			continue
		}
		if !layout.IsOurName(w.Name) {
			return fmt.Errorf("%s would have to change, but another tool wrote it; move it out of the site, run `sitewarc repair`, import it, and try again", r.site.PathOf(w))
		}
		r.summary.WARCs++
		if dependent[w.ID] {
			r.dependent, r.total = append(r.dependent, w.ID), r.total+w.Size
		}
		if selected[w.ID] {
			r.selected, r.total = append(r.selected, w.ID), r.total+w.Size
		}
	}
	return err
}

// checkURL tells of a URL that matches nothing, which may be mistyped, and of other
// spellings that replay would show in its place.
func (r *removal) checkURL(typed string) error {
	state, url := r.site.State(), weburl.WithScheme(typed)
	earlier, err := state.WasRemoved(site.KeysOf(url).Key)
	if err != nil {
		return err
	}
	if !earlier && !slices.ContainsFunc(keysOf(typed), func(key string) bool { return r.matched[key] }) {
		where := "the site"
		if len(r.collections) > 0 {
			where = "those collections"
		}
		r.fail(url, fmt.Errorf("there is no capture of %s in %s; give the URL as `sitewarc ls` prints it", url, where))
	}
	spellings, err := state.Spellings(site.KeysOf(url).SURT)
	for _, other := range spellings {
		if _, named := r.matched[other.URLKey]; !named {
			r.observer.Notice(fmt.Sprintf("%s stays, and replay takes it for %s; name it too if it should go", other.URL, url))
		}
	}
	return err
}
