package mediawiki

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"regexp"
	"strconv"

	"sitewarc/archive/capture"
	"sitewarc/archive/record"
	"sitewarc/fetch/polite"
)

// ContentType is the type of every [HTML].
const ContentType = "text/html; charset=utf-8"

// HTML is a page as a whole document. The caller closes it.
type HTML struct {
	*capture.Payload
	Source string // the URL that gave it
	TID    string // the wiki's name for this rendering; may be empty
}

// Download is the setting of one attempt at a page.
type Download struct {
	TempDir string
	Last    bool // no other attempt will follow
}

// HTML makes one attempt at the listed revision of a page. A redirect page comes as
// itself. What Parsoid cannot render comes from action=parse.
func (w *Wiki) HTML(ctx context.Context, p Page, in Download) (*HTML, error) {
	endpoints, doc, err := w.choose(ctx, p, in)
	if doc != nil || err != nil {
		return doc, err
	}
	for _, endpoint := range endpoints {
		if doc, err = w.parsoid(ctx, endpoint, p, in); !isRefusal(err) {
			break
		}
	}
	beyondParsoid := isRefusal(err, http.StatusBadRequest, http.StatusRequestEntityTooLarge) ||
		p.Model != "" && isAnswer(err)
	if len(endpoints) == 0 || beyondParsoid {
		return w.parse(ctx, p, in)
	}
	return doc, err
}

// IsNotFound reports whether an error of [Wiki.HTML] may mean that the page has been
// deleted, moved or edited since it was listed.
func IsNotFound(err error) bool {
	e, ok := errors.AsType[*apiError](err)
	return isRefusal(err, http.StatusNotFound, http.StatusGone, http.StatusOK) ||
		ok && (e.Code == "nosuchrevid" || e.Code == "missingtitle")
}

func (w *Wiki) parsoid(ctx context.Context, e Endpoint, p Page, in Download) (*HTML, error) {
	r, err := w.get(ctx, htmlService, e.url(p))
	if err != nil {
		return nil, err
	}
	defer r.Body.Close()
	if r.Head.Status != http.StatusOK {
		return nil, r.refusal()
	}
	doc := &HTML{Payload: capture.NewPayload(in.TempDir), Source: r.request.URL}
	var ends edges
	if err = r.copyTo(io.MultiWriter(doc, &ends)); err == nil {
		doc.TID, err = r.identify(p, ends, e.isNamed())
	}
	if err != nil {
		_ = doc.Close()
		return nil, err
	}
	return doc, nil
}

var (
	etag  = regexp.MustCompile(`^(?:W/)?"?(\d+)/([\w-]+)`)
	about = regexp.MustCompile(`<html[^>]* about="[^"]*/revision/(\d+)"`)
)

// identify makes sure that a reply is all of p's revision, and returns the name of the
// rendering. Only an endpoint that the operator named need not say what it sent.
func (r *reply) identify(p Page, body edges, isNamed bool) (tid string, err error) {
	revision := r.Head.Fields.Get("Content-Revision-Id")
	if m := about.FindSubmatch(body.first); m != nil {
		revision = string(m[1])
	}
	if m := etag.FindStringSubmatch(r.Head.Fields.Get("ETag")); m != nil {
		revision, tid = cmp.Or(revision, m[1]), m[2]
	}
	switch mediaType := record.MediaType(r.Head.Fields.Get("Content-Type")); {
	case tid == "dummy-output", bytes.HasPrefix(body.first, []byte("Dummy output.")):
		return "", refuse(http.StatusBadRequest, "Parsoid cannot render the page: it sent a placeholder")
	case mediaType != "text/html", revision == "" && (!isNamed || r.redirected && p.Redirect):
		return "", refuse(http.StatusOK, "the reply is not the page's HTML: %s from %s", mediaType, r.request.URL)
	case revision != "" && revision != strconv.FormatInt(p.Revision, 10):
		return "", refuse(http.StatusOK, "the reply is another revision: %.20s, not %d", revision, p.Revision)
	case isCutShort(body.first, body.last):
		return "", polite.Retryf("reply cut short: the document does not end")
	}
	return tid, nil
}

// EdgeSize is how much of each end of a document [Page.FitsEdges] wants.
const EdgeSize = 2 << 10

// FitsEdges reports whether a document with these first and last bytes may be all of
// p's revision. htmldumper leaves torn files, and stores a redirect's target as the
// redirect.
func (p Page) FitsEdges(first, last []byte) bool {
	m := about.FindSubmatch(first)
	return !isCutShort(first, last) && (m == nil || string(m[1]) == strconv.FormatInt(p.Revision, 10))
}

func isCutShort(first, last []byte) bool {
	return len(first) == 0 || bytes.HasPrefix(first, []byte("<!DOCTYPE html")) && !bytes.Contains(last, []byte("</html>"))
}

// edges keeps the first and the last bytes written to it.
type edges struct{ first, last []byte }

func (e *edges) Write(p []byte) (int, error) {
	e.first = append(e.first, p[:min(len(p), EdgeSize-len(e.first))]...)
	e.last = append(e.last, p[max(0, len(p)-EdgeSize):]...)
	e.last = e.last[max(0, len(e.last)-EdgeSize):]
	return len(p), nil
}
