package viewer

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"sync"

	"sitewarc/archive/layout"
	"sitewarc/archive/reader"
	"sitewarc/archive/site"
	"sitewarc/archive/weburl"
)

// A census is what only a reading of a site's whole index can tell.
type census struct {
	URLs, Captures int64
	First, Last    string
	Chart          *chart
	Home           reader.Capture // the latest of the first page on the host with most captures
}

func takeCensus(ctx context.Context, captures reader.Captures) (*census, error) {
	var (
		sum        census
		days       = histogram{}
		key        string
		contents   = map[string]string{} // the latest payload of each page that has that key
		host, best hostCensus
	)
	for c, err := range captures {
		if err != nil || ctx.Err() != nil {
			return nil, cmp.Or(err, ctx.Err())
		}
		if c.Key != key {
			key = c.Key
			clear(contents)
		}
		// Being a revisit says nothing of change: the original may be a later
		// capture, and other tools store every capture whole.
		page := weburl.PageOf(c.URL)
		before, known := contents[page]
		content := before
		if c.HasContent() {
			content = c.PayloadID()
		}
		if known || len(contents) < maxSpellings {
			if contents[page] = content; !known {
				sum.URLs++
			}
		}
		sum.Captures++
		sum.First, sum.Last = min(cmp.Or(sum.First, c.Timestamp), c.Timestamp), max(sum.Last, c.Timestamp)
		days.add(c.Timestamp, c.HasContent(), content != before)
		if host.add(c); host.captures > best.captures && host.home.URL != "" {
			best = host
		}
	}
	sum.Chart, sum.Home = days.chart(), best.home
	return &sum, nil
}

// A hostCensus follows one host at a time, since an index keeps each together.
type hostCensus struct {
	key      string
	captures int
	home     reader.Capture
}

func (h *hostCensus) add(c reader.Capture) {
	if key, _, _ := strings.Cut(c.Key, ")"); key != h.key {
		*h = hostCensus{key: key}
	}
	h.captures++
	if c.HasContent() && (c.Key == h.home.Key || h.home.URL == "" && c.MIME == "text/html") {
		h.home = c
	}
}

// surveys keeps the costly figures of each site.
type surveys struct {
	ctx     context.Context
	archive *reader.Follower
	turn    sync.Mutex // one census at a time leaves cores for the pages

	mu     sync.Mutex
	bySite map[string]*survey
}

type survey struct {
	census lazy[census]
	status lazy[site.Status]
}

func newSurveys(ctx context.Context, f *reader.Follower) *surveys {
	return &surveys{ctx: ctx, archive: f, bySite: map[string]*survey{}}
}

func (s *surveys) of(site string) *survey {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bySite[site] == nil {
		s.bySite[site] = &survey{}
	}
	return s.bySite[site]
}

// census returns a site's census, as [lazy.get] does.
func (s *surveys) census(wait context.Context, site string) (*census, bool, error) {
	var sidecars []string
	for _, c := range layout.Collections() {
		_, paths, _ := layout.CollectionFiles(site, c) // the census reports what cannot be read
		sidecars = append(sidecars, paths...)
	}
	return s.of(site).census.get(wait, versionOf(sidecars...), func() (*census, error) {
		s.turn.Lock()
		defer s.turn.Unlock()
		r, err := reader.Open(s.ctx, site)
		if err != nil {
			return nil, err
		}
		defer r.Close()
		return takeCensus(s.ctx, r.All())
	})
}

// looseCensus returns the census of the files that belong to no site.
func (s *surveys) looseCensus(wait context.Context, files []string) (*census, bool, error) {
	return s.of("").census.get(wait, versionOf(files...), func() (*census, error) {
		r, release := s.archive.Reader(s.ctx)
		defer release()
		return takeCensus(s.ctx, func(yield func(reader.Capture, error) bool) {
			for c, err := range r.All() {
				if (err != nil || c.Site == "") && !yield(c, err) {
					return
				}
			}
		})
	})
}

// status returns a site's status, as [lazy.get] does.
func (s *surveys) status(wait context.Context, dir string, running bool) (*site.Status, bool, error) {
	l := layout.Dir(dir)
	version := fmt.Sprint(running, versionOf(l.Report(), l.State(), l.State()+"-wal"))
	return s.of(dir).status.get(wait, version, func() (*site.Status, error) {
		status, err := site.ReadStatus(dir)
		if err != nil {
			return nil, err
		}
		return &status, nil
	})
}

// versionOf returns a string that changes when one of the files does.
func versionOf(paths ...string) string {
	var version strings.Builder
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			fmt.Fprintln(&version, path, info.Size(), info.ModTime().UnixNano())
		}
	}
	return version.String()
}
