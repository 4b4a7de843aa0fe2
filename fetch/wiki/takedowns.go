package wiki

import (
	"time"

	"sitewarc/archive/site"
	"sitewarc/archive/weburl"
	"sitewarc/cdxj"
)

// takedowns has, for each page, the date of the latest of its captures that was taken
// down singly. The run loop leaves out URLs that were taken down altogether. But to
// fetch a page again only because its capture is gone would bring the same content
// back under a new date.
type takedowns map[string]string

func readTakedowns(s *site.Site) (takedowns, error) {
	latest := takedowns{}
	for t, err := range s.Takedowns() {
		if err != nil {
			return nil, err
		}
		if page := weburl.Page(weburl.TargetURI(weburl.WithScheme(t.URL))); t.Timestamp > latest[page] {
			latest[page] = t.Timestamp
		}
	}
	return latest, nil
}

// cover reports whether a capture was taken down that shows a URL as it has been since
// its last change.
func (t takedowns) cover(url string, changed time.Time) bool {
	if len(t) == 0 {
		return false
	}
	date, found := t[weburl.Page(url)]
	return found && date >= cdxj.Timestamp(changed)
}
