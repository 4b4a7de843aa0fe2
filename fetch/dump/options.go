package dump

import (
	"fmt"
	"slices"

	"sitewarc/archive/layout"
	"sitewarc/archive/weburl"
	"sitewarc/fetch/scope"
)

// Latest is the Options.At that takes each page's newest capture.
const Latest = "99991231235959"

// Options say which of a seed's captures to take, and how.
type Options struct {
	Filter      scope.Filter
	URLs        []string            // if not nil, only these pages
	From, To    string              // 14 digits, inclusive; "" for no bound
	At          string              // if set, only each page's latest capture at or before it
	Statuses    []int               // nil for all
	Collections []layout.Collection // nil for all
	MaxCaptures int                 // across runs; 0 for all

	NoDedup     bool
	RetryFailed bool // seek failed captures at the other archives again

	pages map[string]bool // those of URLs
}

func (o Options) wantsURL(url string) bool {
	return o.Filter.Matches(url) && (o.URLs == nil || o.pages[weburl.Page(url)])
}

// key holds all that decides which captures are listed. The cap is left out, so
// that a higher one goes on where the last run stopped.
func (o Options) key() string {
	return fmt.Sprintf("%s from=%s to=%s at=%s status=%v collections=%v", o.Filter.Key(), o.From, o.To, o.At,
		slices.Compact(slices.Sorted(slices.Values(o.Statuses))), slices.Compact(slices.Sorted(slices.Values(o.Collections))))
}

// until returns the latest date wanted, or "".
func (o Options) until() string {
	if o.At != "" && o.At != Latest && (o.To == "" || o.At < o.To) {
		return o.At
	}
	return o.To
}

func (o Options) wantsDate(timestamp string) bool {
	until := o.until()
	return timestamp >= o.From && (until == "" || timestamp <= until)
}

func (o Options) wantsStatus(status int) bool {
	return o.Statuses == nil || slices.Contains(o.Statuses, status)
}

func (o Options) wantsCollection(c layout.Collection) bool {
	return o.Collections == nil || slices.Contains(o.Collections, c)
}
