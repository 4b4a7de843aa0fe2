package dump

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"sitewarc/archive/capture"
	"sitewarc/archive/layout"
	"sitewarc/archive/weburl"
	"sitewarc/resume"
)

// listed is a row to be fetched, and what the rows around it say about it.
type listed struct {
	Row
	// Twins are the other captures with its key and second, which replay may serve instead.
	Twins []Row `json:"twins,omitempty"`
	// Likely is the status of another row with this revisit's key and digest, when that is no 200.
	Likely int `json:"likely,omitempty"`
	// Fallbacks are the page's earlier captures, newest first, for when the one that
	// [Options.At] chose turns out not to be wanted, or not to be had.
	Fallbacks []listed `json:"fallbacks,omitempty"`
}

func (l listed) item() resume.Item {
	item := resume.Item{Key: l.id(), URL: l.URL, Timestamp: l.Timestamp}
	if isSHA256(l.Digest) && len(l.Twins) == 0 {
		item.Key = strings.TrimSuffix(item.Key, l.Digest) // as stored queues have it
	}
	l.URL, l.Timestamp = "", ""
	data, _ := json.Marshal(l) // strings and numbers always marshal
	item.Data = string(data)
	return item
}

// oddItem is the item of a row that fails [Row.Check], to be logged.
func (r Row) oddItem() resume.Item {
	item := listed{Row: r}.item()
	item.Key, item.Incidental = item.Key[:min(len(item.Key), weburl.MaxSize)]+r.Problem, true
	item.URL = item.URL[:min(len(item.URL), weburl.MaxSize+1)]
	return item
}

func listedOf(item resume.Item) (l listed, err error) {
	if err := json.Unmarshal([]byte(item.Data), &l); err != nil {
		return l, fmt.Errorf("queued item %q: %w", item.Key, err)
	}
	l.URL, l.Timestamp = item.URL, item.Timestamp
	return l, nil
}

// collection returns where a capture goes, if its row tells.
func (r Row) collection() (layout.Collection, bool) {
	if r.Status >= http.StatusMultipleChoices {
		return layout.Content, true
	}
	if r.Status == 0 {
		return "", false
	}
	return capture.RouteType(r.MIME)
}
