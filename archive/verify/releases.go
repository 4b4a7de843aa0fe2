package verify

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"sitewarc/archive/disk"
	"sitewarc/archive/layout"
)

// checkReleases holds each release against its checksums and its predecessor.
func (s *siteCheck) checkReleases() error {
	s.sumsChecked[s.dir] = true
	for _, missing := range s.series.Missing {
		s.report(finding(Lost, missing.Path, "%v", missing.Cause))
	}
	s.superseded = s.series.Superseded()
	for _, path := range slices.Sorted(maps.Keys(s.superseded)) {
		if disk.Exists(path) {
			found := finding(Note, path, "the file is superseded, as it holds captures that were taken down")
			found.Remedy = Delete
			s.report(found)
		}
	}
	for _, path := range s.series.Unlisted() {
		s.report(finding(Mismatch, path, "the file is surplus: its release does not list it, so move it out of that folder"))
	}
	for _, release := range s.series.Releases {
		list := filepath.Join(string(release.Dir), layout.SumsName)
		if !disk.Exists(list) {
			s.report(finding(Lost, list, "the file is missing"))
			continue
		}
		err := errors.Join(s.checkSums(string(release.Dir)), s.checkPredecessor(release), s.checkSignature(string(release.Dir)))
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *siteCheck) checkPredecessor(release layout.Release) error {
	if s.layout.IsRelease() {
		return nil // it is checked on its own
	}
	if release.Dir != s.layout.ReleaseDir(release.Number) {
		s.report(finding(Mismatch, string(release.Dir), "the folder holds release %d", release.Number))
		return nil
	}
	before := filepath.Join(string(s.layout.ReleaseDir(release.Number-1)), layout.SumsName)
	switch sum, err := layout.SumOf(s.ctx, before); {
	case errors.Is(err, fs.ErrNotExist): // this is the first, or that one has been reported
	case err != nil:
		return err
	case sum != release.Predecessor:
		s.report(finding(Mismatch, before, "the list is not the one that release %d was made to follow", release.Number))
	}
	return nil
}

// checkSignature checks that of a folder's list of checksums, if signers were given.
func (g *group) checkSignature(dir string) error {
	if g.Signers == nil {
		return nil
	}
	list, listErr := os.ReadFile(filepath.Join(dir, layout.SumsName))
	signed, err := os.ReadFile(filepath.Join(dir, layout.SignatureName))
	switch err = errors.Join(listErr, err); {
	case errors.Is(err, fs.ErrNotExist):
		g.report(finding(Untrusted, dir, "it is not signed: it has no %s with a %s", layout.SumsName, layout.SignatureName))
	case err != nil:
		return err
	default:
		if err := g.Signers.Check(list, signed); err != nil {
			g.report(finding(Untrusted, dir, "%v", err))
		}
	}
	return nil
}

// ErrNotSignable is the cause when signers are given for what has no signature.
var ErrNotSignable = errors.New("only releases are signed")

// checkSignable keeps signers from seeming to vouch for records that no signature covers.
func checkSignable(inputs layout.Inputs) error {
	for _, path := range slices.Concat(inputs.Files, inputs.Sites) {
		if len(layout.Dir(path).Series().Releases) == 0 {
			return &fs.PathError{Op: "check the signature of", Path: path, Err: ErrNotSignable}
		}
	}
	return nil
}
