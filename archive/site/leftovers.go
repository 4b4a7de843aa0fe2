package site

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"sitewarc/archive/capture"
	"sitewarc/archive/container"
	"sitewarc/archive/disk"
	"sitewarc/archive/layout"
	"sitewarc/archive/record"
	"sitewarc/resume"
)

// A leftover is an earlier form of one of the site's WARCs, which a backup or a mirror
// has put beside it: an edition that was replaced, or the file before it was sealed.

// pairEditions returns one file for each WARC. It has the replacement that a crash left
// beside it, if any, and its leftovers. A file that only awaits deletion is left out.
func pairEditions(files []*foundWARC) ([]*foundWARC, error) {
	replaced := map[string]bool{}
	for _, f := range files {
		replaced[f.Replaces] = true
	}
	var lines [][]*foundWARC
	byLine := map[layout.Edition]int{} // an index into lines
	for _, f := range slices.DeleteFunc(files, func(f *foundWARC) bool { return replaced[f.Name] }) {
		edition, ours := layout.EditionOf(f.Name)
		line := layout.Edition{Stem: edition.Stem, Salvages: edition.Salvages}
		if i, seen := byLine[line]; ours && seen {
			lines[i] = append(lines[i], f)
		} else {
			byLine[line], lines = len(lines), append(lines, []*foundWARC{f})
		}
	}
	paired := make([]*foundWARC, len(lines))
	for i, editions := range lines {
		var err error
		if paired[i], err = chooseEdition(editions); err != nil {
			return nil, err
		}
	}
	return paired, nil
}

// chooseEdition returns the edition that the state knows, or else the one before the
// latest, so that the switch to that is made as it would be after a crash.
func chooseEdition(editions []*foundWARC) (*foundWARC, error) {
	editionOf := func(f *foundWARC) layout.Edition { e, _ := layout.EditionOf(f.path); return e }
	slices.SortFunc(editions, func(a, b *foundWARC) int { return editionOf(a).Compare(editionOf(b)) })
	last := len(editions) - 1
	i := slices.IndexFunc(editions, func(f *foundWARC) bool { return f.ID != 0 })
	if i < 0 {
		i = last
		if i > 0 && !editionOf(editions[i-1]).Open {
			i--
		}
	}
	chosen := editions[i]
	for j, f := range editions {
		if j != i && (j > i+1 || f.ID != 0 || editionOf(f) == editionOf(chosen) || f.Collection != chosen.Collection) {
			return nil, fmt.Errorf("%s and %s are two editions of one WARC; move away the one that was copied in", chosen.path, f.path)
		}
		if j < i {
			chosen.leftovers = append(chosen.leftovers, f.path)
		} else if j > i {
			chosen.successor = f.path
		}
	}
	return chosen, nil
}

func (s *Site) deleteLeftovers(ctx context.Context, f *foundWARC) error {
	for _, path := range f.leftovers {
		deleted, err := DeleteLeftover(ctx, s.opts.FS, path, f.path, s.takedowns)
		if err == nil && !deleted {
			err = s.NeedsRepair(fmt.Errorf("%s is an earlier form of %s, but holds captures that cannot be read there", path, f.path))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// DeleteLeftover deletes the WARC at path, unless that would lose something: its
// successor must be sound, and hold each of its captures that no takedown covers.
func DeleteLeftover(ctx context.Context, fsys disk.FS, path, successor string, takedowns *layout.TakedownList) (deleted bool, err error) {
	lacking := map[string]bool{} // by WARC-Record-ID
	err = eachCapture(ctx, path, true, func(rec resume.Record) {
		rec.Collection = filepath.Base(filepath.Dir(filepath.Dir(path)))
		if !takedowns.Covers(layout.SubjectOf(rec)) {
			lacking[rec.RecordID] = true
		}
	})
	if err == nil {
		err = eachCapture(ctx, successor, false, func(rec resume.Record) { delete(lacking, rec.RecordID) })
	}
	if _, damaged := errors.AsType[*record.DamageError](err); damaged || err == nil && len(lacking) > 0 {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return true, deleteWARC(fsys, path)
}

func eachCapture(ctx context.Context, path string, pastDamage bool, use func(resume.Record)) error {
	f, err := container.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	scanner := container.Scanner[resume.Record]{
		Visit: capture.DescribeRecord,
		Emit: func(rec resume.Record, _ container.Span) error {
			if capture.IsVersion(&rec) {
				use(rec)
			}
			return nil
		},
	}
	if pastDamage {
		scanner.Damaged = func(container.Span, error) error { return nil }
	}
	return scanner.Scan(ctx, f, 0)
}

// linkTarget returns the file that a WARC is a symbolic link to, as when it was moved
// to another disk. It returns "" for a plain file.
func linkTarget(path string) string {
	if _, err := os.Readlink(path); err != nil {
		return ""
	}
	target, err := filepath.EvalSymlinks(path)
	if err == nil {
		target, _ = filepath.Abs(target) // "" on failure
	}
	return target
}

// deleteWARC deletes a WARC durably. For a symbolic link, the file goes too.
func deleteWARC(fsys disk.FS, path string) error {
	for _, name := range []string{linkTarget(path), path} {
		if name == "" {
			continue
		}
		if err := fsys.Remove(name); err != nil {
			return err
		}
		if err := fsys.SyncDir(filepath.Dir(name)); err != nil {
			return err
		}
	}
	return nil
}
