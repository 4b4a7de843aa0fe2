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
	resp, err := s.reader.OpenWith(stateIndex{s}, s.captureOf(rec))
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

// stateIndex is the [reader.Index] of a site's committed captures, which its sidecars may not have yet.
type stateIndex struct{ site *Site }

func (x stateIndex) AtURL(_ reader.Capture, url, timestamp string) reader.Captures {
	if timestamp == "" {
		return x.captures(x.site.state.CapturesOf(KeysOf(url)))
	}
	return x.captures(x.site.state.HoldersAt(KeysOf(url), timestamp))
}

func (x stateIndex) Holders(revisit reader.Capture, url, payloadKey string) reader.Captures {
	return x.captures(x.site.state.HoldersOf(KeysOf(url), revisit.Digest, payloadKey))
}

// WithPayload also tries the digest as the revisit spells it, since the state keeps each record's own spelling.
func (x stateIndex) WithPayload(revisit reader.Capture, payloadKey string) reader.Captures {
	return x.captures(x.site.state.Holders(revisit.Digest, payloadKey))
}

func (x stateIndex) WithID(id string) reader.Captures {
	return func(yield func(reader.Capture, error) bool) {
		switch rec, err := x.site.state.RecordByID(id); {
		case err != nil:
			yield(reader.Capture{}, err)
		case rec != nil && rec.Serial > 0:
			yield(x.site.captureOf(*rec), nil)
		}
	}
}

func (x stateIndex) captures(records iter.Seq2[resume.Record, error]) reader.Captures {
	return func(yield func(reader.Capture, error) bool) {
		for rec, err := range records {
			if !yield(x.site.captureOf(rec), err) {
				return
			}
		}
	}
}

// Original returns the committed capture that holds the payload of a revisit,
// which need not be stored yet. If there is none, the error is [reader.ErrNoOriginal].
func (s *Site) Original(revisit resume.Record, ref reader.Reference) (reader.Capture, error) {
	s.reading.RLock()
	defer s.reading.RUnlock()
	return s.reader.ResolveIn(stateIndex{s}, s.captureOf(revisit), ref)
}

// isStorageError tells a failure to read a record from a fault of its payload.
func isStorageError(err error) bool {
	_, damaged := errors.AsType[*record.DamageError](err)
	_, unreadable := errors.AsType[*fs.PathError](err)
	return damaged || unreadable
}
