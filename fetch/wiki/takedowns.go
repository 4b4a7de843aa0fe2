package wiki

import (
	"io"
	"os"
	"path/filepath"
	"time"

	"sitewarc/archive/disk"
	"sitewarc/archive/layout"
	"sitewarc/archive/site"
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

// readTakedowns reads the list of a site, which may be nil, and the lists that a
// [Removal] has left beside the other outputs, for runs that do not name the site.
func readTakedowns(s *site.Site, workspaces ...*workspace) (*takedowns, error) {
	var dirs []layout.Dir
	if s != nil {
		dirs = append(dirs, s.Dir)
	}
	for _, ws := range workspaces {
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

// copyTakedowns leaves a site's takedown list beside an output.
func (ws *workspace) copyTakedowns(fsys disk.FS, from layout.Dir) error {
	list, err := os.Open(from.Removed())
	if err != nil {
		return err
	}
	defer list.Close()
	path := layout.Dir(ws.dir).Removed()
	if err := fsys.MkdirAll(filepath.Dir(path)); err != nil {
		return err
	}
	return fsys.Replace(path, func(w io.Writer) error {
		_, err := io.Copy(w, list)
		return err
	})
}

// bar reports whether a page or an upload was taken down altogether. The digest may be "".
func (t *takedowns) bar(url, digest string) bool {
	return t.list.Covers(layout.Subject{URL: url, Digest: digest})
}

// cover reports whether a capture was taken down that shows a URL as it has been since
// its last change.
func (t *takedowns) cover(url string, changed time.Time) bool {
	if len(t.latest) == 0 {
		return false
	}
	date, found := t.latest[weburl.Page(url)]
	return found && date >= cdxj.Timestamp(changed)
}
