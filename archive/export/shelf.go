package export

import (
	"bytes"
	"strconv"

	"sitewarc/archive"
	"sitewarc/cdxj"
)

// A shelf lets captures pass through a sorter, as lines of text. It keeps in
// memory only what the captures of one WARC have in common. All calls to
// appendCapture come before those to capture, which may be concurrent.
type shelf struct {
	numbers map[string]int // by the WARC's path
	common  []archive.Capture
}

// number returns the number of the WARC that holds c.
func (s *shelf) number(c archive.Capture) int {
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
func (s *shelf) appendCapture(dst []byte, c archive.Capture) []byte {
	return c.Append(append(strconv.AppendInt(dst, int64(s.number(c)), 10), ' '))
}

func (s *shelf) capture(text []byte) (archive.Capture, error) {
	number, line, _ := bytes.Cut(text, []byte(" "))
	n, err := strconv.Atoi(string(number))
	if err != nil {
		return archive.Capture{}, err
	}
	c := s.common[n]
	c.Line, err = cdxj.Parse(line)
	return c, err
}
