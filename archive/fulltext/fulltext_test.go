package fulltext

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"sitewarc/archive/layout"
	"sitewarc/archive/reader"
	"sitewarc/fixtures/handmade"
)

// useCache gives a test a cache folder of its own, and returns where its indexes go.
func useCache(t *testing.T) string {
	t.Helper()
	home := t.TempDir()
	for _, name := range []string{"XDG_CACHE_HOME", "HOME", "LocalAppData"} {
		t.Setenv(name, home)
	}
	dir, err := cacheFolder()
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// ask returns each hit as its path and year, and all that the observer was told.
func ask(t *testing.T, path string, request Request) (hits []string, told *job) {
	t.Helper()
	told = &job{}
	results, err := Find(t.Context(), []string{path}, request, told)
	if err != nil {
		t.Fatalf("%+v: %v", request, err)
	}
	told.answer.Results = results
	for _, hit := range results.Hits {
		hits = append(hits, strings.TrimPrefix(hit.URL, "http://x/")+" "+hit.Timestamp[:4])
	}
	return hits, told
}

func expect(t *testing.T, path string, request Request, want ...string) *job {
	t.Helper()
	got, told := ask(t, path, request)
	if !slices.Equal(got, want) {
		t.Errorf("%+v:\ngot  %q\nwant %q", request, got, want)
	}
	return told
}

func TestQueries(t *testing.T) {
	useCache(t)
	warc := handmade.WARC(t,
		handmade.Record{URL: "http://x/pool", Body: "<title>Rock pool</title><p>Starfish live here.<p>They eat <b>mus</b>sels.<script>hidden</script>"},
		handmade.Record{URL: "http://x/title", Body: "<title>Starfish</title><p>One of many animals of the shore."},
		handmade.Record{URL: "http://x/latin", Type: "text/html; charset=windows-1252", Body: "Caf\xE9 Stra\xDFe isn\x92t har&shy;bour\n  &nbsp; wall"},
		handmade.Record{URL: "http://x/gbk", Type: "text/html; charset=gbk", Body: "\xB3\xB1\n\xCF\xAB\xB1\xED"},
		handmade.Record{URL: "http://x/ja", Body: "<meta charset=utf-8>東京。都のｶﾞｲﾄﾞiPhone版"},
		handmade.Record{URL: "http://x/ko", Body: "<meta charset=utf-8>불가사리는 바다에 산다"},
		handmade.Record{URL: "http://x/notes", Type: "text/plain", Body: "NEAR OR AND NOT"},
		handmade.Record{URL: "http://x/app.js", Type: "text/javascript", Body: "starfish()"},
	)
	for query, want := range map[string]string{
		"starfish": "title pool", "MUSSELS  starfish": "pool", "rock eat": "pool", "starfish -mussels": "title", "hidden": "",
		`"eat mussels"`: "pool", `“eat mussels”`: "pool", `"mussels eat"`: "", `starfish -"they eat"`: "title", `"eat mus`: "",
		"muss*": "pool", `"eat mus"*`: "pool", "muss": "", "starfish -anim*": "pool",
		"cafe strasse": "latin", "CAFE\u0301": "latin", "isn't": "latin", `"harbour wall"`: "latin",
		"潮": "gbk", "潮汐": "gbk", "潮汐表": "gbk", "汐潮": "",
		"東京": "ja", "京都": "", "ガイド": "ja", "カイト": "", "iphone": "ja", "불가사리": "ko", "바다": "ko",
		"NEAR OR": "notes", "(not) and:": "notes", "": "", "*": "", `"`: "", "-starfish": "", "\x00\xFF": "",
	} {
		got, _ := ask(t, warc, Request{Query: query})
		if got := strings.ReplaceAll(strings.Join(got, " "), " 2000", ""); got != want {
			t.Errorf("%q finds %q, want %q", query, got, want)
		}
	}
}

func TestAFolderIsRankedByItself(t *testing.T) {
	useCache(t)
	warc := handmade.WARC(t,
		handmade.Record{URL: "http://x/a/1", Body: "tide one"},
		handmade.Record{URL: "http://x/a/2", Body: "tide two"},
		handmade.Record{URL: "http://x/b", Body: "tide, outside the folder"},
		handmade.Record{URL: "http://x/b/?page=2", Body: "the tide, on its own page"},
		handmade.Record{URL: "http://x/b/deep/er", Body: "tide tide"},
		handmade.Record{URL: "http://x/c/1", Body: "tide one", Revisit: true},
		handmade.Record{URL: "http://x/c/2", Body: "the last tide of all"},
	)
	within := func(folder string) Request { return Request{Query: "tide", Folder: folder, Limit: 5, maxScored: 2} }
	if told := expect(t, warc, within("x)/b/"), "b/deep/er 2000", "b/?page=2 2000"); told.answer.Unranked {
		t.Error("the matches outside the folder kept those in it from being ranked")
	}
	expect(t, warc, within("x)/c/"), "c/1 2000", "c/2 2000") // with a text that another folder had first
	expect(t, warc, within("x)/d/"))
}

func TestVersions(t *testing.T) {
	useCache(t)
	warc := handmade.WARC(t,
		handmade.Record{URL: "http://x/a", Year: 2001, Body: "tide"},
		handmade.Record{URL: "http://x/a", Year: 2002, Body: "tide", Revisit: true},
		handmade.Record{URL: "http://x/a", Year: 2003, Body: "for sale"},
		handmade.Record{URL: "http://x/a", Year: 2004, Body: "tide not found", Status: 404},
		handmade.Record{URL: "http://x/b", Year: 2001, Body: "tide and wind"},
		handmade.Record{URL: "https://www.x/b", Year: 2005, Body: "the tide and the wind"},
	)
	const b = "https://www.x/b 2005"
	selecting := func(s reader.Selection) Request { return Request{Query: "tide", Selection: s} }
	expect(t, warc, Request{Query: "tide"}, "a 2002", b)
	expect(t, warc, selecting(reader.Selection{AllVersions: true}), "a 2002", "a 2001", "a 2004", "b 2001", b)
	expect(t, warc, selecting(reader.Selection{To: "20011231235959"}), "a 2001", "b 2001")
	expect(t, warc, selecting(reader.Selection{Exclude: []*regexp.Regexp{regexp.MustCompile("/a")}}), b)
	expect(t, warc, selecting(reader.Selection{Collections: []layout.Collection{layout.Media}}))
	expect(t, warc, Request{Query: "tide", Latest: true}, b)
	expect(t, warc, Request{Query: "tide", Offset: 1, Limit: 1}, b)
	if told := expect(t, warc, Request{Query: "tide", Limit: 1}, "a 2002"); !told.answer.More {
		t.Error("the hit past the limit went unmentioned")
	}
}

func TestTooManyMatchesToScore(t *testing.T) {
	useCache(t)
	records := []handmade.Record{
		{URL: "http://x/a", Year: 2001, Body: "tide"},
		{URL: "http://x/a", Year: 2002, Body: "high tide"},
		{URL: "http://x/a", Year: 2003, Body: "for sale"},
		{URL: "http://x/y", Body: "<title>The tide at noon</title>ferry"},
		{URL: "http://x/z", Body: "<title>Tide</title>"},
	}
	for i := range 20 {
		records = append(records, handmade.Record{URL: fmt.Sprintf("http://x/p%02d", i), Body: fmt.Sprint("tide ", i)})
	}
	warc := handmade.WARC(t, records...)
	if told := expect(t, warc, Request{Query: "tide", Limit: 4, maxScored: 10}, "z 2000", "y 2000", "a 2002", "p00 2000"); !told.answer.Unranked {
		t.Error("the results do not say that they are unranked")
	}
	expect(t, warc, Request{Query: "tide -ferry -high", Limit: 2, maxScored: 10}, "z 2000", "a 2001")
	expect(t, warc, Request{Query: "tide", Limit: 3, maxScored: 1}, "y 2000", "z 2000", "a 2002")
	// A word too common to score must still be there.
	expect(t, warc, Request{Query: "tide high", Limit: 3, maxScored: 1}, "a 2002")
	expect(t, warc, Request{Query: "tide sale", Limit: 3, maxScored: 1})
}

func TestUpdates(t *testing.T) {
	cache, folder := useCache(t), t.TempDir()
	add := func(name string, records ...handmade.Record) {
		if err := os.Rename(handmade.WARC(t, records...), filepath.Join(folder, name)); err != nil {
			t.Fatal(err)
		}
	}
	step := func(indexed int64, unreadable int, want ...string) {
		t.Helper()
		told := expect(t, folder, Request{Query: "tide"}, want...)
		if told.progress.Done != indexed || told.answer.Unreadable != unreadable {
			t.Errorf("indexed %d and missed %d, want %d and %d", told.progress.Done, told.answer.Unreadable, indexed, unreadable)
		}
	}
	add("1.warc.gz", handmade.Record{URL: "http://x/a", Body: "tide zanzibar"})
	step(1, 0, "a 2000")
	step(0, 0, "a 2000")

	add("2.warc.gz", handmade.Record{URL: "http://x/b", Body: "tide", Revisit: true})
	step(1, 1, "a 2000")
	step(0, 1, "a 2000") // the revisit without an original is reported, but not tried again
	add("3.warc.gz", handmade.Record{URL: "http://x/c", Body: "tide"})
	step(2, 0, "b 2000", "c 2000", "a 2000")

	add("1.warc.gz", handmade.Record{URL: "http://x/a", Body: "gone"})
	step(3, 0, "b 2000", "c 2000")
	indexes, _ := filepath.Glob(filepath.Join(cache, "*"+indexSuffix))
	if text, err := os.ReadFile(indexes[0]); err != nil || strings.Contains(string(text), "zanzibar") {
		t.Errorf("the index keeps a word of a capture that has gone, or cannot be read: %v", err)
	}

	if err := os.WriteFile(indexes[0], []byte(strings.Repeat("damaged", 1000)), 0o666); err != nil {
		t.Fatal(err)
	}
	step(3, 0, "b 2000", "c 2000")
}

func TestSnippets(t *testing.T) {
	filler := strings.Repeat("wave ", 100)
	for _, test := range []struct{ query, text, want string }{
		{"cafe", "The\nCafé.", `^The \[Café\]\.$`},
		{`"high tide" tid*`, "A high, tide", `^A \[high, tide\]$`},
		{"ebb flood", "ebb " + filler + "ebb and flood " + filler, `^…(wave )+\[ebb\] and \[flood\]( wave)+…$`},
		{"潮汐", strings.Repeat("海", 100) + "潮汐" + strings.Repeat("海", 100), `^…海+\[潮汐\]海+…$`},
		{"absent", filler, `^wave( wave)+…$`},
	} {
		snippet := parseQuery(test.query).snippet(test.text)
		got := snippet.Text
		for _, m := range slices.Backward(snippet.Marks) {
			got = got[:m.Start] + "[" + got[m.Start:m.End] + "]" + got[m.End:]
		}
		if !regexp.MustCompile(test.want).MatchString(got) {
			t.Errorf("%s: got %q", test.query, got)
		}
	}
}

// No query is an error, and the index finds just the texts that the query says it matches.
func TestIndexAgreesWithMatches(t *testing.T) {
	useCache(t)
	texts := []string{"ab ac", "ÁB, b", "b a", "潮。汐", "潮\n汐ab", "a-b'c", strings.Repeat("a", 3*maxWord)}
	var records []handmade.Record
	for i, text := range texts {
		records = append(records, handmade.Record{URL: fmt.Sprint("http://x/", i), Type: "text/plain; charset=utf-8", Body: text})
	}
	warc := handmade.WARC(t, records...)
	piece := rapid.SampledFrom([]string{"a", "b", "c", " ", " ", "-", `"`, "*", "潮", "汐", "。", "(", ":", "^", "'", "\u00AD", "\xFF", texts[6]})
	rapid.Check(t, func(rt *rapid.T) {
		query := strings.Join(rapid.SliceOfN(piece, 1, 7).Draw(rt, "query"), "")
		got, _ := ask(t, warc, Request{Query: query})
		for i, text := range texts {
			want := HasWords(query) && parseQuery(query).matches("", text)
			if slices.Contains(got, fmt.Sprint(i, " 2000")) != want {
				rt.Fatalf("%q finds %q, but matching %q is %v", query, got, text, want)
			}
		}
	})
}

func TestBackground(t *testing.T) {
	useCache(t)
	b := NewBackground(handmade.WARC(t, handmade.Record{URL: "http://x/a", Body: "tide"}))
	defer b.Close()
	for {
		answer, err := b.Find(t.Context(), Request{Query: "tide"})
		if err != nil || answer.Indexing == nil && len(answer.Hits) != 1 {
			t.Fatalf("got %+v, %v", answer, err)
		}
		if answer.Indexing == nil {
			return
		}
	}
}
