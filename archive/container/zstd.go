package container

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
)

const (
	// dictionaryMagic starts the skippable frame in which an IIPC .warc.zst
	// file carries its dictionary, plain or compressed.
	dictionaryMagic = "\x5d\x2a\x4d\x18"
	maxDictionary   = 32 << 20
	// maxZstdWindow is the most that the zstd tool accepts without options.
	maxZstdWindow = 128 << 20
)

func isSkippableFrame(head []byte) bool {
	return len(head) >= 4 && head[0]&0xf0 == 0x50 && string(head[1:4]) == dictionaryMagic[1:]
}

// loadDictionary reads the leading frame, whose first bytes are head. A bad
// dictionary is damage to every record, and is reported with them.
func (f *File) loadDictionary(head []byte) error {
	size := int64(binary.LittleEndian.Uint32(head[4:]))
	if size > maxDictionary {
		f.dictErr = fmt.Errorf("its zstd dictionary is larger than the limit of %d MiB", maxDictionary>>20)
		return nil
	}
	dict := make([]byte, size)
	_, err := f.data.ReadAt(dict, 8)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if err == nil && bytes.HasPrefix(dict, []byte(zstdMagic)) {
		dict, err = decompressFrame(dict, maxDictionary)
	}
	if err == nil {
		_, err = zstd.InspectDictionary(dict)
	}
	if err != nil {
		f.dictErr = fmt.Errorf("its zstd dictionary is unreadable (%s)", err.Error())
	}
	f.dict = dict
	return nil
}

// decompressFrame refuses a frame that holds more than limit bytes.
func decompressFrame(frame []byte, limit uint64) ([]byte, error) {
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(limit))
	if err != nil {
		return nil, err
	}
	defer decoder.Close()
	return decoder.DecodeAll(frame, nil)
}

// newZstdDecoder returns a decoder that starts no goroutine, and so needs no Close.
func (f *File) newZstdDecoder() (*zstd.Decoder, error) {
	if f.dictErr != nil {
		return nil, f.dictErr
	}
	options := []zstd.DOption{zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow)}
	if f.dict != nil {
		options = append(options, zstd.WithDecoderDicts(f.dict))
	}
	return zstd.NewReader(nil, options...)
}

// frameReader passes on the stored bytes of exactly one zstd frame. The
// decoder alone would run on into the next, and not say where that began.
type frameReader struct {
	stored   *bufio.Reader
	left     int64 // of the header or block being passed on
	last     bool  // nothing follows those bytes
	checksum bool
}

func (r *frameReader) reset(stored *bufio.Reader) error {
	*r = frameReader{stored: stored, last: true}
	head, _ := stored.Peek(zstd.HeaderMaxSize) // Decode reports a short one
	var header zstd.Header
	if err := header.Decode(head); err != nil {
		return err
	}
	r.left = int64(header.HeaderSize) + int64(header.SkippableSize)
	r.last, r.checksum = header.Skippable, header.HasCheckSum
	return nil
}

func (r *frameReader) Read(p []byte) (int, error) {
	if r.left == 0 {
		if r.last {
			return 0, io.EOF
		}
		if err := r.nextBlock(); err != nil {
			return 0, cutShort(err)
		}
	}
	n, err := r.stored.Read(p[:min(int64(len(p)), r.left)])
	r.left -= int64(n)
	return n, cutShort(err)
}

// nextBlock measures a block from its header (RFC 8878, section 3.1.1.2).
func (r *frameReader) nextBlock() error {
	const headerSize, checksumSize, runLengthBlock = 3, 4, 1
	b, err := r.stored.Peek(headerSize)
	if err != nil {
		return err
	}
	header := int64(b[0]) | int64(b[1])<<8 | int64(b[2])<<16
	r.last, r.left = header&1 == 1, headerSize+header>>3
	if header>>1&3 == runLengthBlock {
		r.left = headerSize + 1
	}
	if r.last && r.checksum {
		r.left += checksumSize
	}
	return nil
}
