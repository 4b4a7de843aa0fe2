package archive

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"io/fs"
	"iter"
	"os"

	"sitewarc/cdxj"
	"sitewarc/resume"
)

// Tombstone is a line of removed.jsonl: something that was taken down, and that
// no run may fetch again. The file is the truth, and the state only mirrors it.
type Tombstone struct {
	URL       string `json:"url"`
	Timestamp string `json:"timestamp,omitempty"` // "" for every date, past and future
	// Collection takes no capture of the URL at any other date either. Only a
	// download shows whether one belongs there.
	Collection Collection `json:"collection,omitempty"`
}

func tombstoneKey(url string) string { return URLKey(TargetURI(WithScheme(url))) }

// Removed returns the path of the list of what was taken down.
func (l Layout) Removed() string { return l.join("manifests", "removed.jsonl") }

// Tombstones streams that list.
func (l Layout) Tombstones() iter.Seq2[Tombstone, error] {
	return func(yield func(Tombstone, error) bool) {
		file, err := os.Open(l.Removed())
		if err != nil {
			if !errors.Is(err, fs.ErrNotExist) {
				yield(Tombstone{}, err)
			}
			return
		}
		defer file.Close()
		for line, err := range cdxj.Read(file) {
			var t Tombstone
			if line = bytes.Trim(line, "\ufeff \t\r"); err == nil && len(line) == 0 {
				continue
			}
			if err == nil && (json.Unmarshal(line, &t) != nil || t.URL == "") {
				err = fmt.Errorf(`%s: the line %.80q is not of the form {"url": "..."} in UTF-8; correct or delete it`, l.Removed(), line)
			}
			if !yield(t, err) {
				return
			}
		}
	}
}

// IsRemoved reports whether a tombstone covers a URL at a date. With no date, it
// asks about all of them.
func IsRemoved(q resume.Queries, url, timestamp string) (bool, error) {
	return q.IsRemoved(tombstoneKey(url), timestamp, "")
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

// AddTombstones makes tombstones durable, and clears the queue of what they cover.
func (s *Site) AddTombstones(added iter.Seq2[Tombstone, error]) error {
	sorter := cdxj.NewSorter(s.Temp())
	defer sorter.Close()
	var line bytes.Buffer
	enc := json.NewEncoder(&line)
	enc.SetEscapeHTML(false)
	for _, tombstones := range []iter.Seq2[Tombstone, error]{s.Tombstones(), added} {
		for t, err := range tombstones {
			line.Reset()
			t.URL = NormalURL(TargetURI(t.URL))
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
	return s.loadTombstones()
}

// loadTombstones brings the state's mirror up to date, if the file has changed.
func (s *Site) loadTombstones() error {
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
		for t, err := range s.Tombstones() {
			if err == nil {
				err = tx.AddRemoved(tombstoneKey(t.URL), t.Timestamp, string(t.Collection))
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
