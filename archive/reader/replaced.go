package reader

import (
	"context"
	"sync"

	"sitewarc/archive/disk"
)

// laterReader sees a site as it is since a WARC was replaced, as one is by a
// recompression in place while a Reader works through it.
type laterReader struct {
	mu     sync.Mutex
	site   string
	reader *Reader
}

// find returns where c is now that its file has gone. It reports false if nowhere.
func (l *laterReader) find(c Capture) (Capture, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.site == c.Site {
		if moved, found := l.lookUp(c); found || !l.reader.Changed() {
			return moved, found
		}
	}
	later, err := Open(context.Background(), c.Site)
	if err != nil {
		return c, false
	}
	_ = l.close() // it was only read
	l.site, l.reader = c.Site, later
	return l.lookUp(c)
}

func (l *laterReader) lookUp(c Capture) (Capture, bool) {
	for moved, err := range (sidecarIndex{l.reader}).AtURL(c, c.URL, c.Timestamp) {
		same := moved.URL == c.URL && moved.Digest == c.Digest && moved.Status == c.Status && moved.MIME == c.MIME
		if err == nil && same && disk.Exists(moved.Path) {
			return moved, true
		}
	}
	return c, false
}

func (l *laterReader) close() error {
	if l.reader == nil {
		return nil
	}
	return l.reader.Close()
}
