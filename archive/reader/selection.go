package reader

import (
	"cmp"
	"regexp"
	"slices"

	"sitewarc/archive/capture"
	"sitewarc/archive/layout"
	"sitewarc/archive/record"
	"sitewarc/archive/weburl"
)

// Selection chooses captures. The zero value chooses each page's latest
// successful one, passing over any that is [Response.Partial] for one that is
// not. Dates are 14-digit timestamps, inclusive, or empty; see
// [sitewarc/cdxj.Period].
type Selection struct {
	At          string // choose as if nothing were later than this
	AllVersions bool   // choose every capture, whatever its status
	From, To    string
	Include     []*regexp.Regexp    // if any, the URL must match one; see [weburl.MatchAny]
	Exclude     []*regexp.Regexp    // and none of these
	Collections []layout.Collection // if any, the only ones
	Only        func(Capture) bool  // unless nil, a further condition
}

// Admits reports whether c passes the selection's dates and URL patterns. Only
// a web URL can, which leaves out the logs and DNS answers that crawlers store.
func (s Selection) Admits(c Capture) bool {
	u, _ := weburl.Split(c.URL)
	return (u.IsHTTP() || u.Scheme == "ftp") && (s.Only == nil || s.Only(c)) &&
		c.Timestamp >= s.From && (s.To == "" || c.Timestamp <= s.To) && (s.At == "" || c.Timestamp <= s.At) &&
		(len(s.Include) == 0 || weburl.MatchAny(s.Include, c.URL)) && !weburl.MatchAny(s.Exclude, c.URL)
}

// Select returns those of captures, such as [Reader.All], that s chooses. A
// revisit whose original is missing or unreadable is chosen if its own status
// allows, so that opening it reports the loss.
func (r *Reader) Select(s Selection, captures Captures) Captures {
	admitted := func(yield func(Capture, error) bool) {
		for c, err := range captures {
			if (err != nil || s.Admits(c) && r.inCollections(c, s.Collections)) && !yield(c, err) {
				return
			}
		}
	}
	if s.AllVersions {
		return admitted
	}
	return r.latestSuccessful(admitted)
}

// inCollections routes a capture in a loose file by its type and URL.
func (r *Reader) inCollections(c Capture, collections []layout.Collection) bool {
	if len(collections) == 0 {
		return true
	}
	if c.Collection == "" {
		c, _ = r.Describe(c) // without its original, it is routed by its URL
		c.Collection = capture.Route(c.URL, c.Status, record.MediaType(c.MIME), nil)
	}
	return slices.Contains(collections, c.Collection)
}

// maxUndecided bounds the captures that wait, for one page, to be looked into.
const maxUndecided = 64

// latestSuccessful keeps one capture of each page. Looking into one costs a read,
// so it starts with the latest and stops at a whole success.
func (r *Reader) latestSuccessful(captures Captures) Captures {
	return func(yield func(Capture, error) bool) {
		key, byPage := "", map[string][]Capture{}
		for c, err := range captures {
			if err != nil {
				yield(c, err)
				return
			}
			if c.Key != key {
				if !r.yieldLatest(byPage, yield) {
					return
				}
				key, byPage = c.Key, map[string][]Capture{}
			}
			if !c.HasContent() {
				continue
			}
			page := c.Page()
			byPage[page] = append(byPage[page], c)
			if len(byPage[page]) > maxUndecided {
				byPage[page] = r.lastSuccess(byPage[page])
			}
		}
		r.yieldLatest(byPage, yield)
	}
}

// yieldLatest chooses among the candidates that share one key.
func (r *Reader) yieldLatest(byPage map[string][]Capture, yield func(Capture, error) bool) bool {
	var chosen []Capture
	for _, candidates := range byPage {
		chosen = append(chosen, r.lastSuccess(candidates)...)
	}
	slices.SortFunc(chosen, func(a, b Capture) int {
		return cmp.Or(cmp.Compare(a.Timestamp, b.Timestamp), cmp.Compare(a.URL, b.URL))
	})
	for _, c := range chosen {
		if !yield(c, nil) {
			return false
		}
	}
	return true
}

// A completeness is how well a capture stands for its page.
type completeness int

const (
	failure completeness = iota
	bodiless
	truncated
	whole
)

// lastSuccess reduces a page's candidates to the latest of the most complete, if any
// is a success.
func (r *Reader) lastSuccess(candidates []Capture) []Capture {
	last := candidates[len(candidates)-1]
	differs := func(c Capture) bool { return c.Digest != last.Digest }
	if (!last.IsRevisit() || !lacksOwnStatus(last.Status)) && !slices.ContainsFunc(candidates, differs) {
		return append(candidates[:0], last) // there is nothing to choose
	}
	var best Capture
	most := failure
	for _, c := range slices.Backward(candidates) {
		if w := r.completenessOf(c); w > most {
			best, most = c, w
			if w == whole {
				break
			}
		}
	}
	if most == failure {
		return nil
	}
	return append(candidates[:0], best)
}

func (r *Reader) completenessOf(c Capture) completeness {
	resp, err := r.Open(c)
	if err != nil {
		if c, _ = r.Describe(c); c.HasContent() {
			return whole // so that the loss is reported
		}
		return failure
	}
	defer resp.Close()
	switch {
	case !record.Successful(resp.Head.Status):
		return failure
	case !resp.Partial():
		return whole
	case resp.Size == 0:
		return bodiless
	}
	return truncated
}
