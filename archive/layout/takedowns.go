package layout

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"

	"sitewarc/cdxj"
)

// Takedown is a line of removed.jsonl: something that was taken down, and that
// no run may fetch again. The file is the truth, and the state only mirrors it.
type Takedown struct {
	URL       string `json:"url"`
	Timestamp string `json:"timestamp,omitempty"` // "" for every date, past and future
	// Collection takes no capture of the URL at any other date either. Only a
	// download shows whether one belongs there.
	Collection Collection `json:"collection,omitempty"`
}

// Removed returns the path of the list of what was taken down.
func (l Dir) Removed() string { return l.join("manifests", "removed.jsonl") }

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
