package page

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"sync"

	"sitewarc/archive/record"
)

// Limits on one page. They keep a small, compressed page from taking much memory.
const (
	// MaxSize is the largest page, in bytes, that is parsed for links or text.
	MaxSize = 64 << 20
	// MaxLinks is how many links of a page are found, repeats included.
	MaxLinks = 250_000
	// MaxLinkBytes is how long a page's links may be together, once they are absolute.
	MaxLinkBytes = 32 << 20

	maxSrcdocDepth = 3
	maxGenerators  = 16
)

// ErrTooLarge reports a page of more than [MaxSize] bytes.
var ErrTooLarge = errors.New("page is larger than the 64 MiB that are parsed for links or text")

// The reasons that [Page.Cut] gives.
var (
	ErrTooManyLinks = errors.New("page has more than the limit of 250,000 links, and the rest were not read")
	ErrLinksTooLong = errors.New("page has more than the limit of 32 MiB of links, and the rest were not read")
	ErrTooDeep      = errors.New("page nests srcdoc deeper than the limit of 3, and the links there were not read")
)

// A budget counts the links of a page and of the pages within it against the limits.
type budget struct {
	links, bytes int
	cut          error // why links were left out
}

func (b *budget) takeLink() bool {
	b.links++
	if b.links > MaxLinks {
		b.cut = ErrTooManyLinks
	}
	return b.links <= MaxLinks
}

func (b *budget) hasBytes() bool {
	if b.bytes > MaxLinkBytes {
		b.cut = ErrLinksTooLong
	}
	return b.bytes <= MaxLinkBytes
}

// commonSize is more than nearly any page has.
const commonSize = 4 << 20

// pageBuffers spare each page a buffer that grows step by step.
var pageBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// readPage measures a larger page in a temporary file. So one that is too large takes no
// memory, and any other only its own size.
func readPage(r io.Reader) ([]byte, error) {
	buffer, _ := pageBuffers.Get().(*bytes.Buffer)
	defer pageBuffers.Put(buffer)
	buffer.Reset()
	_, err := buffer.ReadFrom(io.LimitReader(r, commonSize))
	start := buffer.Bytes()
	if err != nil || len(start) < commonSize {
		return bytes.Clone(start), err
	}
	rest := record.NewSpool("")
	defer rest.Close()
	size, err := io.Copy(rest, io.LimitReader(r, MaxSize-commonSize+1))
	if commonSize+size > MaxSize {
		return nil, ErrTooLarge
	}
	page := make([]byte, commonSize+size)
	n, readErr := io.ReadFull(rest.Reader(), page[copy(page, start):])
	return page[:commonSize+n], cmp.Or(err, readErr)
}
