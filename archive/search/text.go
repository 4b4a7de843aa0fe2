package search

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"sitewarc/archive/media"
	"sitewarc/archive/page"
	"sitewarc/archive/reader"
)

// Bounds on the work for one line.
const (
	chunkSize = 128 << 10
	maxLine   = 8 << 20 // a longer line is searched in pieces
)

type buffers struct{ source, text, lowered []byte }

var bufferPool = sync.Pool{New: func() any {
	return &buffers{source: make([]byte, 0, page.BufferSize), text: make([]byte, 0, chunkSize)}
}}

// searchPayload calls found with the lines of a capture that the query asks for, until
// it returns false. A binary has none. It reports whether they are the payload's under
// any headers.
func (s *Searcher) searchPayload(ctx context.Context, resp *reader.Response, found func(Line) bool) (evident bool, err error) {
	b, _ := bufferPool.Get().(*buffers)
	defer bufferPool.Put(b)
	options := page.DecodeOptions{AnyText: !isMedia(resp.ContentType()), Buffer: b.source}
	text, err := page.NewDecoder(resp, resp.Capture.URL, resp.ContentType(), options)
	if err != nil {
		return false, err
	}
	if text.Format == media.Binary {
		return text.Evident(), nil
	}
	lines := selector{Searcher: s, found: found, lowered: &b.lowered, number: 1}
	switch whole, inMemory := text.Bytes(); {
	case s.query.Visible && text.Format == media.HTML:
		title, visible, err := text.Text(b.text)
		if err != nil {
			return false, err
		}
		if cap(visible) > cap(b.text) && cap(visible) <= page.BufferSize {
			b.text = visible
		}
		lines.take([]byte(title+"\n"), false)
		lines.take(visible, true)
	case inMemory:
		lines.take(whole, true)
	default:
		err = b.feed(ctx, text, &lines)
	}
	if err == nil && lines.selected == 0 && s.query.ReportNone {
		found(Line{Kind: None})
	}
	return !s.query.Visible && text.Evident(), err
}

// feed gives a selector a text of any size, some lines at a time.
func (b *buffers) feed(ctx context.Context, text io.Reader, lines *selector) error {
	for b.text = b.text[:0]; ctx.Err() == nil; {
		chunk, ended, err := b.nextLines(text)
		if err != nil {
			return err
		}
		lines.take(chunk, ended)
		if ended || lines.done() {
			return nil
		}
		b.text = b.text[:copy(b.text, b.text[len(chunk):])]
	}
	return ctx.Err()
}

// nextLines fills b.text from r, and returns the whole lines that it starts with.
func (b *buffers) nextLines(r io.Reader) (lines []byte, ended bool, err error) {
	for {
		b.text = slices.Grow(b.text, 1)
		n, err := r.Read(b.text[len(b.text):cap(b.text)])
		b.text = b.text[:len(b.text)+n]
		if errors.Is(err, io.EOF) {
			return b.text, true, nil
		} else if err != nil {
			return nil, false, err
		}
		if len(b.text) < cap(b.text) {
			continue
		}
		if end := bytes.LastIndexByte(b.text, '\n'); end >= 0 {
			return b.text[:end+1], false, nil
		} else if len(b.text) >= maxLine {
			return b.text, false, nil
		}
	}
}
