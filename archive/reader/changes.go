package reader

import (
	"cmp"
	"context"
	"crypto/sha256"
	"io"
	"iter"
	"net/http"

	"sitewarc/archive/page"
	"sitewarc/archive/parallel"
	"sitewarc/archive/record"
	"sitewarc/archive/weburl"
	"sitewarc/cdxj"
)

// ChangeKind says what became of a page between two dates.
type ChangeKind string

// The kinds of change.
const (
	Appeared  ChangeKind = "appeared"
	Changed   ChangeKind = "changed"
	Went      ChangeKind = "went" // it answered 404 or 410, or redirected to another page
	Unchanged ChangeKind = "unchanged"
	Unchecked ChangeKind = "unchecked" // no capture between the dates tells
)

// A Change compares a page at two dates.
type Change struct {
	Kind ChangeKind
	// Before and After are the captures that show the page's state at each date.
	// Before is zero if there is none.
	Before, After Capture
	Redirect      string // where a page that went leads now, if anywhere
	Err           error  // why the two could not be compared; the Kind is then Unchecked
}

// A Comparison says which pages [Reader.Changes] compares, and how.
type Comparison struct {
	Pages    Selection // its dates are not used
	From, To string    // timestamps; a page's state at one is that of its last capture up to then
	Visible  bool      // of an HTML page, compare only the title and the visible text
}

// Changes calls emit, in order of key, for each page that existed at either date. Errors
// other than 404 and 410 say nothing of a page, so they are passed over.
func (r *Reader) Changes(ctx context.Context, c Comparison, emit func(Change) error) error {
	return parallel.Pipeline[*pageStates, Change]{
		Work: func(p *pageStates) Change { return r.compare(ctx, p, c) },
		Emit: func(_ *pageStates, change Change) error {
			if change.Kind == "" {
				return nil
			}
			return emit(change)
		},
	}.Run(ctx, r.pageStates(c))
}

type pageStates struct{ before, after pageState }

// A pageState gathers what a page's captures show, up to some date.
type pageState struct {
	successes []Capture // the candidates for [Reader.lastSuccess]
	succeeded string    // the timestamp of the last success
	gone      Capture   // the last sign that the page was not there
}

func (s pageState) exists() bool { return s.succeeded != "" && s.succeeded >= s.gone.Timestamp }

// add takes the page's next capture, which has the given status once it is resolved.
func (s *pageState) add(r *Reader, c Capture, status int) {
	if !record.Successful(status) {
		s.gone, s.gone.Status = c, status
		return
	}
	if len(s.successes) == maxUndecided {
		s.successes = r.lastSuccess(s.successes)
	}
	s.successes, s.succeeded = append(s.successes, c), c.Timestamp
}

func (r *Reader) pageStates(comparison Comparison) iter.Seq2[*pageStates, error] {
	selection := comparison.Pages
	selection.AllVersions, selection.At, selection.From, selection.To = true, "", "", comparison.To
	return func(yield func(*pageStates, error) bool) {
		var pages []*pageStates // that share one key
		key, byPage := "", map[string]*pageStates{}
		flush := func() bool {
			for _, p := range pages {
				if !yield(p, nil) {
					return false
				}
			}
			pages, byPage = nil, map[string]*pageStates{}
			return true
		}
		for c, err := range r.Select(selection, r.All()) {
			if err != nil {
				yield(nil, err)
				return
			}
			if c.Key != key && !flush() {
				return
			}
			key = c.Key
			status, tells := r.tellsState(c)
			if !tells {
				continue
			}
			p := byPage[c.Page()]
			if p == nil {
				p = new(pageStates)
				byPage[c.Page()], pages = p, append(pages, p)
			}
			p.after.add(r, c, status)
			if c.Timestamp <= comparison.From {
				p.before.add(r, c, status)
			}
		}
		flush()
	}
}

// tellsState reports whether a capture shows that its page was there, or that it was not.
func (r *Reader) tellsState(c Capture) (status int, tells bool) {
	if cdxj.HasMethod(c.Key) {
		return 0, false
	}
	status = c.Status
	if c.IsRevisit() && lacksOwnStatus(status) {
		described, err := r.Describe(c)
		if err != nil {
			return http.StatusOK, true // so that comparing it reports the loss
		}
		status = described.Status
	}
	c.Status = status
	return status, record.Successful(status) || status == http.StatusNotFound || status == http.StatusGone ||
		record.IsRedirect(status) && !r.redirectsToItself(c)
}

// compare returns a Change without a Kind for a page that existed at neither date.
func (r *Reader) compare(ctx context.Context, p *pageStates, comparison Comparison) Change {
	shown := func(s pageState) Capture {
		if !s.exists() {
			return s.gone
		}
		last := s.successes[len(s.successes)-1]
		return append(r.lastSuccess(s.successes), last)[0]
	}
	c := Change{Before: shown(p.before), After: shown(p.after)}
	switch {
	case !p.before.exists() && !p.after.exists():
	case !p.before.exists():
		c.Kind = Appeared
	case !p.after.exists():
		c.Kind = Went
		if record.IsRedirect(c.After.Status) {
			c.Redirect, _ = weburl.Resolve(c.After.URL, r.location(c.After)) // a bad one leads nowhere
		}
	case c.After.Timestamp <= comparison.From:
		c.Kind = Unchecked
	case c.Before.PayloadID() == c.After.PayloadID():
		c.Kind = Unchanged
	default:
		c.Kind, c.Err = r.compareContent(ctx, c.Before, c.After, comparison.Visible)
	}
	return c
}

// compareContent reads two captures, since digests differ with the content coding too.
func (r *Reader) compareContent(ctx context.Context, before, after Capture, visible bool) (ChangeKind, error) {
	old, oldErr := r.contentSum(ctx, before, visible)
	current, err := r.contentSum(ctx, after, visible)
	switch {
	case oldErr != nil || err != nil:
		return Unchecked, cmp.Or(oldErr, err)
	case old == current:
		return Unchanged, nil
	}
	return Changed, nil
}

func (r *Reader) contentSum(ctx context.Context, c Capture, visible bool) (string, error) {
	resp, err := r.Open(c)
	if err != nil {
		return "", err
	}
	defer resp.Close()
	sum, body := sha256.New(), parallel.Interruptible(ctx, resp)
	if mediaType := record.MediaType(resp.ContentType()); visible && (mediaType == "text/html" || mediaType == "application/xhtml+xml") {
		title, text, err := page.Text(body, resp.ContentType())
		_, _ = io.WriteString(sum, title+"\n"+text) // a hash cannot fail
		return string(sum.Sum(nil)), err
	}
	_, err = record.Pour(sum, body)
	return string(sum.Sum(nil)), err
}
