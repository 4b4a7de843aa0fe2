package viewer

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"sitewarc/archive/layout"
	"sitewarc/archive/reader"
	"sitewarc/archive/site"
	"sitewarc/archive/weburl"
)

// A problemList is one kind of thing that the archive lacks or doubts.
type problemList struct {
	Kind         site.ProblemKind
	Title, About string
	Always       bool // it is named even when it is empty

	Site  string
	Count int64
}

// Link returns the address of the list.
func (l problemList) Link() string {
	return link("/problems", url.Values{"site": {l.Site}, "kind": {string(l.Kind)}})
}

// The kinds that are found by looking at the files, and have no log.
const (
	absentCollections site.ProblemKind = "absent"
	damagedFiles      site.ProblemKind = "damaged"
	passedOverFiles   site.ProblemKind = "passed_over"
)

var (
	siteProblems = []problemList{
		{Kind: site.FailedCaptures, Title: "Failed captures", Always: true,
			About: "These could not be downloaded."},
		{Kind: site.MissingRequisites, Title: "Missing requisites", Always: true,
			About: "Saved pages need these images, styles and scripts, but the source does not have them."},
		{Kind: site.CutURLs, Title: "Left out by a rule",
			About: "A crawl found links to these URLs, and did not follow them."},
		{Kind: site.DoubtfulCaptures, Title: "Doubtful captures",
			About: "These were stored, but may be a login page or an error in place of the page that was asked for."},
		{Kind: site.ShadowedCaptures, Title: "Shadowed captures",
			About: "The source lists these, but serves another capture in their place."},
		{Kind: site.IgnoredRows, Title: "Unusable rows",
			About: "These rows of the source's listing made no sense, so nothing was fetched for them."},
		{Kind: site.ImportLosses, Title: "Lost in importing",
			About: "These parts of imported files were damaged, and were left out."},
		{Kind: absentCollections, Title: "Absent from this copy",
			About: "The site that this copy was made from has more than is here."},
	}
	fileProblems = []problemList{
		{Kind: damagedFiles, Title: "Damaged files",
			About: "These files or records cannot be read, and are left out. sitewarc verify finds all that is damaged."},
		{Kind: passedOverFiles, Title: "Files passed over",
			About: "These may hold captures, but are not being served."},
	}
)

// siteLists returns a site's lists, with their lengths so far as those are known.
func siteLists(dir string, counts problemCounts, status *site.Status) []problemList {
	lists := slices.Clone(siteProblems)
	for i := range lists {
		lists[i].Site, lists[i].Count = dir, counts[lists[i].Kind]
		if lists[i].Count == 0 && status != nil { // a copy may have the report without the logs
			lists[i].Count = map[site.ProblemKind]int64{
				site.FailedCaptures: status.Failed, site.MissingRequisites: status.Missing, absentCollections: int64(len(status.Lacks)),
			}[lists[i].Kind]
		}
	}
	return lists
}

type problemsPage struct {
	Site     siteName   // zero if only loose files are served
	Sites    []siteName // all that there are
	Lists    []problemList
	Shown    problemList
	Advice   string // on what to do about the list that is shown
	Counting bool   // the lengths of the lists are not known yet
	Live     bool   // the page will soon be out of date
	Filter   string
	Rows     []site.Problem
	Pager    pager
}

// problems pages through one list. Its cursor is the number of entries before the page.
func (s *Server) problems(r request) (any, error) {
	p := problemsPage{Sites: nameSites(r.reader.Sites), Filter: strings.TrimSpace(r.Get("q"))}
	var status *site.Status
	if dir := r.Get("site"); dir != "" || len(p.Sites) > 0 {
		i := slices.IndexFunc(p.Sites, func(name siteName) bool { return dir == "" || name.Dir == dir })
		if i < 0 {
			return nil, notFound("No such site is being served.")
		}
		p.Site = p.Sites[i]
		status = s.countProblems(r.ctx, &p)
	}
	for _, list := range fileProblems {
		list.Site, list.Count = p.Site.Dir, int64(len(problemsOfFiles(list.Kind, r.reader, status)))
		list.Always = p.Site.Dir == ""
		p.Lists = append(p.Lists, list)
	}
	kind := site.ProblemKind(r.Get("kind"))
	i := slices.IndexFunc(p.Lists, func(l problemList) bool { return l.Kind == kind || kind == "" && l.Count > 0 })
	if i < 0 && kind != "" {
		return nil, notFound("There is no such list.")
	}
	p.Shown = p.Lists[max(i, 0)]
	if p.Shown.Kind == site.FailedCaptures {
		p.Advice = s.opts.Advice.Failures
	}
	return &p, p.readRows(r, status)
}

// countProblems gives the page its site's lists. It returns the site's status, if that is ready.
func (s *Server) countProblems(ctx context.Context, p *problemsPage) *site.Status {
	wait, cancel := context.WithTimeout(ctx, figuresWait)
	defer cancel()
	counts, countsCurrent, err := s.figures.problems(wait, p.Site.Dir)
	status, statusCurrent, _ := s.figures.status(wait, p.Site.Dir) // the overview reports its error
	p.Lists, p.Counting = siteLists(p.Site.Dir, counts, status), counts == nil && err == nil
	p.Live = !countsCurrent || !statusCurrent || layout.Dir(p.Site.Dir).IsBeingWritten()
	return status
}

func (p *problemsPage) readRows(r request, status *site.Status) error {
	position, _ := strconv.Atoi(r.cursor()) // nonsense gives the first page
	position = max(position, 0)
	next := ""
	for row, err := range p.entries(r.reader, status, position) {
		if err = cmp.Or(err, r.ctx.Err()); err != nil {
			return err
		}
		if weburl.Contains(row.URL+row.File, p.Filter) || weburl.Contains(row.Reason, p.Filter) {
			if len(p.Rows) == rowsPerPage {
				next = strconv.Itoa(position)
				break
			}
			p.Rows = append(p.Rows, row)
		}
		position++
	}
	p.Pager = r.pager("/problems", next)
	return nil
}

// Unlisted returns how many entries the site counts in a list that has no rows to show.
func (p *problemsPage) Unlisted() int64 {
	if p.Live || p.Pager.First != "" {
		return 0
	}
	return p.Shown.Count
}

// entries streams the list that is shown, without its first skip entries.
func (p *problemsPage) entries(r *reader.Reader, status *site.Status, skip int) site.Problems {
	kind := p.Shown.Kind
	if kind != absentCollections && kind != damagedFiles && kind != passedOverFiles {
		return site.ReadProblems(layout.Dir(p.Site.Dir), kind, skip)
	}
	rows := problemsOfFiles(kind, r, status)
	return func(yield func(site.Problem, error) bool) {
		for _, row := range rows[min(skip, len(rows)):] {
			if !yield(row, nil) {
				return
			}
		}
	}
}

// problemsOfFiles returns a list that has no log. status may be nil.
func problemsOfFiles(kind site.ProblemKind, r *reader.Reader, status *site.Status) (rows []site.Problem) {
	switch {
	case kind == damagedFiles:
		for _, err := range r.Damaged {
			rows = append(rows, site.Problem{Reason: err.Error()})
		}
	case kind == passedOverFiles:
		for _, passed := range r.PassedOver {
			rows = append(rows, site.Problem{File: passed.Path, Reason: passed.Why})
		}
	case kind == absentCollections && status != nil:
		for _, c := range status.Lacks {
			rows = append(rows, site.Problem{File: "the " + string(c) + " collection", Reason: "some or all of its WARCs are not in this copy"})
		}
	}
	return rows
}
