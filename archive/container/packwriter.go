package container

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
	"io"
	"runtime"

	"github.com/klauspost/compress/zstd"

	"sitewarc/archive/record"
)

// A series names one kind of block.
type series string

const (
	recordSeries   series = "records"
	indexSeries    series = "index"
	originSeries   series = "origins"
	contentsSeries series = "contents"
)

// smallBlockSize is that of the index and the origins. A lookup decodes several.
const smallBlockSize = 256 << 10

// A packStyle is what differs between the formats of packs.
type packStyle interface {
	// compress makes a block of records, on any goroutine.
	compress(text []byte) ([]byte, error)
	// put writes a block to the file, and returns where its stored bytes start.
	put(series series, stored []byte) (offset int64, err error)
	close() error
}

type countingWriter struct {
	io.Writer
	size int64
}

func (c *countingWriter) Write(p []byte) (int, error) {
	n, err := c.Writer.Write(p)
	c.size += int64(n)
	return n, err
}

// PackWriter writes a pack, compressing on all cores. It holds one block for each.
type PackWriter struct {
	style     packStyle
	blockSize int
	workers   int
	contents  contents

	text      []byte // of the block being filled
	continues bool   // it starts inside a record
	position  int64
	pending   []*pendingBlock // in order

	origins *record.Spool
	ends    []int64 // of each member's latest record
}

type pendingBlock struct {
	text, stored []byte
	continues    bool
	err          error
	done         chan struct{}
}

// NewPackWriter starts a [Solid] or [Max] pack of the records of members. Temporary files
// go in tempDir. The caller must close the writer.
func NewPackWriter(w io.Writer, format Format, members []Member, tempDir string) (p *PackWriter, err error) {
	p = &PackWriter{contents: contents{Version: packVersion, Members: members}, ends: make([]int64, len(members))}
	var total int64
	for _, m := range members {
		total += m.Size
	}
	if out := (&countingWriter{Writer: w}); format == Max {
		p.blockSize, p.workers = evenBlockSize(total), maxWorkers()
		p.style, err = newMaxStyle(out)
	} else {
		p.blockSize, p.workers = int(min(total, solidBlockSize)), runtime.GOMAXPROCS(0)
		p.style, err = newSolidStyle(out)
	}
	if err != nil {
		return nil, err
	}
	p.origins = record.NewSpool(tempDir)
	return p, nil
}

// Add appends the size bytes of a record, and returns its position. A record shares a
// block with others only if it fits in whole.
func (p *PackWriter) Add(origin Origin, size int64, text io.WriterTo) (position int64, err error) {
	if p.continues || int64(len(p.text))+size > int64(p.blockSize) {
		if err := p.endBlock(false); err != nil {
			return 0, err
		}
	}
	written, err := text.WriteTo((*blockFiller)(p))
	if err == nil && written != size {
		err = errors.New("a record changed while it was being packed")
	}
	if err != nil {
		return 0, err
	}
	entry := binary.AppendVarint(binary.AppendUvarint(nil, uint64(origin.Member)), origin.Offset-p.ends[origin.Member])
	p.ends[origin.Member] = origin.Offset + size
	p.position += size
	_, err = p.origins.Write(entry)
	return p.position - size, err
}

// blockFiller takes the bytes of one record.
type blockFiller PackWriter

func (f *blockFiller) Write(text []byte) (n int, err error) {
	p := (*PackWriter)(f)
	for n < len(text) {
		if len(p.text) == p.blockSize {
			if err := p.endBlock(true); err != nil {
				return n, err
			}
		}
		if p.text == nil {
			p.text = make([]byte, 0, p.blockSize)
		}
		fits := min(len(text)-n, p.blockSize-len(p.text))
		p.text, n = append(p.text, text[n:n+fits]...), n+fits
	}
	return n, nil
}

// endBlock starts to compress the block that was being filled, once a core is free.
func (p *PackWriter) endBlock(insideRecord bool) (err error) {
	if len(p.text) == 0 {
		return nil
	}
	b := &pendingBlock{text: p.text, continues: p.continues, done: make(chan struct{})}
	p.text, p.continues = nil, insideRecord
	if len(p.pending) == p.workers {
		p.text = p.pending[0].text[:0]
		err = p.writeOldest()
	}
	p.pending = append(p.pending, b)
	go func() {
		defer close(b.done)
		b.stored, b.err = p.style.compress(b.text)
	}()
	return err
}

func (p *PackWriter) writeOldest() error {
	b := p.pending[0]
	p.pending[0], p.pending = nil, p.pending[1:]
	if <-b.done; b.err != nil {
		return b.err
	}
	offset, err := p.style.put(recordSeries, b.stored)
	p.contents.Records = append(p.contents.Records, block{offset, int64(len(b.stored)), int64(len(b.text)), b.continues})
	return err
}

// Finish completes the pack. Only a [Solid] one keeps index, the sorted CDXJ lines of its records.
func (p *PackWriter) Finish(index io.WriterTo) error {
	err := p.endBlock(false)
	for err == nil && len(p.pending) > 0 {
		err = p.writeOldest()
	}
	if err != nil {
		return err
	}
	encoder, err := newBlockEncoder(zstd.SpeedBetterCompression, smallBlockSize, 1)
	if err != nil {
		return err
	}
	if _, solid := p.style.(*solidStyle); solid {
		if p.contents.Index, p.contents.IndexCRC, err = p.writeSeries(indexSeries, index, encoder); err != nil {
			return err
		}
	}
	if p.contents.Origins, _, err = p.writeSeries(originSeries, p.origins, encoder); err != nil {
		return err
	}
	text, err := json.Marshal(p.contents)
	if err != nil {
		return err
	}
	stored := encoder.EncodeAll(text, nil)
	stored = append(binary.LittleEndian.AppendUint32(stored, uint32(len(stored))), footerMagic...)
	if _, err := p.style.put(contentsSeries, stored); err != nil {
		return err
	}
	return p.style.close()
}

// writeSeries stores text in small blocks, and returns them with the CRC of their stored bytes.
func (p *PackWriter) writeSeries(series series, text io.WriterTo, encoder *zstd.Encoder) (list []block, crc uint32, err error) {
	w := bufio.NewWriterSize(writerFunc(func(text []byte) (int, error) {
		stored := encoder.EncodeAll(text, nil)
		offset, err := p.style.put(series, stored)
		list = append(list, block{Offset: offset, Stored: int64(len(stored)), Size: int64(len(text))})
		crc = crc32.Update(crc, crc32.IEEETable, stored)
		return len(text), err
	}), smallBlockSize)
	if _, err = text.WriteTo(struct{ io.Writer }{w}); err == nil {
		err = w.Flush()
	}
	return list, crc, err
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// Close frees what the writer holds, finished or not. A block that is still being
// compressed is dropped when it is done.
func (p *PackWriter) Close() error { return p.origins.Close() }
