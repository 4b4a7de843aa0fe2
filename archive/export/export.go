// Package export turns archives back into plain files.
//
// [Export] writes the captures of an [reader.Reader] as a tree of files, as
// their text, as a site that browses offline or as a WACZ package. [Convert]
// copies a capture tree into UTF-8. Whatever must be known of all captures at
// once, such as their names, is sorted and searched on disk.
package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"sitewarc/archive/reader"
)

// Format is a form of export.
type Format string

// The formats.
const (
	Tree Format = "tree" // host/path/file, with text in UTF-8
	Text Format = "text" // the same, with only each page's title and visible text
	Site Format = "site" // a copy that browses from file://
	WACZ Format = "wacz" // one file for ReplayWeb.page
)

// Options say what [Export] writes.
type Options struct {
	Format    Format
	Output    string // a directory, or for WACZ a file
	Selection reader.Selection
	Raw       bool   // in a Tree, keep text in its own charset
	Force     bool   // write into a directory that is not empty, or over a file
	Software  string // name and version, for a WACZ's manifest

	// Failed is told of each capture that cannot be read, which is left out, and
	// of each of which a WACZ holds only the first segment.
	Failed func(reader.Capture, error)
	// Progress, unless nil, is kept up to date.
	Progress *Progress
}

// A Report says what [Export] wrote.
type Report struct {
	Written int   `json:"written"` // files, or the records of a WACZ
	Bytes   int64 `json:"bytes"`
	Failed  int   `json:"failed"`
	Missing int   `json:"missing"` // URLs that a site's pages need and the archive lacks
	// Undecoded counts the files in which some bytes became U+FFFD.
	Undecoded int `json:"undecoded"`
	// Truncated counts the captures of which only the start was written.
	Truncated int `json:"truncated"`
}

// ErrNothingSelected is returned, and nothing written, if no capture is selected.
var ErrNothingSelected = errors.New("no capture matches")

// Export writes the selected captures. An error means that the output is not
// complete, and then it has no manifest.
func Export(ctx context.Context, r *reader.Reader, o Options) (Report, error) {
	if err := o.CheckOutput(); err != nil {
		return Report{}, err
	}
	for _, site := range r.Sites { // a host's folder in the output could be the site directory itself
		if err := checkNoOverlap(o.Output, site); err != nil {
			return Report{}, err
		}
	}
	o.Progress = cmp.Or(o.Progress, new(Progress))
	scratch, err := os.MkdirTemp("", "sitewarc-export-")
	if err != nil {
		return Report{}, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	j := &job{Options: o, reader: r, scratch: scratch}
	if err := j.checkSelection(); err != nil {
		return Report{}, err
	}
	switch o.Format {
	case Tree, Text:
		err = j.writeFolder(ctx, &treeFormat{j})
	case Site:
		err = j.writeFolder(ctx, newSiteFormat(j))
	case WACZ:
		err = j.writeWACZ(ctx)
	default:
		err = fmt.Errorf("unknown format %q", o.Format)
	}
	return j.report, err
}

// A job is one export under way.
type job struct {
	Options
	reader  *reader.Reader
	scratch string // a temporary directory
	codec   captureCodec
	report  Report
}

func (j *job) selected() reader.Captures { return j.reader.Select(j.Selection, j.reader.All()) }

func (j *job) checkSelection() error {
	for _, err := range j.selected() {
		return err
	}
	return ErrNothingSelected
}

// tolerate counts a capture that could not be read, and returns any other error,
// which ends the export.
func (j *job) tolerate(c reader.Capture, err error) error {
	if lost, ok := errors.AsType[unreadable](err); ok {
		j.fail(c, lost.error)
		return nil
	}
	return err
}

func (j *job) fail(c reader.Capture, err error) {
	j.report.Failed++
	if j.Failed != nil {
		j.Failed(c, err)
	}
}

// unreadable marks an error as the fault of one capture, not of the output.
type unreadable struct{ error }

// A captureReader marks the errors of reading a capture as [unreadable].
type captureReader struct{ r io.Reader }

func (s captureReader) Read(p []byte) (int, error) {
	n, err := s.r.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = unreadable{err}
	}
	return n, err
}
