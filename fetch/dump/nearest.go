package dump

import (
	"bufio"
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
	"sitewarc/archive/weburl"
	"sitewarc/cdxj"
	"sitewarc/fetch"
	"sitewarc/resume"
)

// maxLookups bounds the requests for the captures around one requisite's date, and for
// its redirects, which may loop.
const maxLookups = 8

// Fetch implements [fetch.Source]. It asks for the capture nearest to the page's date.
// If a browser could not use that one, it tries others: those that the reply links to,
// or else those that the archive lists.
func (q Requisites) Fetch(ctx context.Context, job *fetch.Job) (fetch.Result[*capture.Entry], error) {
	for _, key := range q.peerKeys() {
		if other, err := q.dump.site.State().ItemIn(key, job.Key); err != nil {
			return result{}, err
		} else if other != nil && other.State == resume.Done {
			return result{Held: other.RecordID}, nil
		}
	}
	// Lookups for several years often end at one capture.
	if err := job.AwaitClaim(ctx, cdxj.Key(job.URL)); err != nil {
		return result{}, err
	}
	if rec, err := q.nearestListed(job.Item); rec != nil || err != nil {
		return q.stored(job.Item, rec, err)
	}
	s := search{url: job.URL, date: job.Timestamp, tried: map[string]bool{}, reason: "its redirects lead nowhere"}
	s.untried = []Row{{URL: job.URL, Timestamp: job.Timestamp}}
	for next, ok := s.next(); ok; next, ok = s.next() {
		if rec, err := q.heldAt(next); rec != nil || err != nil {
			return q.stored(job.Item, rec, err)
		}
		r, found, err := q.lookUp(ctx, job, next, &s)
		if errors.Is(err, ErrAbsent) {
			s.reason = err.Error()
		} else if found || err != nil {
			return r, err
		}
		if s.unlinked && !s.listed {
			s.listed = true
			if s.untried, err = q.dump.listNear(ctx, job.URL, job.Timestamp); err != nil {
				return result{}, err
			}
			s.untried = slices.DeleteFunc(s.untried, s.hasTried)
		}
	}
	if len(s.untried) > 0 {
		s.reason += ", at the dates that were tried"
	}
	return result{State: resume.Missing, Reason: s.reason}, nil
}

// search is the captures of one requisite that remain to be tried.
type search struct {
	url, date string
	untried   []Row
	ends      []Row // for when the captures around the date have all failed
	tried     map[string]bool
	reason    string // why nothing was found so far

	unlinked bool // a reply named no other captures
	listed   bool // the archive's listing has been asked for them
}

func (s *search) hasTried(r Row) bool { return s.tried[weburl.Normal(r.URL)+" "+r.Timestamp] }

func (s *search) markTried(r Row) { s.tried[weburl.Normal(r.URL)+" "+r.Timestamp] = true }

// next returns the capture to try now, if there is one.
func (s *search) next() (Row, bool) {
	for {
		from := &s.untried
		if len(s.untried) == 0 || len(s.tried) >= maxLookups {
			from = &s.ends
		}
		if len(*from) == 0 || len(s.tried) >= 2*maxLookups {
			return Row{}, false
		}
		next := (*from)[0]
		*from = (*from)[1:]
		if !s.hasTried(next) {
			s.markTried(next)
			return next, true
		}
	}
}

// passOver goes on from a capture that will not do to those that its reply links to.
func (s *search) passOver(got Row, r *Reply, reason string) {
	s.reason = reason
	s.markTried(got)
	add := func(rows []Row, dates []string) []Row {
		for _, timestamp := range dates {
			rows = append(rows, Row{URL: got.URL, Timestamp: timestamp})
		}
		sortByDistance(rows, s.url, s.date)
		return slices.DeleteFunc(rows, s.hasTried)
	}
	beside, ends := r.Neighbours()
	s.untried, s.ends, s.unlinked = add(s.untried, beside), add(s.ends, ends), len(beside)+len(ends) == 0
}

// lookUp asks for one capture, and adds whatever it points to to the search.
func (q Requisites) lookUp(ctx context.Context, job *fetch.Job, wanted Row, s *search) (res result, found bool, err error) {
	r, err := q.dump.get(ctx, wanted)
	if err != nil {
		return result{}, false, err
	}
	defer r.Close()
	if r.Head == nil {
		s.untried = slices.Insert(s.untried, 0, Row{URL: r.URL, Timestamp: r.Timestamp})
		return result{}, false, nil
	}
	got := r.rowFor(wanted.URL)
	switch status := r.Head.Status; {
	case got.Check() != nil || cdxj.Key(got.URL) != cdxj.Key(job.URL):
		s.reason = "the archive has only another URL: " + got.URL
		return result{}, false, nil
	case status != http.StatusOK && (!record.IsRedirect(status) || r.Head.Fields.Get("Location") == ""):
		s.passOver(got, r, "archived only as an error: HTTP "+strconv.Itoa(status))
		return result{}, false, nil
	}
	if rec, err := q.heldAt(got); rec != nil || err != nil {
		res, err = q.stored(job.Item, rec, err)
		return res, true, err
	}
	c, err := r.Read(q.dump.site.Builder, wanted.digestAt(got), job.Attempt)
	if err != nil {
		return result{}, false, err
	}
	defer c.Payload.Close()
	target, fault, err := q.faultOf(ctx, job, got.URL, c)
	if fault != "" || err != nil {
		s.passOver(got, r, fault)
		return result{}, false, err
	}
	if res, err = q.keep(job, got, c); err != nil {
		target.Close()
		return result{}, false, err
	}
	res.Products = append(target.Products, res.Products...)
	return res, true, nil
}

// digestAt returns the row's digest if got is its capture, and else "".
func (r Row) digestAt(got Row) string {
	if r.Timestamp != got.Timestamp {
		return ""
	}
	return r.Digest
}

func (q Requisites) keep(job *fetch.Job, got Row, c *Content) (result, error) {
	entry, err := q.dump.entry(q.dump.draft(got), c)
	if err != nil {
		return result{}, err
	}
	res := result{Products: []*capture.Entry{entry}}
	if body, err := c.Payload.Decoded(c.Head); err == nil {
		res.Next = q.followUps(job.Item, got.URL, c.Head, body)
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
		link.URL = targetOf(url, head)
		if link.URL == "" {
			return nil
		}
		return q.items([]page.Link{link}, item.Referrer, item.Timestamp)
	}
	contentType := head.Fields.Get("Content-Type")
	buffered := bufio.NewReader(body)
	start, _ := buffered.Peek(media.SniffSize)
	if item.Data != framed && media.FormatOf(url, contentType, start) != media.CSS {
		return nil
	}
	links, _ := page.Links(buffered, url, contentType) // a body that breaks off has the links before that
	return q.items(links, url, item.Timestamp)
}
