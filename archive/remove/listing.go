package remove

import (
	"bytes"
	"encoding/json"
	"fmt"

	"sitewarc/archive/weburl"
	"sitewarc/cdxj"
	"sitewarc/resume"
)

// listing sorts the captures that a request affects, which are found in the order of writing.
type listing struct {
	*cdxj.Sorter
	err error // the first that add met
}

func (l *listing) add(rec resume.Record, kept bool) {
	text, _ := json.Marshal(Capture{rec.URL, rec.Timestamp, rec.Collection, kept}) // strings always marshal
	if l.err == nil {
		l.err = l.Add(fmt.Appendf(nil, "%t %q %s %d\t%s", kept, weburl.Page(rec.URL), rec.Timestamp, rec.ID, text))
	}
}

func (l *listing) tell(observer Observer) error {
	for line, err := range l.All() {
		var c Capture
		if _, text, _ := bytes.Cut(line, []byte("\t")); err == nil {
			err = json.Unmarshal(text, &c)
		}
		if err != nil {
			return err
		}
		observer.Found(c)
	}
	return l.err
}
