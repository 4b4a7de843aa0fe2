package container

import (
	"errors"
	"fmt"
	"io"
	"sort"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
)

// A block is a piece of a pack that is compressed and checksummed on its own.
type block struct {
	Offset int64 `json:"offset"` // in the file
	Stored int64 `json:"stored"`
	Size   int64 `json:"size"` // uncompressed
	// Continues says that the block starts inside a record that is too large for one.
	// Such a block forms a group with those before it; any other starts a group.
	Continues bool `json:"continues,omitempty"`
}

// A blockError says that a block was read from the disk, but is damaged.
type blockError struct {
	block
	cause error
}

// Error does not wrap the cause, which may be an EOF that is not the file's.
func (e *blockError) Error() string {
	return fmt.Sprintf("the block in bytes %d to %d of the file is damaged (%v)", e.Offset, e.Offset+e.Stored, e.cause)
}

// A decoder fills text with what stored holds, and fails unless its checksum holds.
type decoder func(text, stored []byte) error

// blocks gives access to a series of blocks by the positions of their uncompressed bytes.
// The latest few are kept, so readers that go in order decode each block once.
type blocks struct {
	data   io.ReaderAt
	list   []block
	ends   []int64 // the position after each
	decode decoder
	recent *lru.Cache[int, func() ([]byte, error)]
}

func newBlocks(data io.ReaderAt, list []block, decode decoder, keep int) *blocks {
	b := &blocks{data: data, list: list, decode: decode}
	b.recent, _ = lru.New[int, func() ([]byte, error)](keep) // keep is positive
	for _, block := range list {
		b.ends = append(b.ends, b.size()+block.Size)
	}
	return b
}

func (b *blocks) size() int64 { return b.start(len(b.ends)) }

func (b *blocks) start(i int) int64 {
	if i == 0 {
		return 0
	}
	return b.ends[i-1]
}

// find returns the number of the block that holds a position, or of all blocks if none does.
func (b *blocks) find(position int64) int {
	return sort.Search(len(b.ends), func(i int) bool { return b.ends[i] > position })
}

// nextGroup returns the first position from start on where a group begins, or the size.
func (b *blocks) nextGroup(start int64) int64 {
	i := b.find(start)
	for i < len(b.list) && (b.start(i) < start || b.list[i].Continues) {
		i++
	}
	return b.start(i)
}

// text returns a block's bytes. Callers that ask at the same time share one decoding.
func (b *blocks) text(i int) ([]byte, error) { return b.loader(i)() }

func (b *blocks) loader(i int) func() ([]byte, error) {
	load, known := b.recent.Get(i)
	if !known {
		load = sync.OnceValues(func() ([]byte, error) { return b.load(b.list[i]) })
		if earlier, raced, _ := b.recent.PeekOrAdd(i, load); raced {
			load = earlier
		}
	}
	return load
}

// decodeAhead starts to decode the block after the one that holds a position, if the block
// before it was read lately. A reader that goes in order then never waits for a block.
func (b *blocks) decodeAhead(position int64) {
	if i := b.find(position); i+1 < len(b.list) && b.recent.Contains(i-1) && !b.recent.Contains(i+1) {
		load := b.loader(i + 1)
		go func() { _, _ = load() }() // whoever reads the block gets the error
	}
}

func (b *blocks) load(block block) ([]byte, error) {
	stored := make([]byte, block.Stored)
	if n, err := b.data.ReadAt(stored, block.Offset); n < len(stored) && !errors.Is(err, io.EOF) {
		return nil, err
	}
	text := make([]byte, block.Size, block.Size+decoderSlack)
	if err := b.decode(text, stored); err != nil {
		return nil, &blockError{block, err}
	}
	return text, nil
}

// decoderSlack is room past the end of its output that lets zstd copy in whole words.
const decoderSlack = 64

// ReadAt reads uncompressed bytes.
func (b *blocks) ReadAt(p []byte, position int64) (int, error) { return b.reader().ReadAt(p, position) }

// reader returns a reader for one goroutine.
func (b *blocks) reader() *blockReader { return &blockReader{blocks: b} }

// A blockReader holds on to the block that it is in, whatever others read meanwhile.
type blockReader struct {
	blocks *blocks
	start  int64
	text   []byte
}

func (r *blockReader) ReadAt(p []byte, position int64) (n int, err error) {
	for n < len(p) {
		if position < r.start || position >= r.start+int64(len(r.text)) {
			i := r.blocks.find(position)
			if i == len(r.blocks.list) || position < 0 {
				return n, io.EOF
			}
			r.start = r.blocks.start(i)
			if r.text, err = r.blocks.text(i); err != nil {
				return n, err
			}
		}
		copied := copy(p[n:], r.text[position-r.start:])
		n, position = n+copied, position+int64(copied)
	}
	return n, nil
}
