package reader_test

import (
	"fmt"
	"net/http"
	"strconv"
	"testing"

	"sitewarc/archive/reader"
	"sitewarc/fixtures/handmade"
)

// The page has a capture in every third year from 2001. Its first half has content, and its
// second only errors. The other page with its key goes on for longer.
func TestLookupsInALongHistory(t *testing.T) {
	const page, other, captures = "http://a.example/News", "http://a.example/news", 600
	const lastSuccess, last = 2001 + 3*(captures/2-1), 2001 + 3*(captures-1)
	var records []handmade.Record
	for i := range captures {
		record := handmade.Record{URL: page, Year: 2001 + 3*i, Body: strconv.Itoa(i)}
		if record.Year > lastSuccess {
			record.Status = http.StatusNotFound
		}
		records = append(records, record, handmade.Record{URL: other, Year: last + i, Body: "other"})
	}
	r := handmade.Open(t, handmade.WARC(t, records...))
	expect := func(what string, c reader.Capture, err error, year int) {
		t.Helper()
		if err != nil || c.URL != page || c.Time().Year() != year {
			t.Errorf("%s is %s at %s, %v; want the year %d", what, c.URL, c.Timestamp, err, year)
		}
	}
	for year := 2002; year < last+captures; year += 51 { // each just after a capture
		timestamp, before := fmt.Sprint(year, "0101000000"), min(year-1, last)
		c, err := r.Nearest(page, timestamp, nil)
		expect("the nearest to "+timestamp, c, err, before)
		c, err = r.Nearest(page, timestamp, reader.Capture.HasContent)
		expect("the nearest success to "+timestamp, c, err, min(before, lastSuccess))
		c, err = r.Latest(page, timestamp)
		expect("the latest at "+timestamp, c, err, min(before, lastSuccess))
	}
	c, err := r.Nearest(page, "", nil)
	expect("the nearest to now", c, err, last)
	c, err = r.Latest(page, "")
	expect("the latest", c, err, lastSuccess)

	offered := 0
	c, err = r.Nearest(page, fmt.Sprint(last, "0101000000"), func(reader.Capture) bool {
		offered++
		return true
	})
	expect("the nearest to the last", c, err, last)
	if offered > captures/4 {
		t.Errorf("%d of %d captures were read to find it", offered, captures)
	}
}
