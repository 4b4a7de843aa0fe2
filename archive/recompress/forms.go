package recompress

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"sitewarc/archive/container"
	"sitewarc/archive/record"
)

// members writes a gzip member for each record.
type members struct {
	out     io.Writer
	tempDir string
	writers sync.Pool
}

// memberLevel gives the sizes of `gzip -9`. This library's own level 9 goes
// further, and takes twice the time for very little.
const memberLevel = 8

func (m *members) prepare(rec *recordCopy) (*record.Spool, error) {
	zw, ok := m.writers.Get().(*gzip.Writer)
	if !ok {
		zw, _ = gzip.NewWriterLevel(nil, memberLevel) // the level is valid
	}
	defer m.writers.Put(zw)
	member := record.NewSpool(m.tempDir)
	zw.Reset(member)
	_, err := io.Copy(zw, rec.Bytes.Reader())
	return member, errors.Join(err, zw.Close())
}

// write keeps the member that the record came in, if that is no larger.
func (m *members) write(rec *recordCopy, member *record.Spool) error {
	smallest := member.Reader()
	if rec.Span.Length <= member.Size() {
		if old := rec.Member(); old != nil {
			smallest = old
		}
	}
	_, err := io.Copy(m.out, smallest)
	return err
}

// frames writes the IIPC's .warc.zst: a skippable frame with the dictionary, and then
// a frame for each record that states its size, checksum and dictionary.
type frames struct {
	out      io.Writer
	tempDir  string
	options  []zstd.EOption
	encoders sync.Pool
}

const (
	dictionaryFrame = 0x184D2A5D
	// frameWindow is the most that the format obliges a reader to support.
	frameWindow = 8 << 20
	// frameLevel is not the best, which spends milliseconds on each frame's tables.
	frameLevel = zstd.SpeedBetterCompression
	// wholeRecord is the size up to which a record is compressed from memory.
	wholeRecord = 256 << 10
)

func newFrames(ctx context.Context, f *container.File, out io.Writer, tempDir string) (*frames, error) {
	z := &frames{out: out, tempDir: tempDir, options: []zstd.EOption{
		zstd.WithEncoderLevel(frameLevel), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(frameWindow),
		zstd.WithSingleSegment(true), // or a small frame would not state its size
	}}
	dictionary, err := makeDictionary(ctx, f)
	if dictionary == nil {
		return z, err
	}
	z.options = append(z.options, zstd.WithEncoderDict(dictionary))
	best, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBestCompression), zstd.WithEncoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	packed := best.EncodeAll(dictionary, nil)
	head := binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(nil, dictionaryFrame), uint32(len(packed)))
	_, err = out.Write(append(head, packed...))
	return z, err
}

func (z *frames) prepare(rec *recordCopy) (frame *record.Spool, err error) {
	enc, ok := z.encoders.Get().(*zstd.Encoder)
	if !ok {
		if enc, err = zstd.NewWriter(nil, z.options...); err != nil {
			return nil, err
		}
	}
	defer z.encoders.Put(enc)
	frame = record.NewSpool(z.tempDir)
	if size := rec.Bytes.Size(); size <= wholeRecord {
		text := make([]byte, size)
		if _, err = io.ReadFull(rec.Bytes.Reader(), text); err == nil {
			_, err = frame.Write(enc.EncodeAll(text, nil))
		}
		return frame, err
	}
	enc.ResetContentSize(frame, rec.Bytes.Size())
	_, err = io.Copy(struct{ io.Writer }{enc}, rec.Bytes.Reader())
	return frame, errors.Join(err, enc.Close())
}

func (z *frames) write(_ *recordCopy, frame *record.Spool) error {
	_, err := io.Copy(z.out, frame.Reader())
	return err
}
