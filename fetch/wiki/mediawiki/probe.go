package mediawiki

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"time"

	"sitewarc/fetch/polite"
)

const (
	// probePages is how many other pages an endpoint gets to try after it fails on one.
	probePages = 2
	// probePatience is how long an endpoint may answer only with a 5xx before the next is tried.
	probePatience = 30 * time.Second
)

// ErrBadEndpoint says that the endpoint which the operator named does not work.
var ErrBadEndpoint = errors.New("gives none of the pages that were tried")

// endpointChoice is where a wiki's Parsoid HTML comes from.
type endpointChoice struct {
	lock         chan struct{} // held to use the rest
	endpoints    []Endpoint    // the best first; until the choice is made, those still to try
	made         bool
	others       []Page // to try them on; nil until they are needed
	failingSince time.Time
}

// choose returns the endpoints to use, which are none on a wiki without Parsoid. The
// first call finds them by trying, and returns p's HTML too if that is what worked, so
// that as a rule the probe costs no request.
func (w *Wiki) choose(ctx context.Context, p Page, in Download) ([]Endpoint, *HTML, error) {
	c := &w.choice
	select {
	case c.lock <- struct{}{}:
		defer func() { <-c.lock }()
	case <-ctx.Done():
		return nil, nil, context.Cause(ctx)
	}
	for !c.made {
		e := c.endpoints[0]
		html, err := w.try(ctx, e, p, in)
		switch {
		case err == nil, e.isNamed() && isAnswer(err) && len(c.others) == 0:
			c.endpoints, c.made = c.endpoints[:1], true
			return c.endpoints, html, nil
		case e.isNamed() && isRefusal(err):
			// This is no failure of one page, and so ends the run.
			return nil, nil, fmt.Errorf("%s %w (%s)", e, ErrBadEndpoint, err.Error())
		case e.isNamed(), !isAnswer(err), isServerError(err) && !in.Last && c.mayRecover():
			return nil, nil, err
		}
		c.endpoints, c.failingSince = c.endpoints[1:], time.Time{}
		c.made = len(c.endpoints) == 0
		if c.made {
			w.notice("%s serves no Parsoid HTML, so its pages come from action=parse", w.API().Authority())
		}
	}
	return c.endpoints, nil, nil
}

// isAnswer reports whether err is the server's reply to one request, and not a network error.
func isAnswer(err error) bool { return isRefusal(err) || isServerError(err) }

func (c *endpointChoice) mayRecover() bool {
	if c.failingSince.IsZero() {
		c.failingSince = time.Now()
	}
	return time.Since(c.failingSince) < probePatience
}

// try returns no error if an endpoint works. When it fails on p it gets other pages,
// so that one that is broken does not decide for the whole wiki.
func (w *Wiki) try(ctx context.Context, e Endpoint, p Page, in Download) (*HTML, error) {
	html, err := w.parsoid(ctx, e, p, in)
	if !isAnswer(err) {
		return html, err
	}
	if err := w.findOthers(ctx, p); err != nil {
		return nil, err
	}
	for _, other := range w.choice.others {
		if html, err = w.parsoid(ctx, e, other, in); err == nil {
			return nil, html.Close()
		}
		if !isAnswer(err) {
			break
		}
	}
	return nil, err
}

func (w *Wiki) findOthers(ctx context.Context, p Page) error {
	if w.choice.others != nil {
		return nil
	}
	params := continued(pageQuery(), url.Values{
		"generator": {"allpages"}, "gapfilterredir": {"nonredirects"}, "gaplimit": {strconv.Itoa(probePages + 1)},
	})
	pages, _, err := w.batch(ctx, params, nil)
	if isAnswer(err) {
		return polite.Retryf("listing pages to probe with: %s", err.Error()) // it says nothing of the endpoint
	}
	if err != nil {
		return err
	}
	pages = slices.DeleteFunc(pages, func(other Page) bool { return other.ID == p.ID })
	w.choice.others = append([]Page{}, pages[:min(probePages, len(pages))]...)
	return nil
}
