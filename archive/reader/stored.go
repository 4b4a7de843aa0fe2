package reader

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"sitewarc/archive/capture"
	"sitewarc/archive/container"
	"sitewarc/archive/layout"
	"sitewarc/archive/record"
)

// StoredRecord is a capture's own record, open for reading.
type StoredRecord struct {
	*record.Record
	release func()
}

// Close releases the record and its file.
func (s *StoredRecord) Close() error {
	err := s.Record.Close()
	s.release()
	return err
}

// Record opens the record of c as it is stored, a revisit unresolved, having
// checked that it is the one that the index describes. Segments are joined. The caller must close it.
func (r *Reader) Record(c Capture) (*StoredRecord, error) {
	f, release, err := r.files.open(c.Path)
	for errors.Is(err, fs.ErrNotExist) && slices.Contains(r.Sites, c.Site) {
		moved, found := r.later.find(c)
		if !found || moved.Path == c.Path {
			break
		}
		c = moved
		f, release, err = r.files.open(c.Path)
	}
	if err != nil {
		return nil, err
	}
	rec, err := f.In(container.Span{Offset: c.Offset, Length: c.Length})
	if err != nil {
		release()
		return nil, err
	}
	stored := &StoredRecord{rec, sync.OnceFunc(release)}
	if line, _ := capture.UnkeyedLine(rec.Header, nil); !sameRecord(line, c.Line) {
		err := fmt.Errorf("%s does not hold %q at offset %d, as its index says", c.Path, c.URL, c.Offset)
		return nil, errors.Join(stored.Close(), c.badIndex(err))
	}
	if rec.Header.Get("WARC-Segment-Number") == "1" {
		return r.segments.join(r, stored)
	}
	return stored, nil
}

// Headers returns the header and HTTP head of a small record, which it reads whole.
func (r *Reader) Headers(c Capture) (record.Fields, *record.HTTPHead, error) {
	rec, err := r.Record(c)
	if err != nil {
		return nil, nil, err
	}
	defer rec.Close()
	head, err := rec.HTTP()
	if err == nil {
		err = rec.Finish()
	}
	return rec.Header, head, err
}

// HeaderAt returns the header of whatever record starts at an offset of a file.
func (r *Reader) HeaderAt(path string, offset int64) (record.Fields, error) {
	f, release, err := r.files.open(path)
	if err != nil {
		return nil, err
	}
	defer release()
	rec, err := f.At(offset)
	if err != nil {
		return nil, err
	}
	return rec.Header, rec.Close()
}

// maxIdleFiles bounds the files kept open, each perhaps with a zstd dictionary.
const maxIdleFiles = 16

// fileCache shares open WARCs among a Reader's users.
type fileCache struct {
	mu    sync.Mutex
	files map[string]*cachedFile
	clock int
}

type cachedFile struct {
	*container.File
	users, lastUsed int
}

func (c *fileCache) open(path string) (f *container.File, release func(), err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	cached := c.files[path]
	if cached == nil {
		if f, err = layout.OpenWARC(path); err != nil {
			return nil, nil, err
		}
		if c.files == nil {
			c.files = map[string]*cachedFile{}
		}
		f.CopyShared()
		c.evict()
		cached = &cachedFile{File: f}
		c.files[path] = cached
	}
	c.clock++
	cached.users, cached.lastUsed = cached.users+1, c.clock
	return cached.File, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		cached.users--
	}, nil
}

// evict closes the file that has been idle longest, if too many are idle.
func (c *fileCache) evict() {
	idle, oldest := 0, ""
	for path, f := range c.files {
		if f.users == 0 && !f.IsCostly() {
			if idle++; oldest == "" || f.lastUsed < c.files[oldest].lastUsed {
				oldest = path
			}
		}
	}
	if idle >= maxIdleFiles {
		_ = c.files[oldest].Close() // it was only read
		delete(c.files, oldest)
	}
}

func (c *fileCache) close() (err error) {
	for _, f := range c.files {
		err = errors.Join(err, f.Close())
	}
	return err
}
