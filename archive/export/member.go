package export

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
	"os"

	"sitewarc/archive/container"
	"sitewarc/archive/reader"
	"sitewarc/archive/record"
)

const (
	gzipMagic      = "\x1f\x8b\x08"
	minGzipMember  = 20
	maxReusedBytes = 4 << 20 // a larger member is not held in memory, but compressed again
)

// storedMember returns the bytes that a capture takes up in its file if they start as a
// gzip member does, and otherwise nil.
func storedMember(c reader.Capture) []byte {
	if c.Length < minGzipMember || c.Length > maxReusedBytes || !hasExtension(c.Path, ".gz") {
		return nil
	}
	f, err := os.Open(c.Path)
	if err != nil {
		return nil // it has been replaced, and the reader knows by what
	}
	defer f.Close()
	member := make([]byte, c.Length)
	if _, err := f.ReadAt(member, c.Offset); err != nil || !bytes.HasPrefix(member, []byte(gzipMagic)) {
		return nil
	}
	return member
}

// reuseMember writes a record as one gzip member. Compressing is most of an export's work,
// so that is its stored member if the checksum and size at the member's end show that it
// holds this whole record and nothing else.
func reuseMember(w io.Writer, rec io.WriterTo, member []byte, scratch string) error {
	text, sum := record.NewSpool(scratch), crc32.NewIEEE()
	defer text.Close()
	size, err := rec.WriteTo(io.MultiWriter(text, sum))
	if err != nil {
		return err
	}
	order := binary.LittleEndian
	if !bytes.HasSuffix(member, order.AppendUint32(order.AppendUint32(nil, sum.Sum32()), uint32(size))) {
		return container.Compress(w, text)
	}
	_, err = w.Write(member)
	return err
}
