package record

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
)

// Chunked reports whether the payload has chunk framing. The HTTP head alone
// cannot tell, since many tools remove the framing and keep the header.
func (r *Record) Chunked() bool {
	head, _ := r.HTTP() // reading the payload repeats the error
	if head == nil || !strings.Contains(strings.ToLower(strings.Join(head.Fields.Values("Transfer-Encoding"), ",")), "chunked") {
		return false
	}
	start := r.Peek(r.body().Size())
	m := chunkLine.FindSubmatch(start)
	if m == nil {
		return false
	}
	size, _ := strconv.ParseInt(string(m[1]), 16, 64)
	chunk, newline := start[len(m[0]):], m[2]
	// Much besides chunks starts with a number and a bare LF, so that counts only before markup.
	if string(newline) != "\r\n" && (size == 0 || !bytes.HasPrefix(bytes.TrimSpace(chunk), []byte("<"))) {
		return false
	}
	if size+2 <= int64(len(chunk)) {
		return size == 0 || bytes.HasPrefix(chunk[size:], []byte("\r\n")) || bytes.HasPrefix(chunk[size:], newline)
	}
	// Either the first chunk is cut short, or this is text whose first line is a number.
	return int64(len(m[0]))+size <= r.PayloadLength() || r.Header.Get("WARC-Truncated") != "" ||
		len(chunk) > 0 && string(newline) == "\r\n" && !slices.Contains([]string{"", "text/plain", "text/csv"}, MediaType(head.Fields.Get("Content-Type")))
}

// Entity returns the payload without any chunk framing, but still with its
// content coding. Chunks that break off give the bytes that did arrive, as a
// truncated payload without framing does; see [Record.BrokeOff].
func (r *Record) Entity() io.Reader {
	if r.Chunked() {
		payload := r.Payload()
		return &unchunker{Unchunk(r.body()), payload, r}
	}
	return r.Payload()
}

// BrokeOff reports whether reading the entity has shown its last chunk to be missing.
func (r *Record) BrokeOff() bool { return r.brokeOff }

type unchunker struct {
	chunks, payload io.Reader
	record          *Record
}

func (u *unchunker) Read(p []byte) (int, error) {
	n, err := u.chunks.Read(p)
	if err == nil {
		return n, nil
	}
	// Only the payload's own end says whether the record is whole.
	if _, damage := io.Copy(io.Discard, u.payload); damage != nil {
		return n, damage
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		u.record.brokeOff, err = true, io.EOF
	}
	return n, err
}
