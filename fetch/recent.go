package fetch

import "sitewarc/resume"

// maxRecent bounds the bytes that recent holds, roughly.
const maxRecent = 4 << 20

// recent is some of the items that this pass has listed. Most of a page's links
// are on its neighbours too, and asking the queue about each would cost more than
// finding it.
type recent struct {
	byKey map[string]listedAs
	size  int
}

type listedAs struct {
	version string
	depth   int
}

// has reports whether listing item again would change nothing.
func (r *recent) has(item resume.Item) bool {
	last, listed := r.byKey[item.Key]
	return listed && last.version == item.Version && last.depth <= item.Depth
}

func (r *recent) hasKey(key string) bool {
	_, listed := r.byKey[key]
	return listed
}

func (r *recent) add(item resume.Item) {
	const entrySize = 64
	if r.byKey == nil || r.size > maxRecent {
		*r = recent{byKey: map[string]listedAs{}}
	}
	r.byKey[item.Key] = listedAs{item.Version, item.Depth}
	r.size += entrySize + len(item.Key) + len(item.Version)
}
