package export

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"sitewarc/archive/layout"
	"sitewarc/archive/record"
)

// resolvePaths fills in the default output, and refuses one that could harm the input.
func (o *ConvertOptions) resolvePaths() error {
	input, err := os.Stat(o.Input)
	if err != nil {
		return fmt.Errorf("cannot read the input: %w", err)
	}
	if !input.IsDir() {
		return fmt.Errorf("%s is not a directory; give the one that holds the .body files", o.Input)
	}
	if o.Output == "" {
		name := filepath.Clean(o.Input)
		if base := filepath.Base(name); base == "." || base == ".." {
			if name, err = filepath.Abs(name); err != nil {
				return err
			}
		}
		o.Output = name + "_utf8"
	}
	if err := checkNoOverlap(o.Output, o.Input); err != nil {
		return err
	}
	if _, err := os.Stat(o.Output); err == nil && !o.Force {
		return fmt.Errorf("%s %w", o.Output, ErrOutputExists)
	}
	return nil
}

// A description is what is known of a body in a capture tree.
type description struct {
	layout.Subject
	contentType string
}

// readMeta returns what a .meta.json file, ours or another tool's, tells of its
// body. It is all a hint: a body is converted with or without it.
func readMeta(name string) description {
	f, _, err := openRegular(name)
	if err != nil {
		return description{}
	}
	defer f.Close()
	text, _ := io.ReadAll(io.LimitReader(f, 8*record.MaxHeaderSize))
	var meta struct {
		URL, Timestamp, Digest, MIME, MIMEType string
		Collection                             layout.Collection
		ContentType                            string          `json:"content_type"`
		Headers                                json.RawMessage `json:"headers"`
	}
	_ = json.Unmarshal(bytes.TrimPrefix(text, []byte("\uFEFF")), &meta)
	var (
		pairs  [][2]string
		object map[string]string
		header record.Fields
	)
	_, _ = json.Unmarshal(meta.Headers, &pairs), json.Unmarshal(meta.Headers, &object)
	for _, pair := range pairs {
		header.Add(pair[0], pair[1])
	}
	for name, value := range object {
		header.Add(name, value)
	}
	return description{
		layout.Subject{URL: meta.URL, Timestamp: meta.Timestamp, Digest: meta.Digest, Collection: meta.Collection},
		cmp.Or(header.Get("Content-Type"), meta.ContentType, meta.MIME, meta.MIMEType),
	}
}
