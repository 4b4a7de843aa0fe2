package export

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"sitewarc/archive/disk"
	"sitewarc/archive/media"
	"sitewarc/archive/page"
	"sitewarc/archive/reader"
	"sitewarc/archive/record"
	"sitewarc/archive/weburl"
	"sitewarc/cdxj"
)

// emptyURL takes the place of what a page would load and the archive lacks, so
// that a browser asks neither the network nor the disk. As a script it does nothing.
const emptyURL = "data:,;"

// scriptPolicy keeps a page's scripts from loading anything from outside the copy. The
// addresses that they build are not rewritten, and someone else may own those hosts now.
const scriptPolicy = `<meta http-equiv="Content-Security-Policy" content="default-src 'self' file: data: blob: 'unsafe-inline' 'unsafe-eval'">`

const waybackPrefix = "https://web.archive.org/web/"

// siteFormat is the format [Site].
type siteFormat struct {
	*job
	targets *targets
	home    file     // the main page, if there are any pages
	hosting *hosting // nil for a copy that browses from file://

	mu         sync.Mutex
	pages      *cdxj.Sorter // of [listedPage]
	missing    *cdxj.Sorter
	listedHome listedPage

	needScripts atomic.Int64
}

func newSiteFormat(j *job) *siteFormat { return &siteFormat{job: j, targets: newTargets(j)} }

func (s *siteFormat) name(c reader.Capture, plain fileName) (fileName, error) {
	if c.Request.Method != "" || !c.IsRevisit() && !record.Successful(c.Status) { // no link leads to a POST's reply
		return plain, errLeftOut
	}
	head, err := readHead(s.reader, c, 0)
	if err != nil {
		return plain, unreadable{err}
	}
	if !record.Successful(head.status) {
		return plain, errLeftOut
	}
	name := forBrowser(plain, head)
	if u, _ := weburl.Split(c.URL); s.BaseURL != "" && strings.HasSuffix(u.Path, "/") {
		name.Rank = folderIndex
	}
	return name, nil
}

func (s *siteFormat) write(ctx context.Context, out folder, p plan) error {
	if err := s.targets.indexPlan(ctx, p); err != nil {
		return err
	}
	defer s.targets.names.Close()
	if err := s.findHome(p); err != nil {
		return err
	}
	s.pages, s.missing = cdxj.NewSorter(s.scratch), cdxj.NewSorter(s.scratch)
	defer s.pages.Close()
	defer s.missing.Close()
	write := func(first target, late bool) (outcomes []outcome) {
		for queue := []target{first}; len(queue) > 0; queue = queue[1:] {
			w := &pageWriter{siteFormat: s, target: queue[0], late: late}
			o := s.writeFile(ctx, out, file{w.Capture, w.path()}, w.content)
			if errors.Is(o.err, errDeferred) {
				return nil
			}
			o.cut = w.cut
			outcomes, queue = append(outcomes, o), append(queue, w.extras...)
		}
		return outcomes
	}
	pages := func(f file) []outcome {
		outcomes := write(target{file: f, date: f.Timestamp}, false)
		if s.hosting.copiesHome() && f.name == s.home.name {
			outcomes = append(outcomes, write(target{file: file{f.Capture, IndexFile}, date: f.Timestamp, extra: true}, false)...)
		}
		return outcomes
	}
	deferred := func(f file) []outcome {
		if !s.isMarked("deferred", f.name) {
			return nil
		}
		t := target{file: f, date: f.Timestamp}
		for _, use := range []media.Use{media.AsScript, media.AsStyle} {
			if s.isMarked("used", use, f.Key) {
				t.use = use
			}
		}
		return write(t, true)
	}
	return s.writeFiles(ctx, out, p, func() error { return s.writeLists(out, p) }, pages, deferred)
}

// writeLists writes the files that describe the copy, once its pages are written.
func (s *siteFormat) writeLists(out folder, p plan) error {
	s.report.NeedScripts = int(s.needScripts.Load())
	if s.hosting == nil {
		return cmp.Or(s.writeMissing(out), writeIndex(out, IndexFile, s.listedHome, listedPages(s.pages.All())),
			s.writeHostIndexes(out, p))
	}
	return cmp.Or(s.writeMissing(out), writeIndex(out, hostedIndex, s.listedHome, listedPages(s.pages.All())),
		s.hosting.writeSitemap(out, listedPages(s.pages.All())), s.writeRedirects(out, p),
		out.write(noJekyllFile, time.Time{}, copyOf(strings.NewReader(""))))
}

// errDeferred postpones a file that is labelled as HTML but does not start with markup,
// until the pages have shown whether they load it as a script or a style sheet.
var errDeferred = errors.New("deferred")

func (s *siteFormat) writeMissing(out folder) error {
	for _, err := range s.missing.All() {
		if err != nil {
			return err
		}
		s.report.Missing++
	}
	return out.writeLines(MissingFile, s.missing.All())
}

