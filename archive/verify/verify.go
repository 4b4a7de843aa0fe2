// Package verify checks archives and changes nothing. It reads every record,
// resolves every revisit, and compares the records with all that was derived from them:
// sidecars, the state, the capture tree and lists of checksums. Start at [Run].
package verify

import (
	"context"
	"errors"
	"os"

	"sitewarc/archive/layout"
	"sitewarc/archive/reader"
	"sitewarc/archive/signature"
)

// Options ask for further checks.
type Options struct {
	Signers signature.Signers // if any, one of them must have signed each release
}

// Summary counts what was read and found.
type Summary struct {
	Files      int   `json:"files"`
	Records    int64 `json:"records"` // those that are sound
	Bytes      int64 `json:"bytes"`
	Lost       int   `json:"lost"`
	Mismatches int   `json:"mismatches"`
	TakenDown  int   `json:"taken_down"`
	Untrusted  int   `json:"untrusted"`
	Notes      int   `json:"notes"`
}

// Sound reports whether nothing worse than a note was found.
func (s Summary) Sound() bool { return s.Lost+s.Mismatches+s.TakenDown+s.Untrusted == 0 }

// Observer is told how a check goes, on the goroutine that called [Run].
type Observer interface {
	// Progress says how many of the WARCs' bytes have been read.
	Progress(done, total int64)
	Found(Finding)
}

// Run checks the sites and files that paths lead to. Each site is judged on its
// own, and all loose files together. An error means that the check could not be
// finished; damage is not one.
func Run(ctx context.Context, paths []string, opts Options, observer Observer) (Summary, error) {
	inputs, err := layout.FindInputs(paths...)
	if err == nil && opts.Signers != nil {
		err = checkSignable(inputs)
	}
	if err != nil {
		return Summary{}, err
	}
	c := &checker{Options: opts, ctx: ctx, observer: observer, sumsChecked: map[string]bool{}}
	loose := &group{checker: c}
	for _, passed := range inputs.PassedOver {
		loose.report(finding(Note, passed.Path, "passed over: %s", passed.Why))
	}
	for _, unreadable := range inputs.Unreadable {
		loose.reportUnreadable(&file{Place: reader.Place{Path: unreadable.Path}}, errors.Unwrap(unreadable.Err))
	}
	for _, path := range inputs.Files {
		if err := loose.addFile(reader.Place{Path: path}); err != nil {
			return c.summary, err
		}
	}
	var sites []*siteCheck
	for _, dir := range inputs.Sites {
		s, err := c.newSiteCheck(dir)
		if err != nil {
			return c.summary, err
		}
		sites = append(sites, s)
	}
	for _, s := range sites {
		if err := s.check(); err != nil {
			return c.summary, err
		}
	}
	err = loose.checkLoose(paths)
	return c.summary, err
}

// A checker is what all parts of one run share.
type checker struct {
	Options
	ctx         context.Context
	observer    Observer
	summary     Summary
	total       int64           // bytes to read
	sumsChecked map[string]bool // the folders whose SHA256SUMS has been checked or skipped
}

// A group is a set of files in which a revisit's original is looked for. It is either
// one site's files or all the loose files.
type group struct {
	*checker
	files      []*file
	dir        string // the site's directory, or "" for loose files
	repairable bool   // it is a working site, not a copy
	live       bool   // a run is writing to the site
	takedowns  *layout.TakedownList
	series     layout.Series   // with no releases, unless the site is made of some
	superseded map[string]bool // its files that may have been deleted
}

func (g *group) addFile(place reader.Place) error {
	f := &file{Place: place, number: len(g.files)}
	info, err := os.Stat(place.Path)
	if err == nil {
		f.size = info.Size()
	} else if !f.open() { // a run may just have sealed it
		g.reportUnreadable(f, err)
		return nil
	}
	g.files, g.total = append(g.files, f), g.total+f.size
	return nil
}

func (g *group) checkLoose(paths []string) error {
	reader, err := g.checkRecords(nil)
	if err != nil {
		return err
	}
	defer reader.Close()
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			if err := g.checkSums(path); err != nil {
				return err
			}
		}
	}
	return nil
}
