package wiki

import (
	"io"
	"path/filepath"
	"strings"
	"time"

	"sitewarc/archive/disk"
	"sitewarc/archive/layout"
	"sitewarc/archive/weburl"
	"sitewarc/cdxj"
)

// takedownReason is why a page or an upload is skipped.
const takedownReason = "it has been taken down"

// takedowns is what a run must not fetch.
type takedowns struct {
	list layout.TakedownList
	// latest has, for each page, the date of the latest of its captures that was taken down
	// singly. To fetch a page again only because its capture is gone would bring the same
	// content back under a new date.
	latest map[string]string
}

// gatherTakedowns reads the list of the run's site, if it has one, and the lists beside the
// other outputs. It first brings those up to date, since an output may be newer than a takedown.
func gatherTakedowns(opts Options, workspaces ...*workspace) (*takedowns, error) {
	var dirs []layout.Dir
	if opts.Site != nil {
		dirs = append(dirs, opts.Site.Dir)
	}
	for _, ws := range workspaces {
		if opts.Site != nil {
			if err := ws.addTakedowns(opts.FS, opts.Site.Dir); err != nil {
				return nil, err
			}
		}
		dirs = append(dirs, layout.Dir(ws.dir))
	}
	all := &takedowns{latest: map[string]string{}}
	for _, dir := range dirs {
		for t, err := range dir.Takedowns() {
			if err != nil {
				return nil, err
			}
			all.list.Add(t)
			if page := weburl.Page(weburl.TargetURI(weburl.WithScheme(t.URL))); t.Timestamp > all.latest[page] {
				all.latest[page] = t.Timestamp
			}
		}
	}
	return all, nil
}

// addTakedowns adds a site's takedowns to the list beside an output, for later runs that
// do not name the site. It drops no line, since several sites may write to one output.
func (ws *workspace) addTakedowns(fsys disk.FS, from layout.Dir) error {
	own := layout.Dir(ws.dir)
	var lines []string
	seen, isBehind := map[string]bool{}, false
	for _, dir := range []layout.Dir{own, from} {
		for t, err := range dir.Takedowns() {
			if err != nil {
				return err
			}
			if line := t.String(); !seen[line] {
				lines, seen[line], isBehind = append(lines, line), true, dir == from
			}
		}
	}
	if !isBehind {
		return nil
	}
	if err := fsys.MkdirAll(filepath.Dir(own.Removed())); err != nil {
		return err
	}
	return fsys.Replace(own.Removed(), func(w io.Writer) error {
		_, err := io.WriteString(w, strings.Join(lines, "\n")+"\n")
		return err
	})
}

// bars reports whether a page or an upload was taken down at every date. The digest may be "".
func (t *takedowns) bars(url, digest string) bool {
	return t.list.Covers(layout.Subject{URL: url, Digest: digest})
}

// coversVersion reports whether a capture of a URL was taken down that was made after the
// URL last changed, so that fetching it again would bring the same content back.
func (t *takedowns) coversVersion(url string, changed time.Time) bool {
	if len(t.latest) == 0 {
		return false
	}
	date, found := t.latest[weburl.Page(url)]
	return found && date >= cdxj.Timestamp(changed)
}
