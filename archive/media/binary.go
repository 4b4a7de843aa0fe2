package media

import (
	"bytes"
	"strings"
)

// HasBinaryBytes reports whether b holds a byte that text does not, or starts a
// binary format whose first bytes are all printable.
func HasBinaryBytes(b []byte) bool {
	return controls(b) > 0 || bytes.HasPrefix(b, []byte("%PDF-")) || bytes.HasPrefix(b, []byte("GIF8"))
}

// LooksRandom reports whether b has more control bytes than sloppy text does.
func LooksRandom(b []byte) bool {
	utf16 := bytes.HasPrefix(b, []byte("\xff\xfe")) || bytes.HasPrefix(b, []byte("\xfe\xff"))
	markup := bytes.HasPrefix(bytes.TrimLeft(b, "\x00\t\r\n "), []byte("<"))
	return !utf16 && !markup && controls(b)*25 > len(b)
}

func controls(b []byte) (n int) {
	for _, c := range b {
		if c < ' ' && !strings.ContainsRune("\t\n\f\r\x1b", rune(c)) {
			n++
		}
	}
	return n
}
