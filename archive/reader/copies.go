package reader

import (
	"context"
	"path/filepath"

	"sitewarc/archive/layout"
)

// Surplus describes the captures that a file of a site's copy holds and the site does
// not, as when the site has lost them to damage. No takedown in the site has seen those.
type Surplus struct {
	TakenDown bool     // the site's takedown list covers some of them
	Lost      *Capture // one that it does not cover, or nil
}

// SurplusOf compares one file of a copy with the Reader's site. The file must be undamaged.
// A capture is held by the site only if counts is true for the path of a WARC that has it.
func (r *Reader) SurplusOf(ctx context.Context, file string, counts func(path string) bool) (s Surplus, err error) {
	copied, err := Open(ctx, file)
	if err != nil {
		return s, err
	}
	defer copied.Close()
	if len(copied.Damaged) > 0 {
		return s, copied.Damaged[0]
	}
	collection := layout.Collection(filepath.Base(filepath.Dir(filepath.Dir(file))))
	for c, err := range copied.All() {
		if err != nil {
			return s, err
		}
		switch held, err := r.holds(c, counts); {
		case err != nil:
			return s, err
		case held:
		case r.Covers(layout.Subject{URL: c.URL, Timestamp: c.Timestamp, Digest: c.Digest, Collection: collection}):
			s.TakenDown = true
		case s.Lost == nil:
			s.Lost = &c
		}
	}
	return s, ctx.Err()
}

func (r *Reader) holds(c Capture, counts func(path string) bool) (bool, error) {
	for own, err := range r.Keys(c.Key+" "+c.Timestamp, "") {
		if err != nil || counts(own.Path) && own.URL == c.URL && PayloadKey(own.Digest) == PayloadKey(c.Digest) {
			return err == nil, err
		}
	}
	return false, nil
}
