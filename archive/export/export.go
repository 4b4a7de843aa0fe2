// Package export turns archives back into plain files.
//
// [Export] writes the captures of a [reader.Reader] as a tree of files, as
// their text, as a site that browses offline or is hosted, as a WACZ package, as a
// WARC or as lines of JSON. [Convert] copies a capture tree into UTF-8. Whatever must
// be known of all captures at once, such as their names, is sorted and searched on disk.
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
	Tree  Format = "tree"  // host/path/file, with text in UTF-8
	Text  Format = "text"  // the same, with only each page's title and visible text
	Site  Format = "site"  // a copy that browses from file://
	WACZ  Format = "wacz"  // one file for ReplayWeb.page
	WARC  Format = "warc"  // one WARC without revisits, and its index
	JSONL Format = "jsonl" // a line of JSON for each capture
)

// IsFolder reports whether the format is a directory of files, not one file.
func (f Format) IsFolder() bool { return f == Tree || f == Text || f == Site }

// Options say what [Export] writes.
type Options struct {
	Format    Format
	Output    string    // a file, or if the format is a folder, a directory or a *.zip
	Stream    io.Writer // for JSONL; unless nil, it takes the place of Output
	Selection reader.Selection
	Raw       bool   // in a Tree, keep text in its own charset
	Force     bool   // write into a directory that is not empty, or over a file
	Software  string // name and version, for a WACZ or a WARC to state

	BaseURL       string // where a Site will be hosted; empty for one that browses from file://
	LinkToWayback bool   // in a Site, links to pages that it lacks lead to the Wayback Machine
	// MainPage is the URL of the home page of a Site or a WACZ. Title and
	// Description are a WACZ's. Each is worked out from the pages if it is empty.
	MainPage, Title, Description string

	// Failed is told of each capture that cannot be read, which is left out, and
	// of each that could be exported only in part.
	Failed func(reader.Capture, error)
	// Progress, unless nil, is kept up to date.
	Progress *Progress
}

// A Report says what [Export] wrote.
type Report struct {
	Written int   `json:"written"` // files, or the captures in one file
	Bytes   int64 `json:"bytes"`
	Failed  int   `json:"failed"`
	Missing int   `json:"missing"` // URLs that a site's pages need and the archive lacks
	// NeedScripts counts a site's pages that show almost nothing without their scripts.
	NeedScripts int `json:"need_scripts,omitempty"`
	// Undecoded counts the files in which some bytes became U+FFFD.
	Undecoded int `json:"undecoded"`
	// Truncated counts the captures of which only the start was written.
	Truncated int `json:"truncated"`
	// TakenDown counts the files of earlier exports that were deleted because of a takedown.
	TakenDown int `json:"taken_down,omitempty"`
	// MainPage is the URL of the home page of a hosted site or a WACZ.
	MainPage string `json:"main_page,omitempty"`
	// Unlisted counts the pages for which a WACZ's main list had no room.
	Unlisted int `json:"unlisted,omitempty"`
}

// ErrNothingSelected is returned, and nothing written, if no capture is selected.
var ErrNothingSelected = errors.New("no capture matches")

// Export writes the selected captures. An error means that the output is not
// complete, and then it has no manifest.
func Export(ctx context.Context, r *reader.Reader, o Options) (Report, error) {
	if err := cmp.Or(o.CheckOutput(), o.checkInputs(r.Inputs)); err != nil {
		return Report{}, err
	}
	o.Progress = cmp.Or(o.Progress, new(Progress))
	scratch, err := os.MkdirTemp("", "sitewarc-export-")
	if err != nil {
		return Report{}, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	j := &job{Options: o, reader: r, scratch: scratch}
	if err := cmp.Or(j.followTakedowns(ctx), j.checkSelection(), j.checkMainPage()); err != nil {
		return j.report, err
	}
	switch o.Format {
	case Tree, Text:
		err = j.writeFolder(ctx, &treeFormat{j})
	case Site:
		err = j.writeFolder(ctx, newSiteFormat(j))
	case WACZ:
		err = j.writeWACZ(ctx)
	case WARC:
		err = j.writeWARC(ctx)
	case JSONL:
		err = j.writeJSONL(ctx)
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
