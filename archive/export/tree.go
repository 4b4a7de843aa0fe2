package export

import (
	"context"
	"io"
	"strings"
	"sync"

	"sitewarc/archive/capture"
	"sitewarc/archive/layout"
	"sitewarc/archive/media"
	"sitewarc/archive/page"
	"sitewarc/archive/reader"
)

// treeFormat is the formats [Tree] and [Text].
type treeFormat struct{ *job }

func (t treeFormat) name(_ reader.Capture, plain fileName) (fileName, error) {
	if t.Format == Text && !strings.EqualFold(plain.Extension, ".txt") {
		return plain.withExtension(".txt"), nil
	}
	return plain, nil
}

func (t treeFormat) write(ctx context.Context, out folder, p plan) error {
	buffers := sync.Pool{New: func() any { return new([page.BufferSize]byte) }}
	write := func(f file) []outcome {
		buffer, _ := buffers.Get().(*[page.BufferSize]byte)
		defer buffers.Put(buffer)
		return []outcome{t.writeFile(ctx, out, f, func(resp *reader.Response, body io.Reader) (io.Reader, error) {
			switch {
			case t.Format == Text:
				return visibleText(resp, body)
			case t.Raw:
				return body, nil
			}
			return page.NewDecoder(body, f.URL, resp.ContentType(), page.DecodeOptions{Redeclare: true, Buffer: buffer[:]})
		})}
	}
	return t.writeFiles(ctx, out, p, func() error { return nil }, write)
}

// visibleText gives a page's title, a blank line and its text. Plain text stays
// whole, and styles, scripts, data and binaries are left out.
func visibleText(resp *reader.Response, body io.Reader) (io.Reader, error) {
	body, format, start, err := sniff(resp, body, 0)
	if err != nil {
		return nil, err
	}
	switch {
	case format == media.HTML:
		title, text, err := page.Text(body, resp.ContentType())
		if title != "" {
			text = title + "\n\n" + text
		}
		return strings.NewReader(text), err
	case isProse(resp, format, start):
		return page.NewDecoder(body, resp.Capture.URL, resp.ContentType(), page.DecodeOptions{})
	}
	return nil, errLeftOut
}

// isProse reports whether a body is plain text for people to read, not a script or data.
func isProse(resp *reader.Response, format media.Format, start []byte) bool {
	contentType := resp.ContentType()
	return format == media.Plain && !strings.Contains(contentType, "json") &&
		capture.Route(resp.Capture.URL, 0, contentType, start) == layout.Content
}
