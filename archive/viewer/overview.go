package viewer

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"sitewarc/archive/layout"
	"sitewarc/archive/site"
)

const (
	sitesPerPage = 12
	// overviewWait is how long the overview waits for its figures. Those that
	// take longer are filled in when the page next refreshes itself.
	overviewWait = 400 * time.Millisecond
)

type overviewPage struct {
	Sites   []siteView
	Count   int
	Damaged []error
	Live    bool // the page will soon be out of date
	Pager   pager
}

// A siteView is a site, or all the files that belong to none.
type siteView struct {
	Name, Dir string
	Files     int
	Running   bool
	Census    *census      // nil while it is being taken
	Status    *site.Status // likewise, and for loose files
	Err       error
	stale     bool
}

func (s *Server) overview(r request) (any, error) {
	wait, cancel := context.WithTimeout(r.ctx, overviewWait)
	defer cancel()
	p := overviewPage{Count: len(r.reader.Sites), Damaged: r.reader.Damaged}
	sites, next := r.reader.Sites, ""
	if i := slices.Index(sites, r.cursor()); i > 0 {
		sites = sites[i:]
	}
	if len(sites) > sitesPerPage {
		sites, next = sites[:sitesPerPage], sites[sitesPerPage]
	}
	for _, dir := range sites {
		p.Sites = append(p.Sites, s.viewSite(wait, dir))
	}
	if files := r.reader.Files; len(files) > 0 && next == "" {
		census, current, err := s.surveys.looseCensus(wait, files)
		p.Sites = append(p.Sites, siteView{Name: "WARC files", Files: len(files), Census: census, Err: err, stale: !current})
	}
	p.Live = slices.ContainsFunc(p.Sites, func(v siteView) bool { return v.Running || v.stale })
	p.Pager = r.pager("/", next)
	return p, nil
}

func (s *Server) viewSite(wait context.Context, dir string) siteView {
	running := layout.Dir(dir).IsBeingWritten()
	status, statusCurrent, statusErr := s.surveys.status(wait, dir, running)
	census, censusCurrent, censusErr := s.surveys.census(wait, dir)
	return siteView{
		Name: siteName(dir), Dir: dir, Running: running, Census: census, Status: status,
		Err: errors.Join(censusErr, statusErr), stale: !statusCurrent || !censusCurrent,
	}
}

func siteName(dir string) string {
	if abs, err := filepath.Abs(dir); err == nil { // PATH may be "."
		dir = abs
	}
	return filepath.Base(dir)
}

// Browse returns the address of the folder that holds the site's first page.
func (v siteView) Browse() string {
	if v.Census == nil || v.Census.Home.URL == "" {
		return "/browse"
	}
	return folderOf(v.Census.Home.URL).Link()
}

// Progress returns the share that is stored of all that is known to be wanted.
func (v siteView) Progress() int64 {
	stored := v.Status.Totals.Captures
	return 100 * stored / max(stored+v.Status.Queued, 1)
}

// SavedShare returns the percentage by which revisits made a working site smaller.
func (v siteView) SavedShare() int64 {
	t := v.Status.Totals
	return 100 * *t.Saved / max(*t.Saved+t.Bytes, 1)
}

type collectionView struct {
	site.Holding
	Name     layout.Collection
	X, Width string // of its part of the site's size
}

// Collections returns the site's collections, laid side by side.
func (v siteView) Collections() (views []collectionView) {
	before, all := int64(0), v.Status.Totals.Bytes
	for _, c := range layout.Collections() {
		h := v.Status.Collections[c]
		views = append(views, collectionView{h, c, percent(before, all), percent(h.Bytes, all)})
		before += h.Bytes
	}
	return views
}
