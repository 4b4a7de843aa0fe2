package container

import (
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"

	"sitewarc/archive/record"
)

var gzipWriters = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

// Write writes one WARC/1.1 record as one gzip member. The header must be
// complete, with the block's Content-Length and digests.
func Write(w io.Writer, header record.Fields, block io.Reader) error {
	return writeMember(w, func(member io.Writer) error { return record.Marshal(member, header, block) })
}

// Compress writes the bytes of a record that was made elsewhere as one gzip member.
func Compress(w io.Writer, text io.WriterTo) error {
	return writeMember(w, func(member io.Writer) error {
		_, err := text.WriteTo(member)
		return err
	})
}

func writeMember(w io.Writer, fill func(member io.Writer) error) error {
	zw, _ := gzipWriters.Get().(*gzip.Writer)
	defer gzipWriters.Put(zw)
	zw.Reset(w)
	if err := fill(zw); err != nil {
		return err
	}
	return zw.Close()
}
