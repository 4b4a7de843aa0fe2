package verify

import (
	"encoding/gob"
	"errors"
	"io"

	"sitewarc/archive/parallel"
	"sitewarc/archive/reader"
	"sitewarc/archive/record"
)

// revisits keeps what each revisit refers to until all originals have been read. That
// spares reading the revisits twice, which is slow or impossible in some containers.
type revisits struct {
	*record.Spool
	encoder *gob.Encoder
}

type revisit struct {
	File           int
	Offset, Length int64
	URL, Timestamp string
	Reference      reader.Reference
	Fetched        bool // sitewarc wrote it, and so its original must be in the site
}

func newRevisits() *revisits {
	spool := record.NewSpool("")
	return &revisits{spool, gob.NewEncoder(spool)}
}

func (r *revisits) add(f *file, s soundRecord) error {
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
	lost, elsewhere := cappedReporter{group: g}, cappedReporter{group: g}
	err := parallel.Pipeline[revisit, checkResult]{
		Work: func(r revisit) checkResult { return resultOf(g.checkRevisit(reader, r)) },
		Emit: func(_ revisit, v checkResult) error {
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
	if f.noSidecar {
		r.Reference.RecordID = "" // matching by record ID would have to read the candidates
	}
	_, err := rd.Resolve(c, r.Reference)
	if !errors.Is(err, reader.ErrNoOriginal) {
		if f.noSidecar {
			err = nil // it refers to another revisit, which is checked too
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
