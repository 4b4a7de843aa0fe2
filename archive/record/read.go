package record

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"strings"
	"unicode/utf8"
)

var errAlreadyRead = errors.New("the record's content has already been read")

// Record is one record being read by a [Parser]. Its content streams by once.
// HTTP, Peek and Tee may be called first, in any order; then at most one of
// Block, Payload, Entity, Check, PayloadDigest and WriteTo. A reader that they
// return gives io.EOF only when the record has proved whole, and a
// [*DamageError] if it has not.
type Record struct {
	Version string // "WARC/1.0", "WARC/1.1" and so on, or ARC
	Header  Fields // for an ARC record, made up from its first line
	// Length is that of the block. It grows, as the block's end is read, if the
	// record's Content-Length proves to fall a few bytes short.
	Length int64
	// Undated says that the WARC-Date in Header is the [DateFallback].
	Undated bool
	// FirstHead, if set before [Record.HTTP] is called, makes it take an interim
	// response for the final one, as other tools do.
	FirstHead bool

	block      block
	blockStart int // in parser.kept
	closed     bool

	headRead   bool
	head       *HTTPHead
	headLength int64
	interimEnd int64 // of the first head, if another follows it
	headErr    error
	brokeOff   bool
	digester   Digester // of the payload, once asked for
	digest     string   // its result
}

// Type returns the record's WARC-Type, in lower case.
func (r *Record) Type() string { return strings.ToLower(r.Header.Get("WARC-Type")) }

// TargetURI returns the record's WARC-Target-URI, as [Fields.URI] gives it.
func (r *Record) TargetURI() string { return r.Header.URI("WARC-Target-URI") }

// URI returns a field that holds a URI, without the angle brackets that some
// tools add, and with spaces, controls and bytes that are not UTF-8 escaped.
func (f Fields) URI(name string) string {
	uri := f.Get(name)
	if len(uri) >= 2 && uri[0] == '<' && uri[len(uri)-1] == '>' {
		uri = uri[1 : len(uri)-1]
	}
	unsafe := func(r rune) bool { return r <= ' ' || r == 0x7f || r == utf8.RuneError }
	var escaped []byte
	for i := strings.IndexFunc(uri, unsafe); i >= 0; i = strings.IndexFunc(uri, unsafe) {
		escaped = fmt.Appendf(escaped, "%s%%%02X", uri[:i], uri[i])
		uri = uri[i+1:]
	}
	return string(escaped) + uri
}

// Size returns the length of the record's header and block together.
func (r *Record) Size() int64 { return int64(r.blockStart) + r.Length }

// body is the unread rest of the block.
func (r *Record) body() *bufio.Reader { return r.block.parser.body }

func (r *Record) startsWithHTTP() bool {
	const name = "HTTP/"
	start, _ := r.body().Peek(len("\r\n\r\n" + name))
	start = bytes.TrimLeft(start, "\r\n")
	return len(start) >= len(name) && bytes.EqualFold(start[:len(name)], []byte(name))
}

// maxInterim bounds the heads that are passed over.
const maxInterim = 16

// HTTP returns the head of the HTTP response in a response or revisit record,
// past any interim ones such as 100 Continue and 103 Early Hints.
// It is nil if the block has none, or one too garbled to parse; the payload is
// then the whole block. An error means that the record cannot be read.
func (r *Record) HTTP() (*HTTPHead, error) {
	if r.headRead {
		return r.head, r.headErr
	}
	r.headRead = true
	kind := r.Type()
	for passed := 0; (kind == "response" || kind == "revisit") && r.startsWithHTTP(); passed++ {
		head, err := ReadHTTPHead(r.body())
		if err != nil && (head == nil || !errors.Is(err, io.ErrUnexpectedEOF)) {
			r.body().Reset(io.MultiReader(bytes.NewReader(r.keptBlock()[r.headLength:]), &r.block))
			break
		}
		r.interimEnd = cmp.Or(r.interimEnd, r.headLength)
		r.head, r.headLength = head, r.Length-r.block.left-int64(r.body().Buffered())
		if head.Status >= http.StatusOK || head.Status == http.StatusSwitchingProtocols || r.FirstHead || passed == maxInterim {
			break
		}
	}
	if !errors.Is(r.block.err, io.EOF) {
		r.headErr = r.block.err
	}
	return r.head, r.headErr
}

// keptBlock returns as much of the block as has been looked at.
func (r *Record) keptBlock() []byte {
	return r.block.parser.kept[r.blockStart:][:r.Length-r.block.left]
}

// PayloadLength returns the size of the payload as stored.
func (r *Record) PayloadLength() int64 {
	_, _ = r.HTTP() // reading the payload repeats the error
	return r.Length - r.headLength
}

// Peek returns the first n bytes of the payload, at most 4096, without
// consuming them; fewer if there are no more. They are valid until the next call.
func (r *Record) Peek(n int) []byte {
	_, _ = r.HTTP() // reading the payload repeats the error
	start, _ := r.body().Peek(n)
	return start
}

// Payload returns what follows the HTTP head, as stored: with its content
// coding, and with its chunk framing if the tool that wrote it kept that.
func (r *Record) Payload() io.Reader {
	_, _ = r.HTTP() // the reader repeats the error
	r.block.keeping = false
	return struct{ io.Reader }{r.body()}
}

// Block returns the whole block, HTTP head included.
func (r *Record) Block() io.Reader {
	payload := r.Payload()
	return io.MultiReader(bytes.NewReader(r.block.parser.kept[r.blockStart:][:r.headLength]), payload)
}

// Tee copies the record's exact uncompressed bytes to w, from its first line
// to its last newline, as the content is read; [Record.Finish] completes the
// copy. The records of a file, copied in order, give the file uncompressed.
func (r *Record) Tee(w io.Writer) error {
	if !r.block.keeping {
		return errAlreadyRead
	}
	r.block.copies = append(r.block.copies, w)
	_, err := w.Write(r.block.parser.kept)
	return err
}

// WriteTo is [Record.Tee] followed by [Record.Finish].
func (r *Record) WriteTo(w io.Writer) (int64, error) {
	counted := &countedWriter{w: w}
	err := r.Tee(counted)
	if err == nil {
		err = r.Finish()
	}
	return counted.n, err
}

type countedWriter struct {
	w io.Writer
	n int64
}

func (c *countedWriter) Write(p []byte) (int, error) {
	n, err := c.w.Write(p)
	c.n += int64(n)
	return n, err
}

// Finish reads what is left of the record, and returns nil if it is whole.
func (r *Record) Finish() error {
	r.block.keeping = false
	for r.block.err == nil {
		_, _ = r.block.take(math.MaxInt)
	}
	if errors.Is(r.block.err, io.EOF) {
		return nil
	}
	return r.block.err
}

// Close releases the record, after which neither it nor its readers may be used.
func (r *Record) Close() error {
	if !r.closed {
		r.closed, r.block.err = true, os.ErrClosed
		r.block.parser.in.Release()
	}
	return nil
}
