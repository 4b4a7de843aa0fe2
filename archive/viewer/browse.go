package viewer

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"sitewarc/archive/reader"
	"sitewarc/archive/weburl"
)

// Bounds on the work for one page.
const (
	rowsPerPage   = 100
	maxFolderRead = 300       // captures read to say how full a folder is
	maxListRead   = 1_000_000 // captures read in search of rows
)

type browsePage struct {
	Trail   trail
	Filter  string
	Rows    []*row
	Reached string // the URL at which reading stopped short of a full page
	Pager   pager
}

// A row is a page, or a folder with all that is in it.
type row struct {
	Name string
	period

	Folder folder // "" for a page
	URLs   int    // in the folder
	More   bool   // the folder holds more than was counted

	Versions int
	Latest   reader.Capture // with content, if any has
	MIME     string

	key, page string // its place in the order of rows
	payload   string // of Latest
}

// A period counts captures, and keeps the timestamps of the first and the last.
type period struct {
	Captures    int64
	First, Last string
}

func (p *period) add(c reader.Capture) {
	p.Captures++
	p.First, p.Last = min(cmp.Or(p.First, c.Timestamp), c.Timestamp), max(p.Last, c.Timestamp)
}

// addVersion counts a capture of the row's page. They must come oldest first.
func (r *row) addVersion(c reader.Capture) {
	r.add(c)
	if c.HasContent() || r.Versions == 0 {
		r.Latest = c
		if !c.IsRevisit() {
			r.MIME = c.MIME
		}
	}
	if payload := c.PayloadID(); c.HasContent() && payload != r.payload {
		r.Versions, r.payload = r.Versions+1, payload
	}
}

func (r *row) compare(key, page string) int {
	return cmp.Or(cmp.Compare(r.key, key), cmp.Compare(r.page, page))
}

// browse lists a folder. Its cursor is a key, a space, and one of the pages with that key.
func browse(r request) (any, error) {
	l := &listing{reader: r.reader, folder: parseFolder(r.Get("in")), filter: strings.TrimSpace(r.Get("q"))}
	if near := r.Get("near"); near != "" {
		l.folder = nearestFolder(r.reader, near)
	}
	l.startKey, l.startPage, _ = strings.Cut(r.cursor(), " ")
	if err := l.read(r.ctx); err != nil {
		return nil, err
	}
	if len(l.rows) > rowsPerPage {
		l.rows, l.next = l.rows[:rowsPerPage], l.rows[rowsPerPage].key+" "+l.rows[rowsPerPage].page
	}
	for _, row := range l.rows {
		if row.Folder == "" && row.MIME == "" {
			described, _ := r.reader.Describe(row.Latest) // without its original it has no type
			row.MIME = described.MIME
		}
	}
	return browsePage{trailTo(r.reader, l.folder), l.filter, l.rows, l.reached, r.pager("/browse", l.next)}, nil
}

// nearestFolder returns the closest folder above url that holds anything.
func nearestFolder(r *reader.Reader, url string) folder {
	for _, c := range slices.Backward(trailOf(weburl.WithScheme(url))) {
		for range c.Folder.captures(r, "") {
			return c.Folder
		}
	}
	return ""
}

// A listing gathers the rows of one page: what is directly in a folder or, with a
// filter, the pages at any depth whose URLs match it.
type listing struct {
	reader              *reader.Reader
	folder              folder
	filter              string
	startKey, startPage string

	rows          []*row // in order, with at most one more than fits the page
	next, reached string // the cursor and the URL at which maxListRead was used up

	captures int            // how many have been read
	last     reader.Capture // the last of those
	lastRow  *row           // that it counted in, if any

	probed        folder // the last that was asked whether it holds more than its own page
	probedHasMore bool
}

// read skips over each folder that it meets, so that its cost does not depend on how
// much is further down.
func (l *listing) read(ctx context.Context) error {
	for start := l.startKey; ; {
		sub, err := l.readPages(ctx, start)
		if sub.Folder == "" || err != nil {
			return err
		}
		if err := l.addFolder(sub); err != nil {
			return err
		}
		start = sub.Folder.end()
	}
}

// readPages adds pages until there are enough, or it meets a folder, which it returns.
func (l *listing) readPages(ctx context.Context, start string) (crumb, error) {
	for c, err := range l.folder.captures(l.reader, start) {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return crumb{}, err
		}
		l.captures++
		switch {
		case c.Key == l.last.Key:
		case len(l.rows) > rowsPerPage:
			return crumb{}, nil
		case l.captures > maxListRead:
			l.next, l.reached = c.Key, c.URL
			return crumb{}, nil
		}
		if c.URL != l.last.URL || c.Key != l.last.Key {
			var sub crumb
			if l.lastRow, sub = l.place(c); sub.Folder != "" {
				l.last = c
				return sub, nil
			}
		}
		l.last = c
		if l.lastRow != nil {
			l.lastRow.addVersion(c)
		}
	}
	return crumb{}, nil
}

// place returns the row of c's page, or the folder that stands for it, or neither if it is
// not listed here.
func (l *listing) place(c reader.Capture) (*row, crumb) {
	if l.filter != "" && !weburl.Contains(c.URL, l.filter) {
		return nil, crumb{}
	}
	if l.probedHasMore && l.probed.isOwnPage(c) { // a forum may have millions, such as /forum/?topic=1
		return nil, crumb{}
	}
	name, sub := l.folder.locate(c.URL)
	if l.filter == "" && sub.Folder != "" {
		if strings.HasPrefix(c.Key, string(sub.Folder)) {
			return nil, sub
		}
		if l.hasMoreThanOwnPage(sub.Folder) { // then it is listed in there
			return nil, crumb{}
		}
	}
	return l.pageRow(c.Key, c.Page(), name), crumb{}
}

// hasMoreThanOwnPage tells a folder from a page whose URL only ends in a slash.
func (l *listing) hasMoreThanOwnPage(sub folder) bool {
	if sub == l.probed {
		return l.probedHasMore
	}
	l.probed, l.probedHasMore = sub, false
	for c := range l.reader.FolderKeys(string(sub), "") { // the listing meets any error in its turn
		if _, below := l.folder.locate(c.URL); below.Folder == sub && isWeb(c) {
			l.probedHasMore = true
			break
		}
	}
	return l.probedHasMore
}

// pageRow finds or adds a page's row. It returns nil for a page that belongs before or
// after this part of the list. Any number of pages may share a key.
func (l *listing) pageRow(key, page, name string) *row {
	i, found := slices.BinarySearchFunc(l.rows, page, func(r *row, page string) int { return r.compare(key, page) })
	switch {
	case found:
		return l.rows[i]
	case i > rowsPerPage || key == l.startKey && page < l.startPage:
		return nil
	}
	l.rows = slices.Insert(l.rows, i, &row{Name: readable(name), key: key, page: page})
	l.rows = l.rows[:min(len(l.rows), rowsPerPage+1)]
	return l.rows[i]
}

// addFolder gives sub a row, at the place of the capture that was last read.
func (l *listing) addFolder(sub crumb) error {
	r := &row{Name: sub.Name, Folder: sub.Folder, key: l.last.Key}
	l.rows = append(l.rows, r)
	pages, url := map[string]bool{}, ""
	for c, err := range sub.Folder.captures(l.reader, "") {
		if err != nil || r.Captures == maxFolderRead {
			r.More = true
			return err
		}
		if c.URL != url || c.Request.Method != "" {
			pages[c.Page()], url = true, c.URL
		}
		r.URLs = len(pages)
		r.add(c)
	}
	return nil
}
