package capture

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net/textproto"
	"regexp"
	"slices"
	"strings"

	"sitewarc/archive/container"
	"sitewarc/archive/record"
	"sitewarc/archive/weburl"
	"sitewarc/cdxj"
	"sitewarc/resume"
)

// maxRequest is how much of a request is read to key its reply. A longer JSON or
// multipart body counts as one that does not parse.
const maxRequest = 8 << 20

var requestLine = regexp.MustCompile(`^[A-Za-z]+ `)

// ParseRequest describes an HTTP request, given its head and its body.
func ParseRequest(request []byte) cdxj.Request {
	if bytes.HasPrefix(request, []byte("GET ")) {
		return cdxj.Request{}
	}
	method := strings.TrimSpace(string(requestLine.Find(request)))
	text := textproto.NewReader(bufio.NewReader(bytes.NewReader(request[:min(len(request), maxRequest)])))
	_, _ = text.ReadLine()
	header, _ := text.ReadMIMEHeader() // the fields before a bad one will do
	body, _ := io.ReadAll(text.R)      // it is in memory
	return cdxj.RequestOf(method, header.Get("Content-Type"), body)
}

// WatchRequest prepares to learn what a request record asks, without getting in the
// way of whoever reads it. The function that it returns gives the answer, and may
// read the rest of the record. Any other record counts as a GET.
func WatchRequest(r *record.Record) func() cdxj.Request {
	if !hasMethod(r) {
		return func() cdxj.Request { return cdxj.Request{} }
	}
	var copied firstBytes
	_ = r.Tee(&copied) // it has not been read, and firstBytes cannot fail
	return func() cdxj.Request {
		_ = r.Finish() // the scanner reports a damaged record
		block := []byte(copied)
		if header := blankLine.FindIndex(block); header != nil {
			block = block[header[1]:]
		}
		return ParseRequest(block[:min(int64(len(block)), r.Length)])
	}
}

func hasMethod(r *record.Record) bool {
	return r.Type() == "request" && string(r.Peek(len("GET "))) != "GET "
}

var blankLine = regexp.MustCompile(`\n\r?\n`)

// firstBytes keeps the start of a request record.
type firstBytes []byte

func (b *firstBytes) Write(p []byte) (int, error) {
	*b = append(*b, p[:min(len(p), max(0, record.MaxHeaderSize+maxRequest-len(*b)))]...)
	return len(p), nil
}

// KeyRecord makes rec the reply to a request. One to a method other than GET is
// then no version of its URL, in the index or in the tree.
func KeyRecord(rec *resume.Record, request cdxj.Request) {
	if rec.SURT != "" {
		url := request.URL(rec.URL)
		rec.Request, rec.SURT, rec.URLKey = resume.Request(request), cdxj.Key(url), weburl.Key(url)
	}
}

// KeyLine is [KeyRecord] for an index line.
func KeyLine(line *cdxj.Line, request cdxj.Request) {
	if line.Key != "" {
		line.Request, line.Key = request, cdxj.Key(request.URL(line.URL))
	}
}

// Scan runs a scanner so that captures get their right keys. Before it emits the
// reply to a request other than GET, it passes the result to key, such as [KeyLine].
// A request belongs to the capture beside it, before or after.
func Scan[T any](ctx context.Context, f *container.File, from int64, sc container.Scanner[T], key func(*T, cdxj.Request)) error {
	p := &pairing[T]{Scanner: sc, key: key}
	paired := container.Scanner[visited[T]]{Visit: p.visit, Emit: p.take, Shared: sc.Shared, Discard: p.discard}
	if sc.Damaged != nil {
		paired.Damaged = func(span container.Span, damage error) error {
			if err := p.flush(); err != nil {
				return err
			}
			return sc.Damaged(span, damage)
		}
	}
	err := paired.Scan(ctx, f, from)
	if err == nil {
		return p.flush()
	}
	if p.holding {
		p.discard(p.held)
	}
	return err
}

// pairing holds each record back until it has seen the next.
type pairing[T any] struct {
	container.Scanner[T]
	key     func(*T, cdxj.Request)
	held    visited[T]
	holding bool
}

// visited is a scanner's result, and what pairs its record with another.
type visited[T any] struct {
	value   T
	span    container.Span
	request cdxj.Request
	Side
}

func (p *pairing[T]) visit(r *record.Record) (v visited[T], err error) {
	v.Side = SideOf(r)
	request := WatchRequest(r)
	if v.value, err = p.Visit(r); err == nil {
		v.request = request()
	}
	return v, err
}

func (p *pairing[T]) take(next visited[T], span container.Span) error {
	next.span = span
	if p.holding && p.held.Pairs(next.Side) {
		if p.held.request.Method != "" {
			p.key(&next.value, p.held.request)
		} else if next.request.Method != "" {
			p.key(&p.held.value, next.request)
		}
		next.Side = Side{} // it has its partner
	}
	err := p.flush()
	p.held, p.holding = next, true
	return err
}

func (p *pairing[T]) flush() error {
	if !p.holding {
		return nil
	}
	p.holding = false
	return p.Emit(p.held.value, p.held.span)
}

func (p *pairing[T]) discard(v visited[T]) {
	if p.Discard != nil {
		p.Discard(v.value)
	}
}

// Side is what shows whether a record is the request or the reply of an exchange.
type Side struct {
	HasMethod bool // it is a request other than GET

	isRequest, isReply bool
	url, id            string
	concurrent         []string
}

// SideOf leaves the record unread.
func SideOf(r *record.Record) Side {
	kind, header := r.Type(), r.Header
	return Side{
		hasMethod(r), kind == "request", kind == "response" || kind == "revisit",
		header.Get("WARC-Target-URI"), header.Get("WARC-Record-ID"), header.Values("WARC-Concurrent-To"),
	}
}

// Pairs reports whether two neighbours are a request and its reply. If either names
// concurrent records, one of them must name the other.
func (s Side) Pairs(other Side) bool {
	opposite := s.isRequest && other.isReply || s.isReply && other.isRequest
	if !opposite || s.url != other.url {
		return false
	}
	return len(s.concurrent)+len(other.concurrent) == 0 || slices.Contains(s.concurrent, other.id) || slices.Contains(other.concurrent, s.id)
}
