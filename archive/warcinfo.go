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

// warcinfo is what the first record of a WARC says about it.
type warcinfo struct {
	ours     bool
	imported bool // its other records were made elsewhere
	tree     bool
	id       string // ours sort in order of time
}

// readWarcinfo takes a file that cannot be read for someone else's; whoever
// reads on will meet the error.
func readWarcinfo(path string) warcinfo {
	foreign := warcinfo{imported: true}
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
	return warcinfo{
		ours:     true,
		imported: strings.Contains(text, infoImported),
		tree:     strings.Contains(text, infoTreeOn),
		id:       rec.Header.Get("WARC-Record-ID"),
	}
}

// warcinfoEntry returns the record that starts a new WARC.
func (s *Site) warcinfoEntry(c Collection, filename string) (*Entry, error) {
	text := "software: " + s.opts.Software + "\r\n" +
		"format: WARC File Format 1.1\r\n" +
		"conformsTo: https://iipc.github.io/warc-specifications/specifications/warc-format/warc-1.1/\r\n" +
		"isPartOf: " + string(c) + "\r\n" + infoFormat
	if s.opts.Importing {
		text += infoImported
	}
	if s.keepsTree {
		text += infoTreeOn
	} else {
		text += infoTreeOff
	}
	header := newHeader("warcinfo", time.Now())
	header.Add("WARC-Filename", filename)
	header.Add("Content-Type", "application/warc-fields")
	e := s.NewEntry(c)
	return e.unlessError(e.marshal(header, nil, []byte(text), nil))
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

func isOurName(name string) bool { return ourName.MatchString(name) }
