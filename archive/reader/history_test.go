package reader_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"sitewarc/archive/reader"
	"sitewarc/fixtures/handmade"
)

func TestHistoryFollowsAPageAcrossSchemes(t *testing.T) {
	r := handmade.Open(t, handmade.WARC(t,
		handmade.Record{URL: "http://a.example/Wiki", Year: 2001, Body: "one"},
		handmade.Record{URL: "http://a.example/wiki", Year: 2002, Body: "another page"},
		handmade.Record{URL: "http://a.example/Wiki", Year: 2003, Status: 503, Body: "down"},
		handmade.Record{URL: "https://www.a.example/Wiki", Year: 2004, Body: "one", Revisit: true},
		handmade.Record{URL: "https://www.a.example/Wiki", Year: 2005, Body: "two"},
		handmade.Record{URL: "https://www.a.example/Wiki", Year: 2006, Body: "one", Revisit: true},
	))
	year := func(c reader.Capture) string { return (c.Timestamp + "----")[:4] }
	var got []string
	for v, err := range r.History("a.example/Wiki") {
		if err != nil {
			t.Fatal(err)
		}
		n, err := r.Neighbours(v.Capture)
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, fmt.Sprintf("%s %s [%s] %s %s, %d of %d, %t",
			year(n.EarlierChange), year(n.Earlier), year(v.Capture), year(n.Later), year(n.LaterChange), n.Number, n.Count, v.Changed))
	}
	want := []string{
		"---- ---- [2001] 2003 2005, 1 of 5, true",
		"2001 2001 [2003] 2004 2005, 2 of 5, false",
		"---- 2003 [2004] 2005 2005, 3 of 5, false",
		"2001 2004 [2005] 2006 2006, 4 of 5, true",
		"2005 2005 [2006] ---- ----, 5 of 5, true",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestFollowerLeavesAnOldReaderOpenForItsUsers(t *testing.T) {
	first := handmade.WARC(t, handmade.Record{URL: "http://a.example/"})
	f, err := reader.Follow(t.Context(), filepath.Dir(first))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	f.Patience = 0
	old, releaseOld := f.Reader(t.Context())

	if err := os.Rename(handmade.WARC(t, handmade.Record{URL: "http://b.example/"}), first+".2.warc.gz"); err != nil {
		t.Fatal(err)
	}
	current, release := f.Reader(t.Context())
	defer release()
	if _, err := current.Nearest("b.example", "", nil); err != nil {
		t.Errorf("the new reader: %v", err)
	}
	readOld := func() error {
		c, err := old.Nearest("a.example", "", nil)
		if err != nil {
			return err
		}
		resp, err := old.Open(c)
		if err != nil {
			return err
		}
		return resp.Close()
	}
	if err := readOld(); err != nil {
		t.Errorf("the old reader, still in use: %v", err)
	}
	releaseOld()
	if readOld() == nil {
		t.Error("the old reader is open after its last user has gone")
	}
}
