package history

import (
	"bufio"
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"sitewarc/archive/parallel"
	"sitewarc/fetch/wiki/mediawiki"
)

// maxElement is well above the largest revision that the API can send.
const maxElement = 512 << 20

// lostText joins the bits of [mediawiki.Hidden] for a text that the wiki could not load.
const lostText mediawiki.Hidden = 1 << 7

// page is the fields of a <page> besides its revisions. Titles have underscores.
type page struct {
	id        int64
	namespace int
	title     string
	redirect  string
}

// revision is a <revision>, and what the journal knows of it.
type revision struct {
	id        int64
	timestamp string
	lacks     mediawiki.Hidden
	xml       []byte
}

func (r revision) before(other revision) bool {
	return r.timestamp < other.timestamp || r.timestamp == other.timestamp && r.id < other.id
}

// visitor is given the parts of a dump in order. A revision's bytes are valid only
// during the call.
type visitor interface {
	header(text string) error
	page(p page) error
	revision(r revision) error
}

// formatError says that a file is not a whole dump, as opposed to an error of a visitor.
type formatError struct{ error }

// scan shows a visitor all of the file, which may be absent or empty. It refuses
// whatever it could not write out again.
func (d *Dump) scan(ctx context.Context, v visitor) error {
	file, err := os.Open(d.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || info.Size() == 0 {
		return err
	}
	plain, err := d.compression.reader(bufio.NewReaderSize(file, 256<<10))
	if err != nil {
		err = formatError{err}
	} else {
		defer plain.Close()
		err = scanParts(bufio.NewScanner(parallel.Interruptible(ctx, plain)), v)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if _, bad := errors.AsType[formatError](err); bad {
		return fmt.Errorf("it is not a whole MediaWiki dump that can be continued (%w); restore it, or name another file", err)
	}
	return err
}

// splitAtRevisions is a [bufio.SplitFunc] that gives each <revision> element, and each
// stretch between two. It can search for the tags since no text holds a "<". That is
// many times faster than having encoding/xml read the texts.
func splitAtRevisions(data []byte, atEOF bool) (advance int, token []byte, err error) {
	const start, end = "<revision>", "</revision>"
	if !bytes.HasPrefix(data, []byte(start)) {
		advance = bytes.Index(data, []byte(start))
	} else if advance = bytes.Index(data, []byte(end)); advance >= 0 {
		advance += len(end)
	}
	if advance < 0 && atEOF {
		advance = len(data)
	}
	if advance <= 0 {
		return 0, nil, nil
	}
	return advance, data[:advance], nil
}

func scanParts(parts *bufio.Scanner, v visitor) error {
	parts.Buffer(make([]byte, 256<<10), maxElement)
	parts.Split(splitAtRevisions)
	ended := false
	for first := true; parts.Scan(); first = false {
		var err error
		if !first && bytes.HasPrefix(parts.Bytes(), []byte("<revision>")) {
			err = visitRevision(parts.Bytes(), v)
		} else {
			ended, err = visitBetween(parts.Text(), first, v)
		}
		if err != nil {
			return err
		}
	}
	switch {
	case parts.Err() != nil:
		return formatError{parts.Err()}
	case !ended:
		return formatError{errors.New("it is cut short")}
	}
	return nil
}

// visitBetween reads what stands before, between or after revisions.
func visitBetween(text string, first bool, v visitor) (ended bool, err error) {
	text = strings.TrimPrefix(strings.TrimSpace(text), "</page>")
	if first {
		const end = "</siteinfo>"
		header, rest, found := strings.Cut(text, end)
		if !found || !strings.Contains(header, "<mediawiki") {
			return false, formatError{errors.New("it has no site information")}
		}
		if err := v.header(header + end + "\n"); err != nil {
			return false, err
		}
		text = rest
	}
	text = strings.TrimSpace(text)
	if text == "" || text == "</mediawiki>" {
		return text != "", nil
	}
	var p struct {
		Title    string `xml:"title"`
		NS       int    `xml:"ns"`
		ID       int64  `xml:"id"`
		Redirect struct {
			Title string `xml:"title,attr"`
		} `xml:"redirect"`
		Others []xml.Name `xml:",any"`
	}
	err = xml.Unmarshal([]byte(text+"</page>"), &p)
	if err != nil || !strings.HasPrefix(text, "<page>") || strings.Contains(text, "</page>") || p.ID <= 0 || len(p.Others) > 0 {
		return false, formatError{fmt.Errorf("unexpected text: %.80q", text)}
	}
	underscored := strings.NewReplacer(" ", "_").Replace
	return false, v.page(page{id: p.ID, namespace: p.NS, title: underscored(p.Title), redirect: underscored(p.Redirect.Title)})
}

func visitRevision(element []byte, v visitor) error {
	r, err := parseRevision(element)
	if err != nil {
		return formatError{err}
	}
	return v.revision(r)
}

// parseRevision reads only what stands before a revision's text.
func parseRevision(element []byte) (revision, error) {
	type hideable struct {
		Deleted string `xml:"deleted,attr"`
	}
	var fields struct {
		ID          int64    `xml:"id"`
		Timestamp   string   `xml:"timestamp"`
		Contributor hideable `xml:"contributor"`
		Comment     hideable `xml:"comment"`
	}
	head, rest, _ := bytes.Cut(element, []byte("<text"))
	textTag, _, _ := bytes.Cut(rest, []byte(">"))
	err := xml.Unmarshal(append(bytes.Clone(head), "</revision>"...), &fields)
	if err != nil || fields.ID <= 0 || !bytes.HasSuffix(rest, []byte("</revision>")) {
		return revision{}, fmt.Errorf("a revision is damaged or cut short: %.80q", element)
	}
	r := revision{id: fields.ID, timestamp: fields.Timestamp, xml: element}
	if fields.Contributor.Deleted != "" {
		r.lacks |= mediawiki.HiddenUser
	}
	if fields.Comment.Deleted != "" {
		r.lacks |= mediawiki.HiddenComment
	}
	if bytes.Contains(textTag, []byte("deleted=")) {
		r.lacks |= mediawiki.HiddenText
	} else if bytes.HasSuffix(textTag, []byte("/")) && !bytes.Contains(textTag, []byte(`bytes="0"`)) {
		r.lacks |= lostText
	}
	return r, nil
}
