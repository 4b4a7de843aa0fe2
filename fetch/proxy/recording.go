package proxy

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"slices"
	"sync"
	"time"

	"sitewarc/archive/layout"
	"sitewarc/archive/record"
	"sitewarc/archive/site"
	"sitewarc/archive/weburl"
	"sitewarc/cdxj"
	"sitewarc/fetch/live"
	"sitewarc/fetch/wire"
	"sitewarc/resume"
)

// sourceName marks the records of a recording, and is the key of its listing.
const sourceName = "record"

// Options say how a recording reaches servers, and what it stores.
type Options struct {
	Authority    *Authority
	Transport    *wire.Transport
	Timeout      time.Duration // the longest silence of a server
	AllowPrivate bool

	Include, Exclude []*regexp.Regexp    // of the URLs that are stored; all are passed on
	Collections      []layout.Collection // those that are stored; nil for all
	Reuse            []layout.Collection // those whose captures answer in place of a server
	MaxBodySize      int64

	Observer Observer
}

// Observer follows a recording. Its methods may be called concurrently.
type Observer interface {
	// Unrecorded is told once of each wanted URL that could not be stored.
	Unrecorded(url string, why error)
	// Truncated is told of each capture that is only a start, with its WARC-Truncated.
	Truncated(url, reason string)
	// Distrusted is told of each host for which a client refused the authority.
	Distrusted(host string)
}

// Counts are those of a recording. Missing counts what the observer was told is unrecorded,
// and Skipped what was not wanted or has been taken down.
type Counts struct {
	site.Run
	Reused int `json:"reused"` // requests that were answered from the site
}

// Recording passes a proxy's requests on to their servers, and stores the exchanges in a site.
type Recording struct {
	opts     Options
	site     *site.Site
	recorder *live.Recorder
	stop     context.CancelFunc

	wholeFiles sync.Map // the URLs that have been asked for whole in place of a range
	background sync.WaitGroup

	mu      sync.Mutex
	counts  Counts
	logins  map[string]bool // the hosts that the site is known to list
	failure error           // the first failure to use the site
}

// NewRecording returns a recording into a site.
func NewRecording(s *site.Site, opts Options) *Recording {
	r := &Recording{opts: opts, site: s, recorder: &live.Recorder{Site: s, Source: sourceName, Collections: opts.Collections}}
	r.logins = map[string]bool{}
	r.counts.StartedAt = time.Now().UTC().Truncate(time.Second)
	return r
}

// Counts returns the counts so far.
func (r *Recording) Counts() Counts {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.counts
}

func (r *Recording) count(change func(*Counts)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.counts)
}

// fail ends the recording, because nothing more can be stored.
func (r *Recording) fail(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.failure = cmp.Or(r.failure, err)
	r.stop()
}

// Serve records until ctx ends, which is no error, or until the site cannot be written.
// Responses that are still arriving then are stored as truncated.
func (r *Recording) Serve(ctx context.Context, listener net.Listener) error {
	ctx, r.stop = context.WithCancel(ctx)
	defer r.stop()
	server := &Server{Authority: r.opts.Authority, Handle: r.handle, Distrusted: r.opts.Observer.Distrusted}
	server.Serve(ctx, listener)
	r.background.Wait()
	r.opts.Transport.CloseIdle()

	err := cmp.Or(r.failure, r.settleMissing())
	r.count(func(c *Counts) {
		c.FinishedAt, c.Discovered = time.Now().UTC().Truncate(time.Second), c.Downloaded+c.Revisits
		c.Complete = err == nil && c.Missing == 0
		if err != nil {
			c.Error = err.Error()
		}
	})
	return err
}

func (r *Recording) handle(ctx context.Context, req *Request, reply *Reply) {
	if r.reuse(req, reply) {
		r.count(func(c *Counts) { c.Reused++ })
		return
	}
	wanted := r.wants(req.URL)
	if wanted {
		req.DropConditions()
	}
	// This is how a player asks for the whole, and only a 200 is replayed for any other range.
	if wanted && req.Method == http.MethodGet && req.Header.Get("Range") == "bytes=0-" {
		req.DropRange()
		r.wholeFiles.Store(req.URL, true)
	}
	resp, err := r.send(ctx, req)
	if err != nil {
		reply.Refuse(statusFor(err), err.Error())
		r.noteMissing(ctx, req, err)
		return
	}
	defer resp.Body.Close()
	if server, ok := resp.Body.(io.ReadWriteCloser); ok {
		r.noteMissing(ctx, req, errors.New("a WebSocket is passed through, and not recorded"))
		reply.switchTo(resp.Head, server)
		return
	}
	reply.Start(resp.Head, resp.Length)
	switch status := resp.Head.Status; {
	case !wanted:
		r.count(func(c *Counts) { c.Skipped++ })
	case status == http.StatusPartialContent && req.Method == http.MethodGet:
		r.recordWhole(ctx, req)
	case status >= http.StatusInternalServerError:
		r.noteMissing(ctx, req, fmt.Errorf("HTTP %d", status))
	case !r.record(req, resp, reply):
		reply.Abort()
		return
	}
	reply.relay(resp.Body) // what was not recorded, if anything
}

