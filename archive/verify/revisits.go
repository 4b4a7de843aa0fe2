package verify

import (
	"encoding/gob"
	"errors"
	"io"
	"runtime"

	"golang.org/x/sync/errgroup"

	"sitewarc/archive"
	"sitewarc/archive/record"
)

// batchSize is how many revisits or captures are checked side by side.
const batchSize = 512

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
	Reference      archive.Reference
	Fetched        bool // by sitewarc, which always has the original
}

func newRevisits() *revisits {
	spool := record.NewSpool("")
	return &revisits{spool, gob.NewEncoder(spool)}
}

func (r *revisits) add(f *file, s sighting) error {
	return r.encoder.Encode(revisit{f.number, s.Offset, s.Length, s.URL, s.Timestamp, s.reference, s.Source != ""})
}

func readBatch(decoder *gob.Decoder) (batch []revisit, err error) {
	for len(batch) < batchSize {
		var r revisit
		if err := decoder.Decode(&r); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		batch = append(batch, r)
	}
	return batch, nil
}

func (g *group) checkRevisits(reader *archive.Reader, all *revisits) error {
	lost, elsewhere := series{group: g}, series{group: g}
	for decoder := gob.NewDecoder(all.Reader()); ; {
		batch, err := readBatch(decoder)
		if err != nil {
			return err
		}
		if len(batch) == 0 {
			break
		}
		findings, err := checkAll(g.checker, batch, func(r revisit) (*Finding, error) { return g.checkRevisit(reader, r) })
		if err != nil {
			return err
		}
		for _, f := range findings {
			if f.Severity == Lost {
				lost.report(f)
			} else {
				elsewhere.report(f)
			}
		}
	}
	lost.finish(lost.first.Path, "revisits, here and in later files, have lost their original")
	elsewhere.finish(elsewhere.first.Path, "revisits, here and in later files, have their original elsewhere")
	return nil
}

func (g *group) checkRevisit(reader *archive.Reader, r revisit) (*Finding, error) {
	f := g.files[r.File]
	var c archive.Capture
	c.URL, c.Timestamp = r.URL, r.Timestamp
	_, err := reader.Resolve(c, r.Reference)
	if !errors.Is(err, archive.ErrNoOriginal) {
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

// checkAll checks items on all cores, and returns the findings in their order.
func checkAll[T any](c *checker, items []T, check func(T) (*Finding, error)) (findings []Finding, err error) {
	results := make([]*Finding, len(items))
	workers, ctx := errgroup.WithContext(c.ctx)
	for worker, count := 0, runtime.GOMAXPROCS(0); worker < count; worker++ {
		workers.Go(func() (err error) {
			for i := worker; i < len(items) && err == nil; i += count {
				if err = ctx.Err(); err == nil {
					results[i], err = check(items[i])
				}
			}
			return err
		})
	}
	err = workers.Wait()
	for _, f := range results {
		if f != nil {
			findings = append(findings, *f)
		}
	}
	return findings, err
}
