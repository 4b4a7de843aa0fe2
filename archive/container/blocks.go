package container

import (
	"errors"
	"fmt"
	"io"
	"sort"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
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
	data    io.ReaderAt
	list    []block
	ends    []int64 // the position after each
	largest int64   // the size of the largest
	decode  decoder

	mu     sync.Mutex
	recent *simplelru.LRU[int, *decodedBlock]
	spare  sync.Pool // of *[]byte, each with room for any block
}

func newBlocks(data io.ReaderAt, list []block, decode decoder, keep int) *blocks {
	b := &blocks{data: data, list: list, decode: decode}
	b.recent, _ = simplelru.NewLRU(keep, func(_ int, d *decodedBlock) { b.releaseLocked(d) }) // keep is positive
	for _, block := range list {
		b.ends = append(b.ends, b.size()+block.Size)
		b.largest = max(b.largest, block.Size)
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

// A decodedBlock is shared by the cache and by its readers. Each of them counts as a user,
// and the last to release it hands its memory on to another block.
type decodedBlock struct {
	text  []byte
	wait  func() error // decodes text the first time that it is called
	users int          // guarded by the blocks' mutex
}

// acquire returns a block, which may not be decoded yet. The caller must release it.
func (b *blocks) acquire(i int) *decodedBlock {
	b.mu.Lock()
	defer b.mu.Unlock()
	d, known := b.recent.Get(i)
	if !known {
		d = &decodedBlock{users: 1}
		d.wait = sync.OnceValue(func() error { return b.load(b.list[i], d) })
		b.recent.Add(i, d)
	}
	d.users++
	return d
}

func (b *blocks) release(d *decodedBlock) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.releaseLocked(d)
}

func (b *blocks) releaseLocked(d *decodedBlock) {
	d.users--
	if d.users == 0 && d.text != nil {
		b.spare.Put(&d.text)
	}
}

// decodeAhead starts to decode the block after the one that holds a position, if the block
// before it was read lately. A reader that goes in order then never waits for a block.
func (b *blocks) decodeAhead(position int64) {
	i := b.find(position)
	b.mu.Lock()
	wanted := i+1 < len(b.list) && b.recent.Contains(i-1) && !b.recent.Contains(i+1)
	b.mu.Unlock()
	if wanted {
		d := b.acquire(i + 1)
		go func() {
			_ = d.wait() // whoever reads the block gets the error
			b.release(d)
		}()
	}
}

func (b *blocks) load(block block, d *decodedBlock) error {
	stored := make([]byte, block.Stored)
	if n, err := b.data.ReadAt(stored, block.Offset); n < len(stored) && !errors.Is(err, io.EOF) {
		return err
	}
	if spare, ok := b.spare.Get().(*[]byte); ok {
		d.text = (*spare)[:block.Size]
	} else {
		d.text = make([]byte, block.Size, b.largest+decoderSlack)
	}
	if err := b.decode(d.text, stored); err != nil {
		return &blockError{block, err}
	}
	return nil
}

// decoderSlack is room past the end of its output that lets zstd copy in whole words.
const decoderSlack = 64

// ReadAt reads uncompressed bytes.
func (b *blocks) ReadAt(p []byte, position int64) (int, error) {
	r := blockReader{blocks: b}
	defer r.release()
	return r.ReadAt(p, position)
}

// A blockReader is for one goroutine. It holds on to the block that it is in, whatever
// others read meanwhile, until it is released.
type blockReader struct {
	blocks     *blocks
	held       *decodedBlock // or nil
	start, end int64         // its positions
}

func (r *blockReader) ReadAt(p []byte, position int64) (n int, err error) {
	for n < len(p) {
		if r.held == nil || position < r.start || position >= r.end {
			i := r.blocks.find(position)
			if i == len(r.blocks.list) || position < 0 {
				return n, io.EOF
			}
			r.release()
			r.held, r.start, r.end = r.blocks.acquire(i), r.blocks.start(i), r.blocks.ends[i]
		}
		if err := r.held.wait(); err != nil {
			return n, err
		}
		copied := copy(p[n:], r.held.text[position-r.start:])
		n, position = n+copied, position+int64(copied)
	}
	return n, nil
}

func (r *blockReader) release() {
	if r.held != nil {
		r.blocks.release(r.held)
		r.held = nil
	}
}
