package mediawiki

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"strings"

	"sitewarc/archive/page"
	"sitewarc/archive/record"
	"sitewarc/archive/weburl"
	"sitewarc/fetch/live"
	"sitewarc/fetch/polite"
	"sitewarc/fetch/scope"
	"sitewarc/fetch/wire"
)

const maxRedirects = 5

var errTooLarge = polite.Failf("the reply is over the limit of 64 MiB")

// requester makes the requests to one wiki.
type requester struct {
	*Client
	opts Options
	// named is the servers that the operator named, the wiki's first. Each gets only
	// its own credentials, and no other may have a private address.
	named []server
}

type server struct {
	seed    scope.Seed
	session *live.Session
}

func (c *Client) requester(seed scope.Seed, opts Options) requester {
	named := []server{{seed, live.NewSession(seed, nil, nil)}}
	if opts.Session != nil {
		named[0].session = opts.Session(seed)
	}
	if opts.Endpoint != nil {
		named = append(named, server{opts.Endpoint.server, live.NewSession(opts.Endpoint.server, nil, nil)})
	}
	return requester{c, opts, named}
}

func origin(url string) string {
	u, _ := weburl.Split(url)
	return u.Origin()
}

// reply is a response, and the request that it answers.
type reply struct {
	*polite.Response
	request    polite.Request
	redirected bool
}

// request returns a request that keeps to its host's limits.
func (s requester) request(service, url string) (polite.Request, error) {
	limits, err := s.service(service, url)
	req := polite.Request{URL: url, Service: limits, PublicOnly: !s.opts.AllowPrivate}
	req.Header = record.Fields{{Name: "Accept", Value: "*/*"}, {Name: "Accept-Encoding", Value: "gzip"}}
	if s.opts.NoCache {
		req.Header.Add("Cache-Control", "no-cache")
	}
	target, _ := weburl.Split(url)
	for _, named := range s.named {
		if named.seed.Owns(target) {
			req.PublicOnly = req.PublicOnly && s.opts.listedByFarm
			req.Header = named.session.Sign(target, req.Header)
		}
	}
	return req, err
}

// asRefusalIfPrivate lets a private address count as the answer to one request.
func asRefusalIfPrivate(err error) error {
	if errors.Is(err, wire.ErrNotPublic) {
		return refuse(http.StatusForbidden, "%w", err)
	}
	return err
}

// get makes one attempt at a URL, and follows redirects. The caller closes the body.
func (s requester) get(ctx context.Context, service, url string) (*reply, error) {
	for hops := range maxRedirects + 1 {
		req, err := s.request(service, url)
		if err != nil {
			return nil, err
		}
		resp, err := s.http.Get(ctx, req)
		if err != nil {
			return nil, asRefusalIfPrivate(err)
		}
		target, _ := weburl.Split(url)
		s.named[0].session.Remember(target, resp.Head)
		location := resp.Head.Fields.Get("Location")
		if resp.Head.Status/100 != 3 || location == "" {
			return &reply{resp, req, hops > 0}, nil
		}
		_ = resp.Body.Close()
		if url, err = weburl.Resolve(url, location); err != nil {
			return nil, refuse(resp.Head.Status, "redirected to an unusable URL: %.200q", location)
		}
	}
	return nil, refuse(http.StatusFound, "too many redirects: the last is to %s", url)
}

// read is get with the whole body, decoded.
func (s requester) read(ctx context.Context, service, url string) (*reply, []byte, error) {
	r, err := s.get(ctx, service, url)
	if err != nil {
		return nil, nil, err
	}
	defer r.Body.Close()
	var body bytes.Buffer
	err = r.copyTo(&body)
	return r, body.Bytes(), err
}

// copyTo writes the whole body, decoded.
func (r *reply) copyTo(w io.Writer) error {
	body, err := record.Decode(r.Body, r.Head.Codings(), 0)
	var size int64
	if err == nil {
		defer body.Close()
		size, err = io.Copy(w, io.LimitReader(body, page.MaxSize+1))
	}
	_, local := errors.AsType[*fs.PathError](err)
	switch {
	case size > page.MaxSize:
		return errTooLarge
	case err == nil, local, isTransient(err):
		return err
	}
	return polite.Retryf("the reply cannot be decoded: %w", err)
}

// refusal says that the server answered, but not with what was asked for.
type refusal struct {
	status int
	error
}

func (r *refusal) Unwrap() error { return r.error }

func refuse(status int, format string, args ...any) error {
	return &polite.Failure{Err: &refusal{status, fmt.Errorf(format, args...)}}
}

// refusal returns the error for a reply whose status is not 200.
func (r *reply) refusal() error {
	if r.Head.Status == http.StatusRequestTimeout {
		return polite.Retryf("HTTP %d", r.Head.Status)
	}
	endpoint, _, _ := strings.Cut(r.request.URL, "?")
	return refuse(r.Head.Status, "HTTP %d: from %s", r.Head.Status, endpoint)
}

// isRefusal reports whether err is a refusal, with one of the statuses if any are given.
func isRefusal(err error, statuses ...int) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && (len(statuses) == 0 || slices.Contains(statuses, r.status))
}

// isServerError reports whether the server answered with a 5xx.
func isServerError(err error) bool {
	_, ok := errors.AsType[*polite.StatusError](err)
	return ok
}

func isTransient(err error) bool {
	_, ok := errors.AsType[*polite.Transient](err)
	return ok
}

// retry runs try until it works or its attempts run out.
func (s requester) retry(ctx context.Context, try func() error) error {
	_, err := s.http.Retry(ctx, func(polite.Attempt) error { return try() })
	return err
}
