package viewer

import (
	"context"
	"errors"
	"net/http"

	"sitewarc/archive/layout"
	"sitewarc/archive/page"
	"sitewarc/archive/reader"
)

const (
	snippetsPerResult = 3
	maxSearches       = 2 // at a time; each uses every core
	maxPattern        = 1 << 10
)

// A Query is a pattern to look for.
type Query struct {
	Pattern    string
	Fixed      bool // Pattern is a literal string, not a regular expression
	IgnoreCase bool
	Visible    bool // search a page's title and visible text, not its source
	MaxLines   int  // of each capture
}

// A Search calls found with each matching line, in the order of captures, and
// failed for a capture that cannot be read. An error from found ends it.
type Search func(ctx context.Context, r *reader.Reader, captures reader.Captures,
	found func(reader.Capture, Match) error, failed func(reader.Capture, error)) error

// A Match is a line of text, and the bytes of it that match.
type Match struct {
	Line   string
	Ranges [][2]int
}

// searchPattern streams its page: each result is sent as it is found. Its cursor is a
// place in the index.
func (s *Server) searchPattern(w http.ResponseWriter, q request, p *searchPage, headOnly bool) {
	run, err := s.compile(p)
	if err != nil {
		p.Err = err
		render(w, http.StatusBadRequest, "search", p)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	out := &resultWriter{w: w, reader: q.reader, page: p}
	if out.send("search-start", p) != nil || headOnly {
		return
	}
	select {
	case s.searches <- struct{}{}:
		defer func() { <-s.searches }()
	case <-q.ctx.Done():
		return
	}
	err = run(q.ctx, q.reader, p.captures(q), out.found, func(reader.Capture, error) { p.Unreadable++ })
	if !errors.Is(err, errPageFull) {
		p.Err = err
	}
	p.Pager = q.pager("/search", out.next)
	_ = out.send("search-end", p) // the client has gone
}

func (s *Server) compile(p *searchPage) (Search, error) {
	if len(p.Text) > maxPattern {
		return nil, errors.New("the pattern is longer than the limit of 1 KiB")
	}
	return s.opts.Compile(Query{Pattern: p.Text, Fixed: !p.Regexp, IgnoreCase: !p.Case, Visible: !p.Source, MaxLines: snippetsPerResult})
}

// captures returns what is to be searched. Styles and scripts count as source.
func (p *searchPage) captures(q request) reader.Captures {
	selection := reader.Selection{AllVersions: p.AllVersions}
	if !p.Source {
		selection.Collections = []layout.Collection{layout.Content}
	}
	captures := q.reader.Select(selection, p.Folder.captures(q.reader, q.cursor()))
	return func(yield func(reader.Capture, error) bool) {
		var last reader.Capture
		for c, err := range captures {
			repeat := err == nil && c.URL == last.URL && c.PayloadID() == last.PayloadID()
			last = c
			if !repeat && !yield(c, err) {
				return
			}
		}
	}
}

var errPageFull = errors.New("the page is full")

// A resultWriter sends a search's results. A result's element is left open, as
// HTML allows, so that its further lines can follow.
type resultWriter struct {
	w      http.ResponseWriter
	reader *reader.Reader
	page   *searchPage
	last   reader.Capture
	line   string // the last shown of that capture
	next   string // the cursor of the first result that did not fit
}

func (o *resultWriter) found(c reader.Capture, m Match) error {
	if c != o.last {
		if o.page.Results >= resultsPerPage && (c.Key != o.last.Key || c.Timestamp != o.last.Timestamp && o.page.AllVersions) {
			o.next = c.Key + " "
			if o.page.AllVersions {
				o.next += c.Timestamp
			}
			return errPageFull
		}
		o.last, o.line = c, ""
		o.page.Results++
		r := result{URL: lookupURL(c), Timestamp: c.Timestamp, Title: appendSpan(nil, o.title(c), false)}
		if !o.page.Source {
			r.mark(snippet(m))
		}
		if err := o.send("search-result", r); err != nil {
			return err
		}
	}
	if m.Line == o.line { // a title is often the first heading too
		return nil
	}
	o.line = m.Line
	return o.send("search-snippet", snippet(m))
}

// title returns "" for a capture that has none.
func (o *resultWriter) title(c reader.Capture) string {
	resp, err := o.reader.Open(c)
	if err != nil {
		return ""
	}
	defer resp.Close()
	title, _ := page.Title(resp, resp.ContentType())
	return clipEnd(title, snippetLength)
}

func (o *resultWriter) send(name string, data any) error {
	if err := templates().ExecuteTemplate(o.w, name, data); err != nil {
		return err
	}
	return http.NewResponseController(o.w).Flush()
}
