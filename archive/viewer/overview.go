package viewer

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"sitewarc/archive/layout"
	"sitewarc/archive/site"
)

const sitesPerPage = 12

type overviewPage struct {
	Sites      []siteView
	Count      int
	Damaged    []error
	PassedOver []layout.Passed
	Live       bool // the page will soon be out of date
	Pager      pager
}

// A siteView is a site, or all the files that belong to none.
type siteView struct {
	siteName
	Files    int
	Running  bool
	Summary  *summary      // nil while it is being made
	Status   *site.Status  // likewise, and for loose files
	problems problemCounts // likewise
	Err      error
	Advice   Advice
	stale    bool
}

func (s *Server) overview(r request) (any, error) {
	wait, cancel := context.WithTimeout(r.ctx, figuresWait)
	defer cancel()
	p := overviewPage{Count: len(r.reader.Sites), Damaged: r.reader.Damaged, PassedOver: r.reader.PassedOver}
	sites, next := nameSites(r.reader.Sites), ""
	if i := slices.Index(r.reader.Sites, r.cursor()); i > 0 {
		sites = sites[i:]
	}
	if len(sites) > sitesPerPage {
		sites, next = sites[:sitesPerPage], sites[sitesPerPage].Dir
	}
	for _, name := range sites {
		p.Sites = append(p.Sites, s.viewSite(wait, name))
	}
	if files := r.reader.Files; len(files) > 0 && next == "" {
		summary, current, err := s.figures.looseSummary(wait, files)
		p.Sites = append(p.Sites, siteView{
			siteName: siteName{Name: "WARC files"}, Files: len(files), Summary: summary, Err: err, stale: !current,
		})
	}
	p.Live = slices.ContainsFunc(p.Sites, func(v siteView) bool { return v.Running || v.stale })
	p.Pager = r.pager("/", next)
	return p, nil
}

func (s *Server) viewSite(wait context.Context, name siteName) siteView {
	status, statusCurrent, statusErr := s.figures.status(wait, name.Dir)
	problems, problemsCurrent, problemsErr := s.figures.problems(wait, name.Dir)
	summary, summaryCurrent, summaryErr := s.figures.summary(wait, name.Dir)
	return siteView{
		siteName: name, Running: layout.Dir(name.Dir).IsBeingWritten(), Summary: summary, Status: status, problems: problems,
		Advice: s.opts.Advice,
		Err:    errors.Join(summaryErr, cmp.Or(statusErr, problemsErr)), stale: !statusCurrent || !problemsCurrent || !summaryCurrent,
	}
}

// A siteName is what a page calls a site.
type siteName struct {
	Dir, Name string
	Parent    string // as much of the path above it as tells it from others of that name
}

func nameSites(dirs []string) []siteName {
	paths, endings := make([][]string, len(dirs)), map[string]int{}
	for i, dir := range dirs {
		if abs, err := filepath.Abs(dir); err == nil { // PATH may be "."
			dir = abs
		}
		paths[i] = strings.Split(dir, string(filepath.Separator))
		for start := range paths[i] {
			endings[filepath.Join(paths[i][start:]...)]++
		}
	}
	names := make([]siteName, len(dirs))
	for i, parts := range paths {
		last := len(parts) - 1
		start := last
		for start > 0 && endings[filepath.Join(parts[start:]...)] > 1 {
			start--
		}
		names[i] = siteName{dirs[i], parts[last], strings.Join(parts[start:last], string(filepath.Separator))}
	}
	return names
}

// Browse returns the address of the folder that holds the site's first page.
func (v siteView) Browse() string {
	if v.Summary == nil {
		return "/browse"
	}
	return trailOf(v.Summary.Home.URL).Last().Folder.Link()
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

// Problems returns the site's lists that the overview names.
func (v siteView) Problems() []problemList { return siteLists(v.Dir, v.problems, v.Status) }

type collectionView struct {
	Name            layout.Collection
	Captures, Bytes int64
	X, Width        string // of its part of the site's size
}

// Collections returns the site's collections, laid side by side.
func (v siteView) Collections() (views []collectionView) {
	before, all := int64(0), v.Status.Totals.Bytes
	for _, c := range layout.Collections() {
		h := v.Status.Collections[c]
		if v.Summary != nil { // so that they add up to the figure above them
			h.Captures = v.Summary.ByCollection[c]
		}
		views = append(views, collectionView{c, h.Captures, h.Bytes, percent(before, all), percent(h.Bytes, all)})
		before += h.Bytes
	}
	return views
}
