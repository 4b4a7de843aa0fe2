package site

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"

	"sitewarc/archive/capture"
	"sitewarc/archive/disk"
	"sitewarc/archive/layout"
	"sitewarc/archive/reader"
	"sitewarc/resume"
)

// DefaultWARCSize is the size at which a WARC is sealed unless options say otherwise.
const DefaultWARCSize = 1_000_000_000

// Options are the settings of a [Site].
type Options struct {
	Software      string // for warcinfo records, as name/version
	WARCSize      int64
	Tree          *bool // whether to keep the capture tree; nil leaves it as the site has it
	Importing     bool  // the records come from elsewhere; a new site then gets no tree
	Repairing     bool  // the caller is mending what would otherwise be refused
	DeferIndexing bool  // Open leaves the sidecars to the background, as a large one takes seconds
	FS            disk.FS
}

// Site is the one writer of a site directory.
//
// Commit appends entries to WARCs, syncs them, and only then records them in
// the state. Sidecars, the tree and the logs follow the state, in the background
// and at Close. So whatever moment a crash picks, nothing refers to bytes that
// are not durable, and opening the site again finishes what was left.
type Site struct {
	*layout.Locked
	capture.Builder
	opts      Options
	state     *resume.DB
	keepsTree bool
	takedowns *layout.TakedownList

	committing sync.Mutex
	writing    map[layout.Collection]*openWARC // used by Commit and Close only
	started    int                             // WARCs, by this Site

	reading sync.RWMutex   // held for writing while a WARC is renamed
	reader  *reader.Reader // with no index: the state does its lookups

	publishing sync.Mutex
	tree       treeWriter
	report     Report
	fetching   bool          // [Site.BeginRun] has been called
	committed  chan struct{} // wakes the background work
	stop       func()        // ends it and waits

	mu  sync.Mutex
	err error // the first failure to write; nothing is written after it
}

// Open locks a site directory, makes it if need be, and recovers from whatever
// an earlier run left.
func Open(ctx context.Context, dir string, opts Options) (*Site, error) {
	locked, err := layout.Lock(opts.FS, dir)
	if err != nil {
		return nil, err
	}
	return OpenLocked(ctx, locked, opts)
}

// OpenLocked is [Open] for a directory that is locked already. The lock passes to the
// site, and ends if Open fails.
func OpenLocked(ctx context.Context, l *layout.Locked, opts Options) (*Site, error) {
	if opts.WARCSize == 0 {
		opts.WARCSize = DefaultWARCSize
	}
	state, err := resume.Open(l.State())
	if resume.IsCorrupt(err) {
		err = l.NeedsRepair(err)
	}
	if err != nil {
		return nil, errors.Join(err, l.Unlock())
	}
	s := &Site{
		Locked: l, Builder: capture.Builder{TempDir: l.Temp()}, opts: opts, state: state, reader: &reader.Reader{},
		writing: map[layout.Collection]*openWARC{}, committed: make(chan struct{}, 1),
	}
	if err := s.prepare(ctx); err != nil {
		return nil, errors.Join(err, s.release())
	}
	s.startFollowing()
	return s, nil
}

func (s *Site) startFollowing() {
	background, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { s.follow(background) })
	s.stop = func() { cancel(); running.Wait() }
}

func (s *Site) prepare(ctx context.Context) error {
	// They come first, since they say what a replacement of a WARC may lack.
	if err := s.loadTakedowns(); err != nil {
		return err
	}
	if err := s.recover(ctx); err != nil {
		return err
	}
	if err := s.chooseTree(); err != nil {
		return err
	}
	s.report, _ = ReadReport(s.Dir) // a lost report costs only the last run's counts
	if err := layout.WriteSiteConfig(s.opts.FS, string(s.Dir)); err != nil || s.opts.DeferIndexing {
		return err
	}
	return s.publish()
}

// makeFolders also empties the one for temporary files.
func (s *Site) makeFolders() error {
	if err := os.RemoveAll(s.Temp()); err != nil {
		return err
	}
	dirs := []string{s.Temp(), filepath.Dir(s.Report()), filepath.Dir(s.Failures())}
	for _, c := range layout.Collections() {
		dirs = append(dirs, s.Archive(c), s.Indexes(c))
	}
	for _, dir := range dirs {
		if err := s.opts.FS.MkdirAll(dir); err != nil {
			return err
		}
		if err := layout.RemoveUnfinished(s.opts.FS, dir); err != nil {
			return err
		}
	}
	return nil
}

// State returns the site's database.
func (s *Site) State() *resume.DB { return s.state }

// follow keeps the tree close behind the commits, and makes a checkpoint about
// once a minute; sooner at first, so that a new run has something to show.
func (s *Site) follow(ctx context.Context) {
	if s.opts.DeferIndexing {
		s.fail(s.publish())
	}
	interval := 4 * time.Second
	due := time.NewTimer(interval)
	defer due.Stop()
	changed := true
	for err := s.failure(); err == nil; s.fail(err) {
		select {
		case <-ctx.Done():
			return
		case <-s.committed:
			changed = true
			var more bool
			if more, err = s.growTree(); more {
				s.signalCommit()
			}
		case <-due.C:
			if changed {
				changed, err = false, s.checkpoint()
			}
			interval = min(2*interval, time.Minute)
			due.Reset(interval)
		}
	}
}

func (s *Site) signalCommit() {
	select {
	case s.committed <- struct{}{}:
	default:
	}
}

// checkpoint shows readers what has been committed.
func (s *Site) checkpoint() error {
	for _, step := range []func() error{s.publishSidecars, s.syncTree, s.writeLogs} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// Close seals the open WARCs, brings sidecars, tree, logs and manifests up to
// date, and unlocks the site. If ctx ends first, the rest of the tree is left to
// the next run. After a failed write it only unlocks, and returns that error.
func (s *Site) Close(ctx context.Context) error {
	s.stop()
	finishTree := func() (err error) {
		for more := true; more && err == nil; {
			if more, err = s.growTree(); more && ctx.Err() != nil {
				s.report.Complete = false
				break
			}
		}
		return err
	}
	for _, step := range []func() error{s.sealAll, s.mergeSidecars, finishTree, s.checkpoint, s.writeManifests} {
		if s.failure() == nil {
			s.fail(step())
		}
	}
	return errors.Join(s.failure(), s.release())
}

func (s *Site) release() error {
	for _, w := range s.writing {
		_ = w.file.Close() // the next start recovers it
	}
	_ = os.RemoveAll(s.Temp()) // as would the next start
	return errors.Join(s.reader.Close(), s.state.Close(), s.Unlock())
}

// fail notes err, unless it is nil or not the first.
func (s *Site) fail(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil {
		s.err = err
	}
}

func (s *Site) failure() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

// IsDiskFull reports whether err comes from a full disk or quota.
func IsDiskFull(err error) bool { return disk.IsFull(err) || resume.IsFull(err) }
