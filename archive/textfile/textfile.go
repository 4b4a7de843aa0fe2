// Package textfile reads the small text files that people write, such as lists of seeds.
package textfile

import (
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read returns all of a file, and refuses one of more than maxMiB. A file that starts with
// a byte order mark, as Windows' programs write one, is converted to UTF-8 without it.
func Read(r io.Reader, maxMiB int) (string, error) {
	limit := int64(maxMiB) << 20
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), limit+1))
	if err != nil {
		return "", err
	}
	if int64(len(text)) > limit {
		return "", fmt.Errorf("it is over the limit of %d MiB", maxMiB)
	}
	return string(text), nil
}
