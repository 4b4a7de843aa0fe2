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
	ledger   *ledger
	missing  map[fileName]bool // WARCs that have been reported as gone
	unkeyed  int               // replies to POST and its like, less the index lines that say so
}

// A fileName is how sidecars and the state know a WARC.
type fileName struct {
	collection layout.Collection
	name       string // as it is once sealed
}

func nameOf(c layout.Collection, path string) fileName {
	return fileName{c, strings.TrimSuffix(filepath.Base(path), layout.OpenSuffix)}
}

func (c *checker) surveySite(dir string) (*siteCheck, error) {
	s := &siteCheck{
		group: group{checker: c, dir: dir, repairable: true}, layout: layout.Dir(dir),
		sidecars: map[layout.Collection][]string{}, byName: map[fileName]*file{}, missing: map[fileName]bool{},
	}
	s.live = s.layout.IsBeingWritten()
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
	if s.live = s.live || s.layout.IsBeingWritten(); s.live {
		return s.checkLive()
	}
	closeState, err := s.openState()
	if err != nil {
		return err
	}
	defer closeState()
	if err := s.pairFiles(); err != nil {
		return err
	}
	s.ledger = newLedger()
	defer s.ledger.Close()
	reader, err := s.checkRecords(s.enter)
	if err != nil {
		return err
	}
	defer reader.Close()
	for _, step := range []func() error{
		s.readSidecars, s.readState, s.balance, s.noteUnkeyed,
		func() error { return s.checkTree(reader) },
		s.checkPackedSums,
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// checkLive checks only the records, since all else changes meanwhile.
func (s *siteCheck) checkLive() error {
	f := finding(Note, s.dir, "a run is writing to this site, so its indexes, state and capture tree were not checked")
	f.Remedy = Wait
	s.report(f)
	s.summed[s.dir] = true
	reader, err := s.checkRecords(nil)
	if err != nil {
		return err
	}
	return reader.Close()
}

// enter notes what the sidecars and the state should say of a sound record.
func (s *siteCheck) enter(f *file, rec resume.Record) error {
	if rec.SURT != "" && !f.solid {
		if cdxj.HasMethod(rec.SURT) {
			s.unkeyed++
		}
		if err := s.ledger.add(f, rec.Offset, inSidecar, fact, lineSum(capture.LineOf(rec))); err != nil {
			return err
		}
	}
	if f.state == nil || rec.Offset >= f.state.Size {
		return nil
	}
	return s.ledger.add(f, rec.Offset, inState, fact, recordSum(rec, f.state.Imported))
}

// balance reports, once for each file, where facts and claims differ.
func (s *siteCheck) balance() error {
	differences, err := s.ledger.differences()
	for _, d := range differences {
		f := s.files[d.file]
		switch {
		case d.book == inState:
			f.disagrees = true
			s.report(finding(Mismatch, f.Path, "the state is wrong about %s of this file, the first of them here", records(d.count)).at(d.first, 0))
		case d.wrong > 0:
			s.report(finding(Mismatch, f.Path, "the indexes are wrong about %s of this file, the first of them here", records(d.count)).at(d.first, 0))
		case s.awaitsSidecar(f):
			s.unfinished(finding(Note, f.Path, "the indexes do not yet list %s of this file", records(d.count)))
		default:
			s.report(finding(Mismatch, f.Path, "the indexes leave out %s of this file, the first of them here", records(d.count)).at(d.first, 0))
		}
	}
	return err
}

// noteUnkeyed tells of replies to POST that an index lists as replies to GET, as other
// tools and earlier releases do. That is no damage, but a rebuild improves on it.
func (s *siteCheck) noteUnkeyed() error {
	if s.unkeyed > 0 && s.repairable {
		f := finding(Note, s.dir, "the indexes do not tell %s of POST replies from replies to GET", records(s.unkeyed))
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
func (s *siteCheck) reportMissing(name fileName, witness string) {
	if !s.missing[name] {
		s.missing[name] = true
		s.report(finding(Lost, filepath.Join(s.layout.Archive(name.collection), name.name), "the file is missing, though %s lists it", witness))
	}
}
