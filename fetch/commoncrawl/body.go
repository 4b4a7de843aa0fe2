package commoncrawl

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"strconv"
	"strings"

	"sitewarc/archive/capture"
	"sitewarc/archive/record"
	"sitewarc/fetch/dump"
	"sitewarc/fetch/polite"
)

// body is a fetched record. It implements [dump.Body].
type body struct {
	record *record.Record
	head   *record.HTTPHead
	file   string
}

func (b *body) Close() error { return b.record.Close() }

func (*body) Neighbours() (beside, ends []string) { return nil, nil }

func (b *body) Read(builder capture.Builder, _ string, _ polite.Attempt) (*dump.Content, error) {
	entity := bufio.NewReader(b.record.Entity())
	// One crawl has a surplus line break before each payload.
	if start, _ := entity.Peek(2); string(start) == "\r\n" && strings.Contains(b.file, "CC-MAIN-2018-34") {
		_, _ = entity.Discard(2) // they are buffered
	}
	payload := builder.NewPayload()
	if _, err := io.Copy(payload, entity); err != nil {
		_ = payload.Close()
		if _, local := errors.AsType[*fs.PathError](err); local {
			return nil, err
		}
		return nil, damaged(err)
	}
	return &dump.Content{Head: originalHead(b.head, payload.Size()), Payload: payload, Truncated: b.truncation(payload.Size())}, nil
}

// crawlerPrefix starts the names of the headers that were true before the crawler decoded a body.
const crawlerPrefix = "X-Crawler-"

// originalHead gives the headers that the crawler renamed the name under which a site keeps
// any header that is no longer true. Restoring their own names would claim a coding that
// the payload lacks.
func originalHead(stored *record.HTTPHead, size int64) *record.HTTPHead {
	head := *stored
	head.Fields = nil
	for _, field := range stored.Fields {
		for _, name := range []string{"Content-Encoding", "Transfer-Encoding", "Content-Length"} {
			if field.Is(crawlerPrefix + name) {
				field.Name = capture.OrigPrefix + name
			}
		}
		if !field.Is(capture.OrigPrefix+"Content-Length") || field.Value != strconv.FormatInt(size, 10) {
			head.Fields = append(head.Fields, field)
		}
	}
	return &head
}

// The sizes at which the crawler has stopped: the first from 2013, the second from March 2025.
const (
	earlyLimit = 1 << 20
	lateLimit  = 5 << 20
)

// truncation returns the value of WARC-Truncated. Older records often lack the mark.
func (b *body) truncation(size int64) string {
	if mark := b.record.Header.Get("WARC-Truncated"); mark != "" {
		return mark
	}
	fields, prefix := b.head.Fields, ""
	if fields.Get(crawlerPrefix+"Content-Length") != "" {
		prefix = crawlerPrefix
	}
	sent, _ := strconv.ParseInt(fields.Get(prefix+"Content-Length"), 10, 64)
	if fields.Get(crawlerPrefix+"Content-Encoding")+fields.Get("Content-Encoding") != "" {
		sent = 0 // it may be the compressed size
	}
	switch {
	case fields.Get("X-Commoncrawl-ContentTruncated") != "":
		return "length"
	case (size == earlyLimit || size == lateLimit) && (prefix == "" || sent != size):
		return "length"
	case sent > size:
		return "unspecified"
	}
	return ""
}
