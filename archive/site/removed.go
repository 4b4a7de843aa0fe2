package site

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"hash/fnv"
	"io"
	"io/fs"
	"iter"
	"os"

	"sitewarc/archive/layout"
	"sitewarc/archive/weburl"
	"sitewarc/cdxj"
	"sitewarc/resume"
)

func takedownKey(url string) string { return weburl.Key(weburl.TargetURI(weburl.WithScheme(url))) }

// IsRemoved reports whether a tombstone covers a URL at a date. With no date, it
// asks about all of them.
func IsRemoved(q resume.Queries, url, timestamp string) (bool, error) {
	return q.IsRemoved(takedownKey(url), timestamp, "")
}

// WithoutRemoved returns the items that no tombstone covers. Only they may be queued.
func WithoutRemoved(q resume.Queries, items []resume.Item) ([]resume.Item, error) {
	if some, err := q.AnyRemoved(); !some {
		return items, err
	}
	var wanted []resume.Item
	for _, item := range items {
		removed, err := IsRemoved(q, item.URL, item.Timestamp)
		if err != nil {
			return nil, err
		}
		if !removed {
			wanted = append(wanted, item)
		}
	}
	return wanted, nil
}

// AddTakedowns makes tombstones durable, and clears the queue of what they cover.
func (s *Site) AddTakedowns(added iter.Seq2[layout.Takedown, error]) error {
	sorter := cdxj.NewSorter(s.Temp())
	defer sorter.Close()
	var line bytes.Buffer
	enc := json.NewEncoder(&line)
	enc.SetEscapeHTML(false)
	for _, tombstones := range []iter.Seq2[layout.Takedown, error]{s.Takedowns(), added} {
		for t, err := range tombstones {
			line.Reset()
			t.URL = weburl.Normal(weburl.TargetURI(t.URL))
			if err := cmp.Or(err, enc.Encode(t), sorter.Add(line.Bytes())); err != nil {
				return err
			}
		}
	}
	if line.Len() == 0 {
		return nil
	}
	err := s.opts.FS.Replace(s.Removed(), func(w io.Writer) error {
		_, err := sorter.WriteTo(w)
		return err
	})
	if err != nil {
		return err
	}
	return s.loadTakedowns()
}

// loadTakedowns brings the state's mirror up to date, if the file has changed.
func (s *Site) loadTakedowns() error {
	sum, err := fileSum(s.Removed())
	if err != nil {
		return err
	}
	if loaded, err := s.state.Get(resume.RemovedSum); loaded == sum || err != nil {
		return err
	}
	return s.state.Update(func(tx *resume.Tx) error {
		if err := tx.ForgetRemoved(); err != nil {
			return err
		}
		for t, err := range s.Takedowns() {
			if err == nil {
				err = tx.AddRemoved(takedownKey(t.URL), t.Timestamp, string(t.Collection))
			}
			if err != nil {
				return err
			}
		}
		err := tx.PurgeItems(func(url, timestamp string) (bool, error) { return IsRemoved(tx.Queries, url, timestamp) })
		if err != nil {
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
