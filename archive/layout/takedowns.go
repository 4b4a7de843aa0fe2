package layout

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"strings"

	"sitewarc/cdxj"
)

// Takedown is a line of removed.jsonl: a rule for what no run may fetch again, and
// the captures that it has removed. A capture must meet every condition that is set.
type Takedown struct {
	URL    string `json:"url,omitempty"`
	Exact  bool   `json:"exact,omitempty"` // only this spelling of the URL's page
	Prefix string `json:"prefix,omitempty"`
	From   string `json:"from,omitempty"`
	To     string `json:"to,omitempty"`
	Digest string `json:"digest,omitempty"`
	// Only a download shows whether a capture belongs in Collection.
	Collection Collection `json:"collection,omitempty"`
	// Timestamp is how format version 1 names a removed capture of URL.
	Timestamp string `json:"timestamp,omitempty"`

	Captures []RemovedCapture `json:"captures,omitempty"` // all of URL's page
}

// RemovedCapture names a capture that was taken down.
type RemovedCapture struct {
	URL       string `json:"url,omitempty"` // if it is not spelled as the takedown's
	Timestamp string `json:"timestamp"`
	Digest    string `json:"digest,omitempty"`
}

// String returns the takedown's line, without its newline.
func (t Takedown) String() string {
	var line strings.Builder
	enc := json.NewEncoder(&line)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(t) // strings always marshal
	return strings.TrimSuffix(line.String(), "\n")
}

// Removed returns the path of the list of what was taken down.
func (l Dir) Removed() string { return l.manifest("removed.jsonl") }

// Takedowns streams that list.
func (l Dir) Takedowns() iter.Seq2[Takedown, error] {
	return func(yield func(Takedown, error) bool) {
		file, err := os.Open(l.Removed())
		if err != nil {
			if !errors.Is(err, fs.ErrNotExist) {
				yield(Takedown{}, err)
			}
			return
		}
		defer file.Close()
		for line, err := range cdxj.Read(file) {
			var t Takedown
			line = bytes.Trim(line, "\ufeff \t\r")
			if err == nil && len(line) == 0 {
				continue
			}
			if err == nil && (json.Unmarshal(line, &t) != nil || t.URL+t.Prefix+t.From+t.To+t.Digest == "") {
				err = fmt.Errorf(`%s: the line %.80q is not of the form {"url": "..."} in UTF-8; correct or delete it`, l.Removed(), line)
			}
			if !yield(t, err) {
				return
			}
		}
	}
}

// ReadTakedowns returns the site's list, ready to be asked.
func (l Dir) ReadTakedowns() (*TakedownList, error) {
	list := &TakedownList{}
	for t, err := range l.Takedowns() {
		if err != nil {
			return nil, err
		}
		list.Add(t)
	}
	return list, nil
}

// TakedownsSince returns how many lines the site's list has that the list of its copy
// lacks. It is an error if the copy's has any that the site lacks, since bringing the
// copy up to date would undo those.
func (l Dir) TakedownsSince(copied Dir) (added int, err error) {
	inSite := map[string]bool{} // for each of the copy's lines
	for t, err := range copied.Takedowns() {
		if err == nil { // a list that cannot be read is replaced
			inSite[t.String()] = false
		}
	}
	for t, err := range l.Takedowns() {
		if err != nil {
			return 0, err
		}
		if _, known := inSite[t.String()]; !known {
			added++
		} else {
			inSite[t.String()] = true
		}
	}
	for line, has := range inSite {
		if !has {
			return 0, fmt.Errorf("%s lists takedowns that the site lacks, such as %.200s; add those lines to %s, and repair the site",
				copied.Removed(), line, l.Removed())
		}
	}
	return added, nil
}
