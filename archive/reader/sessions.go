package reader

import (
	"bytes"
	"strings"
	"sync"
	"sync/atomic"

	"sitewarc/archive/weburl"
	"sitewarc/cdxj"
)

// An index key keeps most kinds of session ID, so the spellings of one page can be far
// apart in an index. A Reader lists such a line under the key of its page instead.

// KeyOf returns the key under which a [Reader] lists the captures of url.
func KeyOf(url string) string {
	url = weburl.WithScheme(url)
	if u, ok := weburl.Split(url); ok && !cdxj.HasMethod(url) {
		if plain := weburl.WithoutSession(u); plain != u {
			url = plain.String()
		}
	}
	return cdxj.Key(url)
}

// pageKey returns the key that an index line must move to, or "" if it stays.
func pageKey(text []byte) string {
	key, _, _ := bytes.Cut(text, []byte(" "))
	if !weburl.MayHoldSession(key) {
		return ""
	}
	line, err := cdxj.Parse(text[:bytes.LastIndexByte(text, '\t')])
	if err != nil || cdxj.HasMethod(line.Key) {
		return ""
	}
	if moved := KeyOf(line.URL); moved != line.Key && moved != cdxj.Key(line.URL) {
		return moved
	}
	return ""
}

// sessionIndex holds the lines that move, under their new keys. Its first use reads
// all indexes once.
type sessionIndex struct {
	once sync.Once
	file *tempIndex // nil if no line moves
	err  error

	spent atomic.Int64 // by [Reader.hasNoSessions]
}

// A few lookups of single pages, as by a command that prints one, are spared the
// sessionIndex. Many are not, since building it is then cheaper. The unit is an index line.
const (
	sessionBudget = 20_000
	lookupCost    = 10
)

// hasNoSessions reports whether it could cheaply tell that no line moves to or from the one
// key that prefix names. Such a line starts with the key's path, and goes on with a query or a session ID.
func (r *Reader) hasNoSessions(prefix string) bool {
	key, _, isOneKey := strings.Cut(prefix, " ")
	spend := func(lines int) bool { return r.sessions.spent.Add(int64(lines)) <= sessionBudget }
	if !isOneKey || !spend(lookupCost*len(r.indexes)) {
		return false
	}
	path, _, _ := strings.Cut(key, "?")
	path, _, _ = strings.Cut(path, ";")
	for i := range r.indexes {
		for _, next := range []string{"?", ";", "/;"} {
			for text, err := range r.lines(i, path+next, "") {
				if err != nil || !spend(1) || pageKey(text) != "" {
					return false
				}
			}
		}
	}
	return true
}

func (r *Reader) sortSessionLines() (*tempIndex, error) {
	sorter := cdxj.NewSorter("")
	defer sorter.Close()
	var moved []byte
	for i := range r.indexes {
		for text, err := range r.lines(i, "", "") {
			if err != nil {
				return nil, err
			}
			if key := pageKey(text); key != "" {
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

// pageLines merges the [Reader.lines] of all indexes, each under the key of its page.
func (r *Reader) pageLines(prefix, start string) cdxj.Lines {
	return func(yield func([]byte, error) bool) {
		var streams []cdxj.Lines
		for i := range r.indexes {
			streams = append(streams, r.lines(i, prefix, start))
		}
		if r.hasNoSessions(prefix) {
			cdxj.Merge(streams...)(yield)
			return
		}
		s := &r.sessions
		s.once.Do(func() { s.file, s.err = r.sortSessionLines() })
		if s.err != nil {
			yield(nil, s.err)
			return
		}
		if s.file != nil {
			for i, stream := range streams {
				streams[i] = withoutMoved(stream)
			}
			streams = append(streams, withPrefix(s.file.From(max(prefix, start)), prefix))
		}
		cdxj.Merge(streams...)(yield)
	}
}

func withoutMoved(lines cdxj.Lines) cdxj.Lines {
	return func(yield func([]byte, error) bool) {
		for text, err := range lines {
			if (err != nil || pageKey(text) == "") && !yield(text, err) {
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
