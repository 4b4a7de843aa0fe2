package record

import (
	"bufio"
	"errors"
	"io"
	"strings"
	"testing"
)

func TestUnchunk(t *testing.T) {
	for framed, wantErr := range map[string]error{
		"1 ;x\r\na\r\n01\nb\n0\r\n": nil,
		"2\r\nab":                   io.ErrUnexpectedEOF,
		"3\r\nab":                   io.ErrUnexpectedEOF,
		"2\r\nab\r\n0":              io.ErrUnexpectedEOF,
		"2\r\nabc\r\n0\r\n":         errChunk,
		"2\r\nab\r\n-1\r\n":         errChunk,
		"2\r\nab\r\n\r\n":           errChunk,
	} {
		got, err := io.ReadAll(Unchunk(bufio.NewReader(strings.NewReader(framed))))
		if string(got) != "ab" || !errors.Is(err, wantErr) {
			t.Errorf("%q gives %q, %v; want ab, %v", framed, got, err, wantErr)
		}
	}
}
