package scope

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/encoding"
	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxSeedsFile = 16 << 20

var (
	lineBreak = regexp.MustCompile(`\r\n|\r|\n`)
	comment   = regexp.MustCompile(`(^|[\s\p{Z}])#.*`)
)

// ReadSeeds reads one seed a line, from a list as editors and spreadsheets save
// it. Blank lines and comments from "#" are skipped.
func ReadSeeds(r io.Reader) ([]Seed, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, textunicode.BOMOverride(encoding.Nop.NewDecoder())), maxSeedsFile+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxSeedsFile {
		return nil, errors.New("it is over the limit of 16 MiB")
	}
	var seeds []Seed
	for i, line := range lineBreak.Split(string(text), -1) {
		line = strings.TrimFunc(comment.ReplaceAllString(line, ""), func(r rune) bool {
			return unicode.In(r, unicode.White_Space, unicode.Cc, unicode.Cf) || strings.ContainsRune(`",;`, r)
		})
		if line == "" {
			continue
		}
		seed, err := ParseSeed(line)
		if err == nil && strings.ContainsFunc(line, unicode.IsSpace) {
			err = errors.New("it holds a space; write one URL a line, and a space in a URL as %20")
		}
		if err == nil && !strings.ContainsAny(line, ".:/") {
			err = fmt.Errorf("%.80q is no URL; put # before a heading", line)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
		seeds = append(seeds, seed)
	}
	if len(seeds) == 0 {
		return nil, errors.New("it lists no URL")
	}
	return seeds, nil
}
