package container

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"runtime"
	"time"

	kanzi "github.com/flanglet/kanzi-go/v2/io"
	"github.com/klauspost/compress/zstd"
)

// A max pack is a tar file. Each block of records is an entry that holds a whole kanzi
// stream, so that tar and the kanzi tool give the records, and damage stays in its block.

const (
	// maxBlockSize is large because a Burrows-Wheeler transform gains from all that it sees
	// at once. Half of this costs 6% on a site with many versions.
	maxBlockSize = 192 << 20
	// maxMagic starts the name of the first entry, and so the file.
	maxMagic = "records-000001.knz"
	// smallMaxBlock is the size up to which a block gets the slowest method.
	smallMaxBlock = 8 << 20
	kanziChecksum = 64 // bits
)

// maxWorkers is how many blocks are worked on at once. Each takes four to seven times its size in memory.
func maxWorkers() int { return min(runtime.GOMAXPROCS(0), 4) }

// evenBlockSize shares out total bytes evenly among the fewest blocks, so that the cores
// finish together. It adds a little, since a block ends where a record does.
func evenBlockSize(total int64) int {
	size := total / (total/maxBlockSize + 1)
	return int(min(size+size/16, total, maxBlockSize))
}

// maxStyle writes a max pack.
type maxStyle struct {
	out     *countingWriter
	entries *tar.Writer
	counts  map[series]int
	fast    *zstd.Encoder
}

func newMaxStyle(out *countingWriter) (*maxStyle, error) {
	fast, err := newBlockEncoder(zstd.SpeedFastest, solidBlockSize, maxWorkers())
	return &maxStyle{out, tar.NewWriter(out), map[series]int{}, fast}, err
}

// kanziMethod chooses how to compress text, given what a fast compressor made of it.
func kanziMethod(text, fast []byte) (transforms, entropy string) {
	switch {
	case isIncompressible(fast, text):
		return "LZX", "HUFFMAN"
	case len(text) <= smallMaxBlock: // context mixing saves a tenth, in three times the time
		return "LZP+TEXT", "TPAQ"
	}
	// LZP takes out long repeats before the Burrows-Wheeler transform. That costs 4% in
	// size on a site with many versions, and saves more than half of the time.
	return "TEXT+LZP+BWT+SRT+ZRLT", "CM"
}

func (m *maxStyle) compress(text []byte) ([]byte, error) {
	fast := m.fast.EncodeAll(text, nil)
	transforms, entropy := kanziMethod(text, fast)
	out := bytes.NewBuffer(fast[:0])
	blockSize := uint(len(text)+1<<10) &^ 15 // kanzi wants a multiple of 16, and at least 1 KB
	w, err := kanzi.NewWriter(nopCloser{out}, transforms, entropy, blockSize, 1, kanziChecksum, int64(len(text)), false)
	if err != nil {
		return nil, err
	}
	if _, err := w.Write(text); err != nil {
		return nil, err
	}
	err = w.Close()
	return out.Bytes(), err
}

type nopCloser struct{ io.Writer }

func (nopCloser) Close() error { return nil }

func (m *maxStyle) put(series series, stored []byte) (offset int64, err error) {
	ending := ".zst"
	if series == recordSeries {
		ending = ".knz"
	}
	m.counts[series]++
	name := fmt.Sprintf("%s-%06d%s", series, m.counts[series], ending)
	if err := m.entries.WriteHeader(&tar.Header{Name: name, Size: int64(len(stored)), Mode: 0o644, ModTime: time.Now()}); err != nil {
		return 0, err
	}
	offset = m.out.size
	_, err = m.entries.Write(stored)
	return offset, err
}

func (m *maxStyle) close() error { return m.entries.Close() }

func decodeKanzi(text, stored []byte) error {
	r, err := kanzi.NewReader(io.NopCloser(bytes.NewReader(stored)), uint(maxWorkers()))
	if err != nil {
		return err
	}
	defer r.Close()
	_, err = io.ReadFull(r, text)
	return err
}
