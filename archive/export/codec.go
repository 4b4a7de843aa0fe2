package export

import (
	"bytes"
	"iter"
	"strconv"
	"strings"

	"sitewarc/archive/reader"
	"sitewarc/cdxj"
)

// A captureCodec lets captures pass through a sorter, as lines of text. It keeps in
// memory only what the captures of one WARC have in common. All calls to
// appendCapture come before those to capture, which may be concurrent.
type captureCodec struct {
	numbers map[string]int // by the WARC's path
	common  []reader.Capture
}

// number returns the number of the WARC that holds c.
func (s *captureCodec) number(c reader.Capture) int {
	n, known := s.numbers[c.Path]
	if !known {
		if s.numbers == nil {
			s.numbers = map[string]int{}
		}
		n = len(s.common)
		s.numbers[c.Path], s.common = n, append(s.common, c)
	}
	return n
}

// appendCapture appends c as text that holds no tab or newline.
func (s *captureCodec) appendCapture(dst []byte, c reader.Capture) []byte {
	return c.Append(append(strconv.AppendInt(dst, int64(s.number(c)), 10), ' '))
}

func (s *captureCodec) capture(text []byte) (reader.Capture, error) {
	number, line, _ := bytes.Cut(text, []byte(" "))
	n, err := strconv.Atoi(string(number))
	if err != nil {
		return reader.Capture{}, err
	}
	c := s.common[n]
	c.Line, err = cdxj.Parse(line)
	return c, err
}

// captures returns the captures that stand after the last tab of each line.
func (s *captureCodec) captures(lines cdxj.Lines) reader.Captures {
	return parseLines(lines, func(line []byte) (reader.Capture, error) { return s.capture(line[bytes.LastIndexByte(line, '\t')+1:]) })
}

// parseLines returns what parse makes of each line. An error ends the stream.
func parseLines[T any](lines cdxj.Lines, parse func([]byte) (T, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for line, err := range lines {
			var value T
			if err == nil {
				value, err = parse(line)
			}
			if !yield(value, err) || err != nil {
				return
			}
		}
	}
}

// newestFirst turns a timestamp into text by which later ones sort earlier.
func newestFirst(timestamp string) string {
	return strings.Map(func(digit rune) rune { return '9' - digit + '0' }, timestamp)
}
