package crawl

import (
	"bufio"
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"regexp"
	"strings"

	"github.com/klauspost/compress/gzip"

	"sitewarc/archive/media"
	"sitewarc/archive/page"
	"sitewarc/archive/weburl"
)

// maxXMLToken bounds one tag or one text, and with that the memory that a sitemap takes.
const maxXMLToken = 2 << 20

var errLongXMLToken = errors.New("it has a tag or a text of over the limit of 2 MiB")

var sitemapRoot = regexp.MustCompile(`(?s)^\W*(?:<[?!].*?>\s*)*<(?:\w+:)?(?:urlset|sitemapindex|rss|feed|RDF)[\s>]`)

// isSitemap reports whether a body that starts so is a sitemap, an index of them or a feed.
func isSitemap(start []byte) bool {
	return !bytes.Contains(start, []byte("<html")) && sitemapRoot.Match(start)
}

// readSitemap reads a sitemap, an index of them, or an RSS or Atom feed. A sitemap may
// be gzipped, or have one URL a line. What stands before a fault is kept.
func (r *reply) readSitemap(body *bufio.Reader, base string) error {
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
		err = r.readXML(text, base)
	} else {
		err = r.readLines(text)
	}
	if limited.N == 0 {
		return page.ErrTooLarge
	}
	return err
}

// readXML takes raw tokens, for which the decoder keeps no stack of open elements.
func (r *reply) readXML(text io.Reader, base string) error {
	oneToken := &io.LimitedReader{R: text}
	d := xml.NewDecoder(oneToken)
	d.Strict = false // a bare "&" is common
	d.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	var (
		inIndex, inLocation bool
		location            []byte
	)
	for {
		oneToken.N = maxXMLToken
		token, err := d.RawToken()
		switch token := token.(type) {
		case xml.StartElement:
			name := token.Name.Local
			inIndex = inIndex || name == "sitemapindex"
			inLocation, location = name == "loc" || name == "link", location[:0]
			err = r.addAttributes(token, base)
		case xml.CharData:
			if inLocation && len(location) <= weburl.MaxSize {
				location = append(location, token...)
			}
		case xml.EndElement:
			if inLocation {
				err = r.addLocation(string(location), base, inIndex)
			}
			inLocation = false
		}
		switch {
		case oneToken.N == 0:
			return errLongXMLToken
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
	}
}

// addAttributes takes the links of an Atom feed, and the enclosures of an RSS feed.
func (r *reply) addAttributes(element xml.StartElement, base string) error {
	for _, a := range element.Attr {
		if name := element.Name.Local; name == "link" && a.Name.Local == "href" || name == "enclosure" && a.Name.Local == "url" {
			return r.addLocation(a.Value, base, false)
		}
	}
	return nil
}

func (r *reply) readLines(text io.Reader) error {
	lines := bufio.NewScanner(text)
	for lines.Scan() {
		if err := r.addLocation(lines.Text(), "", false); err != nil {
			return err
		}
	}
	return lines.Err()
}

func (r *reply) addLocation(location, base string, isSitemap bool) error {
	location = strings.Trim(location, "\uFEFF \t\r\n")
	url, err := weburl.Resolve(base, location)
	if err != nil || location == "" {
		return nil // it leads nowhere
	}
	r.linkBytes += len(url)
	switch {
	case len(r.links)+len(r.sitemaps) == page.MaxLinks:
		return page.ErrTooManyLinks
	case r.linkBytes > page.MaxLinkBytes:
		return page.ErrLinksTooLong
	case isSitemap:
		r.sitemaps = append(r.sitemaps, url)
	default:
		r.links = append(r.links, page.Link{URL: url, Kind: page.Navigation})
	}
	return nil
}
