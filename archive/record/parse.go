package record

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

var errNoRecord = errors.New("no WARC or ARC record starts here")

// recordAt reads the header of the record at offset. It returns io.EOF if the
// file holds nothing more.
func (s *stream) recordAt(offset int64) (*Record, error) {
	s.seek(offset)
	if _, err := s.window(); errors.Is(err, io.EOF) {
		return nil, io.EOF
	}
	return s.nextRecord(s.start)
}

// nextRecord reads the header that comes next, of a record stored at offset.
func (s *stream) nextRecord(offset int64) (*Record, error) {
	s.kept = s.kept[:0]
	r := &Record{block: block{stream: s, span: Span{Offset: offset}, keeping: true}}
	line, err := s.line()
	switch {
	case err != nil:
	case bytes.HasPrefix(line, []byte(warcMagic)):
		err = r.readWARCHeader(string(line))
	default:
		err = r.readARCHeader(string(line))
	}
	if err == nil {
		err = r.startBlock()
	}
	if err != nil {
		return nil, s.blame(offset, s.rootCause(err))
	}
	return r, nil
}

// rootCause prefers the decompressor's complaint, if it has made one, to err,
// which is then only a symptom.
func (s *stream) rootCause(err error) error {
	if s.member.err != nil && !errors.Is(s.member.err, io.EOF) {
		return s.member.err
	}
	return err
}

// line adds the next line to s.kept, and returns it without its ending.
func (s *stream) line() ([]byte, error) {
	for start := len(s.kept); len(s.kept) <= MaxHeaderSize; {
		window, err := s.window()
		if err != nil {
			return nil, err
		}
		end := bytes.IndexByte(window, '\n') + 1
		if end > 0 {
			window = window[:end]
		}
		s.kept = append(s.kept, window...)
		s.consume(len(window))
		if end > 0 {
			return bytes.TrimRight(s.kept[start:], "\r\n"), nil
		}
	}
	return nil, ErrHeaderTooLarge
}

// readWARCHeader accepts any line ending, folded lines and bytes that are not
// UTF-8, but no line that is not a field.
func (r *Record) readWARCHeader(version string) error {
	r.Version = strings.TrimSpace(version)
	if number := r.Version[len(warcMagic):]; len(number) < len("1.0") || strings.Trim(number, "0123456789.") != "" {
		return errNoRecord
	}
	s := r.block.stream
	start, end, count := len(s.kept), len(s.kept), 0
	for ; ; count++ {
		line, err := s.line()
		if err != nil {
			return err
		}
		if len(line) == 0 {
			break
		}
		end = len(s.kept)
	}
	r.Header = make(Fields, 0, count)
	for line := range strings.Lines(string(s.kept[start:end])) {
		name, value, found := strings.Cut(line, ":")
		switch last := len(r.Header) - 1; {
		case (line[0] == ' ' || line[0] == '\t') && last >= 0:
			r.Header[last].Value = trimBlanks(r.Header[last].Value + " " + trimBlanks(line))
		case found:
			r.Header = append(r.Header, Field{trimBlanks(name), trimBlanks(value)})
		default:
			return fmt.Errorf("the record's header has a line that is not a field: %.40q", line)
		}
	}
	return nil
}

func trimBlanks(s string) string { return strings.Trim(s, " \t\r\n") }

func (r *Record) startBlock() error {
	length, err := strconv.ParseUint(r.Header.Get("Content-Length"), 10, 63)
	if err != nil {
		return errors.New("the record has no valid Content-Length")
	}
	r.Length, r.block.left = int64(length), int64(length)
	r.blockStart = len(r.block.stream.kept)
	r.body().Reset(&r.block)
	if r.Version == ARC {
		r.allowForLostCRs()
		r.setARCType()
	}
	return nil
}
