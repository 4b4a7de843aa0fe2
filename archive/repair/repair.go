// Package repair mends a site directory from its WARCs alone.
//
// It deletes nothing that may be a last copy: a damaged WARC, and a body that no
// sound record holds, move to lost+found. It may be killed and run again; until
// it has finished, other writers refuse the site.
package repair

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"sitewarc/archive/disk"
	"sitewarc/archive/layout"
	"sitewarc/archive/site"
	"sitewarc/cdxj"
	"sitewarc/resume"
)

// Loss is a part of a WARC whose records are gone.
type Loss struct {
	File   string `json:"file"`
	Offset int64  `json:"offset"`
	Length int64  `json:"length"`
	Reason string `json:"reason"`
}

// Result says what a repair found and did.
type Result struct {
	Site     string `json:"site"`
	Captures int64  `json:"captures"` // that the site holds now
	Losses   []Loss `json:"losses"`
	Orphans  int    `json:"orphans"`  // revisits taken out because their original is lost
	Salvaged int    `json:"salvaged"` // WARCs replaced by their sound records
	Bodies   int    `json:"bodies"`   // moved to lost+found
	Queued   int    `json:"queued"`   // items that the next run fetches
	Removed  int    `json:"removed"`  // captures that were taken down, and that a backup had brought back
}

// Lost reports whether any record was lost.
func (r Result) Lost() bool { return len(r.Losses) > 0 || r.Orphans > 0 }

// siteRepair is one repair.
type siteRepair struct {
	layout.Dir
	opts      site.Options
	result    Result
	takedowns *layout.TakedownList
	stamp     string        // sets this repair's names in lost+found apart
	read      func(n int64) // is told of progress, in bytes
}

// Site repairs a site directory, and tells read of each stretch of WARC that it has checked.
func Site(ctx context.Context, dir string, opts site.Options, read func(bytes int64)) (Result, error) {
	locked, err := layout.Lock(opts.FS, dir)
	if err != nil {
		return Result{}, err
	}
	opts.Repairing = true
	m := &siteRepair{Dir: locked.Dir, opts: opts, read: read, stamp: cdxj.Timestamp(time.Now()), result: Result{Site: dir, Losses: []Loss{}}}
	if err := m.repairWARCs(ctx); err != nil {
		return m.result, errors.Join(err, locked.Unlock())
	}
	site, err := site.OpenLocked(ctx, locked, opts)
	if err != nil {
		return m.result, err
	}
	if err := errors.Join(m.finish(ctx, site), site.Close(ctx), ctx.Err()); err != nil {
		return m.result, err
	}
	m.result.Captures = site.LastReport().Totals.Captures
	err = m.sortOldTrees(ctx)
	return m.result, err
}

// repairWARCs leaves only sound WARCs, and a state that knows none of them, so that
// opening the site rebuilds everything.
func (m *siteRepair) repairWARCs(ctx context.Context) error {
	state, err := m.openState()
	if err != nil {
		return err
	}
	defer state.Close()
	if m.takedowns, err = m.ReadTakedowns(); err != nil {
		return err
	}
	files, err := m.examine(ctx, state)
	if err != nil {
		return err
	}
	if err := state.Update(func(tx *resume.Tx) error { return tx.Set(resume.Repairing, 1) }); err != nil {
		return err
	}
	for _, f := range files {
		if f.spare {
			err = m.setEditionAside(ctx, f.path, files)
		} else if len(f.drop) > 0 {
			err = m.salvage(f, state)
		}
		if err != nil {
			return err
		}
	}
	return state.Update((*resume.Tx).ForgetWARCs)
}

// setEditionAside sets a spare edition aside. One from before its WARC was sealed is deleted, if that loses nothing.
func (m *siteRepair) setEditionAside(ctx context.Context, path string, files []*warc) error {
	var kept []string
	for _, f := range files {
		if !f.spare && len(f.drop) == 0 {
			kept = append(kept, f.path)
		}
	}
	if successor := layout.Successor(path, kept); successor != "" && strings.HasSuffix(path, layout.OpenSuffix) {
		if deleted, err := site.DeleteLeftover(ctx, m.opts.FS, path, successor, m.takedowns); deleted || err != nil {
			return err
		}
	}
	m.result.Salvaged++
	return m.setAside(path)
}

// openState keeps the queue and the failures if it can, since they save requests.
func (m *siteRepair) openState() (*resume.DB, error) {
	state, err := resume.Open(m.State())
	if err == nil {
		if err = state.CheckIntegrity(); err == nil {
			return state, nil
		}
		_ = state.Close() // it is about to be set aside
	}
	if !resume.IsCorrupt(err) {
		return nil, err
	}
	for _, suffix := range []string{"-wal", "-shm", "-journal", ""} {
		if err := m.setAside(m.State() + suffix); err != nil && !errors.Is(err, os.ErrNotExist) {
			return nil, err
		}
	}
	return resume.Open(m.State())
}

func (m *siteRepair) finish(ctx context.Context, s *site.Site) (err error) {
	if err = m.requeue(s); err == nil {
		m.result.Removed, err = s.PurgeTakedowns(ctx)
	}
	return err
}

// requeue ends the part of a repair that no other writer may interrupt.
func (m *siteRepair) requeue(site *site.Site) error {
	if site.KeepsTree() {
		if err := m.setTreeAside(); err != nil {
			return err
		}
	}
	err := site.State().Update(func(tx *resume.Tx) (err error) {
		if m.result.Queued, err = tx.RequeueLost(); err != nil {
			return err
		}
		return tx.Set(resume.Repairing, 0)
	})
	if run := site.LastReport().Run; m.result.Lost() || m.result.Queued > 0 {
		run.Complete, run.Queued = false, run.Queued+m.result.Queued
		site.EndRun(run)
	}
	return err
}

// setAside moves a file into lost+found, under its own name if that is free.
func (m *siteRepair) setAside(path string) error {
	if _, err := os.Lstat(path); err != nil {
		return err
	}
	return moveInto(m.opts.FS, path, m.LostAndFound(), filepath.Base(path))
}

// moveInto never replaces what is there.
func moveInto(fs disk.FS, path, dir, name string) error {
	if err := fs.MkdirAll(dir); err != nil {
		return err
	}
	target := filepath.Join(dir, name)
	for n := 2; ; n++ {
		if _, err := os.Lstat(target); errors.Is(err, os.ErrNotExist) {
			break
		} else if err != nil {
			return err
		}
		target = filepath.Join(dir, strconv.Itoa(n)+"-"+name)
	}
	if err := fs.Rename(path, target); err != nil {
		return err
	}
	return fs.SyncDir(filepath.Dir(path))
}
