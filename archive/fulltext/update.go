package fulltext

import (
	"context"
	"errors"
	"slices"
	"syscall"

	"github.com/klauspost/compress/zstd"

	"sitewarc/archive/parallel"
	"sitewarc/archive/reader"
)

// Progress says how many captures have been indexed, of those found to be new so far.
type Progress struct{ Done, Total int64 }

// An Observer is told how bringing an index up to date goes. Its methods are called
// from several goroutines.
type Observer interface {
	Progress(Progress)
	// Failed reports a capture that cannot be read. Each later search reports it again.
	Failed(reader.Capture, error)
	// Damaged reports a part of a file that is no record.
	Damaged(error)
	Notice(text string)
}

// An updater brings indexes up to date.
type updater struct {
	observer Observer
	progress Progress
}

// update adds the captures that an index lacks. If it has any that its source has
// not, the error is errRebuild.
func (u *updater) update(ctx context.Context, ix *index) error {
	stamp, err := ix.stamp() // first, so that what a run adds meanwhile changes it
	if err != nil {
		return err
	}
	var indexed string
	if err := ix.db.QueryRowContext(ctx, "SELECT stamp FROM about").Scan(&indexed); err != nil {
		return err
	}
	if indexed == stamp {
		return u.repeatProblems(ctx, ix)
	}
	takedowns, err := takedownDigest(ix.Inputs) // before the reader, which hides what the list names
	if err != nil {
		return err
	}
	r, err := reader.Open(ctx, ix.paths()...)
	if err != nil {
		return err
	}
	defer r.Close()
	held, err := ix.loadContents(ctx)
	if err != nil {
		return err
	}
	added, err := held.compare(ctx, r)
	if err != nil {
		return err
	}
	if err := ix.setCache(buildingCache); err != nil {
		return err
	}
	u.progress.Total += added
	b := builder{updater: u, contents: held, reader: r, batch: &batch{db: ix.db}}
	err = b.start(takedowns)
	if err == nil && added > 0 {
		err = b.addCaptures(ctx)
	}
	if err == nil && !b.tryAgain {
		err = b.batch.execute("UPDATE about SET stamp = ?", stamp)
	}
	if err != nil && ctx.Err() == nil {
		return errors.Join(err, b.batch.rollback())
	}
	// An interruption keeps the work done. The index stays open while those of other sites are built.
	return errors.Join(err, b.batch.commit(), ix.setCache(queryCache))
}

// repeatProblems reports again what an unchanged source kept out of its index.
func (u *updater) repeatProblems(ctx context.Context, ix *index) error {
	var c reader.Capture
	var message string
	return ix.each(ctx, []any{&c.URL, &c.Timestamp, &message}, func() error {
		u.report(c, errors.New(message))
		return nil
	}, "SELECT url, timestamp, message FROM problems")
}

func (u *updater) report(c reader.Capture, problem error) {
	if c.URL == "" {
		u.observer.Damaged(problem)
	} else {
		u.observer.Failed(c, problem)
	}
}

// A builder adds new captures to one index.
type builder struct {
	*updater
	*contents
	reader   *reader.Reader
	encoder  *zstd.Encoder
	batch    *batch
	tryAgain bool // a problem may go away although the source's files stay the same
}

// start marks the index as unfinished, and replaces its problems with those that the reader has met.
func (b *builder) start(takedowns string) error {
	if err := b.batch.execute("DELETE FROM problems; UPDATE about SET stamp = '', takedowns = ?", takedowns); err != nil {
		return err
	}
	for _, damage := range b.reader.Damaged {
		if err := b.addProblem(reader.Capture{}, damage); err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) addProblem(c reader.Capture, problem error) error {
	b.report(c, problem)
	if _, fromSystem := errors.AsType[syscall.Errno](problem); fromSystem {
		b.tryAgain = true
	}
	return b.batch.execute("INSERT INTO problems VALUES (?, ?, ?)", c.URL, c.Timestamp, problem.Error())
}

// An addition is a capture that the index lacks.
type addition struct {
	reader.Capture
	fingerprint, payload int64
	folder               string
	first                bool // no earlier capture has its payload
}

// smallText bounds the texts that are read ahead, many at a time. Larger ones are read alone.
const smallText = 1 << 20

func (b *builder) addCaptures(ctx context.Context) (err error) {
	b.encoder, err = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(smallText))
	if err != nil {
		return err
	}
	b.observer.Progress(b.progress)
	return parallel.Pipeline[addition, *text]{
		Work: func(a addition) *text {
			if a.first {
				if t, err := readText(b.reader, a.Capture, smallText, b.encoder); err == nil && !t.cut {
					return t
				}
			}
			return nil
		},
		Emit: b.add,
	}.Run(ctx, b.additions)
}

func (b *builder) additions(yield func(addition, error) bool) {
	for c, err := range b.reader.All() {
		if err != nil {
			yield(addition{}, err)
			return
		}
		if !mayHaveText(c) {
			continue
		}
		a := addition{Capture: c, fingerprint: fingerprint(c), payload: hash(c.PayloadID())}
		if _, held := slices.BinarySearch(b.fingerprints, a.fingerprint); held {
			continue
		}
		a.first, a.folder = b.claim(a.payload), reader.FolderOf(a.URL)
		if !yield(a, nil) {
			return
		}
	}
}

// add indexes a capture, and its payload if that is new. t is its text, if that was read ahead.
func (b *builder) add(a addition, t *text) (err error) {
	b.progress.Done++
	b.observer.Progress(b.progress)
	row := b.rowOf(a.payload)
	if row == unread {
		if t == nil {
			if t, err = readText(b.reader, a.Capture, MaxText, b.encoder); err != nil {
				return b.addProblem(a.Capture, err)
			}
		}
		if row, err = b.batch.addText(t); err != nil {
			return err
		}
		b.setRow(a.payload, row)
	}
	if a.IsRevisit() && a.Status == 0 {
		a.Capture, _ = b.reader.Describe(a.Capture) // without its original, it stays a success
	}
	return b.batch.addCapture(a, row)
}
