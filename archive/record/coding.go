package record

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

// Decoding stops once the output has passed both of these.
const (
	decodeFloor = 256 << 20
	decodeRatio = 200
)

// maxCodings bounds the decoders that one header can make us stack.
const maxCodings = 4

// Errors of Decode and of the reader that it returns.
var (
	ErrDecodeLimit   = errors.New("decoded payload is over the limit of 256 MiB and 200 times its stored size")
	ErrUnknownCoding = errors.New("unknown content coding")
)

// Decode undoes content codings, given in the order they were applied, on a
// payload of storedSize bytes. Like a browser, it ignores stray bytes after the
// end of a coding. Closing the result does not close r.
func Decode(r io.Reader, codings []string, storedSize int64) (io.ReadCloser, error) {
	if len(codings) == 0 {
		return io.NopCloser(r), nil
	}
	if len(codings) > maxCodings {
		return nil, fmt.Errorf("%w: %d layers", ErrUnknownCoding, len(codings))
	}
	d := &decoded{r: r, left: max(decodeFloor, decodeRatio*storedSize)}
	for _, coding := range slices.Backward(codings) {
		layer, err := newDecoder(d.r, coding)
		if err != nil {
			_ = d.Close()
			return nil, fmt.Errorf("content coding %q: %w", coding, err)
		}
		d.r, d.layers = layer, append(d.layers, layer)
	}
	return d, nil
}

func newDecoder(r io.Reader, coding string) (io.ReadCloser, error) {
	switch coding {
	case "gzip":
		return newGzipMembers(r)
	case "br":
		return padded{io.NopCloser(brotli.NewReader(r)), func(err error) bool {
			return err.Error() == "brotli: excessive input" // it is not exported
		}}, nil
	case "deflate":
		// The standard means zlib, but many servers sent bare deflate.
		br := bufio.NewReader(r)
		if b, _ := br.Peek(2); len(b) == 2 && b[0]&0x0f == 8 && (int(b[0])<<8|int(b[1]))%31 == 0 {
			return zlib.NewReader(br)
		}
		return flate.NewReader(br), nil
	case "zstd":
		br := bufio.NewReader(r)
		var first zstd.Header
		if start, _ := br.Peek(zstd.HeaderMaxSize); errors.Is(first.Decode(start), zstd.ErrMagicMismatch) {
			return nil, zstd.ErrMagicMismatch // stray bytes follow a frame, and cannot be all there is
		}
		zr, err := zstd.NewReader(br, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
		if err != nil {
			return nil, err
		}
		return padded{zr.IOReadCloser(), func(err error) bool { return errors.Is(err, zstd.ErrMagicMismatch) }}, nil
	}
	return nil, ErrUnknownCoding
}

// padded ends a decoder's output where it complains of bytes after its input's end.
type padded struct {
	io.ReadCloser
	isStray func(error) bool
}

func (p padded) Read(b []byte) (int, error) {
	n, err := p.ReadCloser.Read(b)
	if err != nil && p.isStray(err) {
		err = io.EOF
	}
	return n, err
}

// gzipMembers reads members for as long as another follows. The library would
// take a few stray bytes for a header that is cut short.
type gzipMembers struct {
	*gzip.Reader
	source *bufio.Reader
	err    error
}

func newGzipMembers(r io.Reader) (*gzipMembers, error) {
	g := &gzipMembers{Reader: new(gzip.Reader), source: bufio.NewReader(r)}
	return g, g.next()
}

func (g *gzipMembers) next() error {
	err := g.Reset(g.source)
	g.Multistream(false)
	return err
}

func (g *gzipMembers) Read(p []byte) (n int, _ error) {
	for n == 0 && g.err == nil && len(p) > 0 {
		if n, g.err = g.Reader.Read(p); errors.Is(g.err, io.EOF) {
			var magic []byte
			if magic, g.err = g.source.Peek(2); string(magic) == "\x1f\x8b" {
				g.err = g.next()
			} else if g.err == nil {
				g.err = io.EOF
			}
		}
	}
	return n, g.err
}

type decoded struct {
	r      io.Reader
	layers []io.Closer
	left   int64
}

func (d *decoded) Read(p []byte) (int, error) {
	n, err := d.r.Read(p)
	if int64(n) > d.left {
		n, err = int(d.left), ErrDecodeLimit
	}
	d.left -= int64(n)
	return n, err
}

// Close frees the decoders. Their errors were reported by Read.
func (d *decoded) Close() error {
	for _, layer := range d.layers {
		_ = layer.Close()
	}
	return nil
}

// TrueCodings returns those of the declared codings that the payload really
// has. Servers and archives label plain text as gzip, and double the label.
// A payload that decodes only in part, as a truncated one does, has its coding.
func TrueCodings(payload *Spool, declared []string) []string {
	var found []string
	for _, coding := range slices.Backward(declared[max(0, len(declared)-maxCodings):]) {
		if with := slices.Concat([]string{coding}, found); decodes(payload, with) {
			found = with
		}
	}
	return found
}

func decodes(payload *Spool, codings []string) bool {
	if payload.Size() == 0 {
		return false
	}
	r, err := Decode(payload.Reader(), codings, payload.Size())
	if err != nil {
		return errors.Is(err, ErrUnknownCoding) && codings[0] == "compress" // real, but we have no decoder
	}
	defer r.Close()
	if codings[0] == "gzip" {
		return true // its header is proof enough
	}
	n, err := io.CopyN(io.Discard, r, 1<<20)
	return err == nil || errors.Is(err, io.EOF) || (n >= 4<<10 && errors.Is(err, io.ErrUnexpectedEOF))
}
