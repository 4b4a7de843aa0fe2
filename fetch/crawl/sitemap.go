package crawl

import (
	"bufio"
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"

	"sitewarc/archive/media"
	"sitewarc/archive/page"
	"sitewarc/archive/weburl"
)

func isSitemap(start []byte) bool {
	return bytes.Contains(start, []byte("<urlset")) || bytes.Contains(start, []byte("<sitemapindex"))
}

// readSitemap reads a sitemap or an index of them: XML or one URL a line, perhaps
// gzipped. What stands before a fault is kept.
func (r *reply) readSitemap(body *bufio.Reader) error {
	var plain io.Reader = body
	if start, _ := body.Peek(2); string(start) == "\x1f\x8b" {
		unzipped, err := gzip.NewReader(body)
		if err != nil {
			return err
		}
		plain = unzipped
	}
	limited := &io.LimitedReader{R: plain, N: page.MaxSize}
	decoded, err := page.NewDecoder(limited, "", "text/xml", page.DecodeOptions{})
	if err != nil {
		return err
	}
	text := bufio.NewReader(decoded)
	if start, _ := text.Peek(media.SniffSize); bytes.Contains(start, []byte("<")) {
		err = r.readLocations(text)
	} else {
		err = r.readLines(text)
	}
	if limited.N == 0 {
		return page.ErrTooLarge
	}
	return err
}

func (r *reply) readLocations(text io.Reader) error {
	d := xml.NewDecoder(text)
	d.Strict = false // a bare "&" is common
	d.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	for inIndex := false; ; {
		token, err := d.Token()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		switch start, _ := token.(xml.StartElement); start.Name.Local {
		case "sitemapindex":
			inIndex = true
		case "loc":
			var location string
			if err := d.DecodeElement(&location, &start); err != nil {
				return err
			}
			if inIndex {
				r.sitemaps = append(r.sitemaps, strings.TrimSpace(location))
			} else {
				r.addPage(location)
			}
		}
	}
}

func (r *reply) readLines(text io.Reader) error {
	lines := bufio.NewScanner(text)
	for lines.Scan() {
		r.addPage(lines.Text())
	}
	return lines.Err()
}

func (r *reply) addPage(location string) {
	if url, err := weburl.Resolve("", strings.Trim(location, "\uFEFF \t\r\n")); err == nil {
		r.links = append(r.links, page.Link{URL: url, Kind: page.Navigation})
	}
}
