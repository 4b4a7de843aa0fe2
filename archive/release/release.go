// Package release publishes a site as a series of folders that never change, each
// with only what the earlier ones lack. Package layout reads such a series as one site.
//
// A release is built in a hidden folder and gets its number by one rename, so a run that
// is killed leaves no part of one. Start at [Publish].
package release

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"sitewarc/archive/disk"
	"sitewarc/archive/layout"
	"sitewarc/archive/reader"
	"sitewarc/archive/signature"
)

// Options say what to publish, and where.
type Options struct {
	Output      string              // the series' folder
	Collections []layout.Collection // if any, the only ones to add to
	AllowLogins bool                // publish what was saved with credentials
	Key         *signature.Key      // nil to leave the release unsigned
	Software    string
	FS          disk.FS

	// Pack stores WARCs in dir as a copy of a site has them, and lists them in its checksums.
	Pack func(ctx context.Context, warcs []layout.WARC, dir string) error
}

// Summary says what was published.
type Summary struct {
	Number     int      `json:"release"` // 0 if nothing was new
	Path       string   `json:"path,omitempty"`
	WARCs      int      `json:"warcs"`
	URLs       int      `json:"urls"`
	Files      int      `json:"files"`      // that hold the WARCs, which a pack makes fewer
	Bytes      int64    `json:"bytes"`      // of those files
	Takedowns  int      `json:"takedowns"`  // new lines of the takedown list
	Superseded []string `json:"superseded"` // paths of the files that this release replaces
	Signed     bool     `json:"signed"`
}

// Publish adds a release of the one site that path leads to, unless nothing is new.
func Publish(ctx context.Context, path string, opts Options) (Summary, error) {
	site, err := findSite(path)
	if err != nil {
		return Summary{}, err
	}
	output := layout.Dir(filepath.Clean(opts.Output))
	if err := checkOutput(site, output); err != nil {
		return Summary{}, err
	}
	temp, unlock, err := layout.LockCopy(opts.FS, string(output))
	if err != nil {
		return Summary{}, err
	}
	defer unlock()
	series := output.Series()
	if len(series.Missing) > 0 {
		return Summary{}, fmt.Errorf("%w; the next release depends on it, so restore it first", series.Missing[0])
	}
	captures, err := openWhole(ctx, string(site))
	if err != nil {
		return Summary{}, err
	}
	defer captures.Close()
	if err := captures.CheckPurged(); err != nil {
		return Summary{}, err
	}
	p := &plan{site: site, captures: captures, series: series, collections: opts.Collections}
	if err := p.fill(ctx); err != nil || p.isEmpty() {
		return Summary{Superseded: []string{}}, err
	}
	if len(p.warcs) > 0 && !opts.AllowLogins {
		if err := checkNoLogins(site); err != nil {
			return Summary{}, err
		}
	}
	number := len(series.Releases) + 1
	b := &builder{Options: opts, plan: p, Release: layout.Release{
		Number: number, Created: time.Now().UTC().Truncate(time.Second), Software: opts.Software,
		Dir: layout.Dir(filepath.Join(temp, "unfinished")),
	}}
	if err := os.RemoveAll(string(b.Dir)); err != nil { // what a killed run left
		return Summary{}, err
	}
	summary, err := b.build(ctx)
	if err != nil {
		return Summary{}, err
	}
	summary.Number, summary.Path = number, string(output.ReleaseDir(number))
	return summary, opts.FS.Rename(string(b.Dir), summary.Path)
}

// findSite refuses a site that is not whole, since a release cannot be corrected.
func findSite(path string) (layout.Dir, error) {
	inputs, err := layout.FindInputs(path)
	switch {
	case err != nil:
		return "", err
	case len(inputs.Sites) == 0:
		return "", fmt.Errorf("%s: %w", path, ErrNoSite)
	case len(inputs.Sites) > 1:
		return "", fmt.Errorf("%s holds %d sites, and each needs a series of its own; name one, such as %s", path, len(inputs.Sites), inputs.Sites[0])
	}
	site := layout.Dir(inputs.Sites[0])
	if site.IsBeingWritten() {
		return "", fmt.Errorf("%s: %w", site, layout.ErrLocked)
	}
	gaps, err := site.Gaps()
	if len(gaps) > 0 {
		err = site.NeedsRepair(gaps[0])
	}
	return site, err
}

// LoginsError refuses a site that holds replies to requests with credentials.
type LoginsError struct {
	Site  string
	Hosts []string
}

func (e *LoginsError) Error() string { return e.Site + " holds pages that were saved with a login" }

func checkNoLogins(site layout.Dir) error {
	hosts, err := site.ReadLogins()
	if len(hosts) > 0 {
		return &LoginsError{string(site), hosts}
	}
	return err
}

// openWhole opens a reader that misses no capture.
func openWhole(ctx context.Context, path string) (*reader.Reader, error) {
	r, err := reader.Open(ctx, path)
	if err == nil && len(r.Damaged) > 0 {
		return nil, errors.Join(r.Damaged[0], r.Close())
	}
	return r, err
}

// ErrNoSite is the cause when a path leads only to loose files.
var ErrNoSite = errors.New("it holds no site directory")

// checkOutput takes a series, or a folder that holds no records yet.
func checkOutput(site, output layout.Dir) error {
	if disk.IsWithin(string(output), string(site)) {
		return fmt.Errorf("%s is inside the site %s; name another folder", output, site)
	}
	if layout.Dir(filepath.Dir(string(output))).IsSeries() {
		return fmt.Errorf("%s is inside a series of releases; name the folder that holds them all", output)
	}
	if _, err := layout.FindInputs(string(output)); err == nil && !output.IsSeries() {
		return fmt.Errorf("%s holds records that are no series of releases; name another folder", output)
	}
	return nil
}
