package record

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// ARC is the Version of a record from an ARC file.
const ARC = "ARC"

// arcLine matches the URL, address, date, type and length of an ARC record of
// version 1 or 2. URLs and types with spaces in them are common.
var arcLine = regexp.MustCompile(`^([a-zA-Z][a-zA-Z0-9+.-]*:.*?) (\S+) (\d{14})\d{0,3} (\S*).* (\d+) *$`)

// StartsARCRecord reports whether the first line of text is the header of an ARC record.
func StartsARCRecord(text []byte) bool {
	line, _, found := bytes.Cut(text, []byte("\n"))
	return found && arcLine.Match(bytes.TrimRight(line, "\r"))
}

// readARCHeader gives an ARC record the fields that it would have in a WARC.
func (r *Record) readARCHeader(line string) error {
	m := arcLine.FindStringSubmatch(line)
	if m == nil {
		return errNoRecord
	}
	date := m[3]
	if t, err := time.Parse("20060102150405", date); err == nil {
		date = t.Format(time.RFC3339)
	}
	r.Version, r.block.arc = ARC, true
	r.Header = Fields{
		{"WARC-Type", "resource"},
		{"WARC-Target-URI", m[1]},
		{"WARC-Date", date},
		{"WARC-IP-Address", m[2]},
		{"Content-Type", m[4]},
		{"Content-Length", m[5]},
	}
	return nil
}

func (r *Record) setARCType() {
	switch {
	case strings.HasPrefix(r.TargetURI(), ARCMagic):
		r.Header.Set("WARC-Type", "warcinfo")
	case r.startsWithHTTP():
		r.Header.Set("WARC-Type", "response")
		r.Header.Set("Content-Type", "application/http; msgtype=response")
	}
}

// allowForLostCRs shortens the last record of an ARC that was once copied as
// text: its length still counts a CR on each line of the HTTP head. Any other
// shortfall is damage.
func (r *Record) allowForLostCRs() {
	left, start, short := r.block.parser.in.Shortfall(r.Length)
	if !short {
		return
	}
	head, _, found := bytes.Cut(start, []byte("\n\n"))
	lines := int64(bytes.Count(head, []byte("\n")) + 2)
	if found && !bytes.Contains(head, []byte("\r")) && r.Length-lines == left-int64(len("\n")) {
		r.Length, r.block.left = left, left
		r.Header.Set("Content-Length", strconv.FormatInt(left, 10))
	}
}
