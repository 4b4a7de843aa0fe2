package site

import (
	"errors"
	"io/fs"
	"iter"
	"path/filepath"

	"sitewarc/archive/capture"
	"sitewarc/archive/layout"
	"sitewarc/archive/page"
	"sitewarc/archive/reader"
	"sitewarc/archive/record"
	"sitewarc/archive/weburl"
	"sitewarc/cdxj"
	"sitewarc/resume"
)

// KeysOf returns what the state finds a URL's captures by.
func KeysOf(url string) resume.URL {
	url = weburl.TargetURI(url)
	return resume.URL{SURT: cdxj.Key(url), Key: weburl.Key(url)}
}

// Read passes a committed capture to use, as [reader.Reader.Open] gives it. It may be
// called from any goroutine, but use must not call the site.
func (s *Site) Read(rec resume.Record, use func(*reader.Response) error) error {
	s.reading.RLock()
	defer s.reading.RUnlock()
	resp, err := s.reader.OpenWith(s.captureOf(rec), s.original)
	if err != nil {
		return err
	}
	return errors.Join(use(resp), resp.Close())
}

// Links returns the links of a committed capture. A page that cannot be decoded,
// or is too large to parse, has those found before that.
func (s *Site) Links(rec resume.Record) (links []page.Link, err error) {
	err = s.Read(rec, func(resp *reader.Response) error {
		links, err = page.Links(resp, rec.URL, resp.ContentType())
		if isStorageError(err) {
			return err
		}
		return nil
	})
	return links, err
}

// header returns the WARC header of any committed record.
func (s *Site) header(rec resume.Record) (record.Fields, error) {
	s.reading.RLock()
	defer s.reading.RUnlock()
	return s.reader.HeaderAt(s.captureOf(rec).Path, rec.Offset)
}

func (s *Site) captureOf(rec resume.Record) reader.Capture {
	c := layout.Collection(rec.Collection)
	return reader.Capture{Line: capture.LineOf(rec), Place: reader.Place{Path: filepath.Join(s.Archive(c), rec.Filename), Site: string(s.Dir), Collection: c}}
}

// original is [reader.Reader.Resolve] with the state in place of the indexes.
func (s *Site) original(revisit reader.Capture, ref reader.Reference) (reader.Capture, error) {
	if ref.Empty {
		return revisit, nil
	}
	switch named, err := s.state.RecordByID(ref.RecordID); {
	case err != nil:
		return reader.Capture{}, err
	case named != nil && named.Serial > 0 && named.Type != "revisit":
		return s.captureOf(*named), nil
	case named == nil && ref.OnlyByID():
		return reader.Capture{}, reader.NoOriginal(revisit)
	case ref.OnlyByID() && named.Type == "revisit" && named.Timestamp < revisit.Timestamp:
		earlier := s.captureOf(*named)
		header, _, err := s.reader.Headers(earlier)
		if err != nil {
			return reader.Capture{}, err
		}
		return s.original(earlier, reader.ReferenceOf(header))
	}
	// The last search also finds a digest that the two records spell differently.
	var searches []iter.Seq2[resume.Record, error]
	if ref.Timestamp != "" {
		searches = append(searches, s.state.HoldersAt(KeysOf(ref.URL), ref.Timestamp))
	}
	if ref.Payload != "" {
		searches = append(searches, s.state.Holders(revisit.Digest), s.state.Holders(ref.Payload))
	}
	for _, candidates := range append(searches, s.state.CapturesOf(KeysOf(ref.URL))) {
		original, found, err := ref.Choose(revisit, func(yield func(reader.Capture, error) bool) {
			for rec, err := range candidates {
				if !yield(s.captureOf(rec), err) {
					return
				}
			}
		})
		if found || err != nil {
			return original, err
		}
	}
	return reader.Capture{}, reader.NoOriginal(revisit)
}

// Original returns the committed capture that holds the payload of a revisit,
// which need not be stored yet. If there is none, the error is [reader.ErrNoOriginal].
func (s *Site) Original(revisit resume.Record, ref reader.Reference) (reader.Capture, error) {
	s.reading.RLock()
	defer s.reading.RUnlock()
	return s.original(s.captureOf(revisit), ref)
}

// isStorageError tells a failure to read a record from a fault of its payload.
func isStorageError(err error) bool {
	_, damaged := errors.AsType[*record.DamageError](err)
	_, unreadable := errors.AsType[*fs.PathError](err)
	return damaged || unreadable
}
