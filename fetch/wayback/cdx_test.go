package wayback

import (
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const listingPage = `[["urlkey","timestamp","original","mimetype","statuscode","digest","length"],
["example,x)/caf%e9","20050101000000","http://x.example/caf` + "\xe9" + `","text/html","200","-","-"],
[],
["KEY"]]
`

func readListing(text string) ([]row, string, error) {
	return parseRows(&asciiReader{r: strings.NewReader(text)})
}

func TestNoPartOfAListingPassesForTheWhole(t *testing.T) {
	rows, key, err := readListing(listingPage)
	if err != nil || key != "KEY" || len(rows) != 1 || rows[0].URL != "http://x.example/caf%E9" {
		t.Fatalf("%+v, %q, %v", rows, key, err)
	}
	for n := range len(listingPage) - 1 {
		if rows, _, err := readListing(listingPage[:n]); err == nil {
			t.Errorf("its first %d bytes give %+v", n, rows)
		}
	}
}

// checkRows holds for any listing: each row survives the queue unchanged.
func checkRows(t rapid.TB, text string) {
	rows, _, _ := readListing(text)
	s := selector{}
	s.add(rows)
	for _, r := range rows {
		got, err := listedOf(listed{row: r}.item())
		if r.Key = ""; err != nil || (r.check() == nil && got.row != r) {
			t.Fatalf("%+v comes back as %+v, %v", r, got, err)
		}
	}
}

func TestAnyRowSurvivesTheQueue(t *testing.T) {
	field := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"-", "200", "20050101000000", "http://x.example/%", "warc/revisit"}))
	rapid.Check(t, func(t *rapid.T) {
		rows := rapid.SliceOf(rapid.SliceOfN(field, 0, 7)).Draw(t, "rows")
		text, _ := json.Marshal(append([][]string{{"urlkey", "timestamp", "original", "mimetype", "statuscode", "digest"}}, rows...))
		checkRows(t, string(text))
	})
}

func FuzzListing(f *testing.F) {
	f.Add(listingPage)
	f.Add("[]")
	f.Add("<html>Temporarily Offline")
	f.Fuzz(func(t *testing.T, text string) { checkRows(t, text) })
}
