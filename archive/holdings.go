package archive

import (
	"errors"
	"io/fs"
	"path/filepath"

	"sitewarc/archive/page"
	"sitewarc/archive/record"
	"sitewarc/cdxj"
	"sitewarc/resume"
)

// KeysOf returns what the state finds a URL's captures by.
func KeysOf(url string) resume.URL {
	url = TargetURI(url)
	return resume.URL{SURT: cdxj.Key(url), Key: URLKey(url)}
}

// Read passes a committed capture to use, as [Reader.Open] gives it. It may be
// called from any goroutine, but use must not call the site.
func (s *Site) Read(rec resume.Record, use func(*Response) error) error {
	s.reading.RLock()
	defer s.reading.RUnlock()
	resp, err := s.reader.open(s.captureOf(rec), s.original)
	if err != nil {
		return err
	}
	return errors.Join(use(resp), resp.Close())
}

// Links returns the links of a committed capture. A page that cannot be decoded,
// or is too large to parse, has those found before that.
func (s *Site) Links(rec resume.Record) (links []page.Link, err error) {
	err = s.Read(rec, func(resp *Response) error {
		links, err = page.Links(resp, rec.URL, resp.ContentType())
		if isStorageError(err) {
			return err
		}
		return nil
	})
	return links, err
}

func (s *Site) captureOf(rec resume.Record) Capture {
	c := Collection(rec.Collection)
	return Capture{Line: LineOf(rec), Place: Place{Path: filepath.Join(s.Archive(c), rec.Filename), Site: string(s.Layout), Collection: c}}
}

// original is [Reader.Resolve] with the state in place of the indexes.
func (s *Site) original(revisit Capture, ref Reference) (Capture, error) {
	if ref.Empty {
		return revisit, nil
	}
	if named, err := s.state.RecordByID(ref.RecordID); err != nil {
		return Capture{}, err
	} else if named != nil && named.Serial > 0 && named.Type != "revisit" {
		return s.captureOf(*named), nil
	}
	candidates := s.state.Holders(revisit.Digest)
	if ref.Payload == "" {
		candidates = s.state.CapturesOf(KeysOf(ref.URL))
	}
	original, found, err := ref.choose(revisit, func(yield func(Capture, error) bool) {
		for rec, err := range candidates {
			if !yield(s.captureOf(rec), err) {
				return
			}
		}
	})
	if err == nil && !found {
		err = noOriginal(revisit)
	}
	return original, err
}

// isStorageError tells a failure to read a record from a fault of its payload.
func isStorageError(err error) bool {
	_, damaged := errors.AsType[*record.DamageError](err)
	_, unreadable := errors.AsType[*fs.PathError](err)
	return damaged || unreadable
}
