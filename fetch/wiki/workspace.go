package wiki

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"sitewarc/archive/disk"
	"sitewarc/archive/layout"
)

// workspace is the directory <output>.sitewarc beside a folder or a table. It holds
// their lock and a run's temporary files, and outlasts the run only to keep a log of
// failures.
type workspace struct {
	dir    string
	unlock func() error
}

// claimWorkspace locks an output, and clears what an earlier run left.
func claimWorkspace(fsys disk.FS, output string) (ws *workspace, err error) {
	ws = &workspace{dir: filepath.Clean(output) + ".sitewarc"}
	if ws.unlock, err = Lock(fsys, filepath.Join(ws.dir, "lock")); err != nil {
		return nil, fmt.Errorf("%s: %w", output, err)
	}
	if err := errors.Join(os.RemoveAll(ws.temp()), fsys.Remove(ws.failures()), fsys.MkdirAll(ws.temp())); err != nil {
		return nil, errors.Join(err, ws.release())
	}
	return ws, nil
}

func (ws *workspace) temp() string     { return filepath.Join(ws.dir, "tmp") }
func (ws *workspace) queue() string    { return filepath.Join(ws.temp(), "queue.sqlite") }
func (ws *workspace) failures() string { return filepath.Join(ws.dir, "failures.jsonl") }

func (ws *workspace) release() error {
	err := errors.Join(os.RemoveAll(ws.temp()), ws.unlock())
	_ = os.Remove(ws.dir) // it stays if it holds a log
	return err
}

// Lock makes a file and its directory, and holds the file against other runs until the
// process ends or unlock removes it.
func Lock(fsys disk.FS, path string) (unlock func() error, err error) {
	if err := fsys.MkdirAll(filepath.Dir(path)); err != nil {
		return nil, err
	}
	lock := flock.New(path, flock.SetPermissions(0o666))
	if locked, err := lock.TryLock(); !locked {
		return nil, cmp.Or(err, layout.ErrLocked)
	}
	return func() error {
		// Once unlocked, the file may be another run's. Only Windows cannot remove it
		// sooner, and neither will it remove another's.
		if os.Remove(path) != nil {
			defer func() { _ = os.Remove(path) }()
		}
		return lock.Unlock()
	}, nil
}
