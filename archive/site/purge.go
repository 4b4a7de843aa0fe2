package site

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"sitewarc/archive/layout"
	"sitewarc/archive/reader"
	"sitewarc/archive/weburl"
	"sitewarc/cdxj"
	"sitewarc/resume"
)

// Purge is a plan to take captures out of the WARCs, the sidecars, the tree and the
// state. Their requests and metadata go with them. A revisit that stays, but whose
// original goes, first gets the payload itself.
type Purge struct {
	Captures, MadeWhole int
	Bytes               int64 // of the records that go

	site    *Site
	dropped map[int64]bool // by the IDs of records
	whole   map[int64]bool
	// The IDs of the WARCs that hold those.
	droppedFrom, wholeIn map[int64]bool

	pages, payloads map[string]bool // of the dropped captures
}

// PlanPurge changes nothing. It asks goes about each capture, in the order of writing,
// and passes each revisit that will be made whole to stays.
func (s *Site) PlanPurge(ctx context.Context, goes func(resume.Record) (bool, error), stays func(resume.Record)) (*Purge, error) {
	p := &Purge{
		site: s, dropped: map[int64]bool{}, whole: map[int64]bool{}, droppedFrom: map[int64]bool{}, wholeIn: map[int64]bool{},
		pages: map[string]bool{}, payloads: map[string]bool{},
	}
	for rec, err := range s.state.Captures() {
		chosen := false
		if err = errors.Join(err, ctx.Err()); err == nil {
			chosen, err = goes(rec)
		}
		if err != nil {
			return nil, err
		}
		if chosen {
			p.Captures++
			p.pages[weburl.Page(rec.URL)], p.payloads[rec.Digest] = true, true
			p.drop(rec)
		}
	}
	if p.Captures == 0 && s.takedowns.Empty() {
		return p, nil
	}
	for rec, err := range s.state.Dependents() {
		if err = errors.Join(err, ctx.Err()); err == nil && !p.dropped[rec.ID] {
			err = p.planDependent(rec, stays)
		}
		if err != nil {
			return nil, err
		}
	}
	return p, p.checkWARCs()
}

// PurgeTakedowns takes out whatever the takedown list removes and the site still holds,
// as it does after a WARC is restored from a backup. It returns how many captures went.
func (s *Site) PurgeTakedowns(ctx context.Context) (int, error) {
	if s.takedowns.Empty() {
		return 0, nil
	}
	removed := func(rec resume.Record) (bool, error) { return s.takedowns.Removes(layout.SubjectOf(rec)), nil }
	p, err := s.PlanPurge(ctx, removed, func(resume.Record) {})
	if err != nil {
		return 0, err
	}
	return p.Captures, p.Run(ctx, func(_, _ int64) {})
}

func (p *Purge) drop(rec resume.Record) {
	p.dropped[rec.ID], p.droppedFrom[rec.WARC] = true, true
	p.Bytes += rec.Length
}

func (p *Purge) planDependent(rec resume.Record, stays func(resume.Record)) error {
	if rec.Serial == 0 {
		goes, err := p.losesCapture(rec)
		if goes {
			p.drop(rec)
		}
		return err
	}
	orphaned, err := p.losesOriginal(rec)
	if orphaned {
		p.whole[rec.ID], p.wholeIn[rec.WARC] = true, true
		p.MadeWhole++
		stays(rec)
	}
	return err
}

// losesOriginal reports whether a revisit's original goes.
func (p *Purge) losesOriginal(revisit resume.Record) (bool, error) {
	// Our own revisits spell their original's digest exactly, which spares reading most.
	if p.Captures == 0 || revisit.Source != "" && !p.payloads[revisit.Digest] {
		return false, nil
	}
	var original reader.Capture
	err := p.site.Read(revisit, func(resp *reader.Response) error { original = resp.Original; return nil })
	if errors.Is(err, reader.ErrNoOriginal) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	same, err := p.site.state.CapturesAtKey(original.Key, original.Timestamp)
	return slices.ContainsFunc(same, func(rec resume.Record) bool {
		return p.dropped[rec.ID] && rec.Offset == original.Offset && rec.Filename == original.Filename
	}), err
}

// losesCapture reports whether a request or metadata is about a capture that goes, or
// that went in a purge which was stopped. Its links tell, or else its URL and date.
func (p *Purge) losesCapture(rec resume.Record) (bool, error) {
	ofPage := rec.URL != "" && (p.pages[weburl.Page(rec.URL)] || p.site.takedowns.Mentions(rec.URL))
	if !ofPage && (rec.Type == "request" || p.Captures == 0) {
		return false, nil
	}
	header, err := p.site.header(rec)
	if err != nil {
		return false, err
	}
	for _, field := range []string{"WARC-Concurrent-To", "WARC-Refers-To", "WARC-Segment-Origin-ID"} {
		for _, id := range header.Values(field) {
			other, err := p.site.state.RecordByID(id)
			if err != nil || other != nil && (other.Serial > 0 || p.dropped[other.ID]) {
				return err == nil && p.dropped[other.ID], err
			}
		}
	}
	if !ofPage {
		return false, nil
	}
	date, _ := header.Time("WARC-Date")
	same, err := p.site.state.CapturesAtKey(cdxj.Key(rec.URL), cdxj.Timestamp(date))
	return !slices.ContainsFunc(same, func(c resume.Record) bool { return c.URL == rec.URL && !p.dropped[c.ID] }), err
}

// ForeignWARCError says that a WARC would have to change, but another tool wrote it.
type ForeignWARCError struct{ Path string }

func (e *ForeignWARCError) Error() string {
	return fmt.Sprintf("%s would have to change, but another tool wrote it", e.Path)
}

func (p *Purge) checkWARCs() error {
	warcs, err := p.site.state.WARCs()
	for _, w := range warcs {
		if (p.droppedFrom[w.ID] || p.wholeIn[w.ID]) && !layout.IsOurName(w.Name) {
			return &ForeignWARCError{p.site.PathOf(w)}
		}
	}
	return err
}

// WARCs returns how many files the purge changes.
func (p *Purge) WARCs() int {
	n := len(p.droppedFrom)
	for id := range p.wholeIn {
		if !p.droppedFrom[id] {
			n++
		}
	}
	return n
}

// Run carries out the plan, once the takedown list covers its captures. It tells
// progress how many bytes of WARCs it has written again. The site is sound wherever
// Run is stopped. It must not overlap with Commit.
func (p *Purge) Run(ctx context.Context, progress func(done, total int64)) error {
	if p.WARCs() == 0 {
		return nil
	}
	if err := p.site.sealAll(); err != nil {
		return err
	}
	warcs, err := p.site.state.WARCs()
	if err != nil {
		return err
	}
	c := &cutter{Site: p.site, progress: progress}
	for _, w := range warcs {
		for _, changed := range []map[int64]bool{p.wholeIn, p.droppedFrom} {
			if changed[w.ID] {
				c.total += w.Size
			}
		}
	}
	// A revisit can be made whole only while its original is there.
	c.whole = p.whole
	if err := c.rewriteAll(ctx, p.wholeIn); err != nil {
		return err
	}
	c.whole, c.dropped = nil, p.dropped
	if err := c.rewriteAll(ctx, p.droppedFrom); err != nil {
		return err
	}
	return p.site.state.Scrub()
}
