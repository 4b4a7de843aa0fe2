package wayback

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"sitewarc/fetch/dump"
)

const listingPage = `[["urlkey","timestamp","original","mimetype","statuscode","digest","length"],
["example,x)/caf%e9","20050101000000","http://x.example/caf` + "\xe9" + `","text/html","200","-","-"],
[],
["KEY"]]
`

func readListing(text string) (rows []dump.Row, key string, err error) {
	key, err = newLineReader(strings.NewReader(text), func(line *Line) error {
		rows = append(rows, line.Row())
		return nil
	}).readTable()
	return rows, key, err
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

// Go's patterns have no lookahead and spell the zero byte otherwise, but agree on the rest.
func TestSortsAfterMatchesTheLaterStrings(t *testing.T) {
	key := rapid.StringOfN(rapid.SampledFrom([]rune(`ab)/?=&[\^.`)), 1, 5, -1)
	rapid.Check(t, func(t *rapid.T) {
		a, b := key.Draw(t, "a"), key.Draw(t, "b")
		pattern := regexp.MustCompile("^" + strings.ReplaceAll(sortsAfter(a), `[^\0`, `[^\x00`))
		if pattern.MatchString(b) != (b > a) {
			t.Fatalf("%s is wrong about %q", pattern, b)
		}
	})
}

func FuzzListing(f *testing.F) {
	f.Add(listingPage)
	f.Add(`{"urlkey": "example,x)/", "timestamp": "20050101000000", "url": "http://x.example/", "status": 200}`)
	f.Add("example,x)/ 20050101000000 http://x.example/ text/html 200 - 1\n")
	f.Add("<html>Temporarily Offline")
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = newLineReader(strings.NewReader(text), func(line *Line) error {
			if r := line.Row(); r.Check() == nil && !utf8.ValidString(r.URL) {
				t.Errorf("%q would not survive the queue", r.URL)
			}
			return nil
		}).readAny()
	})
}
