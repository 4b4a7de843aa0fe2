package wayback_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sitewarc/fixtures/standin"
)

// recording is a reply that web.archive.org once gave.
type recording struct {
	Status  int
	Reason  string
	Headers [][2]string
	Body    []byte `json:"body_base64"`
}

func loadRecording(t *testing.T, name string) recording {
	t.Helper()
	dir := os.Getenv("SITEWARC_SAMPLES")
	if dir == "" {
		t.Skip("SITEWARC_SAMPLES is not set, and this test needs its recordings")
	}
	var file struct{ Response recording }
	data, err := os.ReadFile(filepath.Join(dir, "recordings", name+".json"))
	if err == nil {
		err = json.Unmarshal(data, &file)
	}
	if err != nil {
		t.Fatal(err)
	}
	return file.Response
}

// send is a [standin.Fault] that plays the reply back with its own status line,
// spelling and framing.
func (r recording) send(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
	conn, out, _ := http.NewResponseController(w).Hijack()
	defer conn.Close()
	defer func() { _ = out.Flush() }()
	chunked := false
	fmt.Fprintf(out, "HTTP/1.1 %d %s\r\n", r.Status, r.Reason)
	for _, field := range r.Headers {
		fmt.Fprintf(out, "%s: %s\r\n", field[0], field[1])
		chunked = chunked || strings.EqualFold(field[0], "Transfer-Encoding")
	}
	fmt.Fprint(out, "\r\n")
	if !chunked {
		_, _ = out.Write(r.Body)
		return
	}
	chunks := httputil.NewChunkedWriter(out)
	_, _ = chunks.Write(r.Body)
	chunks.Close()
	fmt.Fprint(out, "\r\n")
}

// plain returns the body without the gzip that was added in transit.
func (r recording) plain() []byte {
	z, err := gzip.NewReader(bytes.NewReader(r.Body))
	if err != nil {
		return r.Body
	}
	body, _ := io.ReadAll(z)
	return body
}

// table returns a recorded listing as the JSON rows that we ask for. Most were
// recorded as text, in which a blank line comes before the resume key.
func (r recording) table() (rows [][]string) {
	if json.Unmarshal(r.plain(), &rows) == nil {
		return rows
	}
	for line := range strings.Lines(string(r.plain())) {
		rows = append(rows, strings.Fields(line))
	}
	if rows == nil {
		return [][]string{}
	}
	return slices.Insert(rows, 0, strings.Fields("urlkey timestamp original mimetype statuscode digest length"))
}

func sendTable(rows [][]string) standin.Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { _ = json.NewEncoder(w).Encode(rows) }
}

func TestRecordedListings(t *testing.T) {
	// The counts are of distinct captures, and were made apart from this code.
	for _, c := range []struct {
		name, seed      string
		successful, all int
		resumeKey       string
	}{
		{"cdx-json-prefix-page0-2025", "commoncrawl.org", 10, 10, ""},
		{"cdx-text-empty-last-page-2022", "cnn.com", 0, 0, ""},
		{"cdx-text-opaque-resume-key-2026", "nasa.gov", 488, 488, "eJxLzy_TyUssTtTUVzAyMDAxsDQwNTA3NTe0BABfMwZl"},
		{"cdx-text-prefix-2023", "nasa.gov", 6, 10, "gov%2Cnasa%29%2F+20220101013953"},
		{"cdx-text-prefix-filter-2023", "nasa.gov", 0, 10, "gov%2Cnasa%29%2F.%25c2%25a0%25c2%25a0%25c2%25a0%25c2%25a0%25c2%25a0+20220119182337"},
		{"cdx-text-revisits-partly-resolved-2022", "energystar.gov", 9, 15, ""},
		{"cdx-text-same-timestamp-variants-2022", "zew.de", 695, 991, "de%2Czew%29%2F+20220908205958"},
		{"cdx-text-two-filters-no-key-2023", "nasa.gov", 0, 6, ""},
		{"timemap-json-full-listing-2022", "cnn.com", 418, 603, ""},
		{"timemap-json-out-of-range-rows-2022", "nasa.gov", 5, 8, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := loadRecording(t, c.name)
			for status, want := range map[string]int{"200": c.successful, "all": c.all} {
				inWorld(t, nil, func(w *world) {
					w.expect("captures with status "+status, w.survey(r, "--seed", c.seed, "--status", status), want)
					var sent []string
					for _, request := range w.archive.Requests(standin.Resumed()) {
						sent = append(sent, request.Query.Get("resumeKey"))
					}
					w.expect("resume key sent back", strings.Join(sent, " "), c.resumeKey)
				})
			}
		})
	}
}

