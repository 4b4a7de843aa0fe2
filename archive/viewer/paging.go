package viewer

import (
	"maps"
	"net/url"
	"slices"
)

// A page of a list starts at a cursor, not at a number, so that finding it reads
// none of those before. An address also carries the cursors that led to it, as
// the way back; maxCursors bounds them.
const maxCursors = 12

// A pager links the pages of a list. A link that leads nowhere is empty.
type pager struct{ First, Previous, Next string }

// cursor returns where the page starts, or "" for the first.
func (r request) cursor() string {
	if cursors := r.Values["from"]; len(cursors) > 0 {
		return cursors[len(cursors)-1]
	}
	return ""
}

// pager returns the links around this page. next is "" on the last.
func (r request) pager(path, next string) (p pager) {
	at := func(cursors []string) string {
		query := url.Values{}
		maps.Copy(query, r.Values)
		query["from"] = cursors
		return link(path, query)
	}
	cursors := r.Values["from"]
	if r.cursor() != "" {
		p.First = at(nil)
		if len(cursors) > 1 {
			p.Previous = at(cursors[:len(cursors)-1])
		}
	} else {
		cursors = []string{""}
	}
	if next != "" {
		p.Next = at(append(slices.Clone(cursors[max(len(cursors)-maxCursors, 0):]), next))
	}
	return p
}
