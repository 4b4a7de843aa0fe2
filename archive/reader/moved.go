package reader

import (
	"bytes"
	"sync"

	"sitewarc/cdxj"
)

// A keyRule returns the key that an index line must move to, or "" if it stays.
type keyRule func(line []byte) string

// movedLines holds the lines that a rule moves, under their new keys. Its first use reads
// all indexes once.
type movedLines struct {
	once sync.Once
	file *tempIndex // nil if no line moves
	err  error
}

// merge is [Reader.mergedLines] with each line under the key that the rule gives it.
// The rule must be the same in every call.
func (m *movedLines) merge(r *Reader, rule keyRule, prefix, start string) cdxj.Lines {
	return func(yield func([]byte, error) bool) {
		m.once.Do(func() { m.file, m.err = r.sortMoved(rule) })
		switch {
		case m.err != nil:
			yield(nil, m.err)
		case m.file == nil:
			r.mergedLines(prefix, start)(yield)
		default:
			cdxj.Merge(withoutMoved(r.mergedLines(prefix, start), rule), withPrefix(m.file.From(max(prefix, start)), prefix))(yield)
		}
	}
}

// mergedLines merges the [Reader.lines] of all indexes.
func (r *Reader) mergedLines(prefix, start string) cdxj.Lines {
	streams := make([]cdxj.Lines, len(r.indexes))
	for i := range r.indexes {
		streams[i] = r.lines(i, prefix, start)
	}
	return cdxj.Merge(streams...)
}

func (r *Reader) sortMoved(rule keyRule) (*tempIndex, error) {
	sorter := cdxj.NewSorter("")
	defer sorter.Close()
	var moved []byte
	for i := range r.indexes {
		for text, err := range r.lines(i, "", "") {
			if err != nil {
				return nil, err
			}
			if key := rule(text); key != "" {
				moved = append(append(moved[:0], key...), text[bytes.IndexByte(text, ' '):]...)
				if err := sorter.Add(moved); err != nil {
					return nil, err
				}
			}
		}
	}
	if moved == nil {
		return nil, nil
	}
	return newTempIndex(sorter)
}

func withoutMoved(lines cdxj.Lines, rule keyRule) cdxj.Lines {
	return func(yield func([]byte, error) bool) {
		for text, err := range lines {
			if (err != nil || rule(text) == "") && !yield(text, err) {
				return
			}
		}
	}
}

// withPrefix ends sorted lines at the first that does not start with prefix.
func withPrefix(lines cdxj.Lines, prefix string) cdxj.Lines {
	return func(yield func([]byte, error) bool) {
		for text, err := range lines {
			if err == nil && (len(text) < len(prefix) || string(text[:len(prefix)]) != prefix) || !yield(text, err) {
				return
			}
		}
	}
}
