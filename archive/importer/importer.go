// Package importer adds other tools' WARC and ARC files, and plain files, to a site.
//
// A WARC record keeps its bytes. Whatever the site has already is left out, which
// is also how an import that was killed goes on.
package importer

import (
	"context"
	"errors"
	"time"

	"sitewarc/archive/capture"
	"sitewarc/archive/layout"
	"sitewarc/archive/site"
)

// A batch shares the cost of its syncs.
const (
	maxBatch      = 512
	maxBatchBytes = 16 << 20
)

// Observer follows an import. It is called on the goroutine that started it.
type Observer interface {
	// Progress counts bytes of input.
	Progress(done, total int64)
	// Failed names a source of which something could not be taken.
	Failed(path string, err error)
	Notice(text string)
}

// Summary says what an import did.
type Summary struct {
	Site        string                    `json:"site"`
	Files       int                       `json:"files"`
	Added       int                       `json:"added"` // captures, revisits included
	Collections map[layout.Collection]int `json:"collections"`
	Revisits    int                       `json:"revisits"`
	Known       int                       `json:"known"`      // captures that the site had already
	Orphans     int                       `json:"orphans"`    // revisits added without their original
	TakenDown   int                       `json:"taken_down"` // captures added from WARCs although a takedown covers them
	Withheld    int                       `json:"withheld"`   // captures left out because they were taken down
	Removed     int                       `json:"removed"`    // captures taken out because a source has taken them down
	Takedowns   []Takedown                `json:"takedowns,omitempty"`
	Refused     int                       `json:"refused"` // plain files that cannot have their date
	Damaged     int                       `json:"damaged"` // ranges that could not be taken
	BytesLost   int64                     `json:"bytes_lost"`
	Written     int64                     `json:"bytes_written"`
}

// importer fills one site.
type importer struct {
	site     *site.Site
	observer Observer
	summary  Summary
	losses   lossLog
	// takedowns is the lists of the sources. The site does not take over all their lines.
	takedowns []*layout.TakedownList

	batch      []pending
	batchBytes int64
}

// pending is an entry that waits to be committed.
type pending struct {
	*capture.Entry
	capture, revisit, takenDown bool
	orphan                      string // describes a revisit that has no original
}

// into opens a site, lets fill add to it, and leaves a report of the run.
func into(ctx context.Context, dir string, opts site.Options, observer Observer, fill func(*importer) error) (Summary, error) {
	opts.Importing = true
	site, err := site.Open(ctx, dir, opts)
	if err != nil {
		return Summary{}, err
	}
	im := &importer{site: site, observer: observer, summary: Summary{Site: dir, Collections: map[layout.Collection]int{}}}
	if err = site.BeginRun(); err == nil {
		err = fill(im)
		err = errors.Join(err, im.commit(), im.losses.close()) // what was read is kept, even after an interrupt
		if err == nil {
			err = site.CatchUpOrphans()
		}
		site.EndRun(im.report(err))
	}
	return im.summary, errors.Join(err, site.Close(ctx), ctx.Err())
}

func (im *importer) report(err error) site.Run {
	s, run := im.summary, im.site.LastReport().Run
	run.Discovered, run.Downloaded, run.Revisits = s.Added+s.Known, s.Added-s.Revisits, s.Revisits
	run.Failed, run.BytesWritten = s.Damaged+s.Refused, s.Written
	run.Complete, run.FinishedAt = err == nil && run.Failed == 0, time.Now().UTC().Truncate(time.Second)
	if err != nil {
		run.Error = err.Error()
	}
	return run
}

// add takes over an entry, and commits when enough have gathered.
func (im *importer) add(p pending) error {
	im.batch, im.batchBytes = append(im.batch, p), im.batchBytes+p.Receipt().Bytes
	if len(im.batch) < maxBatch && im.batchBytes < maxBatchBytes {
		return nil
	}
	return im.commit()
}

func (im *importer) commit() error {
	batch := im.batch
	im.batch, im.batchBytes = nil, 0
	if len(batch) == 0 {
		return nil
	}
	entries := make([]*capture.Entry, len(batch))
	for i, p := range batch {
		entries[i] = p.Entry
	}
	err := im.site.Commit(entries, nil)
	for _, p := range batch {
		if err == nil {
			im.count(p)
		}
		_ = p.Close() // the temporary folder is emptied anyway
	}
	return err
}

// maxOrphansNamed keeps a crawl that was deduplicated against another from filling the screen.
const maxOrphansNamed = 20

func (im *importer) count(p pending) {
	s, receipt := &im.summary, p.Receipt()
	s.Written += receipt.Bytes
	switch {
	case !p.capture:
	case receipt.Duplicate:
		s.Known++
	default:
		s.Added++
		s.Collections[p.Collection()]++
		if p.revisit {
			s.Revisits++
		}
		if p.takenDown {
			s.TakenDown++
		}
		if p.orphan != "" {
			s.Orphans++
			if s.Orphans <= maxOrphansNamed {
				im.observer.Notice(p.orphan)
			}
		}
	}
}
