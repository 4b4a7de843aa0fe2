// Package search finds lines of text in an archive's captures, whatever their
// content coding and charset, on all cores.
//
// Make a [Searcher] for a [Query], and [Searcher.Run] it over a stream of
// captures. Captures that share a payload are all reported, but it is read once
// for each type and charset that they give it.
//
// This is the work of grep. Package fulltext ranks pages by their words.
package search

import (
	"context"
	"hash/maphash"
	"net/http"
	"path"
	"strings"

	"sitewarc/archive/parallel"
	"sitewarc/archive/reader"
	"sitewarc/archive/record"
)

// A Query says what to look for.
type Query struct {
	Pattern    string   // a regular expression in RE2 syntax, matched within each line
	Others     []string // further patterns; a line matches if any does
	Fixed      bool     // the patterns are literal strings instead
	IgnoreCase bool
	WholeWords bool // a match must have no letter, digit or underscore on either side
	Invert     bool // select the lines that do not match
	Visible    bool // search a page's title (line 1) and visible text, not its source

	MaxLines      int  // select at most so many lines of a capture; 0 for all
	Before, After int  // also report so many lines around each that is selected
	OnlyMatches   bool // report each match of a selected line as a line of its own
	Ranges        bool // report where in its line each match is
	ReportNone    bool // report a line of kind None for a text that has no selected line
}

// A Searcher looks for one query. It is safe for concurrent use.
type Searcher struct {
	query   Query
	pattern *pattern
	results results
}

// New returns a Searcher, or says what is wrong with the query's pattern.
func New(q Query) (*Searcher, error) {
	p, err := compile(q)
	if err != nil {
		return nil, err
	}
	return &Searcher{query: q, pattern: p, results: results{seed: maphash.MakeSeed()}}, nil
}

// Run searches captures, and calls found with each line to report as soon as
// those before it are known: in the order of captures, on the caller's
// goroutine. It calls failed likewise for a capture that cannot be read, and
// goes on. An error from found ends the search and is returned.
func (s *Searcher) Run(ctx context.Context, r *reader.Reader, captures reader.Captures,
	found func(reader.Capture, Line) error, failed func(reader.Capture, error),
) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return parallel.Pipeline[reader.Capture, *result]{
		Work: func(c reader.Capture) *result {
			if isMedia(c.MIME) {
				return &result{}
			}
			return s.resultOf(ctx, r, c)
		},
		Emit: func(c reader.Capture, res *result) (err error) {
			report := func(l Line) bool {
				err = found(c, l)
				if err != nil {
					cancel()
				}
				return err == nil
			}
			if res.incomplete { // read it again, and hold nothing
				if readErr := s.stream(ctx, r, c, report); readErr != nil && ctx.Err() == nil {
					failed(c, readErr)
				}
				return err
			}
			for _, l := range res.lines {
				if !report(l) {
					break
				}
			}
			return err
		},
	}.Run(ctx, captures)
}

// resultOf reads a payload only if no capture with the same label has been
// searched, and its headers only if they could matter.
func (s *Searcher) resultOf(ctx context.Context, r *reader.Reader, c reader.Capture) *result {
	res := s.results.at(c.PayloadID())
	res.once.Do(func() {
		resp, err := r.Open(c)
		res.incomplete = err != nil
		if err == nil {
			defer resp.Close()
			s.search(ctx, resp, res)
		}
	})
	if res.evident || res.capture == s.results.sum(c.Timestamp+c.URL) || c.IsRevisit() && s.repeats(r, c, res) {
		return res
	}
	resp, err := r.Open(c)
	if err != nil {
		return &result{incomplete: true}
	}
	defer resp.Close()
	if label := labelOf(c.URL, resp.Head); s.results.sum(label) != res.label {
		res = s.results.at(c.PayloadID() + " " + label)
		res.once.Do(func() { s.search(ctx, resp, res) })
	}
	return res
}

// repeats reports whether a revisit's own record shows that it has the label of
// a result, which spares finding and opening its original.
func (s *Searcher) repeats(r *reader.Reader, revisit reader.Capture, res *result) bool {
	header, head, err := r.Headers(revisit)
	if head != nil && head.Status != http.StatusNotModified {
		return err == nil && s.results.sum(labelOf(revisit.URL, head)) == res.label
	}
	ref := reader.ReferenceOf(header)
	return err == nil && ref.URL == revisit.URL && s.results.sum(ref.Timestamp+ref.URL) == res.capture
}

// labelOf returns all besides the payload that decides a capture's text.
func labelOf(url string, head *record.HTTPHead) string {
	url, _, _ = strings.Cut(url, "?")
	return head.Fields.Get("Content-Type") + "\n" + strings.Join(head.Codings(), ",") + "\n" + path.Ext(url)
}

// search fills in a result.
func (s *Searcher) search(ctx context.Context, resp *reader.Response, res *result) {
	res.capture = s.results.sum(resp.Capture.Timestamp + resp.Capture.URL)
	res.label = s.results.sum(labelOf(resp.Capture.URL, resp.Head))
	size := 0
	evident, err := s.searchPayload(ctx, resp, func(l Line) bool {
		res.lines, size = append(res.lines, l), size+lineSize+len(l.Text)+16*len(l.Ranges)
		return size <= maxResult
	})
	res.evident, res.incomplete = evident, err != nil || size > maxResult
	if res.incomplete {
		res.lines, size = nil, 0
	}
	s.results.grow(size)
}

// stream searches a capture without holding its lines.
func (s *Searcher) stream(ctx context.Context, r *reader.Reader, c reader.Capture, found func(Line) bool) error {
	resp, err := r.Open(c)
	if err != nil {
		return err
	}
	defer resp.Close()
	_, err = s.searchPayload(ctx, resp, found)
	return err
}

// Preview searches a capture ahead of Run, which then need not read it. Given
// to [reader.OpenWithPreview], it saves a second pass over files without an index.
func (s *Searcher) Preview(ctx context.Context, resp *reader.Response) {
	if !isMedia(resp.Capture.MIME) && !s.results.isFull() {
		res := s.results.at(resp.Capture.PayloadID())
		res.once.Do(func() { s.search(ctx, resp, res) })
	}
}

// isMedia reports whether a type alone shows that a capture is not text.
func isMedia(contentType string) bool {
	kind, subtype, _ := strings.Cut(record.MediaType(contentType), "/")
	return (kind == "image" || kind == "audio" || kind == "video") && !strings.HasSuffix(subtype, "+xml")
}
