package cdxj

import (
	"cmp"
	"time"
)

// Distance is how far a capture is from the one that was asked for. It is the one
// rule for the nearest capture of a page: the date decides, then the exact spelling
// of the URL, and then the earlier of the two.
type Distance struct {
	seconds       int64
	otherSpelling bool
	later         bool
}

// DistanceOf measures a capture made at timestamp against the wanted one, which is
// "" for the latest. exact says whether it has the very URL that was asked for.
func DistanceOf(wanted, timestamp string, exact bool) Distance {
	// Seconds, since a Duration ends at 292 years.
	seconds := unix(timestamp) - unix(cmp.Or(wanted, "99991231235959"))
	return Distance{max(seconds, -seconds), !exact, seconds > 0}
}

// Less reports whether d is nearer than other.
func (d Distance) Less(other Distance) bool { return d.Compare(other) < 0 }

// Compare orders distances, the nearest first.
func (d Distance) Compare(other Distance) int {
	rank := func(worse bool) int {
		if worse {
			return 1
		}
		return 0
	}
	return cmp.Or(cmp.Compare(d.seconds, other.seconds), rank(d.otherSpelling)-rank(other.otherSpelling), rank(d.later)-rank(other.later))
}

// unix takes what is no timestamp for the year 1.
func unix(timestamp string) int64 {
	t, _ := time.Parse(timestampLayout, timestamp)
	return t.Unix()
}