// survey makes a dry run whose first page is a recording, and returns its count of captures.
func (w *world) survey(r recording, flags ...string) int {
	w.Helper()
	reply := sendTable(r.table())
	if json.Valid(r.plain()) {
		reply = r.send
	}
	w.archive.Inject(standin.First(1, standin.CDX), reply)
	w.archive.Inject(standin.Resumed(), sendTable([][]string{}))
	return decode[struct{ Captures int }](w, []byte(w.dump(0, append(flags, "--dry-run", "--json")...).stdout)).Captures
}

func TestRecordedRowsOutsideTheDatesAreDropped(t *testing.T) {
	r := loadRecording(t, "timemap-json-out-of-range-rows-2022")
	inWorld(t, nil, func(w *world) {
		w.expect("captures", w.survey(r, "--seed", "nasa.gov", "--from", "199610", "--to", "19970201"), 1)
	})
}

func TestRecordedPageBreakLosesNoRow(t *testing.T) {
	const second = "20010507180422"
	before, after := loadRecording(t, "cdx-text-resume-boundary-before-2022"), loadRecording(t, "cdx-text-resume-boundary-after-2022")
	whole := loadRecording(t, "timemap-json-full-listing-2022")
	inWorld(t, nil, func(w *world) {
		w.archive.Inject(standin.First(1, standin.CDX), sendTable(before.table()))
		w.archive.Inject(standin.First(1, standin.Resumed()), sendTable(after.table()))
		w.archive.Inject(standin.Resumed(), sendTable([][]string{}))
		w.archive.Inject(standin.MatchFunc(func(r standin.Request) bool { return r.Query.Get("from") == second }), whole.send)
		w.dump(2, "--seed", "cnn.com") // nothing replays
		w.expect("requests for the row on neither page", len(w.archive.Requests(standin.At(second), standin.URL("http://www.cnn.com:80/"))), 1)
		w.expect("discovered", w.report().Discovered, 5+1+5)
	})
}

func TestRecordedExclusionsAreNotRetried(t *testing.T) {
	for _, name := range []string{"cdx-403-blocked-old-server-2020", "timemap-403-blocked-new-server-2022"} {
		r := loadRecording(t, name)
		inWorld(t, nil, func(w *world) {
			w.archive.Inject(standin.CDX, r.send)
			w.expectText(w.dump(1, "--seed", "nationalpost.com").stderr, "the site is excluded")
			w.expect("requests", w.archive.Count(standin.CDX), 1)
		})
	}
}

// listedAs returns a capture whose row has a given digest.
func listedAs(url, timestamp string, status int, digest string) standin.Capture {
	return standin.Capture{URL: url, Timestamp: timestamp, Status: status, EditRow: func(r *standin.Row) { r.Digest = digest }}
}

