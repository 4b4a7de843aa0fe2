package record

import (
	"bytes"
	"io"

	"github.com/nlnwa/gowarc/v3"
)

// Marshal writes one WARC/1.1 record, uncompressed. The header must be complete,
// with the block's Content-Length and digests.
func Marshal(w io.Writer, header Fields, block io.Reader) error {
	fields := make(gowarc.WarcFields, 0, len(header))
	for i, field := range header {
		fields.Add(field.Name, oneLine(field.Value))
		fields[i].Name = field.Name // Add re-cases the names it does not know
	}
	head := bytes.NewBuffer(make([]byte, 0, 1024))
	head.WriteString(gowarc.V1_1.String() + "\r\n")
	if _, err := fields.Write(head); err != nil {
		return err
	}
	head.WriteString("\r\n")
	if _, err := head.WriteTo(w); err != nil {
		return err
	}
	if _, err := io.Copy(w, block); err != nil {
		return err
	}
	_, err := io.WriteString(w, Ending)
	return err
}
