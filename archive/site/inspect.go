package site

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"sitewarc/archive/layout"
	"sitewarc/archive/reader"
	"sitewarc/resume"
)

// Inspect reads a site that has no state, such as a gzip copy, into a temporary
// one, and leaves its directory untouched. The Site may only be asked about its
// records, and release takes the place of its Close.
func Inspect(ctx context.Context, dir string) (_ *Site, release func() error, err error) {
	s := &Site{Locked: &layout.Locked{Dir: layout.Dir(dir)}, reader: &reader.Reader{}}
	if err := s.CheckOurs(); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", dir, err)
	}
	temp, err := os.MkdirTemp("", "sitewarc-state-*")
	if err != nil {
		return nil, nil, err
	}
	if s.state, err = resume.Open(filepath.Join(temp, "state.sqlite")); err != nil {
		return nil, nil, errors.Join(err, os.RemoveAll(temp))
	}
	release = func() error { return errors.Join(s.reader.Close(), s.state.Close(), os.RemoveAll(temp)) }
	if err := s.adoptSealed(ctx); err != nil {
		return nil, nil, errors.Join(err, release())
	}
	return s, release, nil
}

// adoptSealed is the part of a start that changes nothing but the state.
func (s *Site) adoptSealed(ctx context.Context) error {
	if err := s.loadTakedowns(); err != nil {
		return err
	}
	files, err := s.survey()
	for _, f := range files {
		if strings.HasSuffix(f.path, layout.OpenSuffix) {
			return s.NeedsRepair(fmt.Errorf("%s was never sealed", f.path))
		}
		if err := s.adopt(ctx, f); err != nil {
			return err
		}
	}
	return err
}
