package layout

// Cut returns the path of the log of the URLs that a crawl left out.
func (l Dir) Cut() string { return l.join("logs", "cut.jsonl") }

// Doubtful returns the path of the log of stored replies that may not be the page that was asked for.
func (l Dir) Doubtful() string { return l.join("logs", "doubtful.jsonl") }

// Changes returns the path of the log of what a crawl's last refresh found changed.
func (l Dir) Changes() string { return l.join("logs", "changes.jsonl") }
