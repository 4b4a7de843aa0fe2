package cdxj

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"testing"
)

const exampleText = `com,example)/a 20200101000000 {"url": "http://example.com/a", "mime": "text/html", "status": "200", "digest": "sha1:AB", "length": "351", "offset": "2476", "filename": "c.warc.gz"}`

func TestLineDialects(t *testing.T) {
	want := Line{"com,example)/a", "20200101000000", "http://example.com/a", "text/html", 200, "sha1:AB", 351, 2476, "c.warc.gz", Request{}}
	if got := string(want.Append(nil)); got != exampleText {
		t.Errorf("Append gives\n%s, want\n%s", got, exampleText)
	}
	for _, text := range []string{
		exampleText,
		exampleText + "\r\n",
		`com,example)/a 20200101000000123 {"filename":"c.warc.gz","offset":2476,"length":351,"extra":[{}],"url":"http:\/\/example.com\u002fa","mime":"text/html","status":200,"digest":"sha1:AB"}`,
	} {
		if got, err := Parse([]byte(text)); err != nil || got != want {
			t.Errorf("Parse(%s) = %+v, %v", text, got, err)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for _, text := range []string{
		"",
		" CDX N b a m s k r M S V g",
		"com,example)/ 20200101000000 http://example.com/ text/html 200 AB - - 1 2 c.warc.gz",
		`com,example)/ 2020 {"offset": "1"}`,
		`com,example)/ 20200101000000 {"url": "u"}`,
		`com,example)/ 20200101000000 {"offset": "one"}`,
		`com,example)/ 20200101000000 {"offset": "-1"}`,
		exampleText[:len(exampleText)-1],
		exampleText + exampleText,
	} {
		if got, err := Parse([]byte(text)); err == nil {
			t.Errorf("Parse(%q) = %+v, want an error", text, got)
		}
	}
}

func checkRoundTrip(t *testing.T, l Line) {
	text := l.Append(nil)
	if !json.Valid(text[len(l.Key)+len(l.Timestamp)+2:]) || bytes.ContainsAny(text[len(l.Key):], "\r\n") {
		t.Fatalf("%+v gives %q, which is not one line with valid JSON", l, text)
	}
	for _, field := range []*string{&l.URL, &l.MIME, &l.Digest, &l.Filename} {
		*field = string([]rune(*field))
	}
	if got, err := Parse(text); err != nil || got != l {
		t.Fatalf("%+v comes back as %+v, %v", l, got, err)
	}
}

func TestLineRoundTrip(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 5000 {
		url := randomText(r)
		checkRoundTrip(t, Line{Key(url), "20200101000000", url, randomText(r), r.IntN(600), randomText(r), r.Int64(), r.Int64(), randomText(r), Request{}})
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(exampleText))
	f.Fuzz(func(t *testing.T, text []byte) {
		if l, err := Parse(text); err == nil {
			checkRoundTrip(t, l)
		}
	})
}

func TestPeriod(t *testing.T) {
	for date, want := range map[string][2]string{
		"2005":                      {"20050101000000", "20051231235959"},
		"200402":                    {"20040201000000", "20040229235959"},
		"2005-02":                   {"20050201000000", "20050228235959"},
		"2005-03-01":                {"20050301000000", "20050301235959"},
		"2005030112":                {"20050301120000", "20050301125959"},
		"2005-03-01 12:30":          {"20050301123000", "20050301123059"},
		"2005-03-01T12:30:05Z":      {"20050301123005", "20050301123005"},
		"2010-1-1":                  {"20100101000000", "20100101235959"},
		"2010/01/01":                {"20100101000000", "20100101235959"},
		"2010.2":                    {"20100201000000", "20100228235959"},
		"2010-01-01 9:05":           {"20100101090500", "20100101090559"},
		"2010-01-01T01:30:00+02:00": {"20091231233000", "20091231233000"},
		"2010-01-01T01:30-0530":     {"20100101070000", "20100101070059"},
		"2010-01-01T01:30:00.250Z":  {"20100101013000", "20100101013000"},
		"9999":                      {"99990101000000", "99991231235959"},
		"20050301123005":            {"20050301123005", "20050301123005"},
	} {
		if first, last, err := Period(date); err != nil || [2]string{first, last} != want {
			t.Errorf("Period(%q) = %s, %s, %v; want %s", date, first, last, err, want)
		}
	}
	for _, date := range []string{"", "05", "20051", "200513", "20050230", "010110", "311210", "01/02/2010", "2005-13-1", "2005-03-01T25:00", "01-03-2005", "soon", "200503011230051"} {
		if first, _, err := Period(date); err == nil {
			t.Errorf("Period(%q) starts at %s, want an error", date, first)
		}
	}
}
