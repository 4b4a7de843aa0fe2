package wiki

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"sitewarc/archive/disk"
	"sitewarc/archive/layout"
	"sitewarc/archive/site"
	"sitewarc/resume"
)

// workspace is the directory <output>.sitewarc beside an output that is no site. It
// holds the output's lock and a run's temporary files. It outlasts the run only to keep
// a log of failures, a takedown list, or revisions that are not in their XML file yet.
type workspace struct {
	dir    string
	unlock func() error
}

func workspaceOf(output string) *workspace {
	return &workspace{dir: filepath.Clean(output) + ".sitewarc"}
}

// lockWorkspace makes its caller the only writer of an output.
func lockWorkspace(fsys disk.FS, output string) (ws *workspace, err error) {
	ws = workspaceOf(output)
	if ws.unlock, err = Lock(fsys, filepath.Join(ws.dir, "lock")); err != nil {
		return nil, fmt.Errorf("%s: %w", output, err)
	}
	return ws, nil
}

// claimWorkspace locks an output, and clears what an earlier run left.
func claimWorkspace(fsys disk.FS, output string) (*workspace, error) {
	ws, err := lockWorkspace(fsys, output)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(os.RemoveAll(ws.temp()), fsys.Remove(ws.failures()), fsys.MkdirAll(ws.temp())); err != nil {
		return nil, errors.Join(err, ws.release())
	}
	return ws, nil
}

func (ws *workspace) temp() string     { return filepath.Join(ws.dir, "tmp") }
func (ws *workspace) queue() string    { return filepath.Join(ws.temp(), "queue.sqlite") }
func (ws *workspace) journal() string  { return filepath.Join(ws.dir, "revisions.sqlite") }
func (ws *workspace) failures() string { return filepath.Join(ws.dir, "failures.jsonl") }

// logFailures writes the log that a site would keep.
func (ws *workspace) logFailures(fsys disk.FS, state *resume.DB) error {
	return fsys.Replace(ws.failures(), func(w io.Writer) error {
		enc := json.NewEncoder(w)
		enc.SetEscapeHTML(false)
		for failure, err := range state.Failures() {
			if err == nil {
				err = enc.Encode(site.FailureOf(failure))
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (ws *workspace) release() error {
	err := errors.Join(os.RemoveAll(ws.temp()), ws.unlock())
	_ = os.Remove(ws.dir) // it stays if it holds anything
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
