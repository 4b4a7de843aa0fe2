package reader

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"sitewarc/archive/layout"
)

// A Follower keeps a [Reader] up to date with the captures and sites that runs add,
// and with takedowns. It is safe for concurrent use.
type Follower struct {
	// Patience is how long a Reader is handed out before the disk is looked at
	// again. Set it before the first use.
	Patience time.Duration

	paths []string

	looking sync.Mutex
	looked  time.Time
	version string // of the sites, from just before the current Reader was opened

	mu      sync.Mutex
	current *sharedReader
}

// A sharedReader is closed by the last of its users, of whom the Follower is one.
type sharedReader struct {
	*Reader
	users atomic.Int64
}

func share(r *Reader) *sharedReader {
	s := &sharedReader{Reader: r}
	s.users.Add(1)
	return s
}

func (s *sharedReader) release() {
	if s.users.Add(-1) == 0 {
		_ = s.Close() // it was only read
	}
}

// Follow opens paths as [Open] does. The caller must close the Follower.
func Follow(ctx context.Context, paths ...string) (*Follower, error) {
	inputs, err := layout.FindInputs(paths...)
	if err != nil {
		return nil, err
	}
	version := SitesVersion(inputs.Sites...)
	r, err := Open(ctx, paths...)
	if err != nil {
		return nil, err
	}
	return &Follower{Patience: time.Second, paths: paths, looked: time.Now(), version: version, current: share(r)}, nil
}

// SitesVersion returns a string that changes whenever a new [Reader] of the sites might
// give other captures: when a run publishes some, when it ends or is killed, and at a takedown.
func SitesVersion(sites ...string) string {
	var version strings.Builder
	for _, site := range sites {
		dir := layout.Dir(site)
		running, files := dir.IsBeingWritten(), []string{dir.Removed()}
		series := dir.Series()
		for _, c := range layout.Collections() {
			warcs, sidecars, _ := series.CollectionFiles(c) // opening the site reports it
			files = append(files, sidecars...)
			if !running { // a run's WARCs grow all the time, but only its sidecars are read
				files = append(files, warcs...)
			}
		}
		fmt.Fprintln(&version, site, running, FilesVersion(files...))
	}
	return version.String()
}

// FilesVersion returns a string that changes when one of the files does.
func FilesVersion(paths ...string) string {
	var version strings.Builder
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			fmt.Fprintln(&version, path, info.Size(), info.ModTime().UnixNano())
		}
	}
	return version.String()
}

// Reader returns the newest Reader, which stays open and unchanged until the
// caller calls release.
func (f *Follower) Reader(ctx context.Context) (r *Reader, release func()) {
	if f.looking.TryLock() { // whoever comes meanwhile makes do with the old one
		if time.Since(f.looked) >= f.Patience {
			f.refresh(ctx)
			f.looked = time.Now()
		}
		f.looking.Unlock()
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.current.users.Add(1)
	return f.current.Reader, f.current.release
}

// refresh keeps the old Reader if no new one can be opened, as while a command
// is moving files. The next look tries again.
func (f *Follower) refresh(ctx context.Context) {
	old := f.current
	inputs, err := layout.FindInputs(f.paths...)
	if err != nil {
		return
	}
	version := SitesVersion(inputs.Sites...)
	if version == f.version && slices.Equal(inputs.Files, old.Files) && slices.Equal(inputs.PassedOver, old.PassedOver) {
		return
	}
	r, err := Open(ctx, f.paths...)
	if err != nil {
		return
	}
	f.mu.Lock()
	f.current, f.version = share(r), version
	f.mu.Unlock()
	old.release()
}

// Close lets the Reader close once its users have released it. No call of
// [Follower.Reader] may follow.
func (f *Follower) Close() {
	f.looking.Lock() // for good
	f.current.release()
}
