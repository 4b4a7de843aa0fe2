package fulltext

import (
	"bufio"
	"errors"
	"io"
	"strings"

	"github.com/klauspost/compress/zstd"

	"sitewarc/archive/capture"
	"sitewarc/archive/layout"
	"sitewarc/archive/media"
	"sitewarc/archive/page"
	"sitewarc/archive/reader"
	"sitewarc/archive/record"
)

// MaxText is how many bytes of a payload are indexed. A text takes over ten times its size in memory meanwhile.
const MaxText = 8 << 20

const maxTitle = 1000

// A text is a payload, ready for the index.
type text struct {
	title                 string
	titleWords, bodyWords []byte
	body                  []byte // compressed
	cut                   bool   // the payload is longer than what was read
}

// mayHaveText reports whether a capture's line in an index leaves open that it is a page.
func mayHaveText(c reader.Capture) bool {
	collection := c.Collection
	if collection == "" {
		collection, _ = capture.RouteType(c.MIME)
	}
	return (collection == "" || collection == layout.Content) && !record.IsRedirect(c.Status) && reader.Selection{}.Admits(c)
}

// readText reads up to limit bytes of a page or a plain text. Anything else has no text.
func readText(r *reader.Reader, c reader.Capture, limit int64, encoder *zstd.Encoder) (*text, error) {
	resp, err := r.Open(c)
	if err != nil {
		return nil, err
	}
	defer resp.Close()
	limited := &io.LimitedReader{R: resp, N: limit}
	body := bufio.NewReaderSize(limited, media.SniffSize)
	start, err := body.Peek(media.SniffSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if !isProse(c.URL, resp.ContentType(), start) {
		return &text{}, nil
	}
	title, visible, err := page.Text(body, resp.ContentType())
	if err != nil {
		return nil, err
	}
	title = strings.ToValidUTF8(title[:min(len(title), maxTitle)], "")
	return &text{
		title:      title,
		titleWords: appendWords(nil, title),
		bodyWords:  appendWords(make([]byte, 0, len(visible)+1), visible),
		body:       encoder.EncodeAll([]byte(visible), nil),
		cut:        limited.N == 0,
	}, nil
}

// isProse reports whether a body is meant to be read, unlike a script, a feed or JSON.
func isProse(url, contentType string, start []byte) bool {
	format, mediaType := media.FormatOf(url, contentType, start), media.TypeOf(url, contentType, start)
	return format == media.HTML || format == media.Plain && mediaType != "text/html" &&
		!media.IsScript(mediaType) && !strings.HasSuffix(mediaType, "json")
}
