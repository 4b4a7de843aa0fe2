package farm

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"slices"

	"github.com/ulikunitz/xz"
	"github.com/ulikunitz/xz/lzma"

	"sitewarc/archive/parallel"
)

// The library compresses on one core, so the blocks are made apart and framed here as
// the .xz format says. Joining whole streams would be simpler, but a file cut between
// two of those passes for sound.
const (
	blockSize = 8 << 20
	dictSize  = 4 << 20

	headerMagic = "\xfd7zXZ\x00"
	footerMagic = "YZ"
	footerSize  = 12
	streamFlags = "\x00\x01" // each block ends in a CRC32
	sizesFollow = 0xc0       // a block's flags: one filter, and both sizes, so that it can be decoded in parallel
	filterLZMA2 = 0x21
)

var le = binary.LittleEndian

// block is a part of the input, compressed and framed.
type block struct {
	data     []byte
	unpadded int
	err      error
}

// compress writes size bytes of r as one xz stream, on all cores.
func compress(ctx context.Context, w io.Writer, r io.ReaderAt, size int64) error {
	if _, err := w.Write(append([]byte(headerMagic), checked([]byte(streamFlags))...)); err != nil {
		return err
	}
	index := binary.AppendUvarint([]byte{0}, uint64((size+blockSize-1)/blockSize))
	lengthAt := func(offset int64) int64 { return min(blockSize, size-offset) }
	err := parallel.Pipeline[int64, block]{
		Work: func(offset int64) block { return newBlock(ctx, io.NewSectionReader(r, offset, lengthAt(offset))) },
		Emit: func(offset int64, b block) error {
			if b.err != nil {
				return b.err
			}
			index = binary.AppendUvarint(binary.AppendUvarint(index, uint64(b.unpadded)), uint64(lengthAt(offset)))
			_, err := w.Write(b.data)
			return err
		},
	}.Run(ctx, func(yield func(int64, error) bool) {
		for offset := int64(0); offset < size && yield(offset, nil); {
			offset += blockSize
		}
	})
	if err != nil {
		return err
	}
	index = checked(padded(index))
	footer := append(le.AppendUint32(nil, uint32(len(index)/4-1)), streamFlags...)
	_, err = w.Write(slices.Concat(index, le.AppendUint32(nil, crc32.ChecksumIEEE(footer)), footer, []byte(footerMagic)))
	return err
}

func newBlock(ctx context.Context, plain *io.SectionReader) block {
	packed, sum, err := pack(parallel.Interruptible(ctx, plain))
	header := binary.AppendUvarint(binary.AppendUvarint([]byte{0, sizesFollow}, uint64(len(packed))), uint64(plain.Size()))
	header = padded(append(header, filterLZMA2, 1, lzma.EncodeDictCap(dictSize)))
	header[0] = byte(len(header) / 4)
	data := append(checked(header), packed...)
	return block{data: le.AppendUint32(padded(data), sum), unpadded: len(data) + crc32.Size, err: err}
}

// pack returns LZMA2 data, once it has proved to decode, and the input's checksum.
func pack(plain io.Reader) (packed []byte, sum uint32, err error) {
	var out bytes.Buffer
	before, after := crc32.NewIEEE(), crc32.NewIEEE()
	encoder, err := lzma.Writer2Config{DictCap: dictSize}.NewWriter2(&out)
	if err != nil {
		return nil, 0, err
	}
	_, err = io.Copy(encoder, io.TeeReader(plain, before))
	if err = errors.Join(err, encoder.Close()); err != nil {
		return nil, 0, err
	}
	decoder, err := lzma.Reader2Config{DictCap: dictSize}.NewReader2(bytes.NewReader(out.Bytes()))
	if err == nil {
		_, err = io.Copy(after, decoder)
	}
	if err == nil && after.Sum32() != before.Sum32() {
		err = errors.New("a compressed block does not decode to what it was")
	}
	return out.Bytes(), before.Sum32(), err
}

func padded(b []byte) []byte { return append(b, make([]byte, -len(b)&3)...) }

func checked(b []byte) []byte { return le.AppendUint32(b, crc32.ChecksumIEEE(b)) }

// decompress writes what any xz file holds.
func decompress(ctx context.Context, w io.Writer, r io.ReaderAt, size int64) error {
	// The library takes a file that is cut between two blocks for whole.
	footer := make([]byte, footerSize)
	if _, err := r.ReadAt(footer, max(0, size-footerSize)); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if !bytes.HasSuffix(footer, []byte(footerMagic)) || le.Uint32(footer) != crc32.ChecksumIEEE(footer[4:10]) {
		return errors.New("it is cut short, or is no xz file")
	}
	plain, err := xz.NewReader(bufio.NewReaderSize(io.NewSectionReader(r, 0, size), 1<<20))
	if err == nil {
		_, err = io.Copy(w, parallel.Interruptible(ctx, plain))
	}
	return err
}
