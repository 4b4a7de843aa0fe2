package viewer

import (
	"context"
	"fmt"
	"sync"
	"time"

	"sitewarc/archive/layout"
	"sitewarc/archive/reader"
	"sitewarc/archive/site"
)

// figuresWait is how long a page waits for its figures. Those that take longer are
// filled in when the page next refreshes itself.
const figuresWait = 400 * time.Millisecond

// figureCache keeps the costly figures of each site. Its methods return them as [lazy.get] does.
type figureCache struct {
	ctx         context.Context
	archive     *reader.Follower
	summarizing sync.Mutex // one summary at a time leaves cores for the pages

	mu     sync.Mutex
	bySite map[string]*figures // "" is for the files that belong to no site
}

type figures struct {
	summary  lazy[summary]
	status   lazy[site.Status]
	problems lazy[problemCounts]
}

type problemCounts = map[site.ProblemKind]int64

func newFigureCache(ctx context.Context, f *reader.Follower) *figureCache {
	return &figureCache{ctx: ctx, archive: f, bySite: map[string]*figures{}}
}

func (fc *figureCache) of(dir string) *figures {
	fc.mu.Lock()
	defer fc.mu.Unlock()
	if fc.bySite[dir] == nil {
		fc.bySite[dir] = &figures{}
	}
	return fc.bySite[dir]
}

// summary opens the site on its own, since a capture that two sites hold counts in both.
func (fc *figureCache) summary(wait context.Context, dir string) (*summary, bool, error) {
	return fc.of(dir).summary.get(wait, reader.SitesVersion(dir), func() (*summary, error) {
		fc.summarizing.Lock()
		defer fc.summarizing.Unlock()
		r, err := reader.Open(fc.ctx, dir)
		if err != nil {
			return nil, err
		}
		defer r.Close()
		return summarize(fc.ctx, r, r.All())
	})
}

// looseSummary is of the files that belong to no site.
func (fc *figureCache) looseSummary(wait context.Context, files []string) (*summary, bool, error) {
	return fc.of("").summary.get(wait, reader.FilesVersion(files...), func() (*summary, error) {
		r, release := fc.archive.Reader(fc.ctx)
		defer release()
		return summarize(fc.ctx, r, func(yield func(reader.Capture, error) bool) {
			for c, err := range r.All() {
				if (err != nil || c.Site == "") && !yield(c, err) {
					return
				}
			}
		})
	})
}

func (fc *figureCache) status(wait context.Context, dir string) (*site.Status, bool, error) {
	return fc.of(dir).status.get(wait, stateVersion(dir), func() (*site.Status, error) {
		status, err := site.ReadStatus(dir)
		if err != nil {
			return nil, err
		}
		return &status, nil
	})
}

func (fc *figureCache) problems(wait context.Context, dir string) (problemCounts, bool, error) {
	counts, current, err := fc.of(dir).problems.get(wait, stateVersion(dir), func() (*problemCounts, error) {
		counts, err := site.CountProblems(layout.Dir(dir))
		return &counts, err
	})
	if counts == nil {
		return nil, current, err
	}
	return *counts, current, err
}

// stateVersion returns a string that changes when a site's status may have.
func stateVersion(dir string) string {
	l := layout.Dir(dir)
	return fmt.Sprint(reader.SitesVersion(dir), reader.FilesVersion(l.Report(), l.State(), l.State()+"-wal"))
}
