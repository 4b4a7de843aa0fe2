package export

import (
	"archive/zip"
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/klauspost/compress/flate"

	"sitewarc/archive/media"
	"sitewarc/archive/page"
	"sitewarc/archive/reader"
	"sitewarc/archive/record"
	"sitewarc/archive/weburl"
	"sitewarc/cdxj"
)

// ReplayWeb.page reads all of the main list of pages before it shows anything, so that
// list is bounded. The pages that it has no room for are in a second one.
const (
	maxListSize = 32 << 20
	minPageSize = 2 << 10 // what a page counts for in that size, however short its line
	maxPageText = 1 << 20

	// maxFlaggedList is how much of a list ReplayWeb.page searches, deflated, if the list
	// says that it has text. One that does not say so is searched whole.
	maxFlaggedList = 1 << 20
)

// content is what reading a capture's payload tells.
type content struct {
	truncated   bool
	isPage      bool
	title, text string
}

// waczPages collects the pages of a WACZ. A nil one collects nothing.
type waczPages struct {
	*job
	// sorter has a line for each page capture: its page, its date with the newest first,
	// whether it has text, its line for the list, and the capture.
	sorter      *cdxj.Sorter
	contents    *cache[contentKey, content]
	first, last time.Time

	original place           // of the capture that was last added
	hasText  map[string]bool // the pages that have been given that original's text
}

type contentKey struct {
	place
	contentType string
}

func newWACZPages(j *job) *waczPages {
	// Revisits come right after their original, so a small cache spares them all a second parse.
	return &waczPages{job: j, sorter: cdxj.NewSorter(j.scratch), hasText: map[string]bool{}, contents: newCache[contentKey, content](16, nil)}
}

// contentOf reads a capture. It is safe for concurrent use.
func (p *waczPages) contentOf(resp *reader.Response) content {
	if p == nil || !record.Successful(resp.Head.Status) || resp.Capture.Request.Method != "" {
		return content{truncated: resp.Truncated}
	}
	c, _ := p.contents.get(contentKey{placeOf(resp.Original), resp.ContentType()}, func() (c content, _ error) {
		// A payload that does not decode is still copied, but is no page.
		if body, format, _, err := sniff(resp, resp, 0); err == nil && format == media.HTML {
			c.title, c.text, err = page.Text(io.LimitReader(body, page.MaxSize/4), resp.ContentType())
			c.title, c.text, c.isPage = shortened(c.title, 1<<10), shortened(c.text, maxPageText), err == nil
		}
		c.truncated = resp.Truncated
		return c, nil
	})
	return c
}

func shortened(text string, size int) string {
	return strings.ToValidUTF8(text[:min(len(text), size)], "")
}

func (p *waczPages) titleOf(c reader.Capture) string {
	resp, err := p.reader.Open(c)
	if err != nil {
		return "" // it has just been copied, and a title is not worth failing for
	}
	defer resp.Close()
	return p.contentOf(resp).title
}

// add lists a capture if it is a page. One that repeats a version gets no text, so
// that a search finds each version once.
func (p *waczPages) add(c reader.Capture, m *member) error {
	if p == nil || !m.content.isPage {
		return nil
	}
	if placeOf(m.original) != p.original {
		p.original, p.hasText = placeOf(m.original), map[string]bool{}
	}
	if p.first.IsZero() || c.Time().Before(p.first) {
		p.first = c.Time()
	}
	if c.Time().After(p.last) {
		p.last = c.Time()
	}
	identity, text := weburl.Page(c.URL), m.content.text
	if p.hasText[identity] {
		text = ""
	}
	p.hasText[identity] = true
	id := sha256.Sum256([]byte(c.Timestamp + c.URL + c.Digest))
	entry := jsonLine(struct {
		URL   string `json:"url"`
		TS    string `json:"ts"`
		Title string `json:"title,omitempty"`
		ID    string `json:"id"`
		Text  string `json:"text,omitempty"`
	}{c.URL, c.Time().Format(time.RFC3339), m.content.title, fmt.Sprintf("%x", id[:12]), text})
	// A page's newest version with text sorts first. Pages near the top of a site come before deep ones.
	line := fmt.Appendf(nil, "%03d %s\t%t %s\t%s\t",
		min(strings.Count(identity, "/"), 999), identity, text == "", newestFirst(c.Timestamp), bytes.TrimSpace(entry))
	return p.sorter.Add(p.codec.appendCapture(line, c))
}

// entries returns the lines of the main list, or else those that it has no room
// for. One version of every page comes before a second version of any.
func (p *waczPages) entries(main bool) cdxj.Lines {
	return func(yield func([]byte, error) bool) {
		room := maxListSize
		for _, wantsFirst := range []bool{true, false} {
			previous := ""
			for line, err := range p.sorter.All() {
				if err != nil {
					yield(nil, err)
					return
				}
				fields := bytes.Split(line, []byte("\t"))
				isFirst := string(fields[0]) != previous
				previous = string(fields[0])
				if isFirst != wantsFirst {
					continue
				}
				room -= max(len(fields[2]), minPageSize)
				if (room >= 0) == main && !yield(fields[2], nil) {
					return
				}
			}
		}
	}
}

// addLists adds the main list of pages to a package, and the second if there are pages left.
func (p *waczPages) addLists(to *waczPackage) error {
	const header = `{"format":"json-pages-1.0","id":%q,"title":%q%s}` + "\n"
	list := func(id, title, flag string, lines cdxj.Lines) func(io.Writer) error {
		return func(w io.Writer) error {
			_, headerErr := fmt.Fprintf(w, header, id, title, flag)
			_, err := cdxj.Write(w, lines)
			return cmp.Or(headerErr, err)
		}
	}
	const hasText = `,"hasText":true`
	flag := hasText
	if isLarge, err := exceedsDeflated(p.entries(true), maxFlaggedList*9/10); err != nil {
		return err
	} else if isLarge {
		flag = ""
	}
	to.add("pages/pages.jsonl", zip.Deflate, list("pages", "All Pages", flag, p.entries(true)))
	for _, err := range p.entries(false) {
		if err != nil {
			return err
		}
		p.report.Unlisted++
	}
	if p.report.Unlisted > 0 {
		// ReplayWeb.page would search an extraPages.jsonl in place of the main list.
		to.add("pages/morePages.jsonl", zip.Deflate, list("more-pages", "More Pages", hasText, p.entries(false)))
	}
	return nil
}

// exceedsDeflated reports whether lines take more than limit bytes at the fastest, and so weakest, level.
func exceedsDeflated(lines cdxj.Lines, limit byteCount) (bool, error) {
	var size byteCount
	zw, _ := flate.NewWriter(&size, flate.BestSpeed) // the level is valid
	for line, err := range lines {
		if err != nil || size > limit {
			return size > limit, err
		}
		_, _ = zw.Write(line) // counting cannot fail
	}
	_ = zw.Close()
	return size > limit, nil
}
