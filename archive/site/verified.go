package site

import (
	"context"
	"fmt"
	"io"

	"sitewarc/archive/capture"
	"sitewarc/archive/container"
	"sitewarc/archive/disk"
	"sitewarc/archive/record"
	"sitewarc/cdxj"
)

// Filler writes the content of a WARC, and returns the fingerprint of the
// records that it meant to write.
type Filler func(io.Writer) (record.Fingerprint, error)

// WriteVerified makes a WARC at path, which gets that name only once it is durable
// and has read back as fill meant it. Index, unless nil, gets its index lines.
func WriteVerified(ctx context.Context, fsys disk.FS, path string, fill Filler, index func(cdxj.Line) error) error {
	var meant record.Fingerprint
	return fsys.ReplaceIf(path, func(w io.Writer) (err error) {
		meant, err = fill(w)
		return err
	}, func(written string) error {
		found, err := ReadBack(ctx, written, index)
		if err == nil && found != meant {
			err = fmt.Errorf("%s does not read back as it was written, so it was discarded; check the disk and the memory", path)
		}
		return err
	})
}

// ReadBack returns the fingerprint of a file's records. Index, unless nil, gets
// their index lines without a file name, and a solid file is then an error.
func ReadBack(ctx context.Context, path string, index func(cdxj.Line) error) (all record.Fingerprint, err error) {
	f, err := container.Open(path)
	if err != nil {
		return all, err
	}
	defer f.Close()
	type reading struct {
		line        cdxj.Line
		fingerprint record.Fingerprint
	}
	scanner := container.Scanner[reading]{
		Shared: index == nil,
		Visit: func(r *record.Record) (got reading, err error) {
			fingerprint := r.Fingerprint()
			if index != nil {
				got.line, _, err = capture.RecordLine(r)
			}
			if err == nil {
				got.fingerprint, err = fingerprint()
			}
			return got, err
		},
		Emit: func(got reading, span container.Span) error {
			all.Add(got.fingerprint)
			if got.line.Key == "" {
				return nil
			}
			got.line.Offset, got.line.Length = span.Offset, span.Length
			return index(got.line)
		},
	}
	err = capture.Scan(ctx, f, 0, scanner, func(got *reading, request cdxj.Request) { capture.KeyLine(&got.line, request) })
	return all, err
}
