package capture

import (
	"io"
	"strings"

	"sitewarc/archive/media"
	"sitewarc/archive/record"
)

// Payload is a body being received: spooled, and hashed on its way in.
type Payload struct {
	spool    *record.Spool
	digester record.Digester
}

// NewPayload returns an empty payload, which the caller must close.
func (b Builder) NewPayload() *Payload { return NewPayload(b.TempDir) }

// NewPayload returns an empty payload that spills into dir.
func NewPayload(dir string) *Payload {
	return &Payload{spool: record.NewSpool(dir), digester: record.NewDigester()}
}

func (p *Payload) Write(b []byte) (int, error) {
	p.digester.Write(b)
	return p.spool.Write(b)
}

// ReadFrom spares [io.Copy] a buffer.
func (p *Payload) ReadFrom(r io.Reader) (int64, error) { return record.Pour(p, r) }

// Digest returns the digest of the bytes so far.
func (p *Payload) Digest() string { return p.digester.Digest() }

// Size returns the number of bytes so far.
func (p *Payload) Size() int64 { return p.spool.Size() }

// Reader returns a new reader of the bytes as they came.
func (p *Payload) Reader() io.Reader { return p.spool.Reader() }

// Decoded returns a new reader of the bytes with the codings undone that head
// declares and they really have.
func (p *Payload) Decoded(head *record.HTTPHead) (io.ReadCloser, error) {
	return record.Decode(p.Reader(), p.codings(head), p.Size())
}

// Close discards the bytes.
func (p *Payload) Close() error { return p.spool.Close() }

// codings returns the content codings that the payload really has.
func (p *Payload) codings(head *record.HTTPHead) []string {
	declared := head.Codings()
	if len(declared) == 0 {
		return nil
	}
	codings := record.TrueCodings(p.spool, declared)
	// Servers label a .gz file both as of type gzip and as gzip-coded. One layer
	// is then the file's own.
	switch record.MediaType(head.Fields.Get("Content-Type")) {
	case "application/gzip", "application/x-gzip", "application/x-tgz", "application/x-gtar-compressed":
		if len(codings) > 0 && codings[0] == "gzip" && !strings.HasPrefix(string(p.firstBytes(codings)), "\x1f\x8b") {
			return codings[1:]
		}
	}
	return codings
}

// CodingsOf returns the content codings that a payload really has, given its head
// and its first bytes.
func CodingsOf(head *record.HTTPHead, start []byte) ([]string, error) {
	sample := NewPayload("") // too small to spill
	defer sample.Close()
	_, err := sample.spool.Write(start)
	return sample.codings(head), err
}

// firstBytes returns as much of the decoded start as can be had.
func (p *Payload) firstBytes(codings []string) []byte {
	r, err := record.Decode(p.Reader(), codings, p.Size())
	if err != nil {
		return nil
	}
	defer r.Close()
	start := make([]byte, media.SniffSize)
	n, _ := io.ReadFull(r, start)
	return start[:n]
}
