package weburl_test

import (
	"testing"

	"sitewarc/archive/weburl"
)

func TestPage(t *testing.T) {
	const id = "0123456789abcdef0123456789abcdef"
	for want, spellings := range map[string][]string{
		"http://s.test/":                  {"s.test", "https://WWW.S.test:443", "http://user@www2.s.test.:80/#top", "http://s.test/?", "http://s.test/?s=" + id + "&"},
		"http://s.test:8080/":             {"https://s.test:8080"},
		"ftp://s.test/":                   {"ftp://www.s.test"},
		"http://s.test/Prices/":           {"https://s.test/Prices/", "http://s.test/Prices/;jsessionid=A1"},
		"http://s.test/~a/%C3%A9%2F":      {"http://s.test/%7ea/é%2f"},
		"http://s.test/view.php?t=1":      {"s.test/view.php?t=1&sid=" + id, "s.test/view.php?s=" + id + "&t=1", "s.test/view.php?PHPSESSID=" + id[:26] + ";t=1"},
		"http://s.test/view.php?t=1;p=2":  {"s.test/view.php?PHPSESSID=" + id + "&t=1;p=2"},
		"http://s.test/view.php?sid=12":   {"s.test/view.php?sid=12"},
		"http://s.test/photo.jpg?s=" + id: {"s.test/photo.jpg?s=" + id},
	} {
		for _, url := range append(spellings, want) {
			if got := weburl.Page(url); got != want {
				t.Errorf("Page(%q) = %q, want %q", url, got, want)
			}
		}
	}
}
