package reader

import (
	"iter"
	"net/http"

	"sitewarc/archive/record"
)

// A Version is a capture in the history of its page.
type Version struct {
	Capture
	// Changed says that it has content, and not that of the last capture which had.
	// It is true of the first, and of no redirect or error.
	Changed bool
}

// HasContent reports whether the index shows c to be no redirect and no error.
func (c Capture) HasContent() bool {
	return record.Successful(c.Status) || c.IsRevisit() && c.Status == http.StatusNotModified
}

// History returns the captures of url's page, oldest first. See [Capture.Page].
func (r *Reader) History(url string) iter.Seq2[Version, error] {
	return func(yield func(Version, error) bool) {
		page, content := PageOf(url), ""
		spelling := url // the last that was found to be of the page, which spares parsing it again
		for c, err := range r.Versions(url) {
			if err == nil && c.URL != spelling && c.Page() != page {
				continue
			}
			spelling = c.URL
			v := Version{Capture: c}
			if err == nil && c.HasContent() {
				payload := c.PayloadID()
				v.Changed, content = payload != content, payload
			}
			if !yield(v, err) {
				return
			}
		}
	}
}

// Neighbours places a capture in its page's history. A neighbour that does not
// exist is the zero Capture.
type Neighbours struct {
	Number, Count  int     // it is the Number-th, from 1, of Count captures
	Earlier, Later Capture // the closest at another second
	// EarlierChange first had the content that came before the capture's, and
	// LaterChange the content that came after.
	EarlierChange, LaterChange Capture
}

// Neighbours reads the history of c's page.
func (r *Reader) Neighbours(c Capture) (Neighbours, error) {
	var n Neighbours
	var change Capture // the latest up to c
	for v, err := range r.History(c.Request.URL(c.URL)) {
		if err != nil {
			return Neighbours{}, err
		}
		n.Count++
		if v.Timestamp > c.Timestamp {
			if n.Later.URL == "" {
				n.Later = v.Capture
			}
			if n.LaterChange.URL == "" && v.Changed {
				n.LaterChange = v.Capture
			}
			continue
		}
		if v.Timestamp < c.Timestamp {
			n.Earlier = v.Capture
		}
		if n.Number++; v.Changed {
			n.EarlierChange, change = change, v.Capture
		}
	}
	if !c.HasContent() {
		n.EarlierChange = change
	}
	return n, nil
}
