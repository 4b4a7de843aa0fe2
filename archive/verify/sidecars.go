package verify

import (
	"bufio"
	"bytes"
	"errors"
	"path/filepath"

	"sitewarc/archive/layout"
	"sitewarc/cdxj"
)

// readSidecars adds every index line to the comparison, and reports the captures whose
// records are lost.
func (s *siteCheck) readSidecars() error {
	lost := &cappedReporter{group: &s.group}
	for _, c := range layout.Collections() {
		for _, path := range s.sidecars[c] {
			if err := s.readSidecar(c, path, lost); err != nil {
				return err
			}
		}
	}
	lost.finish(s.dir, "captures are lost")
	return nil
}

func (s *siteCheck) readSidecar(c layout.Collection, path string, lost *cappedReporter) error {
	file, err := cdxj.OpenShared(path)
	if err != nil {
		return err
	}
	defer file.Close()
	reported := map[string]bool{}
	reportOnce := func(number int, problem string) {
		if !reported[problem] {
			reported[problem] = true
			s.report(finding(Mismatch, path, "line %d %s", number, problem))
		}
	}
	var previous []byte
	number := 0
	for text, err := range cdxj.Read(file) {
		number++
		if errors.Is(err, bufio.ErrTooLong) {
			reportOnce(number, "is not CDXJ")
			break
		}
		if err = errors.Join(err, s.ctx.Err()); err != nil {
			return err
		}
		if bytes.Compare(text, previous) < 0 {
			reportOnce(number, "is out of order, so lookups miss captures")
		}
		previous = append(previous[:0], text...)
		line, err := cdxj.Parse(text)
		if err != nil {
			reportOnce(number, "is not CDXJ")
			continue
		}
		if f := s.byName[nameOf(c, line.Filename)]; f != nil && line.Filename != filepath.Base(f.Path) && !s.awaitsSidecar(f) {
			reportOnce(number, "names "+line.Filename+", which is now "+filepath.Base(f.Path))
		}
		if err := s.addLine(c, line, lost); err != nil {
			return err
		}
	}
	return nil
}

func (s *siteCheck) addLine(c layout.Collection, line cdxj.Line, lost *cappedReporter) error {
	name := nameOf(c, line.Filename)
	switch f := s.byName[name]; {
	case f == nil:
		s.reportMissing(name, "an index")
	case f.noSidecar: // no reader uses such a line
	case f.isLost(line.Offset):
		lost.report(finding(Lost, f.Path, "the capture of %s at %s is lost", line.URL, line.Timestamp).at(line.Offset, line.Length))
	default:
		if cdxj.HasMethod(line.Key) {
			s.unkeyedPosts--
		}
		return s.listings.add(f, line.Offset, sidecarListing, fromListing, lineHash(line))
	}
	return nil
}