func (s *siteFormat) note(list *cdxj.Sorter, v any) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return list.Add(jsonLine(v))
}

func (s *siteFormat) markPath(fact ...any) string {
	return filepath.Join(s.scratch, fileName{}.tagged(fmt.Sprintln(fact...)))
}

func (s *siteFormat) isMarked(fact ...any) bool { return disk.Exists(s.markPath(fact...)) }

// mark notes a fact, and reports whether the caller is the first to. Facts are files in
// the scratch directory, since there may be too many to keep in memory.
func (s *siteFormat) mark(fact ...any) (first bool, err error) {
	mark, err := os.OpenFile(s.markPath(fact...), os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return true, mark.Close()
}

// A pageWriter makes the content of one file of a site.
type pageWriter struct {
	*siteFormat
	target
	late   bool     // the files that were deferred are being written
	cut    error    // why only some of its links were rewritten
	extras []target // that it links to, and must see written
}

// path returns where the file is written.
func (w *pageWriter) path() string { return w.hosting.path(w.file.name) }

func (w *pageWriter) content(resp *reader.Response, body io.Reader) (io.Reader, error) {
	body, format, start, err := sniff(resp, body, w.use)
	if err != nil || !format.HasLinks() || !strings.HasPrefix(weburl.Normal(w.URL), "http") {
		return body, err
	}
	if format == media.HTML && !w.late && !w.extra && media.AsScript.Type(resp.ContentType(), start) != resp.ContentType() {
		_, err := w.mark("deferred", w.file.name)
		return nil, cmp.Or(err, errDeferred)
	}
	p, err := page.Read(body, w.URL, resp.ContentType())
	if err != nil {
		return nil, unreadable{err}
	}
	rewritten, err := w.rewrite(p)
	w.cut = p.Cut()
	if err == nil && format == media.HTML && !w.extra {
		listed := listedPage{w.path(), p.Title(), w.URL, w.Timestamp}
		if w.file.name == w.home.name { // which is so for only one writer
			w.listedHome = listed
		}
		if p.HasScripts() && p.NeedsScripts() {
			w.needScripts.Add(1)
		}
		err = w.note(w.pages, listed)
	}
	return bytes.NewReader(rewritten), err
}

// maxReplacements bounds the links that are remembered for one page, in case they come again.
const maxReplacements = 4096

// rewrite returns a page with its links pointing into the copy.
func (w *pageWriter) rewrite(p *page.Page) (_ []byte, err error) {
	replacements := map[page.Mention]string{}
	var head string
	if p.HasScripts() {
		head = scriptPolicy
	}
	rewritten := p.Rewrite(page.RewriteOptions{
		Head: head,
		Link: func(l page.Mention) string {
			if _, known := replacements[l]; !known && err == nil {
				if len(replacements) == maxReplacements {
					clear(replacements)
				}
				replacements[l], err = w.replace(l)
			}
			return replacements[l]
		},
		Stored: func(l page.Mention) bool {
			_, found, findErr := w.targets.loadedBy(l, w.date)
			err = cmp.Or(err, findErr)
			return found
		},
	})
	return rewritten, err
}

// replace returns what takes a link's place. One that a reader may follow, and
// that leads out of the export, goes to the live web or the Wayback Machine.
func (w *pageWriter) replace(l page.Mention) (string, error) {
	switch {
	case l.Kind == page.Base:
		return relative(w.path(), w.path()), nil
	case l.Kind == page.Other && l.Method == "": // a hint, not a form
		return l.URL, nil
	}
	t, found, err := w.targets.find(l, w.date)
	switch {
	case err != nil:
		return "", err
	case !found && l.Kind == page.Navigation && w.LinkToWayback:
		return waybackPrefix + w.date + "/" + l.URL, nil
	case !found && (l.Kind == page.Navigation || l.Kind == page.Other):
		return l.URL, nil
	case !found:
		return emptyURL, w.note(w.missing, map[string]string{"url": l.URL})
	case t.extra:
		var first bool
		if first, err = w.mark("written", t.name); first {
			w.extras = append(w.extras, t)
		}
		if err == nil && t.use != 0 && !w.late {
			_, err = w.mark("used", t.use, t.Key)
		}
	}
	return relative(w.path(), w.hosting.path(t.name)), err
}

// relative returns the URL by which one file of an export refers to another.
func relative(from, to string) string {
	here, there := strings.Split(from, "/"), strings.Split(to, "/")
	for len(here) > 1 && len(there) > 1 && here[0] == there[0] {
		here, there = here[1:], there[1:]
	}
	for i, segment := range there {
		there[i] = url.PathEscape(segment)
	}
	return strings.Repeat("../", len(here)-1) + strings.Join(there, "/")
}
