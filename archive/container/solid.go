package container

import (
	"encoding/binary"
	"errors"
	"io"
	"runtime"

	"github.com/klauspost/compress/zstd"
)

// A solid pack is a zstd file. Each block of records is a frame, and all else is in
// skippable frames, so that any zstd decoder gives the records and nothing more.

// solidBlockSize weighs size against the cost of one capture. Twice this saves 4% on a
// site with many versions, and a quarter of it costs 24%.
const solidBlockSize = 4 << 20

func skippableHeader(size int) []byte {
	const magic = 0x184D2A53
	return binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(nil, magic), uint32(size))
}

// solidHeader starts the file, so that one that has lost its end is still known for a pack.
func solidHeader() []byte {
	const label = "sitewarc solid"
	return append(skippableHeader(len(label)), label...)
}

// solidStyle writes a solid pack.
type solidStyle struct {
	out        *countingWriter
	fast, best *zstd.Encoder
}

func newSolidStyle(out *countingWriter) (*solidStyle, error) {
	workers := runtime.GOMAXPROCS(0)
	fast, fastErr := newBlockEncoder(zstd.SpeedFastest, solidBlockSize, workers)
	best, bestErr := newBlockEncoder(zstd.SpeedBestCompression, solidBlockSize, workers)
	_, err := out.Write(solidHeader())
	return &solidStyle{out, fast, best}, errors.Join(fastErr, bestErr, err)
}

func newBlockEncoder(level zstd.EncoderLevel, window, workers int) (*zstd.Encoder, error) {
	return zstd.NewWriter(nil, zstd.WithEncoderLevel(level), zstd.WithWindowSize(window),
		zstd.WithEncoderConcurrency(workers), zstd.WithLowerEncoderMem(true))
}

// compress spends the time of the best level only where the fastest gains something,
// which it does not on images, video and archives.
func (s *solidStyle) compress(text []byte) ([]byte, error) {
	frame := s.fast.EncodeAll(text, nil)
	if isIncompressible(frame, text) {
		return frame, nil
	}
	return s.best.EncodeAll(text, frame[:0]), nil
}

func isIncompressible(compressed, text []byte) bool { return len(compressed) > len(text)/10*9 }

func (s *solidStyle) put(series series, stored []byte) (offset int64, err error) {
	if series != recordSeries {
		if _, err := s.out.Write(skippableHeader(len(stored))); err != nil {
			return 0, err
		}
	}
	offset = s.out.size
	_, err = s.out.Write(stored)
	return offset, err
}

func (*solidStyle) close() error { return nil }

// newBlockDecoder returns a decoder of zstd blocks for any number of goroutines. It starts
// none itself, and so needs no Close.
func newBlockDecoder() decoder {
	frames, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true)) // the options are valid
	return func(text, stored []byte) error {
		decoded, err := frames.DecodeAll(stored, text[:0])
		if err == nil && len(decoded) != len(text) {
			return io.ErrUnexpectedEOF
		}
		if err == nil && &decoded[0] != &text[0] {
			copy(text, decoded)
		}
		return err
	}
}
