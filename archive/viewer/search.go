package viewer

import (
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"sitewarc/archive/fulltext"
	"sitewarc/archive/reader"
)

const (
	resultsPerPage = 30
	maxMarks       = 8 // words that a result's link asks replay to highlight
)

// A searchPage is a search for words, which asks the full-text index, or for a pattern,
// which reads the captures.
type searchPage struct {
	Text        string
	Folder      folder
	Trail       trail
	AllVersions bool
	Pattern     bool
	// These three are for a pattern only.
	Regexp, Case, Source bool

	Saved    string // the archived URL that Text spells, if any
	Err      error
	Indexing *fulltext.Progress // set, in place of hits, while the index is being built
	Hits     []result
	Unranked bool // so many pages match that only their titles decided the order

	Results, Unreadable, Cut int
	Pager                    pager
}

// A result is a capture that matches.
type result struct {
	URL, Timestamp string
	Title, Snippet []span
	marks          []string
}

// Link returns the address that replays the capture, at the words that matched.
func (r result) Link() string {
	if len(r.marks) == 0 {
		return replayAt(r.Timestamp, r.URL)
	}
	return replayAt(r.Timestamp, r.URL) + "#" + url.Values{"mark": r.marks}.Encode()
}

// mark has the result's link highlight what is marked in spans.
func (r *result) mark(spans []span) {
	for _, s := range spans {
		same := func(mark string) bool { return strings.EqualFold(mark, s.Text) }
		if s.Marked && len(r.marks) < maxMarks && !slices.ContainsFunc(r.marks, same) {
			r.marks = append(r.marks, s.Text)
		}
	}
}

func (s *Server) search(w http.ResponseWriter, r *http.Request) {
	rd, release := s.opts.Archive.Reader(r.Context())
	defer release()
	q := request{r.URL.Query(), r.Context(), rd}
	p := &searchPage{
		Text: q.Get("q"), Folder: parseFolder(q.Get("in")),
		AllVersions: q.Has("all"), Regexp: q.Has("regexp"), Case: q.Has("case"), Source: q.Has("source"),
	}
	p.Trail = trailTo(rd, p.Folder)
	p.Pattern = q.Get("for") == "pattern" || !q.Has("for") && (p.Regexp || p.Case || p.Source)
	if strings.TrimSpace(p.Text) == "" {
		p.Text = ""
		render(w, http.StatusOK, "search", p)
		return
	}
	for c := range rd.Versions(strings.TrimSpace(p.Text)) {
		p.Saved = lookupURL(c)
		break
	}
	if p.Pattern {
		s.searchPattern(w, q, p, r.Method == http.MethodHead)
		return
	}
	status := http.StatusOK
	p.Err = s.searchWords(q, p)
	switch {
	case errors.Is(p.Err, fulltext.ErrLongQuery):
		status = http.StatusBadRequest
	case p.Err != nil:
		status = http.StatusInternalServerError
	}
	render(w, status, "search", p)
}

// searchWords fills in a page of hits. Its cursor is the number of hits before the page.
func (s *Server) searchWords(q request, p *searchPage) error {
	offset, _ := strconv.ParseUint(q.cursor(), 10, 31) // nonsense gives the first page
	answer, err := s.opts.Index.Find(q.ctx, fulltext.Request{
		Query: p.Text, Selection: reader.Selection{AllVersions: p.AllVersions}, Folder: string(p.Folder),
		Offset: int(offset), Limit: resultsPerPage,
	})
	for _, hit := range answer.Hits {
		r := result{URL: hit.URL, Timestamp: hit.Timestamp, Title: spansOf(hit.Title), Snippet: spansOf(hit.Snippet)}
		r.mark(slices.Concat(r.Snippet, r.Title))
		p.Hits = append(p.Hits, r)
	}
	next := ""
	if answer.More {
		next = strconv.Itoa(int(offset) + resultsPerPage)
	}
	p.Indexing, p.Results, p.Unreadable, p.Cut = answer.Indexing, len(p.Hits), answer.Unreadable, answer.Cut
	p.Unranked, p.Pager = answer.Unranked, q.pager("/search", next)
	return err
}

func spansOf(m fulltext.Marked) []span {
	match := Match{Line: m.Text}
	for _, r := range m.Marks {
		match.Ranges = append(match.Ranges, [2]int{r.Start, r.End})
	}
	return snippet(match)
}

// HasWords reports whether the index can look for anything in the text.
func (p *searchPage) HasWords() bool { return fulltext.HasWords(p.Text) }

// AsPattern returns the address of the same search, for a pattern.
func (p *searchPage) AsPattern() string {
	query := url.Values{"q": {p.Text}, "in": {string(p.Folder)}, "for": {"pattern"}}
	if p.AllVersions {
		query.Set("all", "on")
	}
	return link("/search", query)
}

// Percent returns how much of the index has been built.
func (p *searchPage) Percent() int64 {
	return 100 * p.Indexing.Done / max(p.Indexing.Total, 1)
}
