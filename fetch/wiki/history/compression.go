package history

import (
	"errors"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// ErrBadName refuses a file name that does not say how the file is compressed.
var ErrBadName = errors.New("the name must end in .xml, .xml.gz or .xml.zst")

// compression is the ending of a file's name.
type compression string

const (
	plainXML compression = ".xml"
	gzipXML  compression = ".xml.gz"
	zstdXML  compression = ".xml.zst"
)

// CheckName returns [ErrBadName] unless path can name a dump.
func CheckName(path string) error {
	_, err := compressionOf(path)
	return err
}

func compressionOf(path string) (compression, error) {
	for _, c := range []compression{plainXML, gzipXML, zstdXML} {
		if strings.HasSuffix(strings.ToLower(path), string(c)) {
			return c, nil
		}
	}
	return "", ErrBadName
}

func (c compression) reader(r io.Reader) (io.ReadCloser, error) {
	switch c {
	case gzipXML:
		return gzip.NewReader(r)
	case zstdXML:
		// Dumps that were packed with "zstd --long=31" need the largest window.
		decoder, err := zstd.NewReader(r, zstd.WithDecoderMaxWindow(1<<31))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return io.NopCloser(r), nil
}

func (c compression) writer(w io.Writer) (io.WriteCloser, error) {
	switch c {
	case gzipXML:
		return gzip.NewWriter(w), nil
	case zstdXML:
		return zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedBetterCompression))
	}
	return nopWriteCloser{w}, nil
}

type nopWriteCloser struct{ io.Writer }

func (nopWriteCloser) Close() error { return nil }
