package wayback

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"sitewarc/fetch/dump"
	"sitewarc/fetch/polite"
)

// Limits on a listing, far above what archives send.
const (
	maxLineSize = 1 << 20
	maxHeldSize = 32 << 20 // of the rows that are in memory at once
)

// Line is a line of a CDX listing, under pywb's names for its columns.
type Line struct {
	Key       Cell `json:"urlkey"`
	Timestamp Cell `json:"timestamp"`
	URL       Cell `json:"url"`
	MIME      Cell `json:"mime"`
	Status    Cell `json:"status"`
	Digest    Cell `json:"digest"`
	Method    Cell `json:"method"`
	Filename  Cell `json:"filename"`
	Offset    Cell `json:"offset"`
	Length    Cell `json:"length"`

	// A line that is no capture has one of these.
	Pages   Cell `json:"pages"`
	Message Cell `json:"message"`
}

// Cell is a JSON string or number as text. Null is "".
type Cell string

// UnmarshalJSON implements [json.Unmarshaler].
func (c *Cell) UnmarshalJSON(data []byte) error {
	switch {
	case string(data) == "null":
		*c = ""
	case data[0] != '"':
		*c = Cell(data)
	case slices.Contains(data, '\\'):
		return json.Unmarshal(data, (*string)(c))
	default:
		*c = Cell(data[1 : len(data)-1])
	}
	return nil
}

// Row returns the capture that the line describes.
func (l *Line) Row() dump.Row {
	r := dump.NewRow(string(l.Key), string(l.Timestamp), string(l.URL), string(l.MIME), string(l.Status), string(l.Digest))
	if _, method, keyed := strings.Cut(r.Key, "__wb_method="); keyed || l.Method != "" && l.Method != http.MethodGet {
		method, _, _ = strings.Cut(method, "&")
		r.Problem = fmt.Sprintf("it answers a %.20s request, and replay is asked by URL", strings.ToUpper(cmp.Or(string(l.Method), method)))
	}
	return r
}

// sizeOf is about how much memory a row takes.
func sizeOf(r dump.Row) int {
	return 256 + len(r.Key) + len(r.URL) + len(r.Timestamp) + len(r.MIME) + len(r.Where)
}

// lineReader reads a listing. It passes on the errors of use as they are.
type lineReader struct {
	in      *bufio.Reader
	limited *io.LimitedReader // its allowance is renewed after each line
	use     func(*Line) error
}

func newLineReader(body io.Reader, use func(*Line) error) *lineReader {
	limited := &io.LimitedReader{R: &asciiReader{r: body}, N: maxLineSize}
	return &lineReader{in: bufio.NewReaderSize(limited, 32<<10), limited: limited, use: use}
}

func (r *lineReader) pass(line *Line) error {
	r.limited.N = maxLineSize
	return r.use(line)
}

// broken returns the error for a listing that could not be read to its end.
func (r *lineReader) broken(err error) error {
	if r.limited.N <= 0 {
		return polite.Failf("%w of 1 MiB for a line", dump.ErrReplyTooLarge)
	}
	return dump.Unreadable(err)
}

// ended returns an error if it was the limit on a line that ended the listing.
func (r *lineReader) ended() error {
	if r.limited.N <= 0 {
		return r.broken(nil)
	}
	return nil
}

// readAny reads a listing in any of the three formats, and reports whether it is pywb's.
func (r *lineReader) readAny() (isPywb bool, err error) {
	start, err := r.in.Peek(1)
	switch {
	case errors.Is(err, io.EOF):
		return false, nil
	case err != nil:
		return false, r.broken(err)
	case start[0] == '{':
		return true, r.readObjects()
	case start[0] == '[':
		_, err := r.readTable()
		return false, err
	}
	return false, r.readText()
}

// readObjects reads one JSON object a line.
func (r *lineReader) readObjects() error {
	for dec := json.NewDecoder(r.in); ; {
		var line Line
		switch err := dec.Decode(&line); {
		case errors.Is(err, io.EOF):
			return r.ended()
		case err != nil:
			return r.broken(err)
		case line.Message != "" && line.URL == "":
			return r.broken(errors.New(string(line.Message)))
		}
		if err := r.pass(&line); err != nil {
			return err
		}
	}
}

