package export

import (
	"bytes"
	"strconv"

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
