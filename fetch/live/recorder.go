package live

import (
	"net/http"
	"slices"
	"sync"

	"sitewarc/archive/capture"
	"sitewarc/archive/layout"
	"sitewarc/archive/record"
	"sitewarc/archive/site"
	"sitewarc/fetch/polite"
	"sitewarc/resume"
)

// Recorder turns exchanges into a site's records. It is safe for concurrent use.
type Recorder struct {
	Site        *site.Site
	Source      string              // whose captures deduplicate among themselves
	Collections []layout.Collection // those that Store writes to; nil for all

	mu         sync.Mutex
	next       *group // the entries that wait for a commit
	committing sync.Mutex
}

// group is entries that share the syncs of one commit.
type group struct {
	entries []*capture.Entry
	done    chan struct{}
	err     error
}

// Latest returns this source's newest capture of a GET of a URL, or nil.
func (r *Recorder) Latest(url string) (*resume.Record, error) {
	return r.find(url, func(resume.Record) bool { return true })
}

// Original returns the 200 that holds a capture's payload, which a revisit of the
// same URL may refer to, or nil.
func (r *Recorder) Original(of *resume.Record) (*resume.Record, error) {
	return r.find(of.URL, func(rec resume.Record) bool {
		return rec.Type == "response" && rec.Status == http.StatusOK && rec.Digest == of.Digest
	})
}

func (r *Recorder) find(url string, wanted func(resume.Record) bool) (*resume.Record, error) {
	for rec, err := range r.Site.State().CapturesOf(site.KeysOf(url)) {
		if err != nil {
			return nil, err
		}
		if rec.Source == r.Source && wanted(rec) {
			return &rec, nil
		}
	}
	return nil, nil
}

// Entry makes an exchange's records, for a caller that commits them itself. They are a
// revisit if the exchange has the payload of earlier, which may be nil, or is a 304 to it.
func (r *Recorder) Entry(x *Exchange, earlier *resume.Record) (*capture.Entry, error) {
	if earlier == nil || !x.isGet() {
		return r.Site.Response(x.Draft, x.Head, x.Payload)
	}
	unmodified := x.Head.Status == http.StatusNotModified
	identical := x.Head.Status == http.StatusOK && x.Draft.Truncated == "" && x.Payload.Size() > 0 && x.Payload.Digest() == earlier.Digest
	if !unmodified && !identical {
		return r.Site.Response(x.Draft, x.Head, x.Payload)
	}
	original, err := r.Original(earlier)
	switch {
	case err != nil:
		return nil, err
	case unmodified && original == nil:
		return nil, polite.Failf("the version that the server calls unchanged is not stored: --no-dedup downloads it again")
	case unmodified:
		return r.Site.Revisit(x.Draft, capture.NotModified, original)
	case original == nil, original.MIME != record.MediaType(x.Head.Fields.Get("Content-Type")):
		return r.Site.Response(x.Draft, x.Head, x.Payload)
	}
	return r.Site.Revisit(x.Draft, capture.IdenticalPayload, original)
}

// Store makes an exchange's records as [Recorder.Entry] does, and returns when they are
// durable. The receipt is that of a duplicate if their collection is not wanted.
func (r *Recorder) Store(x *Exchange, earlier *resume.Record) (capture.Receipt, error) {
	entry, err := r.Entry(x, earlier)
	if err != nil {
		return capture.Receipt{}, err
	}
	defer entry.Close()
	if r.Collections != nil && !slices.Contains(r.Collections, entry.Collection()) {
		return capture.Receipt{Duplicate: true}, nil
	}
	err = r.commit(entry)
	return entry.Receipt(), err
}

// commit adds an entry to the next group. The group's first caller commits it when the
// commit before has ended, so a group grows just as long as the disk is busy.
func (r *Recorder) commit(entry *capture.Entry) error {
	r.mu.Lock()
	first := r.next == nil
	if first {
		r.next = &group{done: make(chan struct{})}
	}
	g := r.next
	g.entries = append(g.entries, entry)
	r.mu.Unlock()

	if first {
		r.committing.Lock()
		r.mu.Lock()
		r.next = nil
		r.mu.Unlock()
		g.err = r.Site.Commit(g.entries, nil)
		r.committing.Unlock()
		close(g.done)
	}
	<-g.done
	return g.err
}
