package mediawiki

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"sitewarc/fetch/polite"
)

const (
	maxLag      = "5" // seconds, as is customary
	leastWait   = 5 * time.Second
	lagPatience = 6 * time.Hour

	// queryServiceLag is how Wikidata asks editors to slow down. Reading does not add to
	// it, so reads go on, and ask about lag again after lagRecheck.
	queryServiceLag = "wikibase-queryservice"
	lagRecheck      = time.Minute
)

// ErrPrivate says that a wiki shows nothing to those who are not logged in.
var ErrPrivate = errors.New("the wiki is private: only users who are logged in may read it")

// errNoAPI marks a reply that did not come from MediaWiki's API.
var errNoAPI = errors.New("the reply is not JSON from MediaWiki's API")

// apiError is an error that the Action API sends, usually with status 200.
type apiError struct {
	Code string `json:"code"`
	Info string `json:"info"`
	Type string `json:"type"` // of maxlag: what is lagging
}

func (e *apiError) Error() string { return fmt.Sprintf("API error %.60s: %.200s", e.Code, e.Info) }

// envelope is what any reply of the API may hold besides its result.
type envelope struct {
	Error    *apiError         `json:"error"`
	Continue map[string]string `json:"continue"`
	// OldContinue takes the place of Continue before MediaWiki 1.26, and for sitematrix.
	OldContinue map[string]map[string]string `json:"query-continue"`
	// A reply with none of these is not the API's, unless it is quite empty. To take it
	// for one would end a listing early.
	Query, Parse, SiteMatrix, BatchComplete, Limits, Warnings flag

	url string // that answered, after any redirects
}

// api is a wiki's api.php.
type api struct {
	requester
	url string
	// noLagCheckUntil is the Unix time up to which requests go without maxlag.
	noLagCheckUntil *atomic.Int64
}

func newAPI(r requester, url string) api { return api{r, url, new(atomic.Int64)} }

// call makes one attempt at a request, and decodes the reply into result. Waiting
// for a server that is lagging or limiting us is part of that attempt.
func (a api) call(ctx context.Context, params url.Values, result any) (*envelope, error) {
	params = maps.Clone(params)
	params.Set("format", "json") // version 1, which every wiki speaks
	for began := time.Now(); ; {
		params.Set("maxlag", maxLag)
		if time.Now().Unix() < a.noLagCheckUntil.Load() {
			params.Del("maxlag")
		}
		r, body, err := a.read(ctx, apiService, a.url+"?"+params.Encode())
		if err != nil {
			return nil, err
		}
		e, err := decode(r, body, result)
		if err != nil || e.Error == nil {
			return e, err
		}
		if e.Error.Code == "maxlag" && e.Error.Type == queryServiceLag && params.Has("maxlag") {
			a.noLagCheckUntil.Store(time.Now().Add(lagRecheck).Unix())
			continue
		}
		wait := polite.RetryAfter(r.Head)
		busy := e.Error.Code == "maxlag" || e.Error.Code == "ratelimited"
		if busy || wait > 0 {
			a.http.Hold(r.request, cmp.Or(wait, leastWait), e.Error)
		}
		if !busy {
			return nil, e.Error.classified(wait > 0)
		}
		if time.Since(began) > lagPatience {
			return nil, &polite.HostDown{Host: origin(a.url), Err: fmt.Errorf("gave up after %v: %w", lagPatience, e.Error)}
		}
	}
}

func decode(r *reply, body []byte, result any) (*envelope, error) {
	// A settings file saved with a byte order mark puts it before every reply.
	body = bytes.Trim(body, "\ufeff \t\r\n")
	var e envelope
	err := unmarshal(body, &e)
	if err != nil {
		body, e = withoutNotices(body), envelope{}
		err = unmarshal(body, &e)
	}
	e.url = r.request.URL
	switch {
	case err == nil && e.Error != nil:
		return &e, nil
	case r.Head.Status != http.StatusOK:
		return nil, r.refusal()
	case err == nil && (string(body) == "[]" || string(body) == "{}"):
		return &e, nil
	case err != nil, !e.hasResult(), unmarshal(body, result) != nil:
		return nil, polite.Retryf("%w: it starts with %.40q", errNoAPI, body)
	}
	return &e, nil
}

func (e *envelope) hasResult() bool {
	return bool(e.Query || e.Parse || e.SiteMatrix || e.BatchComplete || e.Limits || e.Warnings) ||
		len(e.Continue)+len(e.OldContinue) > 0
}

func (e *apiError) classified(toldToRetry bool) error {
	switch {
	case e.Code == "readapidenied":
		return &polite.Failure{Err: ErrPrivate}
	case toldToRetry, e.Code == "readonly", strings.HasPrefix(e.Code, "internal_api_error"):
		return &polite.Transient{Err: e}
	}
	return &polite.Failure{Err: e}
}
