package search

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"sitewarc/archive/reader"
	"sitewarc/fixtures/handmade"
)

func run(t *testing.T, s *Searcher, r *reader.Reader) (got []string) {
	t.Helper()
	err := s.Run(t.Context(), r, r.All(), func(c reader.Capture, l Line) error {
		got = append(got, fmt.Sprintf("%s %.4s %d %s %v", strings.TrimPrefix(c.URL, "http://x"), c.Timestamp, l.Number, l.Text, l.Ranges))
		return nil
	}, func(c reader.Capture, _ error) { got = append(got, "failed "+c.URL) })
	if err != nil {
		t.Fatal(err)
	}
	return got
}

func searcher(t *testing.T, q Query) *Searcher {
	t.Helper()
	s, err := New(q)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestRun(t *testing.T) {
	var zipped bytes.Buffer
	zw := gzip.NewWriter(&zipped)
	fmt.Fprint(zw, "zipped Tide")
	zw.Close()
	const shared = "<title>Tides</title>\r\n<p>high <b>tide</b>, low tide\r\n"
	r := handmade.Open(t, handmade.WARC(t,
		handmade.Record{URL: "http://x/a", Body: shared},
		handmade.Record{URL: "http://x/b", Year: 2001, Body: shared, Revisit: true},
		handmade.Record{URL: "http://x/gbk", Type: "text/html; charset=gbk", Body: "\xB3\xB1\xCF\xAB a.c"},
		handmade.Record{URL: "http://x/image", Type: "application/zip", Body: "PK\x03\x04\x00 tide"},
		handmade.Record{URL: "http://x/zipped", Header: "Content-Encoding: gzip\r\n", Body: zipped.String()},
	))
	for _, test := range []struct {
		query Query
		want  []string
	}{
		{Query{Pattern: "tide$", Ranges: true}, []string{
			"/a 2000 2 <p>high <b>tide</b>, low tide [{25 29}]", "/b 2001 2 <p>high <b>tide</b>, low tide [{25 29}]"}},
		{Query{Pattern: "TIDE", IgnoreCase: true, MaxLines: 1}, []string{
			"/a 2000 1 <title>Tides</title> []", "/b 2001 1 <title>Tides</title> []", "/zipped 2000 1 zipped Tide []"}},
		{Query{Pattern: "high tide", Visible: true}, []string{"/a 2000 2 high tide, low tide []", "/b 2001 2 high tide, low tide []"}},
		{Query{Pattern: "潮汐", Ranges: true}, []string{"/gbk 2000 1 潮汐 a.c [{0 6}]"}},
		{Query{Pattern: ".", Fixed: true}, []string{"/gbk 2000 1 潮汐 a.c []"}},
	} {
		if got := run(t, searcher(t, test.query), r); !slices.Equal(got, test.want) {
			t.Errorf("%+v:\ngot  %q\nwant %q", test.query, got, test.want)
		}
	}
}

func TestEachLabelOfAPayloadCounts(t *testing.T) {
	const cp1251, plain = "<html>\xEF\xF0\xE8\xE2\xE5\xF2", "<html>привет мир"
	r := handmade.Open(t, handmade.WARC(t,
		handmade.Record{URL: "http://x/a", Type: "text/html; charset=koi8-r", Body: cp1251},
		handmade.Record{URL: "http://x/b", Type: "text/html; charset=windows-1251", Body: cp1251},
		handmade.Record{URL: "http://x/c", Type: "text/html; charset=windows-1251", Body: cp1251, Revisit: true},
		handmade.Record{URL: "http://x/d", Type: "text/html; charset=koi8-r", Body: cp1251, Revisit: true},
		handmade.Record{URL: "http://x/e", Type: "application/force-download", Body: plain},
		handmade.Record{URL: "http://x/f", Body: plain},
	))
	want := []string{"/b 2000 1 <html>привет []", "/c 2000 1 <html>привет []", "/e 2000 1 " + plain + " []", "/f 2000 1 " + plain + " []"}
	if got := run(t, searcher(t, Query{Pattern: "привет"}), r); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLargePayload(t *testing.T) {
	const lines = 50_000
	body := strings.Repeat("a needle\n", lines-1) + strings.Repeat("x", 3*chunkSize) + "needle"
	r := handmade.Open(t, handmade.WARC(t, handmade.Record{URL: "http://x/", Type: "text/plain", Body: body}))
	got := run(t, searcher(t, Query{Pattern: "needle"}), r)
	if len(got) != lines || !strings.HasPrefix(got[lines-1], "/ 2000 50000 xxx") || len(got[lines-1]) < 3*chunkSize {
		t.Errorf("got %d lines, the last %.30q", len(got), got[len(got)-1])
	}
}

func TestPreviewSparesTheSecondReading(t *testing.T) {
	path := handmade.WARC(t,
		handmade.Record{URL: "http://x/a", Body: "needle"},
		handmade.Record{URL: "http://x/b", Body: "needle", Revisit: true},
		handmade.Record{URL: "http://x/c", Body: "hay"},
		handmade.Record{URL: "http://x/d", Body: "lost", Revisit: true})
	s := searcher(t, Query{Pattern: "needle"})
	r, err := reader.OpenWithPreview(t.Context(), func(resp *reader.Response) { s.Preview(t.Context(), resp) }, path)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	if got, want := run(t, s, r), []string{"/a 2000 1 needle []", "/b 2000 1 needle []", "failed http://x/d"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLiteralShortcutMissesNothing(t *testing.T) {
	join := func(t *rapid.T, label string, pieces ...string) string {
		return strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 8).Draw(t, label), "")
	}
	rapid.Check(t, func(t *rapid.T) {
		q := Query{
			Pattern:    join(t, "pattern", "a", "B", "é", "中", "a*", "(aB)+", "(a|é)", "(aa|Bé)", "[bB]", "^", "$", "|", ".", `\n`),
			IgnoreCase: rapid.Bool().Draw(t, "fold"),
		}
		text := join(t, "text", "a", "A", "b", "B", "é", "É", "中", "\n")
		p, err := compile(q)
		if err != nil {
			t.Fatal(err)
		}
		if q.IgnoreCase {
			q.Pattern = "(?i)" + q.Pattern
		}
		var got, want []string
		for line := range strings.Lines(text) {
			if line = strings.TrimSuffix(line, "\n"); regexp.MustCompile(q.Pattern).MatchString(line) {
				want = append(want, line)
			}
		}
		for line := range p.lines([]byte(text), new([]byte)) {
			got = append(got, strings.TrimSuffix(text[line.Start:line.End], "\n"))
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

// However a text is cut into chunks, its lines are selected as a plain reading would.
func TestSelectorAgreesWithPlainReading(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		small := rapid.IntRange(0, 3)
		q := Query{
			Pattern: "a", Invert: rapid.Bool().Draw(t, "invert"),
			Before: small.Draw(t, "before"), After: small.Draw(t, "after"), MaxLines: small.Draw(t, "max"),
		}
		lines := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "b", ""}), 0, 12).Draw(t, "lines")
		var selected []int
		for i, line := range lines {
			if (line == "a") != q.Invert && (q.MaxLines == 0 || len(selected) < q.MaxLines) {
				selected = append(selected, i)
			}
		}
		var got, want []string
		for i, line := range lines {
			if slices.Contains(selected, i) {
				want = append(want, fmt.Sprint(Selected, i+1, line))
			} else if slices.ContainsFunc(selected, func(j int) bool { return j-q.Before <= i && i <= j+q.After }) {
				want = append(want, fmt.Sprint(Context, i+1, line))
			}
		}
		searcher, _ := New(q)
		s := selector{Searcher: searcher, number: 1, found: func(l Line) bool {
			got = append(got, fmt.Sprint(l.Kind, l.Number, l.Text))
			return true
		}}
		for len(lines) > 0 {
			n := rapid.IntRange(1, len(lines)).Draw(t, "chunk")
			s.take([]byte(strings.Join(lines[:n], "\r\n")+"\n"), n == len(lines))
			lines = lines[n:]
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestWholeWords(t *testing.T) {
	for _, test := range []struct {
		query      Query
		line, want string
	}{
		{Query{Pattern: "tide"}, "tide tide,tides _tide étide tide", "[{0 4} {5 9} {29 33}]"},
		{Query{Pattern: "^a"}, "a a", "[{0 1}]"},
		{Query{Pattern: "a a"}, "aa a a", "[{3 6}]"},
		{Query{Pattern: "c++", Fixed: true}, "c++x c++ ", "[{5 8}]"},
		{Query{Pattern: "a-b", Others: []string{"a", "a-bc"}}, "a-bd a-bc", "[{0 1} {5 9}]"},
	} {
		test.query.WholeWords = true
		if got := fmt.Sprint(searcher(t, test.query).pattern.matches([]byte(test.line), -1)); got != test.want {
			t.Errorf("%+v in %q: got %s, want %s", test.query, test.line, got, test.want)
		}
	}
}

func TestExcerpt(t *testing.T) {
	filler := strings.Repeat("é", 30_000)
	text := filler + "needle,needle" + filler + "needle"
	l := Line{Text: text, Ranges: searcher(t, Query{Pattern: "needle"}).pattern.matches([]byte(text), -1)}.Excerpt()
	around := strings.Repeat("é", 40)
	if want := "…" + around + "needle,needle" + around + "…" + around + "needle"; l.Text != want || len(l.Ranges) != 3 {
		t.Fatalf("got %q with %v", l.Text, l.Ranges)
	}
	for _, r := range l.Ranges {
		if got := l.Text[r.Start:r.End]; got != "needle" {
			t.Errorf("%v marks %q", r, got)
		}
	}
}
