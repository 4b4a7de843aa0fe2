package capture

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"sitewarc/archive/layout"
	"sitewarc/archive/record"
	"sitewarc/archive/weburl"
	"sitewarc/cdxj"
	"sitewarc/resume"
)

// The profiles of a revisit.
const (
	IdenticalPayload = "http://netpreserve.org/warc/1.1/revisits/identical-payload-digest"
	NotModified      = "http://netpreserve.org/warc/1.1/revisits/server-not-modified"
)

// OrigPrefix starts the name under which a header that had to change keeps its old value.
const OrigPrefix = "X-Archive-Orig-"

// Draft is what a source knows of a capture besides its content. Only the first
// three fields are required.
type Draft struct {
	URL    string
	Date   time.Time
	Source string // the kind of source, whose captures deduplicate among themselves

	SourceURI    string // where it was fetched from, if not from URL at Date
	ListedDigest string // what the source announced, as [record.NormalDigest] spells it
	ListedMIME   string
	Revision     string // the source's name for this version of the URL
	Truncated    string // the value of WARC-Truncated
	Request      []byte // the HTTP request with any body, if it was really made to URL
}

// Builder makes payloads and entries. It needs no open site, and is safe for
// concurrent use.
type Builder struct {
	TempDir string // where large ones spill; "" for the system's
}

// Response makes the entry for a response, with head changed as far as it must
// be to describe the payload.
func (b Builder) Response(d Draft, head *record.HTTPHead, payload *Payload) (*Entry, error) {
	head, codings := storedHead(head, payload)
	header := d.header("response")
	header.Add("Content-Type", "application/http;msgtype=response")
	header.Add("WARC-Payload-Digest", payload.Digest())
	e := b.NewEntry(Route(d.URL, head.Status, head.Fields.Get("Content-Type"), payload.firstBytes(codings)))
	return e.unlessError(e.addReply(d, header, head, payload))
}

// Resource makes the entry for content that did not come from its own URL.
func (b Builder) Resource(d Draft, contentType string, payload *Payload) (*Entry, error) {
	header := d.header("resource")
	header.Add("Content-Type", contentType)
	header.Add("WARC-Payload-Digest", payload.Digest())
	e := b.NewEntry(Route(d.URL, 0, contentType, payload.firstBytes(nil)))
	return e.unlessError(e.marshal(header, nil, nil, payload))
}

// Revisit makes the entry for a capture whose payload is that of a stored
// response. Its block is empty, so replay takes the original's headers.
func (b Builder) Revisit(d Draft, profile string, original *resume.Record) (*Entry, error) {
	date, err := cdxj.ParseTimestamp(original.Timestamp)
	if err != nil {
		return nil, err
	}
	header := d.header("revisit")
	header.Add("WARC-Profile", profile)
	header.Add("WARC-Refers-To", original.RecordID)
	header.Add("WARC-Refers-To-Target-URI", original.URL)
	header.Add("WARC-Refers-To-Date", warcDate(date))
	header.Add("WARC-Payload-Digest", original.Digest)
	e := b.NewEntry(layout.Collection(original.Collection))
	return e.unlessError(e.addReply(d, header, nil, nil))
}

func (d Draft) header(kind string) record.Fields {
	header := newHeader(kind, d.Date)
	add := func(name, value string) {
		if value != "" {
			header.Add(name, value)
		}
	}
	add("WARC-Target-URI", weburl.TargetURI(d.URL))
	if d.SourceURI != "" {
		add(FieldSourceURI, weburl.TargetURI(d.SourceURI))
		add(FieldCreationDate, warcDate(time.Now()))
	}
	add("WARC-Truncated", d.Truncated)
	add(fieldSource, d.Source)
	add(fieldListedDigest, d.ListedDigest)
	add(fieldListedType, weburl.EscapeUnsafe(d.ListedMIME))
	add(fieldRevision, d.Revision)
	return header
}

// addReply adds a response or a revisit. Its request goes first, so that a torn write
// never keeps a capture without it.
func (e *Entry) addReply(d Draft, header record.Fields, head *record.HTTPHead, payload *Payload) error {
	if d.Request != nil {
		request := newHeader("request", d.Date)
		request.Add("WARC-Target-URI", weburl.TargetURI(d.URL))
		request.Add("WARC-Concurrent-To", header.Get("WARC-Record-ID"))
		request.Add("Content-Type", "application/http;msgtype=request")
		if err := e.marshal(request, nil, d.Request, nil); err != nil {
			return err
		}
	}
	var start []byte
	if head != nil {
		start = head.Bytes()
	}
	if err := e.marshal(header, head, start, payload); err != nil || d.Request == nil {
		return err
	}
	if request := ParseRequest(d.Request); request.Method != "" {
		KeyRecord(&e.records[len(e.records)-1], request)
	}
	return nil
}

// storedHead returns a head that is true of the payload as it is stored, and the
// payload's codings. Replay goes wrong on any other.
func storedHead(received *record.HTTPHead, payload *Payload) (*record.HTTPHead, []string) {
	head := *received
	head.Fields = slices.Clone(head.Fields)
	if head.Proto != "HTTP/1.0" {
		head.Proto = "HTTP/1.1"
	}
	codings := payload.codings(&head)
	correct(&head.Fields, "Transfer-Encoding", "")
	correct(&head.Fields, "Content-Encoding", strings.Join(codings, ", "))
	if head.Status != http.StatusNoContent || payload.Size() > 0 {
		correct(&head.Fields, "Content-Length", strconv.FormatInt(payload.Size(), 10))
	}
	return &head, codings
}

// correct gives a header one value, or none for "". Fields that said otherwise
// stay in their place under [OrigPrefix].
func correct(fields *record.Fields, name, value string) {
	if values := fields.Values(name); len(values) == 1 && values[0] == value && value != "" {
		return
	}
	for i, field := range *fields {
		if field.Is(name) {
			(*fields)[i].Name = OrigPrefix + field.Name
		}
	}
	if value != "" {
		fields.Add(name, value)
	}
}
