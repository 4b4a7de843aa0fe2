package weburl

import (
	"regexp"
	"testing"
)

func TestURLsMatchAsPeopleTypeThem(t *testing.T) {
	for _, test := range []struct {
		typed, url      string
		pattern, filter bool
	}{
		{"annual report", "http://a.test/annual%20report.pdf", true, true},
		{"annual report", "http://a.test/get?file=annual+report", true, true},
		{"annual report", "http://a.test/annual_report", true, true},
		{"annual report", "http://a.test/Annual-Report", false, true},
		{"annual report", "http://a.test/annual/report", false, false},
		{"annual%20report", "http://a.test/annual%20report.pdf", true, true},
		{"north-sea tides", "http://a.test/north-sea_tides", true, true},
		{"C++", "http://a.test/wiki/C%2B%2B", true, true},
		{"C++", "http://a.test/wiki/C++", true, true},
		{"C++", "http://a.test/wiki/CC", false, false},
		{"C++ (language)", "http://a.test/wiki/C%2B%2B_(language)", true, true},
		{"/(C++|Go)$", "http://a.test/wiki/C%2b%2b", true, false},
		{"Category:Tides", "http://a.test/index.php?title=Category%3ATides", true, true},
		{"index.php?title=Tide_(sea)", "http://a.test/index.php?title=Tide_%28sea%29", true, true},
		{"AC/DC", "http://a.test/wiki/AC%2FDC", true, true},
		{"100%", "http://a.test/100%25%", true, true},
		{"潮汐", "http://a.test/%E6%BD%AE%E6%B1%90.html", true, true},
		{"潮汐", "http://a.test/潮汐.html", true, true},
		{"潮汐", "http://a.test/%B3%B1%CF%AB.html", true, true}, // GBK
		{"潮水", "http://a.test/%B3%B1%CF%AB.html", false, false},
		{"café", "http://a.test/caf%E9", true, true},
		{"café", "http://a.test/cafe%CC%81", true, true},
		{"bücher", "http://xn--bcher-kva.test/", true, true},
		{`^http://a\.test/x`, "http://me@A.test.:80/x", true, false},
		{"a.test:80/x", "http://a.test:80/x", true, true},
		{`:\d+/`, "http://a.test:80/x", false, false},
		{"/login", "http://a.test/page?next=%2Flogin", false, true},
		{`\?`, "http://a.test/wiki/Why%3F", false, false},
		{`\s`, "http://a.test/a_b", false, false},
	} {
		pattern, err := CompilePattern(test.typed)
		if err != nil {
			t.Fatal(err)
		}
		if got := MatchAny([]*regexp.Regexp{pattern}, test.url); got != test.pattern {
			t.Errorf("the pattern %q on %s: %t", test.typed, test.url, got)
		}
		if got := Contains(test.url, test.typed); got != test.filter {
			t.Errorf("the text %q in %s: %t", test.typed, test.url, got)
		}
	}
}

func TestMistypedPatternsAreRefused(t *testing.T) {
	for _, text := range []string{"(blog", "*.pdf", `\d++`, "(C++"} {
		if _, err := CompilePattern(text); err == nil {
			t.Errorf("%q was taken", text)
		}
	}
}
