// Package recompress stores finished WARCs more tightly: in place, or as a copy
// in one of four forms.
//
// It works on record bytes, so the uncompressed stream comes out identical. A
// new file gets its name only after it has been read back and compared.
package recompress

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"sitewarc/archive/container"
	"sitewarc/archive/disk"
	"sitewarc/archive/layout"
)

// Form is how a file's records are compressed.
type Form string

// The forms.
const (
	Gzip  Form = "gzip"  // a member for each record, as pywb needs
	Zstd  Form = "zstd"  // a frame for each record, after a dictionary
	Solid Form = "solid" // a pack of all of a collection's WARCs, in zstd blocks that are read in place
	Max   Form = "max"   // such a pack in the smallest form, for cold storage
)

func (f Form) isPack() bool { return f == Solid || f == Max }

func (f Form) ending() string {
	switch f {
	case Gzip:
		return ".gz"
	case Max:
		return container.MaxEnding
	}
	return ".zst"
}

// Options say what to make.
type Options struct {
	To          Form
	Output      string              // "" to work in place
	Collections []layout.Collection // if any, the only ones
	FS          disk.FS
}

// Causes for which a caller can give advice.
var (
	// ErrNeedsOutput says that what was asked for cannot be done in place.
	ErrNeedsOutput = errors.New("only a copy can be made")
	// ErrNoCollections says that collections were chosen from a loose file.
	ErrNoCollections = errors.New("is not in a site, so it has no collections")
	// ErrWorkingSite says that the output folder is a site with a state.
	ErrWorkingSite = errors.New("is a working site")
	// ErrIncomplete says that the site has lost records.
	ErrIncomplete = errors.New("the copy is incomplete")
)

// Observer follows the work.
type Observer interface {
	// Progress counts bytes of input.
	Progress(done, total int64)
	// Failed names a file that was left as it is.
	Failed(path string, err error)
	Notice(text string)
}

// Sizes sums up the files that were written.
type Sizes struct {
	Files        int   `json:"files"`
	Before       int64 `json:"bytes_before"`
	After        int64 `json:"bytes_after"`
	Uncompressed int64 `json:"bytes_uncompressed"`
}

func (s *Sizes) add(other Sizes) {
	s.Files += other.Files
	s.Before += other.Before
	s.After += other.After
	s.Uncompressed += other.Uncompressed
}

// Summary says what was done. Files outside a site count only in the total.
type Summary struct {
	Sizes
	Collections map[layout.Collection]Sizes `json:"collections"`
	Skipped     int                         `json:"skipped"` // done by an earlier run
	Failed      int                         `json:"failed"`
}

// run is one call of Run.
type run struct {
	Options
	observer Observer
	total    int64
	done     int64
	summary  Summary
	packs    map[string]*packFile // the packs among the sources, by path
}

// Run recompresses the sites and files that paths lead to. A file that is at fault
// goes to the observer, and does not stop the others.
func Run(ctx context.Context, paths []string, opts Options, observer Observer) (Summary, error) {
	r := newRun(opts, observer)
	inputs, err := layout.FindInputs(paths...)
	for _, passed := range inputs.PassedOver {
		observer.Notice(passed.String())
	}
	for _, unreadable := range inputs.Unreadable {
		r.fail(unreadable.Path, unreadable.Err)
	}
	switch {
	case err != nil:
	case opts.Output != "":
		err = r.copyAll(ctx, paths, inputs)
	case opts.To != Gzip:
		err = fmt.Errorf("pywb cannot read the %s form, so %w", opts.To, ErrNeedsOutput)
	default:
		err = r.inPlace(ctx, inputs)
	}
	return r.summary, err
}

// Pack stores some of a site's WARCs, as [layout.Dir.LatestWARCs] gives them, in the folder
// opts.Output. They go where a site has them, with their indexes and a list of checksums,
// to which [layout.OpenSums] can add. Manifests are the caller's to write.
func Pack(ctx context.Context, warcs []layout.WARC, opts Options, observer Observer) (Summary, error) {
	r := newRun(opts, observer)
	b := &batch{dir: opts.Output}
	for _, w := range warcs {
		if err := r.addSource(b, w, layout.Dir(b.dir).Archive(w.Collection)); err != nil {
			return r.summary, err
		}
	}
	err := r.copyBatch(ctx, b)
	return r.summary, err
}

func newRun(opts Options, observer Observer) *run {
	summary := Summary{Collections: map[layout.Collection]Sizes{}}
	return &run{Options: opts, observer: observer, summary: summary, packs: map[string]*packFile{}}
}

func (r *run) wants(c layout.Collection) bool {
	return len(r.Collections) == 0 || slices.Contains(r.Collections, c)
}

// advance notes that src has been dealt with up to offset.
func (r *run) advance(src *source, offset int64) {
	r.done += offset - src.counted
	src.counted = offset
	r.observer.Progress(r.done, r.total)
}

// refusal is an error that concerns one file only.
type refusal struct{ error }

func refuse(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }

// fail counts a file for which the request cannot be met.
func (r *run) fail(path string, err error) {
	r.summary.Failed++
	r.observer.Failed(path, err)
}

// settle counts how a file ended: skipped if it has no sizes. It returns only
// an error that must end the run.
func (r *run) settle(src *source, sizes Sizes, err error) error {
	r.advance(src, src.size)
	if _, refused := errors.AsType[refusal](err); refused {
		r.fail(src.Path, err)
		return nil
	}
	switch {
	case err != nil:
		return err
	case sizes.Files == 0:
		r.summary.Skipped++
	default:
		r.summary.add(sizes)
		if src.Collection != "" {
			sizes.add(r.summary.Collections[src.Collection])
			r.summary.Collections[src.Collection] = sizes
		}
	}
	return nil
}
