package layout

import (
	"io"
	"strings"

	"sitewarc/archive/container"
)

// Lines of our warcinfo records, from which a site's state is rebuilt.
const (
	infoFormat   = "sitewarc-format: 1\r\n"
	infoImported = "sitewarc-records: imported\r\n"
	infoTreeOn   = "sitewarc-tree: on\r\n"
	infoTreeOff  = "sitewarc-tree: off\r\n"
)

// Warcinfo is what the first record of one of our WARCs says about it.
type Warcinfo struct {
	Software   string
	Filename   string
	Collection Collection
	Imported   bool // its other records were made elsewhere
	Tree       bool // the site kept a tree when it was begun

	ID string // sorts by time; "" in another tool's file
}

// IsImported reports whether the records of the WARC at path were made elsewhere.
func IsImported(path string) bool { return ReadWarcinfo(path).Imported }

// ReadWarcinfo returns what a rebuild needs. It takes a file that cannot be read for
// another tool's; whoever reads on will meet the error.
func ReadWarcinfo(path string) Warcinfo {
	foreign := Warcinfo{Imported: true}
	f, err := container.Open(path)
	if err != nil {
		return foreign
	}
	defer f.Close()
	rec, err := f.At(0)
	if err != nil {
		return foreign
	}
	defer rec.Close()
	block, err := io.ReadAll(io.LimitReader(rec.Block(), 4<<10))
	text := string(block)
	if err != nil || rec.Type() != "warcinfo" || !strings.Contains(text, infoFormat) {
		return foreign
	}
	return Warcinfo{
		Imported: strings.Contains(text, infoImported),
		Tree:     strings.Contains(text, infoTreeOn),
		ID:       rec.Header.Get("WARC-Record-ID"),
	}
}

// Block returns the block of the record.
func (info Warcinfo) Block() []byte {
	text := "software: " + info.Software + "\r\n" +
		"format: WARC File Format 1.1\r\n" +
		"conformsTo: https://iipc.github.io/warc-specifications/specifications/warc-format/warc-1.1/\r\n" +
		"isPartOf: " + string(info.Collection) + "\r\n" + infoFormat
	if info.Imported {
		text += infoImported
	}
	if info.Tree {
		text += infoTreeOn
	} else {
		text += infoTreeOff
	}
	return []byte(text)
}
