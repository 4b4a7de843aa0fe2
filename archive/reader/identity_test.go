package reader_test

import (
	"testing"

	"sitewarc/archive/reader"
	"sitewarc/cdxj"
)

const sessionID = "0123456789abcdef0123456789abcdef"

func redirect(url, year, to string) foreign {
	return foreign{kind: "response", url: url, year: year, head: "HTTP/1.1 301 Moved\r\nLocation: " + to + "\r\n\r\n"}
}

func expectPayload(t *testing.T, r *reader.Reader, want string) func(reader.Capture, error) {
	return func(c reader.Capture, err error) {
		t.Helper()
		must(t, err)
		if got, err := payloadOf(r, c); got != want || err != nil {
			t.Errorf("got %q from %s at %s (%v), want %q", got, c.URL, c.Timestamp, err, want)
		}
	}
}

func TestAPageHasOneHistory(t *testing.T) {
	r := readerOf(t,
		htmlPage("http://a.test/prices", "2008", "old"),
		htmlPage("https://www.a.test:443/prices", "2020", "new"),
		redirect("http://a.test/prices", "2021", "https://www.a.test/prices"),
		htmlPage("http://a.test/Prices", "2022", "another page"),
		htmlPage("http://a.test/tie", "2010", "plain"),
		htmlPage("https://a.test/tie", "2010", "secure"),
		htmlPage("http://a.test/t.php?t=1", "2001", "first"),
		htmlPage("http://a.test/t.php?t=1&sid="+sessionID, "2002", "second"),
		htmlPage("http://a.test/t.php?s="+sessionID+"&t=1", "2003", "third"),
		htmlPage("http://a.test/t.php;jsessionid=AB?t=1", "2004", "fourth"),
	)
	expectCaptures(t, r, r.Select(reader.Selection{}, r.All()),
		"https://www.a.test:443/prices 2020 new", "/Prices 2022 another page", "/t.php;jsessionid=AB?t=1 2004 fourth", "https://a.test/tie 2010 secure")
	expectCaptures(t, r, r.Select(reader.Selection{At: "20031231235959"}, r.Prefix("a.test/t.php?t=1")), "/t.php?s="+sessionID+"&t=1 2003 third")
	for url, want := range map[string]string{
		"http://a.test/prices": "new", "a.test/Prices": "another page", "a.test/PRICES": "another page",
		"http://a.test/tie": "plain", "https://a.test/tie": "secure", "a.test/t.php?t=1&sid=" + sessionID: "fourth",
	} {
		expectPayload(t, r, want)(r.Latest(url, ""))
		expectPayload(t, r, want)(r.Nearest(url, "20210601000000", nil))
	}
	expectPayload(t, r, "old")(r.Nearest("https://a.test/prices", "20100101000000", nil))
	expectPayload(t, r, "second")(r.Nearest("a.test/t.php?t=1", "20020301000000", nil))
}

func TestRepliesToPOSTAreNoVersionsOfTheirURL(t *testing.T) {
	const url, form = "http://a.test/search", "application/x-www-form-urlencoded"
	request := func(year, body string) foreign {
		return foreign{kind: "request", url: url, year: year, head: "POST /search HTTP/1.1\r\nContent-Type: " + form + "\r\n\r\n", payload: body}
	}
	r := readerOf(t,
		foreign{kind: "request", url: url, year: "2001", head: "GET /search HTTP/1.1\r\n\r\n"}, htmlPage(url, "2001", "the form"),
		request("2002", "q=crab"), htmlPage(url, "2002", "crabs"),
		htmlPage(url, "2003", "limpets"), request("2003", "q=limpet"),
	)
	expectCaptures(t, r, r.Select(reader.Selection{}, r.All()), "/search 2001 the form", "/search 2002 crabs", "/search 2003 limpets")
	expectPayload(t, r, "the form")(r.Latest(url, ""))
	expectPayload(t, r, "crabs")(r.Nearest(cdxj.RequestOf("POST", form, []byte("q=crab")).URL(url), "", nil))
}
