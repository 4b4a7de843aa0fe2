package mediawiki

import (
	"context"
	"iter"
	"maps"
	"net/url"

	"sitewarc/fetch/polite"
)

// query streams the replies to an action=query, each of type T.
func query[T any](ctx context.Context, a api, params url.Values) iter.Seq2[T, error] {
	return replies[T](ctx, a, continued(params, url.Values{"action": {"query"}, "continue": {""}}))
}

// replies streams the reply to a request, and those to its continuations. Each gets its
// own attempts. An error ends the stream.
func replies[T any](ctx context.Context, a api, params url.Values) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for at := (url.Values{}); at != nil; {
			var result T
			var next url.Values
			err := a.retry(ctx, func() error {
				result = *new(T)
				e, err := a.call(ctx, continued(params, at), &result)
				if err == nil {
					next, err = e.next(at)
				}
				return err
			})
			if !yield(result, err) || err != nil {
				return
			}
			at = next
		}
	}
}

// next returns the parameters that take the place of the last ones to get what follows
// a reply, or nil at the end. It refuses a reply that would end a listing early, or
// repeat a request for ever.
func (e *envelope) next(last url.Values) (url.Values, error) {
	next := e.continuation(last)
	switch {
	case next == nil && len(last) > 0 && !bool(e.Query || e.SiteMatrix || e.BatchComplete):
		return nil, polite.Retryf("the wiki's reply has neither the rest of the listing nor its end")
	case next != nil && next.Encode() == last.Encode():
		return nil, polite.Failf("the API's listing does not advance: it stays at %.200s", next.Encode())
	}
	return next, nil
}

func (e *envelope) continuation(last url.Values) url.Values {
	next, fields := url.Values{}, e.Continue
	switch {
	case len(fields) > 0:
	case len(e.OldContinue) == 0:
		return nil
	case e.OldContinue["revisions"] != nil:
		// The list stays where it is until its pages have all their properties.
		maps.Copy(next, last)
		fields = e.OldContinue["revisions"]
	default:
		fields = map[string]string{}
		for _, module := range e.OldContinue {
			maps.Copy(fields, module)
		}
	}
	for name, value := range fields {
		next.Set(name, value)
	}
	return next
}

// continued returns params with a continuation added.
func continued(params, continuation url.Values) url.Values {
	params = maps.Clone(params)
	maps.Copy(params, continuation)
	return params
}
