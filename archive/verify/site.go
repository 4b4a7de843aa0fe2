package verify

import (
	"fmt"
	"path/filepath"
	"strings"

	"sitewarc/archive/capture"
	"sitewarc/archive/layout"
	"sitewarc/archive/reader"
	"sitewarc/cdxj"
	"sitewarc/resume"
)

// A siteCheck is the check of one site directory, working or packed.
type siteCheck struct {
	group
	layout   layout.Dir
	sidecars map[layout.Collection][]string
	byName   map[fileName]*file
	state    *resume.DB // nil if there is none to compare
	listings *listingComparison
	missing  map[fileName]bool // WARCs that have been reported as gone
	// unkeyedPosts counts the replies to methods other than GET whose index lines lack the method.
	unkeyedPosts int
}

// A fileName is how sidecars and the state know a WARC.
type fileName struct {
	collection layout.Collection
	name       string // without ".open"
}

func nameOf(c layout.Collection, path string) fileName {
	return fileName{c, strings.TrimSuffix(filepath.Base(path), layout.OpenSuffix)}
}

// newSiteCheck lists the files of a site, and reads none of them yet.
func (c *checker) newSiteCheck(dir string) (*siteCheck, error) {
	s := &siteCheck{
		group: group{checker: c, dir: dir, repairable: true}, layout: layout.Dir(dir),
		sidecars: map[layout.Collection][]string{}, byName: map[fileName]*file{}, missing: map[fileName]bool{},
	}
	s.live, s.series = s.layout.IsBeingWritten(), s.layout.Series()
	s.repairable = len(s.series.Releases) == 0
	var err error
	if s.takedowns, err = s.layout.ReadTakedowns(); err != nil {
		return nil, err
	}
	for _, collection := range layout.Collections() {
		warcs, sidecars, err := layout.CollectionFiles(dir, collection)
		if err != nil {
			return nil, err
		}
		s.sidecars[collection] = sidecars
		for _, path := range warcs {
			if err := s.addFile(reader.Place{Path: path, Site: dir, Collection: collection}); err != nil {
				return nil, err
			}
			if n := len(s.files); n > 0 && s.files[n-1].Path == path && s.byName[nameOf(collection, path)] == nil {
				s.byName[nameOf(collection, path)] = s.files[n-1]
			}
			if layout.IsPackedForm(path) {
				s.repairable = false
			}
		}
	}
	return s, nil
}

func (s *siteCheck) check() error {
	s.live = s.live || s.layout.IsBeingWritten()
	if s.live {
		return s.checkLive()
	}
	closeState, err := s.openState()
	if err != nil {
		return err
	}
	defer closeState()
	if err := s.compareFilesWithState(); err != nil {
		return err
	}
	s.listings = newListingComparison()
	defer s.listings.Close()
	reader, err := s.checkRecords(s.expectListed)
	if err != nil {
		return err
	}
	defer reader.Close()
	for _, step := range []func() error{
		s.readSidecars, s.readState, s.reportDifferences, s.reportUnkeyedPosts,
		func() error { return s.checkTree(reader) },
		s.checkCopySums,
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// checkLive checks a site that a run is writing to. Only its records stay as they are meanwhile.
func (s *siteCheck) checkLive() error {
	f := finding(Note, s.dir, "a run is writing to this site, so its indexes, state and capture tree were not checked")
	f.Remedy = Wait
	s.report(f)
	s.sumsChecked[s.dir] = true
	reader, err := s.checkRecords(nil)
	if err != nil {
		return err
	}
	return reader.Close()
}

// expectListed tells the comparison what the sidecars and the state should say of a record.
func (s *siteCheck) expectListed(f *file, rec resume.Record) error {
	if rec.SURT != "" && !f.noSidecar {
		if cdxj.HasMethod(rec.SURT) {
			s.unkeyedPosts++
		}
		if err := s.listings.add(f, rec.Offset, sidecarListing, fromRecord, lineHash(capture.LineOf(rec))); err != nil {
			return err
		}
	}
	if f.state == nil || rec.Offset >= f.state.Size {
		return nil
	}
	return s.listings.add(f, rec.Offset, stateListing, fromRecord, stateHash(rec, f.state.Imported))
}

// reportDifferences reports, once for each file, where its records and their listings disagree.
func (s *siteCheck) reportDifferences() error {
	differences, err := s.listings.differences()
	for _, d := range differences {
		f := s.files[d.file]
		mismatch := func(problem string) {
			s.report(finding(Mismatch, f.Path, "%s %s of this file, the first of them here", problem, records(d.count)).at(d.first, 0))
		}
		switch {
		case d.listing == stateListing:
			f.stateIsWrong = true
			mismatch("the state is wrong about")
		case d.wrong > 0:
			mismatch("the indexes are wrong about")
		case s.awaitsSidecar(f):
			s.reportUnfinished(finding(Note, f.Path, "the indexes do not yet list %s of this file", records(d.count)))
		default:
			mismatch("the indexes leave out")
		}
	}
	return err
}

// reportUnkeyedPosts reports replies to POST that an index lists as replies to GET, as other
// tools and earlier releases do. It is only a note, since nothing is damaged.
func (s *siteCheck) reportUnkeyedPosts() error {
	if s.unkeyedPosts > 0 && s.repairable {
		f := finding(Note, s.dir, "the indexes do not tell %s of POST replies from replies to GET", records(s.unkeyedPosts))
		f.Remedy = Rebuild
		s.report(f)
	}
	return nil
}

// awaitsSidecar reports whether a run stopped before it had indexed all of f.
func (s *siteCheck) awaitsSidecar(f *file) bool {
	if s.state == nil {
		return f.open()
	}
	return f.state == nil || !f.state.Sealed || !f.state.Published
}

func records(n int) string {
	if n == 1 {
		return "1 record"
	}
	return fmt.Sprintf("%d records", n)
}

// reportMissing reports a WARC that is gone, once.
func (s *siteCheck) reportMissing(name fileName, listedBy string) {
	if !s.missing[name] && len(s.series.Releases) == 0 { // a release's checksums name it
		s.missing[name] = true
		path := filepath.Join(s.layout.Archive(name.collection), name.name)
		s.report(finding(Lost, path, "the file is missing, though %s lists it", listedBy))
	}
}
