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
	"time"

	"sitewarc/archive"
	"sitewarc/archive/page"
	"sitewarc/archive/record"
	"sitewarc/cdxj"
	"sitewarc/fetch"
	"sitewarc/resume"
)

// maxLookups bounds the requests for one requisite, whose redirects may loop.
const maxLookups = 8

// Fetch implements [fetch.Source]. It lets replay find the capture nearest to the
// page's date. If a browser could not use that one, it tries those beside it.
func (q Requisites) Fetch(ctx context.Context, job *fetch.Job) (fetch.Result[*archive.Entry], error) {
	// Lookups for several years often end at one capture.
	if err := job.AwaitClaim(ctx, cdxj.Key(job.URL)); err != nil {
		return result{}, err
	}
	if rec, err := q.nearestListed(job.Item); rec != nil || err != nil {
		return q.stored(job.Item, rec, err)
	}
	s := search{untried: []row{{URL: job.URL, Timestamp: job.Timestamp}}, tried: map[string]bool{}, reason: "its redirects lead nowhere"}
	for len(s.untried) > 0 && len(s.tried) < maxLookups {
		next := s.untried[0]
		if s.untried = s.untried[1:]; once(s.tried, next.id()) {
			continue
		}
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
	return result{State: resume.Missing, Reason: s.reason}, nil
}

// search is the captures of one requisite that remain to be tried.
type search struct {
	untried []row
	tried   map[string]bool
	reason  string // why nothing was found so far
}

// passOver goes on from a capture that will not do to those beside it, the nearest to date first.
func (s *search) passOver(got row, r *reply, date, reason string) {
	s.reason, s.tried[got.id()] = reason, true
	for _, timestamp := range r.nearby() {
		s.untried = append(s.untried, row{URL: got.URL, Timestamp: timestamp})
	}
	slices.SortStableFunc(s.untried, func(a, b row) int { return cmp.Compare(distance(a.Timestamp, date), distance(b.Timestamp, date)) })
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
	got := row{URL: wanted.URL, Timestamp: r.timestamp}
	if !r.isOf(got.URL) {
		got.URL = r.original
	}
	switch status := r.Head.Status; {
	case r.timestamp == "":
		return result{}, false, r.refusal()
	case got.check() != nil || cdxj.Key(got.URL) != cdxj.Key(job.URL):
		s.reason = "the archive has only another URL: " + got.URL
		return result{}, false, nil
	case status != http.StatusOK && (status/100 != 3 || r.Head.Fields.Get("Location") == ""):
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
	if fault, err := q.faultOf(ctx, job, got.URL, c); fault != "" || err != nil {
		s.passOver(got, r, job.Timestamp, fault)
		return result{}, false, err
	}
	res, err = q.keep(job, got, c)
	return res, true, err
}

func (q Requisites) keep(job *fetch.Job, got row, c *capture) (result, error) {
	entry, err := q.dump.entry(q.dump.draft(got), c)
	if err != nil {
		return result{}, err
	}
	res := result{Products: []*archive.Entry{entry}}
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
	err = q.dump.site.Read(*rec, func(resp *archive.Response) error {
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
		var err error
		if link.URL, err = page.Resolve(url, head.Fields.Get("Location")); err != nil {
			return nil
		}
		return q.items([]page.Link{link}, item.Referrer, item.Timestamp)
	}
	contentType := head.Fields.Get("Content-Type")
	buffered := bufio.NewReader(body)
	if start, _ := buffered.Peek(page.SniffSize); item.Data != framed && page.FormatOf(url, contentType, start) != page.CSS {
		return nil
	}
	links, _ := page.Links(buffered, url, contentType) // a body that breaks off has the links before that
	return q.items(links, url, item.Timestamp)
}

// heldAt returns a stored capture of that very second that a browser could use.
func (q Requisites) heldAt(r row) (*resume.Record, error) {
	stored, err := q.dump.site.State().CapturesAt(archive.KeysOf(r.URL), r.Timestamp)
	for _, rec := range stored {
		if rec.Source == sourceName && (rec.ReplayStatus() == http.StatusOK || rec.Status/100 == 3) {
			return &rec, nil
		}
	}
	return nil, err
}

// nearestListed saves the lookup of a URL whose whole history the dump takes.
func (q Requisites) nearestListed(item resume.Item) (nearest *resume.Record, err error) {
	o := q.dump.opts
	if o.From != "" || o.To != "" || o.At != "" || o.MaxCaptures != 0 || !o.wantsStatus(http.StatusOK) || !o.Filter.Matches(item.URL) {
		return nil, nil
	}
	for rec, err := range q.dump.site.State().CapturesOf(archive.KeysOf(item.URL)) {
		if err != nil {
			return nil, err
		}
		if rec.Source == sourceName && rec.ReplayStatus() == http.StatusOK &&
			(nearest == nil || distance(rec.Timestamp, item.Timestamp) <= distance(nearest.Timestamp, item.Timestamp)) {
			nearest = &rec
		}
	}
	return nearest, nil
}

func distance(a, b string) time.Duration {
	from, _ := cdxj.ParseTimestamp(a) // one that is no date is far from all
	to, _ := cdxj.ParseTimestamp(b)
	return to.Sub(from).Abs()
}
