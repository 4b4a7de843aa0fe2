package reader

import (
	"io"
	"slices"

	"sitewarc/archive/record"
)

// DecodeAhead decodes a Brotli or zstd payload now, into a spool from which Read then
// gives it. Their decoders hold many megabytes, which a caller with many responses
// open cannot afford. It must come before Read, and leaves other payloads as they are.
func (resp *Response) DecodeAhead() error {
	if !slices.Contains(resp.codings, "br") && !slices.Contains(resp.codings, "zstd") {
		return nil
	}
	spool := record.NewSpool("")
	if _, err := io.Copy(spool, resp); err != nil {
		_ = spool.Close() // it holds nothing of use
		return err
	}
	_ = resp.decoded.Close() // Read reported its errors
	resp.Size, resp.decoded = spool.Size(), struct {
		io.Reader
		io.Closer
	}{spool.Reader(), spool}
	return nil
}
