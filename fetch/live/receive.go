package live

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"sitewarc/archive/capture"
	"sitewarc/archive/record"
	"sitewarc/fetch/wire"
)

// DefaultMaxBodySize is where a live response is cut unless the operator says otherwise.
const DefaultMaxBodySize = 4_000_000_000

// The values of an exchange's Draft.Truncated, which are those of WARC-Truncated.
const (
	CutBySize       = "length"     // at the limit of size
	CutByTime       = "time"       // it is a live stream, or it was dripped
	CutByDisconnect = "disconnect" // it ended before its announced end
)

// Exchange is a request and its response, which has arrived whole unless Draft.Truncated
// says otherwise. Nothing in it but the payload holds a credential.
type Exchange struct {
	Method  string // GET if empty
	Draft   capture.Draft
	Head    *record.HTTPHead
	Payload *capture.Payload
}

// Close discards the payload.
func (x *Exchange) Close() error { return x.Payload.Close() }

func (x *Exchange) isGet() bool { return cmp.Or(x.Method, http.MethodGet) == http.MethodGet }

// Receiver reads responses, and ends those that would never end by themselves.
type Receiver struct {
	Builder     capture.Builder
	Source      string // marks the records
	Redactor    *Redactor
	MaxBodySize int64         // [DefaultMaxBodySize] if 0
	Timeout     time.Duration // the longest silence, by which the limits on slowness are measured
	// Copy, if set, also gets each byte that is read. The time it takes is not held against the server.
	Copy io.Writer
	// KeepBroken makes a body that breaks off a truncated exchange, and not an error.
	KeepBroken bool
}

// Receive reads the response to a request. It leaves the body open, and unread past the
// place where the exchange is truncated. The caller closes the exchange.
func (r Receiver) Receive(method, url string, resp *wire.Response) (*Exchange, error) {
	request := r.Redactor.request(resp.Request) // first, since the redactor learns secrets from it
	x := &Exchange{
		Method: method, Head: r.Redactor.response(resp.Head), Payload: r.Builder.NewPayload(),
		Draft: capture.Draft{URL: r.Redactor.URL(url), Date: time.Now(), Source: r.Source, Request: request},
	}
	if err := r.readBody(x, resp); err != nil {
		_ = x.Close()
		return nil, err
	}
	if x.isGet() && x.Head.Status == http.StatusOK && x.Draft.Truncated == "" {
		x.Draft.Revision = revisionOf(x.Head)
	}
	if err := r.Redactor.loginReply(x, r.Builder); err != nil {
		_ = x.Close()
		return nil, err
	}
	return x, nil
}

func (r Receiver) readBody(x *Exchange, resp *wire.Response) error {
	limit := cmp.Or(r.MaxBodySize, DefaultMaxBodySize)
	paced := newPacedBody(resp, limit, r.Timeout)
	var body io.Reader = paced
	if r.Copy != nil {
		body = io.TeeReader(body, r.Copy)
	}
	size, err := io.Copy(x.Payload, io.LimitReader(body, limit))
	switch {
	case size == limit && err == nil:
		if n, err := io.CopyN(io.Discard, body, 1); n > 0 || !errors.Is(err, io.EOF) {
			x.Draft.Truncated = CutBySize
		}
	case errors.Is(err, errTooSlow):
		x.Draft.Truncated = CutByTime
	case err == nil && size < resp.Length, paced.broke && r.KeepBroken:
		x.Draft.Truncated = CutByDisconnect
	default:
		return err
	}
	return nil
}

// The rates, in bytes a second, below which a body is given up.
const (
	// dripRate is a twentieth of a dial-up line's.
	dripRate = 256
	// streamRate is above that of any radio station, even one that sends uncompressed sound.
	streamRate = 256 << 10
)

const (
	// streamSample is how long a body is recorded that says that it never ends, such as a webcam's.
	streamSample = 10 * time.Second
	// unsizedTimeouts is for how many timeouts a body of no announced length may stay below streamRate.
	unsizedTimeouts = 60
)

var errTooSlow = errors.New("the body is endless or dripped")

// pacedBody ends in errTooSlow when a body falls too far behind any of its paces.
type pacedBody struct {
	body   io.Reader
	paces  []pace
	stream bool // its head says that it never ends
	broke  bool // reading it failed
}

// pace is a rate that a body must keep up. Waiting for bytes puts it behind, and each
// byte that arrives makes up for its share of a second.
type pace struct {
	rate          float64 // bytes a second, or 0 if no rate is enough
	grace, behind time.Duration
}

func newPacedBody(resp *wire.Response, limit int64, timeout time.Duration) *pacedBody {
	b := &pacedBody{body: resp.Body, paces: []pace{{rate: dripRate, grace: 2 * timeout}}}
	fields := resp.Head.Fields
	mediaType := record.MediaType(fields.Get("Content-Type"))
	has := func(name string) bool { return fields.Get(name) != "" }
	plays := strings.HasPrefix(mediaType, "audio/") || strings.HasPrefix(mediaType, "video/") || mediaType == "application/ogg"
	switch {
	case mediaType == "multipart/x-mixed-replace", mediaType == "text/event-stream", has("Icy-Name"), has("Icy-Br"):
		b.paces, b.stream = []pace{{grace: streamSample}}, true
	case resp.Length >= 0 && resp.Length <= limit: // some streams announce a huge length
	case slices.ContainsFunc([]string{"ETag", "Last-Modified", "Content-Disposition"}, has): // a file
	case plays:
		b.paces = append(b.paces, pace{rate: streamRate, grace: timeout})
	default:
		b.paces = append(b.paces, pace{rate: streamRate, grace: unsizedTimeouts * timeout})
	}
	return b
}

func (b *pacedBody) Read(p []byte) (int, error) {
	start := time.Now()
	n, err := b.body.Read(p)
	waited, late := time.Since(start), false
	for i := range b.paces {
		late = b.paces[i].add(waited, n) || late
	}
	// Silence is a failure that another attempt may mend, except in a stream that has had its time.
	if late && (err == nil || b.stream && err != io.EOF) {
		return n, errTooSlow
	}
	b.broke = err != nil && err != io.EOF
	return n, err
}

// add accounts for one read, and reports whether the body is too far behind.
func (p *pace) add(waited time.Duration, bytes int) bool {
	p.behind += waited
	if p.rate > 0 {
		p.behind = max(0, p.behind-time.Duration(float64(bytes)/p.rate*float64(time.Second)))
	}
	return p.behind > p.grace
}
