package record

import (
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/nlnwa/gowarc/v3"
)

var gzipWriters = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

// Write writes one WARC/1.1 record as one gzip member. The header must be
// complete, with the block's Content-Length and digests.
func Write(w io.Writer, header Fields, block io.Reader) error {
	zw, _ := gzipWriters.Get().(*gzip.Writer)
	defer gzipWriters.Put(zw)
	zw.Reset(w)

	fields := make(gowarc.WarcFields, 0, len(header))
	for i, field := range header {
		fields.Add(field.Name, oneLine(field.Value))
		fields[i].Name = field.Name // Add re-cases the names it does not know
	}
	if _, _, err := gowarc.NewMarshaler().Marshal(zw, streamed{header: &fields, block: block}, 0); err != nil {
		return err
	}
	return zw.Close()
}

// Compress writes the bytes of a record that was made elsewhere as one gzip member.
func Compress(w io.Writer, text io.WriterTo) error {
	zw, _ := gzipWriters.Get().(*gzip.Writer)
	defer gzipWriters.Put(zw)
	zw.Reset(w)
	if _, err := text.WriteTo(zw); err != nil {
		return err
	}
	return zw.Close()
}

// streamed is the part of a gowarc record that its marshaler uses. gowarc's own
// builder would buffer the block, and is not safe on several goroutines.
type streamed struct {
	gowarc.WarcRecord
	header *gowarc.WarcFields
	block  io.Reader
}

func (streamed) Version() *gowarc.WarcVersion     { return gowarc.V1_1 }
func (s streamed) WarcHeader() *gowarc.WarcFields { return s.header }
func (s streamed) Block() gowarc.Block            { return streamedBlock{r: s.block} }

type streamedBlock struct {
	gowarc.Block
	r io.Reader
}

func (b streamedBlock) RawBytes() (io.Reader, error) { return b.r, nil }
