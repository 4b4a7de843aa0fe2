package proxy

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"sitewarc/archive/capture"
	"sitewarc/archive/reader"
	"sitewarc/archive/record"
	"sitewarc/archive/site"
	"sitewarc/resume"
)

// Reply streams a response to a client. Its end is held back until the handler returns,
// so a handler can make an exchange durable before the client has all of it.
type Reply struct {
	client *client
	toHead bool // it answers a HEAD, and has no body
	closes bool // the connection ends with it

	chunked bool
	left    int64  // of a body whose length was announced, and else negative
	held    []byte // the last byte of such a body
	broken  bool   // the client has gone, or must see that the reply is not whole
}

// Start sends a head. Length is that of the body, or negative if it is not known.
func (r *Reply) Start(received *record.HTTPHead, length int64) {
	head := *received
	head.Proto, head.Fields = "HTTP/1.1", slices.DeleteFunc(slices.Clone(head.Fields), isHopByHop)
	r.left = length
	switch {
	case r.toHead, head.Status == http.StatusNoContent, head.Status == http.StatusNotModified:
		r.left = 0
	case length >= 0:
		head.Fields.Set("Content-Length", strconv.FormatInt(length, 10))
	default:
		head.Fields.Del("Content-Length")
		r.chunked = !r.closes
		if r.chunked {
			head.Fields.Add("Transfer-Encoding", "chunked")
		}
	}
	if r.closes {
		head.Fields.Add("Connection", "close")
	}
	_, _ = r.client.w.Write(head.Bytes()) // the buffer keeps its error for flush
	if r.left < 0 {
		r.flush()
	}
}

// Write sends a part of the body. It never fails, so that a client that has left does
// not end the recording.
func (r *Reply) Write(p []byte) (int, error) {
	w := r.client.w
	switch {
	case r.broken, r.left == 0, len(p) == 0:
		return len(p), nil
	case r.left > 0 && int64(len(p)) >= r.left:
		_, _ = w.Write(p[:r.left-1])
		r.held, r.left = []byte{p[r.left-1]}, 0
		return len(p), nil
	case r.chunked:
		fmt.Fprintf(w, "%x\r\n%s\r\n", len(p), p)
	default:
		_, _ = w.Write(p)
		r.left -= int64(len(p))
	}
	r.flush()
	return len(p), nil
}

func (r *Reply) flush() { r.broken = r.broken || r.client.w.Flush() != nil }

// relay sends the rest of a body, for as long as the client stays.
func (r *Reply) relay(body io.Reader) {
	if r.left == 0 {
		return
	}
	for buffer := make([]byte, 32<<10); !r.broken; {
		n, err := body.Read(buffer)
		_, _ = r.Write(buffer[:n])
		if err == io.EOF {
			return
		}
		r.broken = r.broken || err != nil
	}
}

// Abort ends the connection where the reply has got to.
func (r *Reply) Abort() { r.broken = true }

// finish sends what was held back, and reports whether the connection can take another request.
func (r *Reply) finish() bool {
	if r.broken {
		return false
	}
	_, _ = r.client.w.Write(r.held)
	if r.chunked {
		_, _ = r.client.w.WriteString("0\r\n\r\n")
	}
	r.flush()
	return !r.broken && !r.closes && r.left <= 0
}

// Refuse answers with an explanation of our own.
func (r *Reply) Refuse(status int, text string) {
	r.send(status, record.Fields{
		{Name: "Content-Type", Value: "text/plain; charset=utf-8"},
		{Name: "X-Content-Type-Options", Value: "nosniff"},
		{Name: "Cache-Control", Value: "no-store"},
	}, "sitewarc: "+text+"\n")
}

func (r *Reply) send(status int, fields record.Fields, body string) {
	r.Start(&record.HTTPHead{Status: status, Reason: http.StatusText(status), Fields: fields}, int64(len(body)))
	_, _ = io.Copy(r, strings.NewReader(body))
}

// SendPayload answers with a response that has been received.
func (r *Reply) SendPayload(head *record.HTTPHead, payload *capture.Payload) {
	r.Start(head, payload.Size())
	if _, err := io.Copy(r, payload.Reader()); err != nil {
		r.Abort()
	}
}

// SendStored answers with a capture, without its content coding and its cookies. If that
// is damaged or only a part of the content, it sends nothing and returns false.
func (r *Reply) SendStored(s *site.Site, rec resume.Record) bool {
	payload := s.NewPayload() // the site cannot seal a WARC while it is read, and the client may be slow
	defer payload.Close()
	var head record.HTTPHead
	var partial bool
	err := s.Read(rec, func(resp *reader.Response) error {
		_, err := io.Copy(payload, resp)
		head, partial = *resp.Head, resp.Partial() && resp.Head.Status != http.StatusNoContent
		return err
	})
	if err != nil || partial {
		return false
	}
	head.Fields = slices.DeleteFunc(slices.Clone(head.Fields), func(field record.Field) bool {
		return field.Is("Content-Encoding") || field.Is("Set-Cookie")
	})
	r.SendPayload(&head, payload)
	return true
}

// switchTo passes a 101 on, and then bytes both ways until either side stops.
func (r *Reply) switchTo(head *record.HTTPHead, server io.ReadWriteCloser) {
	r.Abort() // no HTTP follows
	_ = r.client.SetReadDeadline(time.Time{})
	if _, err := r.client.Write(head.Bytes()); err != nil {
		return
	}
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		defer server.Close()
		_, _ = io.Copy(server, r.client)
	}()
	_, _ = io.Copy(r.client, server)
	_ = r.client.Close()
	<-sent
}
