package recompress

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"

	"sitewarc/archive/capture"
	"sitewarc/archive/record"
	"sitewarc/cdxj"
)

// A note is what the survey of a WARC keeps of one record.
type note struct {
	order    string // a key and a timestamp, for a record that is no capture
	source   int
	offset   int64     // in the WARC's uncompressed bytes
	position int64     // in its file
	size     int64     // with its closing newlines
	line     cdxj.Line // empty unless it is a capture

	// These are not in its text.
	side        capture.Side
	fingerprint record.Fingerprint
	keepsPlace  bool
}

// Write counts the record's bytes.
func (n *note) Write(p []byte) (int, error) {
	n.size += int64(len(p))
	return len(p), nil
}

func newNote(r *record.Record) (n *note, err error) {
	// An ARC's records stay in their order, as its first and its last are special.
	n = &note{side: capture.SideOf(r), keepsPlace: r.Type() == "warcinfo" || r.Version == record.ARC}
	fingerprint := r.Fingerprint()
	if err := errors.Join(r.Tee(n), r.CheckIntact()); err != nil { // or damage would be sealed under a fresh checksum
		return nil, err
	}
	if n.line, _, err = capture.RecordLine(r); err != nil {
		return nil, err
	}
	if n.line.Key == "" && r.TargetURI() != "" {
		date, _ := r.Header.Time("WARC-Date") // a record that is being read has one
		n.order = cdxj.Key(r.TargetURI()) + " " + cdxj.Timestamp(date)
	}
	n.line.Length = r.Size()
	n.fingerprint, err = fingerprint()
	return n, err
}

// sortKey is not final before the capture has the key of its request.
func (n *note) sortKey() string {
	switch {
	case n.keepsPlace:
		return ""
	case n.line.Key != "":
		return n.line.Key + " " + n.line.Timestamp
	}
	return n.order
}

// keepWith sorts a request beside its reply, which is how readers pair them.
func (n *note) keepWith(next *note) {
	if !n.side.Pairs(next.side) {
		return
	}
	next.side = capture.Side{} // it has its partner
	if n.line.Key != "" {
		next.order = n.sortKey()
	} else {
		n.order = next.sortKey()
	}
}

// text returns a line that sorts as the record should.
func (n *note) text() []byte {
	text := fmt.Appendf(nil, "%s\t%08x\t%016x\t%x\t%x\t", n.sortKey(), n.source, n.offset, n.position, n.size)
	if n.line.Key == "" {
		return text
	}
	return n.line.Append(text)
}

func parseNote(text []byte) (n *note, err error) {
	fields := bytes.SplitN(text, []byte("\t"), 6)
	if len(fields) < 6 {
		return nil, fmt.Errorf("a temporary file holds %.80q", text)
	}
	number := func(i int) int64 {
		value, _ := strconv.ParseInt(string(fields[i]), 16, 64) // reading the pack back shows any mistake
		return value
	}
	n = &note{source: int(number(1)), offset: number(2), position: number(3), size: number(4)}
	if len(fields[5]) > 0 {
		n.line, err = cdxj.Parse(fields[5])
	}
	return n, err
}
