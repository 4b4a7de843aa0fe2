package site

import (
	"errors"
	"hash/fnv"
	"io"
	"io/fs"
	"iter"
	"os"
	"slices"

	"sitewarc/archive/layout"
	"sitewarc/cdxj"
	"sitewarc/resume"
)

// IsRemoved reports whether a takedown covers a URL at a date, so that it must not be
// requested. With no date, it asks about all of them.
func IsRemoved(q resume.Queries, url, timestamp string) (bool, error) {
	return q.IsRemoved(url, timestamp), nil
}

// WithoutRemoved returns the items that no takedown covers. Only they may be queued.
func WithoutRemoved(q resume.Queries, items []resume.Item) ([]resume.Item, error) {
	removed := func(item resume.Item) bool { return q.IsRemoved(item.URL, item.Timestamp) }
	if !slices.ContainsFunc(items, removed) {
		return items, nil
	}
	return slices.DeleteFunc(slices.Clone(items), removed), nil
}

// TakedownList returns the site's takedowns.
func (s *Site) TakedownList() *layout.TakedownList { return s.takedowns }

// AddTakedowns makes takedowns durable, and clears the queue of what they cover. It
// must not overlap with Commit.
func (s *Site) AddTakedowns(added iter.Seq2[layout.Takedown, error]) error {
	sorter := cdxj.NewSorter(s.Temp())
	defer sorter.Close()
	some := false
	for _, takedowns := range []iter.Seq2[layout.Takedown, error]{s.Takedowns(), added} {
		for t, err := range takedowns {
			if err == nil {
				err = sorter.Add([]byte(t.String()))
			}
			if err != nil {
				return err
			}
			some = true
		}
	}
	if !some {
		return nil
	}
	err := s.opts.FS.Replace(s.Removed(), func(w io.Writer) error {
		_, err := sorter.WriteTo(w)
		return err
	})
	if err != nil {
		return err
	}
	s.stop()
	defer s.startFollowing()
	return s.loadTakedowns()
}

// loadTakedowns reads the list. If that has changed, it clears the queue of what it covers.
func (s *Site) loadTakedowns() error {
	list, err := s.ReadTakedowns()
	if err != nil {
		return err
	}
	s.takedowns = list
	s.state.SetRemoved(func(url, timestamp string) bool { return list.Covers(layout.Subject{URL: url, Timestamp: timestamp}) })
	sum, err := fileSum(s.Removed())
	if err != nil {
		return err
	}
	if loaded, err := s.state.Get(resume.RemovedSum); loaded == sum || err != nil {
		return err
	}
	return s.state.Update(func(tx *resume.Tx) error {
		if err := tx.PurgeItems(); err != nil {
			return err
		}
		return tx.Set(resume.RemovedSum, sum)
	})
}

// fileSum returns 0 for a file that does not exist.
func fileSum(path string) (int64, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	defer file.Close()
	h := fnv.New64a()
	_, err = io.Copy(h, file)
	return int64(h.Sum64()), err
}