func TestRecordedCaptures(t *testing.T) {
	const (
		article   = "https://link.springer.com/article/10.1007/s00382-012-1331-2"
		authorize = "https://idp.springer.com/authorize?response_type=cookie&client_id=springerlink&redirect_uri=" + article
	)
	for _, c := range []struct {
		name, url, timestamp string
		digest               string // of its real row, where that was recorded too
		check, location      string
	}{
		{"200-wire-gzip-2026", "http://www.nasa.gov:80/", "19961231235847", "MGIGF4GRGGF5GKV6VNCBAXOE3OR5BTZC", "match", ""},
		{"200-escaped-colons-2025", "http://www.commoncrawl.org:80/", "20080328041443", "YEIPJFLNQ4IJ3HP4YBDJBWGJL4MTEJ42", "match", ""},
		{"200-digest-mismatch-chunked-2023", "https://www.fws.gov/birds/", "20171124151315", "BHLZ7SUEFN34VPG6MPYVQWOQHT3B7TXJ", "mismatch", ""},
		{"301-archived-with-body-2020", "https://www.epa.gov/climatechange", "20200201023757", "", "match", "https://www.epa.gov/sites/production/files/signpost/cc.html"},
		{"301-archived-path-location-2020", "https://www.whitehouse.gov/administration/eop/ostp/about/student/faqs", "20201027215555", "", "match", "https://www.whitehouse.gov/ostp/about/student/faqs"},
		{"301-archived-schemeless-location-2020", "https://www.census.gov/geography/gss-initiative.html", "20201102232816", "", "match", "https://www.census.gov/geo/gssi/"},
		{"302-archived-2020", authorize, "20200925075411", "", "match", article},
		{"303-archived-no-content-type-2020", article, "20200925075402", "", "match", authorize},
		{"404-archived-2020", "https://www.census.gov/geo/gssi/", "20201102233026", "", "match", ""},
		{"429-archived-2024", "http://www.reddit.com/r/PokemonGiveaway", "20150129034904", "", "match", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := loadRecording(t, "replay-"+c.name)
			if c.digest == "" {
				c.digest = standin.Digest(r.plain())
			}
			inWorld(t, []standin.Capture{listedAs(c.url, c.timestamp, r.Status, c.digest)}, func(w *world) {
				w.archive.Inject(standin.Replay, r.send)
				w.dump(0, "--seed", c.url, "--status", "all")
				meta, body := w.stored(c.url, c.timestamp)
				w.expect("requests", w.archive.Count(standin.Replay), map[string]int{"match": 1, "mismatch": 2}[c.check])
				w.expect("counted as a mismatch", w.report().Mismatched == 1, c.check == "mismatch")
				w.expect("body", standin.Digest(body), standin.Digest(r.plain()))
				w.expect("status", meta.Status, r.Status)
				w.expect("digest_check", meta.DigestCheck, c.check)
				w.expect("truncated", meta.Truncated, false)
				w.expect("Location", header(meta, "Location"), c.location)
				// Gzip is known to be the archive's only by a digest or a length; else it stays.
				stored, coding := body, ""
				if c.check == "mismatch" {
					stored, coding = r.Body, "gzip"
				}
				w.expect("Content-Length", header(meta, "Content-Length"), fmt.Sprint(len(stored)))
				w.expect("Content-Encoding", header(meta, "Content-Encoding"), coding)
				for _, name := range []string{"Transfer-Encoding", "Memento-Datetime", "X-App-Server"} {
					w.expect(name, header(meta, name), "")
				}
				for _, field := range r.Headers {
					if strings.EqualFold(field[0], "X-Archive-Orig-Date") {
						w.expect("Date", header(meta, "Date"), field[1])
					}
				}
			})
		})
	}
}

func TestRecordedTwinsAreShadowed(t *testing.T) {
	for name, rows := range map[string][]standin.Capture{
		"replay-200-custom-reason-twin-rows-2022": {
			listedAs("http://www.zew.de:80/", "19970427191925", 200, "GOE2BMK6YVBA6HNPZJW2N5SHBJPHJBD4"),
			listedAs("http://www.zew.de:80/", "19970427191925", 200, "YHY3SP2A6U2P6RAWJOXO3QEJDDZLWYJY"),
		},
		"replay-200-other-url-same-key-2022": {
			listedAs("https://www.fws.gov/", "20171124143728", 200, "ITCZIGL5HJ2QWXZA4L4UIWMRGT4H2VLC"),
			listedAs("http://fws.gov/", "20171124143728", 301, standin.Digest(nil)),
		},
	} {
		r, served := loadRecording(t, name), rows[0]
		inWorld(t, rows, func(w *world) {
			w.archive.Inject(standin.Replay, r.send)
			w.dump(0, "--seed", served.URL, "--status", "all")
			meta, _ := w.stored(served.URL, served.Timestamp)
			w.expect(name+": digest_check", meta.DigestCheck, "match")
			w.expect(name+": bodies", len(w.files("captures/*/*.body")), 1)
			w.expect(name+": shadowed", w.report().Shadowed, 1)
		})
	}
}

func TestRecordedRepliesThatAreNotTheCapture(t *testing.T) {
	for _, c := range []struct{ name, url, timestamp, reason string }{
		{"200-excluded-site-2020", "https://nationalpost.com/health/", "20170929002712", "excluded"},
		{"200-other-url-same-key-2022", "http://fws.gov/", "20171124143728", "another URL's capture"},
		{"302-nearest-capture-2023", "https://www.fws.gov/birds/", "20150509080314", "20150503090125"},
		{"404-not-in-archive-2021", "https://this-is-not-real-url.whatever/", "20170929002712", "404"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := loadRecording(t, "replay-"+c.name)
			inWorld(t, []standin.Capture{{URL: c.url, Timestamp: c.timestamp, Body: []byte("the listed capture")}}, func(w *world) {
				w.archive.Inject(standin.Replay, r.send)
				w.dump(2, "--seed", c.url, "--status", "all")
				w.expectText(string(w.read("logs/failures.jsonl")), c.reason)
				w.expect("requests", w.archive.Count(standin.Replay), 1)
				w.expect("WARCs", len(w.files("collections/*/archive/*")), 0)
			})
		})
	}
}
