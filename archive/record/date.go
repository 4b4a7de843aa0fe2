package record

import (
	"net/http"
	"strings"
	"time"
)

// Time returns a field that holds a date, and whether there is one. It takes every
// precision that WARC allows, and the ways in which tools depart from it: a space for
// the T, an offset in any spelling, bare digits, and HTTP's form. No zone means UTC.
func (f Fields) Time(name string) (time.Time, bool) {
	value := f.Get(name)
	if value == "" {
		return time.Time{}, false
	}
	if t, err := time.Parse(time.RFC3339, value); err == nil {
		return t.UTC(), true
	}
	if t, err := http.ParseTime(value); err == nil {
		return t.UTC(), true
	}
	value = strings.Join(strings.Fields(strings.ToUpper(value)), "T")
	for _, date := range []string{
		"2006-01-02T15:04:05", "2006-01-02T15:04", "2006-01-02T15", "2006-01-02", "2006-01", "2006",
		"20060102T150405", "20060102150405", "200601021504", "20060102",
	} {
		for _, zone := range []string{"", "Z07:00", "Z0700", "Z07", "UTC", "GMT"} {
			// A space before the zone has become a T too.
			for _, layout := range []string{date + zone, date + "T" + zone} {
				if t, err := time.Parse(layout, value); err == nil {
					return t.UTC(), true
				}
			}
		}
	}
	return time.Time{}, false
}

// DateFallback says, for messages, which date a record gets if it has none that can be read.
const DateFallback = "the Date of its HTTP response, or else 1970-01-01"

// ensureDate gives a record whose WARC-Date cannot be read the [DateFallback], so that
// it can be indexed. Its stored bytes stay as they are.
func (r *Record) ensureDate() {
	if _, dated := r.Header.Time("WARC-Date"); dated {
		return
	}
	date := time.Unix(0, 0).UTC()
	if head, _ := r.HTTP(); head != nil { // reading the payload repeats the error
		if sent, ok := head.Fields.Time("Date"); ok {
			date = sent
		}
	}
	r.Undated = true
	r.Header.Set("WARC-Date", date.Format(time.RFC3339))
}
