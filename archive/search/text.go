package search

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"

	"sitewarc/archive/media"
	"sitewarc/archive/page"
	"sitewarc/archive/reader"
)

// Bounds on the work for one line.
const (
	chunkSize = 128 << 10
	maxLine   = 8 << 20 // a longer line is searched in pieces
	maxRanges = 100
)

type buffers struct{ text, lowered []byte }

var bufferPool = sync.Pool{New: func() any { return &buffers{text: make([]byte, 0, chunkSize)} }}

// searchPayload calls found with the matching lines of a capture, until it
// returns false or the query's limit is reached. A binary has none. It reports
// whether they are the payload's under any headers.
func (s *Searcher) searchPayload(ctx context.Context, resp *reader.Response, found func(Line) bool) (evident bool, err error) {
	text, err := page.NewDecoder(resp, resp.Capture.URL, resp.ContentType(), page.DecodeOptions{AnyText: !isMedia(resp.ContentType())})
	switch {
	case err != nil:
		return false, err
	case text.Format == media.Binary:
		return text.Evident(), nil
	case s.query.Visible && text.Format == media.HTML:
		title, visible, err := page.Text(text, "text/html; charset=utf-8")
		if err != nil {
			return false, err
		}
		return false, s.searchText(ctx, strings.NewReader(title+"\n"+visible), found)
	}
	return !s.query.Visible && text.Evident(), s.searchText(ctx, text, found)
}

func (s *Searcher) searchText(ctx context.Context, text io.Reader, found func(Line) bool) error {
	b, _ := bufferPool.Get().(*buffers)
	defer bufferPool.Put(b)
	number, matches := 1, 0
	for b.text = b.text[:0]; ctx.Err() == nil; {
		chunk, ended, err := b.nextLines(text)
		if err != nil {
			return err
		}
		counted := 0
		more := s.pattern.lines(chunk, &b.lowered, func(start int, line []byte) bool {
			number, counted = number+bytes.Count(chunk[counted:start], []byte("\n")), start
			matches++
			return found(s.describe(number, line)) && matches != s.query.MaxLines
		})
		if !more || ended {
			return nil
		}
		number += bytes.Count(chunk[counted:], []byte("\n"))
		b.text = b.text[:copy(b.text, b.text[len(chunk):])]
	}
	return ctx.Err()
}

// nextLines fills b.text from r, and returns the whole lines that it starts with.
func (b *buffers) nextLines(r io.Reader) (lines []byte, ended bool, err error) {
	for {
		b.text = slices.Grow(b.text, 1)
		n, err := r.Read(b.text[len(b.text):cap(b.text)])
		if b.text = b.text[:len(b.text)+n]; errors.Is(err, io.EOF) {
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

func (s *Searcher) describe(number int, line []byte) Line {
	l := Line{Number: number, Text: string(line)}
	if s.query.Ranges {
		for _, r := range s.pattern.FindAllIndex(line, maxRanges) {
			l.Ranges = append(l.Ranges, Range{r[0], r[1]})
		}
	}
	return l
}
