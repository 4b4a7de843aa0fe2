package reader

import (
	"bytes"
	"strings"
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

// pageKey is the [keyRule] of [Reader.Keys].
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

// sessionIndex holds the lines that [pageKey] moves.
type sessionIndex struct {
	movedLines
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

// pageLines merges the [Reader.lines] of all indexes, each under the key of its page.
func (r *Reader) pageLines(prefix, start string) cdxj.Lines {
	return func(yield func([]byte, error) bool) {
		if r.hasNoSessions(prefix) {
			r.mergedLines(prefix, start)(yield)
		} else {
			r.sessions.merge(r, pageKey, prefix, start)(yield)
		}
	}
}