// readText reads columns that spaces separate, in the order that is usual for CDX.
func (r *lineReader) readText() error {
	for {
		text, err := r.in.ReadString('\n')
		if text == "" && errors.Is(err, io.EOF) {
			return r.ended()
		} else if err != nil {
			return r.broken(fmt.Errorf("it ends within a line: %w", err))
		}
		f := strings.Fields(text)
		if len(f) == 0 {
			continue
		}
		if len(f) < 6 || strings.Trim(f[1], "0123456789") != "" {
			return r.broken(fmt.Errorf("%.80q is no row", text))
		}
		line := Line{Key: Cell(f[0]), Timestamp: Cell(f[1]), URL: Cell(f[2]), MIME: Cell(f[3]), Status: Cell(f[4]), Digest: Cell(f[5])}
		if err := r.pass(&line); err != nil {
			return err
		}
	}
}

// readTable reads a JSON array of rows: the column names, the captures, and if more
// is to come an empty row and the resume key.
func (r *lineReader) readTable() (resumeKey string, err error) {
	dec := json.NewDecoder(r.in)
	if open, err := dec.Token(); err != nil || open != json.Delim('[') {
		return "", r.broken(errors.New("it is no JSON array"))
	}
	var line Line
	var columns []*Cell // where in line each goes
	var values []Cell
	ended := false
	for dec.More() {
		values = values[:0]
		if err := dec.Decode(&values); err != nil {
			return "", r.broken(err)
		}
		switch {
		case len(values) == 0:
			ended = true
		case ended && len(values) == 1:
			resumeKey = string(values[0])
		case len(values) == 1:
			return "", r.broken(fmt.Errorf("it breaks off with %.80q", values[0]))
		case columns == nil:
			columns = line.columns(values)
			if !slices.Contains(columns, &line.Timestamp) || !slices.Contains(columns, &line.URL) {
				return "", r.broken(errors.New("it does not name its columns"))
			}
		default:
			line = Line{}
			for i, value := range values[:min(len(values), len(columns))] {
				*columns[i] = value
			}
			if err := r.pass(&line); err != nil {
				return "", err
			}
		}
	}
	if end, err := dec.Token(); err != nil || end != json.Delim(']') {
		return "", r.broken(io.ErrUnexpectedEOF)
	}
	if _, err := dec.Token(); !errors.Is(err, io.EOF) {
		return "", r.broken(errors.New("something follows its end"))
	}
	if ended && resumeKey == "" {
		return "", r.broken(errors.New("it lacks the resume key that it announces"))
	}
	return resumeKey, nil
}

// columns returns the line's cell for each name, in Wayback's spelling or in pywb's.
func (l *Line) columns(names []Cell) (cells []*Cell) {
	byName := map[Cell]*Cell{
		"urlkey": &l.Key, "timestamp": &l.Timestamp, "digest": &l.Digest,
		"original": &l.URL, "mimetype": &l.MIME, "statuscode": &l.Status,
		"url": &l.URL, "mime": &l.MIME, "status": &l.Status,
	}
	for _, name := range names {
		cells = append(cells, cmp.Or(byName[name], new(Cell)))
	}
	return cells
}

// asciiReader percent-encodes bytes beyond ASCII. In a listing they occur only in
// URLs, where decoding the JSON would replace those that are not UTF-8.
type asciiReader struct {
	r       io.Reader
	pending []byte
}

func (a *asciiReader) Read(p []byte) (int, error) {
	if len(a.pending) == 0 {
		n, err := a.r.Read(p)
		if !slices.ContainsFunc(p[:n], func(c byte) bool { return c >= utf8.RuneSelf }) {
			return n, err
		}
		for _, c := range p[:n] { // an error that came with bytes is returned again by the next read
			if c < utf8.RuneSelf {
				a.pending = append(a.pending, c)
			} else {
				a.pending = fmt.Appendf(a.pending, "%%%02X", c)
			}
		}
	}
	n := copy(p, a.pending)
	a.pending = a.pending[:copy(a.pending, a.pending[n:])]
	return n, nil
}
