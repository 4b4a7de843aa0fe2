package remove

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"sitewarc/archive/layout"
	"sitewarc/archive/site"
	"sitewarc/archive/weburl"
	"sitewarc/cdxj"
	"sitewarc/resume"
)

// capturesPerLine keeps a line readable by any tool. A page with more gets several.
const capturesPerLine = 1000

// lines makes a removal's lines for the takedown list: one for each page, which names
// its captures, and one for each rule that reaches beyond those pages.
type lines struct {
	*cdxj.Sorter // brings the captures of one line together
	site         *site.Site
	rules        *rules
}

// chosen is a capture that goes, as the sorter holds it.
type chosen struct {
	Rule       int
	Collection layout.Collection `json:",omitempty"` // if the request names collections
	layout.RemovedCapture
}

func newLines(s *site.Site, r *rules) *lines { return &lines{cdxj.NewSorter(""), s, r} }

func (l *lines) add(rule *rule, rec resume.Record) error {
	c := chosen{Rule: rule.number, RemovedCapture: layout.RemovedCapture{URL: rec.URL, Timestamp: rec.Timestamp, Digest: rec.Digest}}
	if collection := layout.Collection(rec.Collection); slices.Contains(l.rules.Collections, collection) {
		c.Collection = collection
	} else if len(l.rules.Collections) > 0 { // a revisit, of an original in one of them
		c.Collection = l.rules.Collections[0]
	}
	text, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return l.Add(fmt.Appendf(nil, "%q %d %s\t%s", weburl.Page(rec.URL), c.Rule, c.Collection, text))
}

// all streams the lines.
func (l *lines) all(yield func(layout.Takedown, error) bool) {
	var group []byte
	var t layout.Takedown
	for text, err := range l.All() {
		var c chosen
		key, object, _ := bytes.Cut(text, []byte("\t"))
		if err == nil {
			err = json.Unmarshal(object, &c)
		}
		if err == nil && (!bytes.Equal(key, group) || len(t.Captures) == capturesPerLine) {
			if group != nil && !yield(t, nil) {
				return
			}
			group = append(group[:0], key...)
			t, err = l.lineFor(c)
		}
		if err != nil {
			yield(t, err)
			return
		}
		if c.URL == t.URL {
			c.URL = ""
		}
		t.Captures = append(t.Captures, c.RemovedCapture)
	}
	if group == nil || yield(t, nil) {
		l.ruleLines(yield)
	}
}

// lineFor starts the line of a capture's page. Removing a collection bars the page
// altogether, unless it keeps captures in another.
func (l *lines) lineFor(c chosen) (layout.Takedown, error) {
	t := l.rules.all[c.Rule].Takedown
	if !weburl.SamePage(t.URL, c.URL) {
		t.URL, t.Prefix = c.URL, ""
	}
	for _, other := range layout.Collections() {
		if c.Collection == "" || slices.Contains(l.rules.Collections, other) {
			continue
		}
		stays, err := l.site.State().HoldsIn(cdxj.Key(c.URL), string(other))
		if stays {
			t.Collection = c.Collection
		}
		if err != nil {
			return t, err
		}
	}
	return t, nil
}

// ruleLines bar what has not been fetched yet, too. A request for collections bars only
// what the site held, since a later run is meant to fetch new images.
func (l *lines) ruleLines(yield func(layout.Takedown, error) bool) {
	if len(l.rules.Collections) > 0 {
		return
	}
	for _, rule := range l.rules.all {
		barred := l.site.TakedownList().Covers(layout.Subject{URL: rule.URL}) && rule.overlaps
		if (rule.URL == "" || !rule.matched && !barred) && !yield(rule.Takedown, nil) {
			return
		}
	}
}
