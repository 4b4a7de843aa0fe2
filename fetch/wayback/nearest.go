package wayback

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"

	"sitewarc/archive/capture"
	"sitewarc/archive/media"
	"sitewarc/archive/page"
	"sitewarc/archive/reader"
	"sitewarc/archive/record"
	"sitewarc/cdxj"
	"sitewarc/fetch"
	"sitewarc/resume"
)

// maxLookups bounds the requests for the captures around one requisite's date, and for
// its redirects, which may loop.
const maxLookups = 8

// Fetch implements [fetch.Source]. It lets replay find the capture nearest to the
// page's date. If a browser could not use that one, it tries those beside it, and
// then the URL's first and last.
func (q Requisites) Fetch(ctx context.Context, job *fetch.Job) (fetch.Result[*capture.Entry], error) {
	// Lookups for several years often end at one capture.
	if err := job.AwaitClaim(ctx, cdxj.Key(job.URL)); err != nil {
		return result{}, err
	}
	if rec, err := q.nearestListed(job.Item); rec != nil || err != nil {
		return q.stored(job.Item, rec, err)
	}
	s := search{untried: []row{{URL: job.URL, Timestamp: job.Timestamp}}, tried: map[string]bool{}, reason: "its redirects lead nowhere"}
	for next, ok := s.next(); ok; next, ok = s.next() {
		if rec, err := q.heldAt(next); rec != nil || err != nil {
			return q.stored(job.Item, rec, err)
		}
		r, found, err := q.lookUp(ctx, job, next, &s)
		if errors.Is(err, errAbsent) {
			s.reason = err.Error()
		} else if found || err != nil {
			return r, err
		}
	}
	if len(s.untried) > 0 {
		s.reason += ", at the dates that were tried"
	}
	return result{State: resume.Missing, Reason: s.reason}, nil
}

// search is the captures of one requisite that remain to be tried.
type search struct {
	untried []row
	ends    []row // for when the captures around the date have all failed
	tried   map[string]bool
	reason  string // why nothing was found so far
}

// next returns the capture to try now, if there is one.
func (s *search) next() (row, bool) {
	for {
		from := &s.untried
		if len(s.untried) == 0 || len(s.tried) >= maxLookups {
			from = &s.ends
		}
		if len(*from) == 0 || len(s.tried) >= 2*maxLookups {
			return row{}, false
		}
		next := (*from)[0]
		if *from = (*from)[1:]; !once(s.tried, next.id()) {
			return next, true
		}
	}
}

// passOver goes on from a capture that will not do to those that it links to, the
// nearest to date first.
func (s *search) passOver(got row, r *reply, date, reason string) {
	s.reason, s.tried[got.id()] = reason, true
	add := func(rows []row, relations ...string) []row {
		for _, timestamp := range r.mementos(relations...) {
			rows = append(rows, row{URL: got.URL, Timestamp: timestamp})
		}
		slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(distance(a.Timestamp, date), distance(b.Timestamp, date)) })
		return slices.DeleteFunc(rows, func(r row) bool { return s.tried[r.id()] })
	}
	s.untried, s.ends = add(s.untried, "prev", "next"), add(s.ends, "first", "last")
}

// lookUp asks for one capture, and adds whatever it points to to the search.
func (q Requisites) lookUp(ctx context.Context, job *fetch.Job, wanted row, s *search) (res result, found bool, err error) {
	r, err := q.dump.archive.get(ctx, wanted.Timestamp, wanted.URL)
	if err != nil {
		return result{}, false, err
	}
	defer r.Body.Close()
	if timestamp, url, ok := r.redirect(); ok {
		s.untried = slices.Insert(s.untried, 0, row{URL: url, Timestamp: timestamp})
		return result{}, false, nil
	}
	got := r.rowFor(wanted.URL)
	switch status := r.Head.Status; {
	case r.timestamp == "":
		return result{}, false, r.refusal()
	case got.check() != nil || cdxj.Key(got.URL) != cdxj.Key(job.URL):
		s.reason = "the archive has only another URL: " + got.URL
		return result{}, false, nil
	case status != http.StatusOK && (!record.IsRedirect(status) || r.Head.Fields.Get("Location") == ""):
		s.passOver(got, r, job.Timestamp, "archived only as an error: HTTP "+strconv.Itoa(status))
		return result{}, false, nil
	}
	if rec, err := q.heldAt(got); rec != nil || err != nil {
		res, err = q.stored(job.Item, rec, err)
		return res, true, err
	}
	c, err := r.read(q.dump.site, "", job.Attempt)
	if err != nil {
		return result{}, false, err
	}
	defer c.payload.Close()
	target, fault, err := q.faultOf(ctx, job, got.URL, c)
	if fault != "" || err != nil {
		s.passOver(got, r, job.Timestamp, fault)
		return result{}, false, err
	}
	if res, err = q.keep(job, got, c); err != nil {
		target.Close()
		return result{}, false, err
	}
	res.Products = append(target.Products, res.Products...)
	return res, true, nil
}

func (q Requisites) keep(job *fetch.Job, got row, c *fetched) (result, error) {
	entry, err := q.dump.entry(q.dump.draft(got), c)
	if err != nil {
		return result{}, err
	}
	res := result{Products: []*capture.Entry{entry}}
	if body, err := c.payload.Decoded(c.head); err == nil {
		res.Next = q.followUps(job.Item, got.URL, c.head, body)
		_ = body.Close()
	}
	if !q.dump.opts.wantsCollection(entry.Collection()) {
		return result{State: resume.Skipped, Reason: "not asked for: collection " + string(entry.Collection()), Next: res.Next}, entry.Close()
	}
	return res, nil
}

// stored is the result for a requisite that rec supplies.
func (q Requisites) stored(item resume.Item, rec *resume.Record, err error) (result, error) {
	if err != nil {
		return result{}, err
	}
	res := result{Held: rec.RecordID}
	err = q.dump.site.Read(*rec, func(resp *reader.Response) error {
		res.Next = q.followUps(item, rec.URL, resp.Head, resp)
		return nil
	})
	return res, err
}

// followUps returns what a requisite needs in turn, at its page's date: the target
// of a redirect, or the requisites of a style sheet or a frame.
func (q Requisites) followUps(item resume.Item, url string, head *record.HTTPHead, body io.Reader) []resume.Item {
	if head.Status != http.StatusOK {
		link := page.Link{Kind: page.Requisite}
		if item.Data == framed {
			link.Kind = page.Frame
		}
		if link.URL = targetOf(url, head); link.URL == "" {
			return nil
		}
		return q.items([]page.Link{link}, item.Referrer, item.Timestamp)
	}
	contentType := head.Fields.Get("Content-Type")
	buffered := bufio.NewReader(body)
	if start, _ := buffered.Peek(media.SniffSize); item.Data != framed && media.FormatOf(url, contentType, start) != media.CSS {
		return nil
	}
	links, _ := page.Links(buffered, url, contentType) // a body that breaks off has the links before that
	return q.items(links, url, item.Timestamp)
}