func (r *Recording) wants(url string) bool {
	return (len(r.opts.Include) == 0 || weburl.MatchAny(r.opts.Include, url)) && !weburl.MatchAny(r.opts.Exclude, url)
}

func (r *Recording) send(ctx context.Context, req *Request) (*wire.Response, error) {
	out := wire.Request{
		Method: req.Method, URL: req.URL, Header: req.Header, Body: req.Body,
		Timeout: r.opts.Timeout, PublicOnly: !r.opts.AllowPrivate,
	}
	resp, err := r.opts.Transport.Do(ctx, out)
	if errors.Is(err, wire.ErrStale) {
		out.Fresh = true
		return r.opts.Transport.Do(ctx, out)
	}
	return resp, err
}

func statusFor(err error) int {
	switch {
	case errors.Is(err, wire.ErrBadRequest):
		return http.StatusBadRequest
	case errors.Is(err, wire.ErrNotPublic):
		return http.StatusForbidden
	}
	return http.StatusBadGateway
}

// record stores an exchange while its body goes to client, which may be nil. It reports
// false if the body broke off or could not be stored.
func (r *Recording) record(req *Request, resp *wire.Response, client io.Writer) bool {
	x, err := live.Receiver{
		Builder: r.site.Builder, Source: sourceName, Redactor: live.NewProxyRedactor(),
		MaxBodySize: r.opts.MaxBodySize, Timeout: r.opts.Timeout, Copy: client, KeepBroken: true,
	}.Receive(req.Method, req.URL, resp)
	if err == nil {
		defer x.Close()
		err = r.store(x)
	}
	if err != nil {
		r.fail(err)
		return false
	}
	if x.Draft.Truncated != "" {
		r.wholeFiles.Delete(req.URL)
		r.opts.Observer.Truncated(x.Draft.URL, x.Draft.Truncated)
	}
	return x.Draft.Truncated != live.CutByDisconnect
}

func (r *Recording) store(x *live.Exchange) error {
	if err := r.noteLogin(x); err != nil {
		return err
	}
	earlier, err := r.recorder.Latest(x.Draft.URL)
	if err != nil {
		return err
	}
	receipt, err := r.recorder.Store(x, earlier)
	if err != nil {
		return err
	}
	r.count(func(c *Counts) {
		c.Count(receipt)
		if receipt.RecordID == "" { // its collection is not wanted, or it has been taken down
			c.Skipped++
		}
	})
	return nil
}

// noteLogin lists the host of a request from which anything was redacted. A proxy cannot
// tell a member's cookies from a guest's.
func (r *Recording) noteLogin(x *live.Exchange) error {
	if !bytes.Contains(x.Draft.Request, []byte(live.Redacted)) {
		return nil
	}
	u, _ := weburl.Split(x.Draft.URL)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.logins[u.Authority()] {
		return nil
	}
	err := r.site.AddLogins(u.Authority())
	r.logins[u.Authority()] = err == nil
	return err
}

// recordWhole stores the file of which a client has asked for a range, since a part
// alone cannot be replayed. It asks for each file once.
func (r *Recording) recordWhole(ctx context.Context, part *Request) {
	if _, asked := r.wholeFiles.LoadOrStore(part.URL, true); asked {
		return
	}
	req := &Request{Method: http.MethodGet, URL: part.URL, Header: slices.Clone(part.Header)}
	req.DropRange()
	r.background.Go(func() {
		resp, err := r.send(ctx, req)
		if err == nil {
			defer resp.Body.Close()
			if resp.Head.Status == http.StatusOK {
				r.record(req, resp, nil)
				return
			}
			err = fmt.Errorf("HTTP %d", resp.Head.Status)
		}
		r.noteMissing(ctx, req, fmt.Errorf("the server gives only parts of it: %w", err))
	})
}

// reuse answers from the newest capture of the URL's page, if that is in a collection to reuse.
func (r *Recording) reuse(req *Request, reply *Reply) bool {
	if len(r.opts.Reuse) == 0 || !req.IsRead() || req.IsWebSocket() {
		return false
	}
	rec, err := r.newestSuccess(req.URL)
	if err != nil {
		r.fail(err)
	}
	return rec != nil && slices.Contains(r.opts.Reuse, layout.Collection(rec.Collection)) && reply.SendStored(r.site, *rec)
}

// newestSuccess returns the last 200, from any source, of any spelling of a URL's page, or nil.
func (r *Recording) newestSuccess(url string) (*resume.Record, error) {
	spellings, err := r.site.State().Spellings(cdxj.Key(url))
	if err != nil {
		return nil, err
	}
	var newest *resume.Record
	for _, spelling := range spellings {
		if !weburl.SamePage(spelling.URL, url) {
			continue
		}
		for rec, err := range r.site.State().CapturesOf(site.KeysOf(spelling.URL)) {
			if err != nil {
				return nil, err
			}
			if record.Successful(rec.ReplayStatus()) && (newest == nil || rec.Timestamp > newest.Timestamp) {
				newest = &rec
			}
		}
	}
	return newest, nil
}
