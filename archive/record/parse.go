package record

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"net/textproto"
	"strconv"
	"strings"
)

var errNoRecord = errors.New("no WARC or ARC record starts here")

// The bytes that frame records.
const (
	WARCMagic = "WARC/"     // starts a WARC record
	ARCMagic  = "filedesc:" // starts an ARC file
	Ending    = "\r\n\r\n"  // closes a WARC record
)

// Input is the uncompressed bytes that a [Parser] reads. A container provides it,
// since only that knows where a record must end, and whether its checksum held.
type Input interface {
	// Window returns the next bytes without consuming them, or io.EOF at the end.
	Window() ([]byte, error)
	// Consume passes over n bytes of the window.
	Consume(n int)
	// Peek returns up to n bytes without consuming them, and whether they are the
	// last of the file, or of the part of it that one checksum covers.
	Peek(n int) (next []byte, last bool)
	// Shortfall returns how many bytes are left and the first of them, if it can
	// tell that fewer than want are.
	Shortfall(want int64) (left int64, start []byte, short bool)
	// EndRecord consumes the newlines after a block, shows them to see, and fails
	// unless the record ends there.
	EndRecord(arc bool, see func([]byte)) error
	// Blame turns a failure to read the present record into the error for callers.
	Blame(cause error) error
	// Release is called when a record is closed.
	Release()
}

// Parser reads records from an [Input], one at a time.
type Parser struct {
	in Input

	// Buffers lent to the present record.
	body *bufio.Reader
	kept []byte
}

// NewParser returns a Parser of in.
func NewParser(in Input) *Parser { return &Parser{in: in, body: bufio.NewReader(nil)} }

// Next reads the header that comes next in the input. The record before it can no
// longer be used.
func (p *Parser) Next() (*Record, error) {
	p.kept = p.kept[:0]
	r := &Record{}
	r.block = block{parser: p, length: &r.Length, keeping: true}
	line, err := p.line()
	switch {
	case err != nil:
	case bytes.HasPrefix(line, []byte(WARCMagic)):
		err = r.readWARCHeader(string(line))
	default:
		err = r.readARCHeader(string(line))
	}
	if err == nil {
		err = r.startBlock()
	}
	if err != nil {
		return nil, p.in.Blame(err)
	}
	r.ensureDate()
	return r, nil
}

// line adds the next line to p.kept, and returns it without its ending.
func (p *Parser) line() ([]byte, error) {
	for start := len(p.kept); len(p.kept) <= MaxHeaderSize; {
		window, err := p.in.Window()
		if err != nil {
			return nil, err
		}
		end := bytes.IndexByte(window, '\n') + 1
		if end > 0 {
			window = window[:end]
		}
		p.kept = append(p.kept, window...)
		p.in.Consume(len(window))
		if end > 0 {
			return bytes.TrimRight(p.kept[start:], "\r\n"), nil
		}
	}
	return nil, ErrHeaderTooLarge
}

// readWARCHeader accepts any line ending, folded lines and bytes that are not
// UTF-8, but no line that is not a field.
func (r *Record) readWARCHeader(version string) error {
	r.Version = strings.TrimSpace(version)
	if number := r.Version[len(WARCMagic):]; len(number) < len("1.0") || strings.Trim(number, "0123456789.") != "" {
		return errNoRecord
	}
	p := r.block.parser
	start, end, count := len(p.kept), len(p.kept), 0
	for ; ; count++ {
		line, err := p.line()
		if err != nil {
			return err
		}
		if len(line) == 0 {
			break
		}
		end = len(p.kept)
	}
	r.Header = make(Fields, 0, count)
	for line := range strings.Lines(string(p.kept[start:end])) {
		name, value, found := strings.Cut(line, ":")
		switch last := len(r.Header) - 1; {
		case (line[0] == ' ' || line[0] == '\t') && last >= 0:
			r.Header[last].Value = textproto.TrimString(r.Header[last].Value + " " + textproto.TrimString(line))
		case found:
			r.Header = append(r.Header, Field{textproto.TrimString(name), textproto.TrimString(value)})
		default:
			return fmt.Errorf("the record's header has a line that is not a field: %.40q", line)
		}
	}
	return nil
}

func (r *Record) startBlock() error {
	length, err := strconv.ParseUint(r.Header.Get("Content-Length"), 10, 63)
	if err != nil {
		return errors.New("the record has no valid Content-Length")
	}
	r.Length, r.block.left = int64(length), int64(length)
	r.blockStart = len(r.block.parser.kept)
	r.body().Reset(&r.block)
	if r.Version == ARC {
		r.allowForLostCRs()
		r.setARCType()
	}
	return nil
}
