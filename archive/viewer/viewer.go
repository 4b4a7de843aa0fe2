// Package viewer serves the pages on which a user looks through an archive: an
// overview of its sites, what they lack, its URLs by folder, a URL's timeline, the
// difference between two captures, and search.
//
// Each page has a file, whose one handler turns a query into what the template
// of the same name shows. The pages work without scripts, hold nothing in
// memory that grows with the archive, and write nothing but the search index.
package viewer

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"sitewarc/archive/fulltext"
	"sitewarc/archive/reader"
)

//go:embed assets
var assets embed.FS

// Options are what a [Server] is made of.
type Options struct {
	Archive *reader.Follower
	Replay  http.Handler // answers the paths under /web/ and /run/
	// ReplayOrigins answers the hosts under .localhost, at which archived scripts run.
	ReplayOrigins http.Handler
	// Index answers searches for words.
	Index *fulltext.Background
	// Compile prepares a search for a pattern, or says what is wrong with it.
	Compile func(Query) (Search, error)
	// Hosts are the names that a request may give this server, besides those of
	// loopback and the address that it arrived at.
	Hosts  []string
	Advice Advice
}

// Advice is sentences that name flags, which only the command line knows.
type Advice struct {
	Failures  string // how to try failed captures again
	OtherHost string // how to have the server answer to another name
}

// Server is the [http.Handler] for all the pages.
type Server struct {
	opts     Options
	pages    *http.ServeMux
	figures  *figureCache
	searches chan struct{} // holds a token for each search for a pattern that is under way
}

// New returns a Server. Its work in the background ends with ctx.
func New(ctx context.Context, opts Options) *Server {
	s := &Server{
		opts: opts, pages: http.NewServeMux(), figures: newFigureCache(ctx, opts.Archive), searches: make(chan struct{}, maxSearches),
	}
	s.pages.Handle("/{$}", s.page("overview", s.overview))
	s.pages.Handle("/problems", s.page("problems", s.problems))
	s.pages.Handle("/browse", s.page("browse", browse))
	s.pages.Handle("/timeline", s.page("timeline", timeline))
	s.pages.Handle("/diff", s.page("diff", diff))
	s.pages.HandleFunc("/search", s.search)
	s.pages.Handle("/assets/{name}", http.FileServerFS(assets))
	s.pages.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		renderError(w, notFound("There is no page at this address."))
	})
	return s
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case s.isReplayOrigin(r):
		s.opts.ReplayOrigins.ServeHTTP(w, r)
	case !s.isOwnHost(r):
		http.Error(w, fmt.Sprintf("sitewarc does not answer to the host %.100q. %s", r.Host, s.opts.Advice.OtherHost), http.StatusForbidden)
	case strings.HasPrefix(r.URL.Path, "/web/") || strings.HasPrefix(r.URL.Path, "/run/"):
		s.opts.Replay.ServeHTTP(w, r) // a POST is only looked up
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "an archive can only be read", http.StatusMethodNotAllowed)
	case isForeign(r):
		http.Error(w, "other pages may link to this one, but not load it", http.StatusForbidden)
	default:
		setSecurityHeaders(w.Header())
		s.pages.ServeHTTP(w, r)
	}
}

// A request is what a page's handler works from.
type request struct {
	url.Values
	ctx    context.Context
	reader *reader.Reader
}

// page serves what view returns through the template of that name.
func (s *Server) page(name string, view func(request) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		reader, release := s.opts.Archive.Reader(r.Context())
		defer release()
		data, err := view(request{r.URL.Query(), r.Context(), reader})
		if err != nil {
			renderError(w, err)
			return
		}
		render(w, http.StatusOK, name, data)
	}
}

// A requestError is a fault of the request, not of the archive. It is shown as a page.
type requestError struct {
	Status      int
	Title, Text string
	Near        string // a URL whose folder is worth a look
}

func (r requestError) Error() string { return r.Text }

func notFound(text string) requestError {
	return requestError{Status: http.StatusNotFound, Title: "Not found", Text: text}
}

func badRequest(text string) requestError {
	return requestError{Status: http.StatusBadRequest, Title: "That cannot be shown", Text: text}
}

func notSaved(url string) requestError {
	text := "No capture of " + readable(url) + " was saved, at any date."
	return requestError{http.StatusNotFound, "Not in this archive", text, url}
}

func renderError(w http.ResponseWriter, err error) {
	r, ok := errors.AsType[requestError](err)
	if !ok {
		r = requestError{Status: http.StatusInternalServerError, Title: "The archive cannot be read", Text: err.Error()}
	}
	render(w, r.Status, "error", r)
}
