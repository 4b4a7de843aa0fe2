package site

// CutLine is a line of cut.jsonl: a URL that a crawl left out.
type CutLine struct {
	URL      string `json:"url"` // with REDACTED for any token
	Referrer string `json:"referrer"`
	Kind     string `json:"kind"` // such as "robots" or "skip_list"
	Rule     string `json:"rule"` // the one that applied, for people to read
}

// DoubtfulLine is a line of doubtful.jsonl: a stored reply that may not be the page
// that was asked for.
type DoubtfulLine struct {
	URL       string `json:"url"`
	Referrer  string `json:"referrer"`
	Timestamp string `json:"timestamp"` // of the capture
	Status    int    `json:"status"`
	Reason    string `json:"reason"`
}

// ChangeLine is a line of changes.jsonl: a URL that the last refresh found changed.
type ChangeLine struct {
	URL       string `json:"url"`
	Kind      string `json:"kind"`      // "new", "changed", "gone", or "shrunk" if it lost most of its text
	Timestamp string `json:"timestamp"` // of the new capture
	Status    int    `json:"status"`
	Previous  string `json:"previous,omitempty"` // the timestamp of the capture that it was compared with
}
