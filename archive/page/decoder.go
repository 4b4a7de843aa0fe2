package page

import (
	"bytes"
	"io"
	"unicode/utf8"

	"golang.org/x/text/transform"

	"sitewarc/archive/media"
	"sitewarc/archive/record"
)

// A Decoder reads a body of any size as UTF-8, without a byte order mark and
// with U+FFFD for bytes that do not decode. A binary body passes unchanged.
type Decoder struct {
	// Format is the body's format.
	Format media.Format
	// Charset is what the body is decoded from; it is none for a binary.
	Charset Charset

	start   []byte // as stored
	whole   bool   // start is all of the body
	isASCII bool   // start has no byte beyond ASCII
	r       io.Reader
	count   *countingDecoder // nil if the body is valid UTF-8, and whole

	redeclared bool
}

// BufferSize is the size of a [DecodeOptions.Buffer] that a Decoder does not outgrow.
const BufferSize = choiceSize + bytes.MinRead

// DecodeOptions change what a [Decoder] does.
type DecodeOptions struct {
	// From, if set, is used instead of the charset that the body calls for.
	From Charset
	// Redeclare makes the charset declarations of HTML, XML and CSS say UTF-8.
	Redeclare bool
	// AnyText takes for text what looks like it, even under a type that is not known to be.
	AnyText bool
	// Buffer, unless nil, is memory to read into, which is in use for as long as the Decoder is.
	Buffer []byte
}

// NewDecoder reads the first megabyte of a body to choose its charset: that of
// its BOM, its Content-Type or its own declaration, provided that the bytes
// agree, or else a detector's. url and contentType may be empty.
func NewDecoder(body io.Reader, url, contentType string, o DecodeOptions) (*Decoder, error) {
	start, whole, err := readStart(body, media.SniffSize, o.Buffer[:0])
	if err != nil {
		return nil, err
	}
	d := &Decoder{Format: media.FormatOf(url, contentType, start)}
	if d.Format == media.Binary && o.From.isUTF16() && media.IsGeneric(record.MediaType(contentType)) {
		d.Format = media.Plain // without a BOM it looks like a binary
	}
	if d.Format == media.Binary && o.AnyText {
		d.Format = media.FormatOf(url, "", start)
	}
	if d.Format == media.Binary {
		d.start = start
		d.r = io.MultiReader(bytes.NewReader(start), body)
		return d, nil
	}
	if !whole {
		if start, whole, err = readStart(body, choiceSize, start); err != nil {
			return nil, err
		}
	}
	sample := sampleOf(start)
	if d.Charset = o.From; o.From.name == "" {
		d.Charset = chooseCharset(sample, contentType, d.Format)
	}
	if bom, n := bomCharset(start); bom.name == d.Charset.name {
		start = start[n:]
	}
	d.r = bytes.NewReader(start)
	d.start, d.whole, d.isASCII = start, whole, sample.isASCII
	if !whole || !d.Charset.isUTF8() || !sample.isUTF8 {
		d.count = &countingDecoder{Transformer: d.Charset.encoding.NewDecoder(), fromUTF8: d.Charset.isUTF8()}
		d.r = transform.NewReader(io.MultiReader(d.r, body), d.count)
	}
	if o.Redeclare && d.Format != media.Plain {
		return d, d.redeclare()
	}
	return d, nil
}

// Evident reports whether the bytes alone decide the text, so that no other
// headers could make it read better, or make text of a binary.
func (d *Decoder) Evident() bool {
	switch {
	case d.Format == media.Binary: // one without a signature may be UTF-16, or have a content coding
		sniffed := media.Sniff(d.start)
		return media.IsBinary(d.start, "") && sniffed != "application/x-gzip" && sniffed != media.Unknown
	case !d.whole || !d.Charset.extendsASCII():
		return false
	case d.isASCII:
		return bytes.IndexByte(d.start, '\x1b') < 0 && bytes.IndexByte(d.start, 0) < 0 // or it may be ISO-2022-JP or UTF-16
	case d.count != nil: // it is not valid UTF-8
		return false
	}
	return countNonASCII(d.start) >= proofOfUTF8
}

func (d *Decoder) redeclare() (err error) {
	start, rest := d.start, io.Reader(bytes.NewReader(nil))
	if d.count != nil { // or else it is all read, and in UTF-8 already
		rest = d.r
		if start, _, err = readStart(rest, choiceSize, make([]byte, 0, len(start)+bytes.MinRead)); err != nil {
			return err
		}
	}
	edits, _ := redeclare(start, d.Format, utf8Charset())
	d.redeclared = len(edits) > 0
	d.r = record.Join(bytes.NewReader(applyEdits(start, edits)), rest)
	return nil
}

func (d *Decoder) Read(p []byte) (int, error) { return d.r.Read(p) }

// Bytes returns all of a text that is in memory and needed no change. Otherwise it
// reports false, and the text must be read.
func (d *Decoder) Bytes() ([]byte, bool) { return d.start, d.whole && d.count == nil && !d.redeclared }

// WriteTo spares a text that is all in memory a copy.
func (d *Decoder) WriteTo(w io.Writer) (int64, error) { return record.Pour(w, d.r) }

// Damage returns, for the text read so far, how many places did not decode,
// and whether that is too many to be stray bytes: over one in twenty of the
// characters beyond ASCII.
func (d *Decoder) Damage() (places int, garbled bool) {
	if d.count == nil {
		return 0, false
	}
	return d.count.invalid, d.count.invalid*20 > d.count.nonASCII
}

// readStart appends to start until it holds n bytes or r ends, and says whether it did end.
func readStart(r io.Reader, n int, start []byte) (_ []byte, whole bool, err error) {
	b := bytes.NewBuffer(start)
	b.Grow(min(n, 16<<10))
	_, err = b.ReadFrom(io.LimitReader(r, int64(n-len(start))))
	return b.Bytes(), b.Len() < n, err
}

// A countingDecoder counts the characters that a decoder puts out.
type countingDecoder struct {
	transform.Transformer
	fromUTF8          bool
	nonASCII, invalid int
}

func (c *countingDecoder) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	if c.fromUTF8 && len(src) <= len(dst) && utf8.Valid(src) { // many times quicker than the decoder
		c.nonASCII += countNonASCII(src)
		return copy(dst, src), len(src), nil
	}
	nDst, nSrc, err = c.Transformer.Transform(dst, src, atEOF)
	replacement := []byte("\uFFFD")
	c.invalid += bytes.Count(dst[:nDst], replacement)
	if c.fromUTF8 {
		c.invalid -= bytes.Count(src[:nSrc], replacement)
	}
	c.nonASCII += countNonASCII(dst[:nDst])
	return nDst, nSrc, err
}
