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
	rowsPerPage  = 100
	maxSpellings = 50        // pages with one key that are told apart; session IDs make thousands
	folderPeek   = 300       // captures read to say how full a folder is
	filterReach  = 1_000_000 // captures read in search of a filter's matches
)

type browsePage struct {
	Folder  folder
	Filter  string
	Rows    []*row
	Reached string // the URL at which a filter stopped short of a full page
	Pager   pager
}

// A row is a page, a folder, or a folder that has a page of its own.
type row struct {
	Name string

	Folder folder // "" if it is none
	URLs   int    // in the folder
	More   bool   // than that

	Captures, Versions int
	First              string
	Latest             reader.Capture // with content, if any has
	MIME               string
	content            string
}

func (r *row) add(c reader.Capture) {
	r.Captures, r.First = r.Captures+1, cmp.Or(r.First, c.Timestamp)
	if c.HasContent() || r.Versions == 0 {
		if r.Latest = c; !c.IsRevisit() {
			r.MIME = c.MIME
		}
	}
	if payload := c.PayloadID(); c.HasContent() && payload != r.content {
		r.Versions, r.content = r.Versions+1, payload
	}
}

func browse(r request) (any, error) {
	p := browsePage{Folder: parseFolder(r.Get("in")), Filter: strings.TrimSpace(r.Get("q"))}
	if near := r.Get("near"); near != "" {
		p.Folder = nearestFolder(r.reader, near)
	}
	l := &listing{ctx: r.ctx, reader: r.reader, folder: p.Folder}
	var err error
	if p.Filter == "" {
		err = l.list(r.cursor())
	} else {
		p.Reached, err = l.filter(r.cursor(), p.Filter)
	}
	for _, row := range l.rows {
		if row.Captures > 0 && row.MIME == "" {
			described, _ := r.reader.Describe(row.Latest) // without its original it has no type
			row.MIME = described.MIME
		}
	}
	p.Rows, p.Pager = l.rows, r.pager("/browse", l.next)
	return p, err
}

// nearestFolder returns the closest folder above url that holds anything.
func nearestFolder(r *reader.Reader, url string) folder {
	for _, f := range slices.Backward(folderOf(url).Trail()) {
		for range f.captures(r, "") {
			return f
		}
	}
	return ""
}

// A listing gathers the rows of one page.
type listing struct {
	ctx    context.Context
	reader *reader.Reader
	folder folder

	rows []*row
	next string // the key that the next page starts at

	key   string          // of the capture last added
	pages map[string]*row // that have this key
}

// list reads what is directly in the folder. It leaps over what is further
// down, so that its cost does not depend on how much that is.
func (l *listing) list(start string) error {
	for {
		sub, err := l.listPages(start)
		if sub == "" || err != nil {
			return err
		}
		if err := l.addFolder(sub); err != nil {
			return err
		}
		start = sub.end()
	}
}

// listPages adds pages until it meets a folder, which it returns.
func (l *listing) listPages(start string) (folder, error) {
	for c, err := range l.folder.captures(l.reader, start) {
		if err != nil || l.isFull(c) {
			return "", err
		}
		if strings.HasPrefix(c.Key, string(l.folder)) {
			if sub, within := l.folder.child(c.Key); within {
				return sub, nil
			}
		}
		l.addPage(c)
	}
	return "", nil
}

// filter reads the pages at any depth whose URL holds text. If it gives up
// before the page is full, it returns the URL that it got to.
func (l *listing) filter(start, text string) (reached string, err error) {
	text = strings.ToLower(readable(text))
	read, key := 0, ""
	for c, err := range l.folder.captures(l.reader, start) {
		if err = cmp.Or(err, l.ctx.Err()); err != nil {
			return "", err
		}
		if read++; read > filterReach && c.Key != key {
			l.next = c.Key
			return c.URL, nil
		}
		if key = c.Key; strings.Contains(strings.ToLower(readable(c.URL)), text) {
			if l.isFull(c) {
				break
			}
			l.addPage(c)
		}
	}
	return "", nil
}

// isFull reports whether c belongs on the next page, and notes so.
func (l *listing) isFull(c reader.Capture) bool {
	if len(l.rows) >= rowsPerPage && c.Key != l.key {
		l.next = c.Key
	}
	return l.next != ""
}

func (l *listing) addPage(c reader.Capture) {
	if c.Key != l.key {
		l.key, l.pages = c.Key, map[string]*row{}
	}
	page := weburl.PageOf(c.URL)
	if l.pages[page] == nil {
		if len(l.pages) == maxSpellings {
			return
		}
		l.pages[page] = &row{Name: readable(l.folder.relative(c.URL))}
		l.rows = append(l.rows, l.pages[page])
	}
	l.pages[page].add(c)
}

// addFolder gives sub a row, or joins it to that of its own page.
func (l *listing) addFolder(sub folder) error {
	i := slices.IndexFunc(l.rows, func(r *row) bool { return r.Latest.Key == sub.pageKey() })
	if i < 0 {
		i, l.rows = len(l.rows), append(l.rows, &row{})
	}
	r, read, key := l.rows[i], 0, ""
	r.Folder, r.Name = sub, sub.Name()
	for c, err := range sub.captures(l.reader, "") {
		if read++; err != nil || read > folderPeek {
			r.More = true
			return err
		}
		if c.Key != key {
			r.URLs, key = r.URLs+1, c.Key
		}
		// A key has lost the case that the name was written in.
		if name, _, _ := strings.Cut(readable(l.folder.relative(c.URL)), "/"); read == 1 && strings.EqualFold(name, r.Name) {
			r.Name = name
		}
	}
	return nil
}
