package archive

import (
	"crypto/rand"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/google/uuid"

	"sitewarc/archive/record"
	"sitewarc/cdxj"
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

	id string // sorts by time; "" in another tool's file
}

// IsImported reports whether the records of the WARC at path were made elsewhere.
func IsImported(path string) bool { return readWarcinfo(path).Imported }

// readWarcinfo returns what a rebuild needs. It takes a file that cannot be read for
// another tool's; whoever reads on will meet the error.
func readWarcinfo(path string) Warcinfo {
	foreign := Warcinfo{Imported: true}
	f, err := record.Open(path)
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
		id:       rec.Header.Get("WARC-Record-ID"),
	}
}

// WriteWarcinfo writes the record that starts a WARC, as a gzip member.
func WriteWarcinfo(w io.Writer, info Warcinfo) error {
	e, err := WarcinfoEntry(info)
	if err != nil {
		return err
	}
	defer e.Close()
	_, err = io.Copy(w, e.Members())
	return err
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

// WarcinfoEntry makes the entry that starts a WARC. The caller must close it.
func WarcinfoEntry(info Warcinfo) (*Entry, error) {
	header := newHeader("warcinfo", time.Now())
	header.Add("WARC-Filename", info.Filename)
	header.Add("Content-Type", "application/warc-fields")
	e := &Entry{collection: info.Collection, members: record.NewSpool("")} // too small to spill
	return e.unlessError(e.marshal(header, nil, info.Block(), nil))
}

// newRecordID returns an ID that sorts by time, which keeps its index compact.
func newRecordID() string { return "<" + uuid.Must(uuid.NewV7()).URN() + ">" }

// NewName returns a stem for a WARC or a sidecar that is unique across sites and
// runs, because pywb opens the first file of a name that it finds. The serial
// orders the files of one second.
func NewName(kind string, serial int) string {
	return fmt.Sprintf("%s-%s-%05d-%s", kind, cdxj.Timestamp(time.Now()), serial, strings.ToLower(rand.Text()[:10]))
}

var ourName = regexp.MustCompile(`^(content|media|style|merged)-\d{14}-\d{5,}-[a-z2-7]{10}[.-]`)

// IsOurName reports whether a file's name starts with a stem from [NewName].
func IsOurName(name string) bool { return ourName.MatchString(name) }
