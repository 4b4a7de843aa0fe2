package viewer

import (
	"maps"
	"net/url"
	"slices"
)

// A page of a list starts at a cursor, not at a number, so that finding it reads
// none of those before. An address also carries the cursors that led to it, as
// the way back; maxTrail bounds them.
const maxTrail = 12

// A pager links the pages of a list. A link that leads nowhere is empty.
type pager struct{ First, Previous, Next string }

// cursor returns where the page starts, or "" for the first.
func (r request) cursor() string {
	if trail := r.Values["from"]; len(trail) > 0 {
		return trail[len(trail)-1]
	}
	return ""
}

// pager returns the links around this page. next is "" on the last.
func (r request) pager(path, next string) (p pager) {
	at := func(trail []string) string {
		query := url.Values{}
		maps.Copy(query, r.Values)
		query["from"] = trail
		return link(path, query)
	}
	trail := r.Values["from"]
	if r.cursor() != "" {
		p.First = at(nil)
		if len(trail) > 1 {
			p.Previous = at(trail[:len(trail)-1])
		}
	} else {
		trail = []string{""}
	}
	if next != "" {
		p.Next = at(append(slices.Clone(trail[max(len(trail)-maxTrail, 0):]), next))
	}
	return p
}
