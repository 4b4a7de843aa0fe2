// Package recompress stores finished WARCs more tightly: in place, or as a copy
// in one of three forms.
//
// It works on record bytes, so the uncompressed stream comes out identical. A
// new file gets its name only after it has been read back and compared.
package recompress

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"sitewarc/archive/disk"
	"sitewarc/archive/layout"
)

// Form is how a file's records are compressed.
type Form string

// The forms.
const (
	Gzip  Form = "gzip"  // a member for each record, as pywb needs
	Zstd  Form = "zstd"  // a frame for each record, after a dictionary
	Solid Form = "solid" // one zstd frame, with no random access
)

// Options say what to make.
type Options struct {
	To          Form
	Output      string              // "" to work in place
	Collections []layout.Collection // if any, the only ones
	FS          disk.FS
}

// Observer follows the work. It is called from several goroutines.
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
	done     atomic.Int64

	mu      sync.Mutex
	summary Summary
}

// source is a file to recompress.
type source struct {
	path       string
	collection layout.Collection // "" outside a site
	size       int64
	target     string // the path of its copy
	counted    int64  // towards the progress
}

// Run recompresses the sites and files that paths lead to. A file that is at fault
// goes to the observer, and does not stop the others.
func Run(ctx context.Context, paths []string, opts Options, observer Observer) (Summary, error) {
	r := &run{Options: opts, observer: observer, summary: Summary{Collections: map[layout.Collection]Sizes{}}}
	inputs, err := layout.FindInputs(paths...)
	for _, passed := range inputs.PassedOver {
		observer.Notice(passed.String())
	}
	switch {
	case err != nil:
	case opts.Output != "":
		err = r.copyAll(ctx, paths, inputs)
	case opts.To != Gzip:
		err = fmt.Errorf("pywb cannot read the %s form, so it is only made as a copy; name a folder with --output DIR", opts.To)
	default:
		err = r.inPlace(ctx, inputs)
	}
	return r.summary, err
}

func (r *run) wants(c layout.Collection) bool {
	return len(r.Collections) == 0 || slices.Contains(r.Collections, c)
}

// newSource also adds the file to the total.
func (r *run) newSource(path string, c layout.Collection) (*source, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	r.total += info.Size()
	return &source{path: path, collection: c, size: info.Size()}, nil
}

// advance notes that src has been dealt with up to offset.
func (r *run) advance(src *source, offset int64) {
	r.observer.Progress(r.done.Add(offset-src.counted), r.total)
	src.counted = offset
}

// refusal is an error that concerns one file only.
type refusal struct{ error }

func refuse(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }

// fail counts a file for which the request cannot be met.
func (r *run) fail(path string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.summary.Failed++
	r.observer.Failed(path, err)
}

// settle counts how a file ended: skipped if it has no sizes. It returns only
// an error that must end the run.
func (r *run) settle(src *source, sizes Sizes, err error) error {
	r.advance(src, src.size)
	if _, refused := errors.AsType[refusal](err); refused {
		r.fail(src.path, err)
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case err != nil:
		return err
	case sizes.Files == 0:
		r.summary.Skipped++
	default:
		r.summary.add(sizes)
		if src.collection != "" {
			sizes.add(r.summary.Collections[src.collection])
			r.summary.Collections[src.collection] = sizes
		}
	}
	return nil
}
