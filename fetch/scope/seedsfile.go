package scope

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"sitewarc/archive/textfile"
)

const (
	maxSeedsMiB = 16
	maxBadLines = 100 // that are named; a file with more is the wrong file

	separators = "\t,;" // between the cells of a table
)

var (
	lineBreak = regexp.MustCompile(`\r\n|\r|\n`)
	comment   = regexp.MustCompile(`(^|[\s\p{Z}])#.*`)
	// urlHeading finds, in a table's header, the cell that heads its URLs.
	urlHeading = regexp.MustCompile(`(?i)(^|[\t,;])[" ]*(url|uri|seed|link|site|website|address)s?[" ]*($|[\t,;])`)
	// separatorAfterURL finds a separator after a slash or a quote, or before a space.
	separatorAfterURL = regexp.MustCompile(`[/"][\t,;]|[,;] `)
)

// ReadSeeds reads a list with one seed a line, or a table that a spreadsheet saved,
// whose seeds are in the column headed "url". Blank lines and comments from "#" are
// skipped. The error joins one for each bad line.
func ReadSeeds(r io.Reader) ([]Seed, error) {
	text, err := textfile.Read(r, maxSeedsMiB)
	if err != nil {
		return nil, err
	}
	var list seedList
	lines := lineBreak.Split(text, -1)
	if header := findHeader(lines); header >= 0 {
		list.addTable(lines, header)
	} else {
		list.addLines(lines)
	}
	switch {
	case len(list.bad) > maxBadLines:
		return nil, errors.Join(append(list.bad[:maxBadLines], fmt.Errorf("and %d more bad lines", len(list.bad)-maxBadLines))...)
	case len(list.bad) > 0:
		return nil, errors.Join(list.bad...)
	case len(list.seeds) == 0:
		return nil, errors.New("it lists no URL")
	}
	return list.seeds, nil
}

// findHeader returns the index of a table's header, or -1. A title may stand above
// the header, but no URL.
func findHeader(lines []string) int {
	for i, line := range lines {
		line = trimCell(line)
		cells := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(separators+`"`, r) })
		if slices.ContainsFunc(cells, func(cell string) bool { _, err := parseCell(trimCell(cell)); return err == nil }) {
			break
		}
		if urlHeading.MatchString(line) {
			return i
		}
	}
	return -1
}

// trimCell drops a comment, and the invisible characters that come with pasted text.
func trimCell(cell string) string {
	return strings.TrimFunc(comment.ReplaceAllString(cell, ""), func(r rune) bool {
		return unicode.In(r, unicode.White_Space, unicode.Cc, unicode.Cf)
	})
}

func parseCell(cell string) (Seed, error) {
	seed, err := ParseSeed(cell)
	switch {
	case err != nil:
		return Seed{}, err
	case strings.ContainsFunc(cell, unicode.IsSpace):
		return Seed{}, errors.New("it holds a space; write one URL a line, and a space in a URL as %20")
	case !strings.ContainsAny(cell, ".:/"):
		return Seed{}, fmt.Errorf("%.80q is no URL; put # before a heading", cell)
	}
	return seed, nil
}

// seedList gathers a file's seeds and its bad lines.
type seedList struct {
	seeds []Seed
	bad   []error
}

func (l *seedList) refuse(line int, err error) {
	l.bad = append(l.bad, fmt.Errorf("line %d: %w", line, err))
}

func (l *seedList) add(line int, cell string) {
	if cell = trimCell(cell); cell == "" {
		return
	}
	seed, err := parseCell(cell)
	if err != nil {
		l.refuse(line, err)
	}
	l.seeds = append(l.seeds, seed)
}

// addLines reads a file that has no header. A URL may hold commas and semicolons, but
// so does a row with a note. A line is refused as a possible row if every line has its
// separator, or if that stands where a URL would end.
func (l *seedList) addLines(lines []string) {
	inEveryLine := []rune(separators)
	for i, line := range lines {
		lines[i] = strings.Trim(trimCell(line), separators) // a spreadsheet pads rows with empty cells
		inEveryLine = slices.DeleteFunc(inEveryLine, func(r rune) bool { return lines[i] != "" && !strings.ContainsRune(lines[i], r) })
	}
	for i, line := range lines {
		cell, quoted := unquote(line)
		if !quoted && (strings.ContainsAny(line, string(inEveryLine)) || separatorAfterURL.MatchString(line)) {
			l.refuse(i+1, errors.New(`it may be a URL with a note after it; give the file a header such as "url,note", `+
				`or just "url" if each line is one URL`))
		} else {
			l.add(i+1, cell)
		}
	}
}

func unquote(line string) (cell string, quoted bool) {
	cell = strings.TrimSuffix(strings.TrimPrefix(line, `"`), `"`)
	return cell, len(cell) == len(line)-2 && !strings.Contains(cell, `"`)
}

// addTable reads the rows under a header, whose separator is the table's.
func (l *seedList) addTable(lines []string, header int) {
	separator := urlHeading.ReplaceAllString(urlHeading.FindString(trimCell(lines[header])), "$1$3")
	if separator == "" { // one column, so a URL may hold anything
		for i := header + 1; i < len(lines); i++ {
			cell, _ := unquote(trimCell(lines[i]))
			l.add(i+1, cell)
		}
		return
	}
	table := csv.NewReader(strings.NewReader(strings.Join(lines[header:], "\n")))
	table.Comma, table.Comment, table.FieldsPerRecord = rune(separator[0]), '#', -1
	table.TrimLeadingSpace = table.Comma != '\t'
	headings, _ := table.Read() // a header that cannot be read has no column of URLs, which is reported
	column := slices.IndexFunc(headings, func(heading string) bool { return urlHeading.MatchString(trimCell(heading)) })
	if column < 0 {
		l.refuse(header+1, errors.New("its quotes do not pair up"))
		return
	}
	for {
		row, err := table.Read()
		if parse, ok := errors.AsType[*csv.ParseError](err); ok {
			l.refuse(header+parse.StartLine, parse.Err)
			continue
		}
		if err != nil {
			return // the end, as reading a string cannot fail
		}
		line, _ := table.FieldPos(0)
		switch {
		case len(row) > len(headings) && strings.Join(row[len(headings):], "") != "":
			l.refuse(header+line, fmt.Errorf("it has more cells than the header; put a cell that holds %q in double quotes", table.Comma))
		case column < len(row):
			l.add(header+line, row[column])
		}
	}
}
