// Package cdxj reads and writes the CDXJ indexes that locate records in WARC
// files, in the dialect of pywb and cdxj-indexer.
//
// An index is a file of [Line] values sorted bytewise. Each begins with the
// [Key] of its URL and a [Timestamp], so the captures of a URL are adjacent
// and in date order. A [Sorter] makes an index in bounded memory, a [File]
// searches one on disk, and [Merge] reads several as one.
package cdxj

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
)

// RevisitMIME is the MIME of a revisit record's line.
const RevisitMIME = "warc/revisit"

// Line describes one record. An empty MIME, Digest or Filename and a zero
// Status are unknown, and left out when the line is written.
type Line struct {
	Key       string // the Key of URL, with the Request if there is one
	Timestamp string // 14 digits, UTC
	URL       string
	MIME      string // without parameters
	Status    int
	Digest    string // of the payload, as the record spells it
	Length    int64  // of the record as stored in the file
	Offset    int64
	Filename  string
	Request   Request // what the record answers, if that is no GET
}

// IsRevisit reports whether the line describes a revisit record.
func (l Line) IsRevisit() bool { return l.MIME == RevisitMIME }

// Append appends the line to dst, without a newline. Its JSON is valid and
// ASCII whatever the fields hold; a byte that is not UTF-8 becomes U+FFFD.
func (l Line) Append(dst []byte) []byte {
	dst = append(dst, l.Key...)
	dst = append(dst, ' ')
	dst = append(dst, l.Timestamp...)
	dst = appendString(append(dst, ` {"url": `...), l.URL)
	if l.MIME != "" {
		dst = appendString(append(dst, `, "mime": `...), l.MIME)
	}
	if l.Status != 0 {
		dst = appendNumber(append(dst, `, "status": `...), int64(l.Status))
	}
	if l.Digest != "" {
		dst = appendString(append(dst, `, "digest": `...), l.Digest)
	}
	dst = appendNumber(append(dst, `, "length": `...), l.Length)
	dst = appendNumber(append(dst, `, "offset": `...), l.Offset)
	if l.Filename != "" {
		dst = appendString(append(dst, `, "filename": `...), l.Filename)
	}
	if l.Request.Method != "" {
		dst = appendString(append(dst, `, "requestBody": `...), l.Request.Body)
		dst = appendString(append(dst, `, "method": `...), l.Request.Method)
	}
	return append(dst, '}')
}

func appendNumber(dst []byte, n int64) []byte {
	return append(strconv.AppendInt(append(dst, '"'), n, 10), '"')
}

func appendString(dst []byte, s string) []byte {
	dst = append(dst, '"')
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			dst = append(dst, '\\', byte(r))
		case ' ' <= r && r <= '~':
			dst = append(dst, byte(r))
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				dst = fmt.Appendf(dst, `\u%04x`, unit)
			}
		}
	}
	return append(dst, '"')
}

// Parse reads one line of an index, ours or another tool's. Unknown fields
// are ignored, and a timestamp loses any digits past the second.
func Parse(text []byte) (Line, error) {
	l, err := parse(strings.TrimRight(string(text), "\r\n"))
	if err != nil {
		return Line{}, fmt.Errorf("index line %.80q is not CDXJ: %w", text, err)
	}
	return l, nil
}

func parse(text string) (Line, error) {
	key, rest, _ := strings.Cut(text, " ")
	timestamp, object, _ := strings.Cut(rest, " ")
	if key == "" || len(timestamp) < len(timestampLayout) || !isDigits(timestamp) {
		return Line{}, errors.New("it does not start with a key and a timestamp")
	}
	start := Line{Key: key, Timestamp: timestamp[:len(timestampLayout)], Offset: -1}
	l := start
	if !l.setPlain(object) {
		l = start
		if err := l.setJSON(object); err != nil {
			return Line{}, err
		}
	}
	if l.Offset < 0 || l.Length < 0 {
		return Line{}, errors.New("it has no usable offset and length")
	}
	return l, nil
}

// setPlain reads an object laid out as Append does it and free of escapes.
// Nearly every line is one, and this is several times faster than setJSON.
func (l *Line) setPlain(object string) bool {
	rest, ok := strings.CutPrefix(object, `{"`)
	if !ok || strings.Contains(rest, `\`) {
		return false
	}
	for {
		var name, value string
		name, rest, _ = strings.Cut(rest, `"`)
		if rest, ok = strings.CutPrefix(rest, `: "`); !ok {
			return false
		}
		value, rest, _ = strings.Cut(rest, `"`)
		if l.set(name, value) != nil {
			return false
		}
		if rest, ok = strings.CutPrefix(rest, `, "`); !ok {
			return rest == "}"
		}
	}
}

func (l *Line) setJSON(object string) error {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal([]byte(object), &fields); err != nil {
		return err
	}
	for name, raw := range fields {
		var value string
		if json.Unmarshal(raw, &value) != nil {
			value = string(raw) // some tools write numbers bare
		}
		if err := l.set(name, value); err != nil {
			return fmt.Errorf("its %s is not a number", name)
		}
	}
	return nil
}

func (l *Line) set(name, value string) (err error) {
	switch name {
	case "url":
		l.URL = value
	case "mime":
		l.MIME = value
	case "status":
		l.Status, _ = strconv.Atoi(value) // "-" is an unknown status
	case "digest":
		l.Digest = value
	case "length":
		l.Length, err = strconv.ParseInt(value, 10, 64)
	case "offset":
		l.Offset, err = strconv.ParseInt(value, 10, 64)
	case "filename":
		l.Filename = value
	case "method":
		l.Request.Method = value
	case "requestBody":
		l.Request.Body = value
	}
	return err
}
