package site

import (
	"bytes"
	"io"
	"slices"
	"strconv"

	"sitewarc/archive/container"
	"sitewarc/archive/reader"
	"sitewarc/archive/record"
	"sitewarc/resume"
)

// writeWhole writes a revisit as the capture that replay shows for it: with its own
// ID, URL and date, and its original's payload.
func (s *Site) writeWhole(w io.Writer, revisit resume.Record) error {
	var header record.Fields
	var head *record.HTTPHead
	var place reader.Capture
	err := s.Read(revisit, func(resp *reader.Response) error {
		header, head, place = slices.Clone(resp.Header), resp.Head, resp.Original
		return nil
	})
	if err != nil {
		return err
	}
	file, err := container.Open(place.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	original, err := file.At(place.Offset)
	if err != nil {
		return err
	}
	defer original.Close()
	block := record.NewSpool(s.Temp())
	defer block.Close()
	digester := record.NewDigester()
	if err := writeBlock(io.MultiWriter(block, digester), head, original); err != nil {
		return err
	}
	for _, name := range []string{"WARC-Profile", "WARC-Refers-To", "WARC-Refers-To-Target-URI", "WARC-Refers-To-Date"} {
		header.Del(name)
	}
	takeOver(&header, original.Header, "WARC-Type", "Content-Type", "WARC-Truncated")
	header.Set("WARC-Target-URI", revisit.URL)
	header.Set("WARC-Record-ID", revisit.RecordID)
	header.Set("WARC-Payload-Digest", place.Digest)
	header.Set("WARC-Block-Digest", digester.Digest())
	header.Set("Content-Length", strconv.FormatInt(block.Size(), 10))
	return container.Write(w, header, block.Reader())
}

// writeBlock writes the original's payload under head, which it makes true of those bytes.
func writeBlock(w io.Writer, head *record.HTTPHead, original *record.Record) error {
	stored, err := original.HTTP()
	if err != nil {
		return err
	}
	var start []byte
	if stored != nil {
		own := *head
		own.Fields = slices.Clone(own.Fields)
		takeOver(&own.Fields, stored.Fields, "Content-Length", "Content-Encoding", "Transfer-Encoding")
		start = own.Bytes()
	}
	_, err = io.Copy(w, io.MultiReader(bytes.NewReader(start), original.Payload()))
	return err
}

// takeOver gives fields the values that other has under some names, or none.
func takeOver(fields *record.Fields, other record.Fields, names ...string) {
	for _, name := range names {
		values := other.Values(name)
		if slices.Equal(values, fields.Values(name)) {
			continue
		}
		if len(values) == 1 {
			fields.Set(name, values[0])
			continue
		}
		fields.Del(name)
		for _, value := range values {
			fields.Add(name, value)
		}
	}
}
