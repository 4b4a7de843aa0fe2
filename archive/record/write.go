package record

import "io"

// Marshal writes one WARC/1.1 record, uncompressed. The header must be complete,
// with the block's Content-Length and digests.
func Marshal(w io.Writer, header Fields, block io.Reader) error {
	version := append(make([]byte, 0, 1024), WARCMagic+"1.1\r\n"...)
	if _, err := w.Write(header.appendTo(version)); err != nil {
		return err
	}
	if _, err := io.Copy(w, block); err != nil {
		return err
	}
	_, err := io.WriteString(w, Ending)
	return err
}
