package verify

import (
	"encoding/gob"
	"errors"
	"io"

	"sitewarc/archive/parallel"
	"sitewarc/archive/reader"
	"sitewarc/archive/record"
)

// revisits keeps what each revisit refers to until all originals have been
// seen. A solid file could not be asked for it again.
type revisits struct {
	*record.Spool
	encoder *gob.Encoder
}

type revisit struct {
	File           int
	Offset, Length int64
	URL, Timestamp string
	Reference      reader.Reference
	Fetched        bool // by sitewarc, which always has the original
}

func newRevisits() *revisits {
	spool := record.NewSpool("")
	return &revisits{spool, gob.NewEncoder(spool)}
}

func (r *revisits) add(f *file, s sighting) error {
	return r.encoder.Encode(revisit{f.number, s.Offset, s.Length, s.URL, s.Timestamp, s.reference, s.Source != ""})
}

func (r *revisits) all(yield func(revisit, error) bool) {
	for decoder := gob.NewDecoder(r.Reader()); ; {
		var next revisit
		if err := decoder.Decode(&next); errors.Is(err, io.EOF) || !yield(next, err) {
			return
		}
	}
}

func (g *group) checkRevisits(reader *reader.Reader, revisits *revisits) error {
	lost, elsewhere := series{group: g}, series{group: g}
	err := parallel.Pipeline[revisit, verdict]{
		Work: func(r revisit) verdict { return verdictOf(g.checkRevisit(reader, r)) },
		Emit: func(_ revisit, v verdict) error {
			if v.found != nil && v.found.Severity == Lost {
				return v.reportTo(&lost)
			}
			return v.reportTo(&elsewhere)
		},
	}.Run(g.ctx, revisits.all)
	if err != nil {
		return err
	}
	lost.finish(lost.first.Path, "revisits, here and in later files, have lost their original")
	elsewhere.finish(elsewhere.first.Path, "revisits, here and in later files, have their original elsewhere")
	return nil
}

func (g *group) checkRevisit(rd *reader.Reader, r revisit) (*Finding, error) {
	f := g.files[r.File]
	var c reader.Capture
	c.URL, c.Timestamp = r.URL, r.Timestamp
	if f.solid {
		r.Reference.RecordID = "" // records cannot be looked up for theirs
	}
	_, err := rd.Resolve(c, r.Reference)
	if !errors.Is(err, reader.ErrNoOriginal) {
		if f.solid {
			err = nil // it follows another revisit, which has its own turn
		}
		return nil, err
	}
	found := finding(Lost, f.Path, "the revisit of %s at %s has lost its original", r.URL, r.Timestamp)
	if !r.Fetched || f.Site == "" || f.state != nil && f.state.Imported {
		found = finding(Note, f.Path, "the revisit of %s at %s has its original in a file that is not here", r.URL, r.Timestamp)
		found.Remedy = AddOriginal
	}
	found = found.at(r.Offset, r.Length)
	return &found, nil
}
