package export

import (
	"fmt"
	"html"
	"strings"
	"time"

	"sitewarc/archive/reader"
	"sitewarc/archive/weburl"
)

// findHome chooses a site's main page, and arranges a copy for hosting around it.
func (s *siteFormat) findHome(p plan) error {
	main, err := s.findMainPage(func(yield func(reader.Capture, error) bool) {
		for f, err := range p.files() {
			if (err != nil || hasExtension(f.name, ".html", ".htm")) && !yield(f.Capture, err) {
				return
			}
		}
	})
	switch {
	case err != nil:
		return err
	case main.URL == "" && s.BaseURL != "":
		return fmt.Errorf("a copy for hosting needs a home page: %w", ErrNothingSelected)
	case main.URL == "":
		return nil
	}
	s.home, _, err = s.targets.plannedPage(main.URL, main.Timestamp, nil)
	if s.BaseURL != "" {
		s.hosting, s.report.MainPage = newHosting(s.BaseURL, p, main, s.home), main.URL
	}
	return err
}

const forwardingPage = `<!doctype html>
<meta charset="utf-8">
<meta http-equiv="refresh" content="0; url=%[1]s">
<title>Home page</title>
<a href="%[1]s">Home page</a>
`

// writeHostIndexes gives an index.html to each host's folder that lacks one, if the
// host's root leads to a page of the copy, as that of a wiki redirects to its main page.
func (s *siteFormat) writeHostIndexes(out folder, p plan) error {
	var host, root string // root is empty once the host is known to have an index.html
	flush := func() error {
		if root == "" {
			return nil
		}
		to, found, err := s.targets.plannedPage(root, "", nil)
		if !found {
			return err
		}
		name := host + "/" + IndexFile
		forward := fmt.Sprintf(forwardingPage, html.EscapeString(relative(name, to.name)))
		return out.write(name, time.Time{}, copyOf(strings.NewReader(forward)))
	}
	for f, err := range p.files() {
		if err != nil {
			return err
		}
		folder, path, _ := strings.Cut(f.name, "/")
		if folder != host {
			if err := flush(); err != nil {
				return err
			}
			u, _ := weburl.Split(f.URL)
			host, root = folder, u.Origin()+"/"
		}
		if top, _, _ := strings.Cut(path, "/"); fold(top) == fold(IndexFile) {
			root = ""
		}
	}
	return flush()
}
