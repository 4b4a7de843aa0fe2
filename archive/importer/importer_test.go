package importer_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sitewarc/archive/importer"
	"sitewarc/archive/layout"
	"sitewarc/archive/site"
	"sitewarc/fixtures/handmade"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// notices is an [Observer] that keeps what it is told.
type notices []string

func (*notices) Progress(_, _ int64)          {}
func (n *notices) Notice(text string)         { *n = append(*n, text) }
func (n *notices) Failed(_ string, err error) { n.Notice(err.Error()) }

func run(t *testing.T, dir string, sources ...string) (importer.Summary, notices) {
	var told notices
	return must(importer.WARCs(t.Context(), sources, nil, dir, site.Options{}, &told)), told
}

// stream returns a collection's records, uncompressed.
func stream(site string, c layout.Collection) (text string) {
	for _, path := range must(layout.Dir(site).CurrentWARCs(c)) {
		text += string(must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile(path))))))))
	}
	return text
}

var recordID = regexp.MustCompile(`WARC-Record-ID: <urn:test:(.*)>`)

func expectIDs(t *testing.T, site string, want map[layout.Collection]string) {
	t.Helper()
	for _, c := range layout.Collections() {
		var ids []string
		for _, m := range recordID.FindAllStringSubmatch(stream(site, c), -1) {
			ids = append(ids, m[1])
		}
		if got := strings.Join(ids, " "); got != want[c] {
			t.Errorf("%s has %q, want %q", c, got, want[c])
		}
	}
}

func response(id, url, contentType, body string) string {
	return handmade.Text("response", id, url, "HTTP/1.1 200 OK\r\nContent-Type: "+contentType+"\r\n\r\n"+body)
}

func TestRecordsStayWithTheirCapture(t *testing.T) {
	const page, image, style = "http://a.test/", "http://a.test/i.gif", "http://a.test/s.css"
	const get = "GET / HTTP/1.1\r\n\r\n"
	first := []string{
		handmade.Text("warcinfo", "info", "", "software: other"),
		// As Wget writes them.
		handmade.Text("request", "get-image", image, get),
		strings.Replace(response("image", image, "image/gif", "GIF89a"), "WARC-Date", "WARC-Concurrent-To: <urn:test:get-image>\r\nwarc-date", 1),
		// As Heritrix does.
		response("style", style, "text/css", "p{}"),
		handmade.Text("request", "get-style", style, get, "WARC-Concurrent-To: <urn:test:style>"),
		handmade.Text("metadata", "on-style", style, "via: x", "WARC-Concurrent-To: <urn:test:style>"),
		// With no links, and far from the capture.
		response("page", page, "text/html", "<p>"),
		handmade.Text("request", "get-page", page, get),
		handmade.Text("metadata", "on-later", "urn:note", "seen", "WARC-Refers-To: <urn:test:later>"),
	}
	second := []string{response("later", "http://a.test/later.gif", "image/gif", "GIF89a later"), handmade.Text("metadata", "on-image", image, "seen")}
	site, sources := t.TempDir(), []string{handmade.File(t, first...), handmade.File(t, second...)}
	for _, added := range []int{4, 0} {
		if summary, told := run(t, site, sources...); summary.Added != added || summary.Known != 4-added || len(told) > 0 {
			t.Errorf("%+v, %q", summary, told)
		}
		expectIDs(t, site, map[layout.Collection]string{
			layout.Content: "info page get-page",
			layout.Media:   "get-image image later on-later on-image",
			layout.Style:   "style get-style on-style",
		})
	}
	all := stream(site, layout.Content) + stream(site, layout.Media) + stream(site, layout.Style)
	for _, text := range slices.Concat(first, second) {
		if !strings.Contains(all, text) {
			t.Errorf("this record has changed:\n%s", text)
		}
	}
}

func TestARevisitGoesWhereItsOriginalIs(t *testing.T) {
	image := handmade.Record{URL: "http://a.test/i", Type: "image/gif", Body: "GIF89a"}
	// Its own head would send it to content.
	revisits := handmade.WARC(t, handmade.Record{URL: "http://a.test/same", Year: 2001, Body: image.Body, Revisit: true},
		handmade.Record{URL: "http://a.test/orphan", Type: "image/gif", Body: "lost", Revisit: true})
	site := t.TempDir()
	summary, told := run(t, site, revisits, handmade.WARC(t, image))
	if summary.Collections[layout.Media] != 2 || summary.Collections[layout.Content] != 1 || summary.Orphans != 1 || summary.Damaged != 0 {
		t.Errorf("%+v", summary)
	}
	if len(told) != 1 || !strings.Contains(told[0], "a.test/orphan") || !strings.Contains(stream(site, layout.Content), "a.test/orphan") {
		t.Errorf("told %q", told)
	}
}

func TestAnOrphanGetsItsBodyOnceItsOriginalComes(t *testing.T) {
	original, revisit := handmade.Record{URL: "http://a.test/", Body: "<p>"}, handmade.Record{URL: "http://a.test/", Year: 2001, Body: "<p>", Revisit: true}
	dir, tree := t.TempDir(), true
	must(importer.WARCs(t.Context(), []string{handmade.WARC(t, revisit)}, nil, dir, site.Options{Tree: &tree}, &notices{}))
	run(t, dir, handmade.WARC(t, original))
	if bodies := must(filepath.Glob(dir + "/captures/*/*.body")); len(bodies) != 2 || string(must(os.ReadFile(bodies[1]))) != original.Body {
		t.Errorf("the tree has %v", bodies)
	}
}

func TestARevisitMayNameAnEarlierRevisit(t *testing.T) {
	revisit := func(id, of, year string) string {
		return strings.Replace(handmade.Text("revisit", id, "http://a.test/"+id, "", "WARC-Refers-To: <urn:test:"+of+">"), "2000", year, 1)
	}
	dir, tree := t.TempDir(), true
	warc := handmade.File(t, response("a", "http://a.test/a", "text/html", "<p>"), revisit("b", "a", "2001"), revisit("c", "b", "2002"))
	must(importer.WARCs(t.Context(), []string{warc}, nil, dir, site.Options{Tree: &tree}, &notices{}))
	if bodies := must(filepath.Glob(dir + "/captures/*/*.body")); len(bodies) != 3 {
		t.Errorf("the tree has %v", bodies)
	}
}

func TestEveryIntactRecordOfADamagedFileIsTaken(t *testing.T) {
	var members [][]byte
	for _, id := range []string{"1", "2", "3", "4"} {
		members = append(members, must(os.ReadFile(handmade.File(t, response(id, "http://a.test/"+id, "text/html", "<p>")))))
	}
	members[1][len(members[1])/2] ^= 1
	members[3] = members[3][:len(members[3])-9]
	site, source := t.TempDir(), filepath.Join(t.TempDir(), "damaged.warc.gz")
	must(0, os.WriteFile(source, slices.Concat(members...), 0o666))
	summary, _ := run(t, site, source)
	expectIDs(t, site, map[layout.Collection]string{layout.Content: "1 3"})

	type span struct{ Offset, Length int }
	var logged []span
	for line := range bytes.Lines(must(os.ReadFile(layout.Dir(site).Damage()))) {
		var s span
		must(0, json.Unmarshal(line, &s))
		logged = append(logged, s)
	}
	want := []span{{len(members[0]), len(members[1])}, {len(slices.Concat(members[:3]...)), len(members[3])}}
	if !slices.Equal(logged, want) || summary.Damaged != 2 || summary.BytesLost != int64(want[0].Length+want[1].Length) {
		t.Errorf("logged %v, want %v; %+v", logged, want, summary)
	}
}

// Some tools give no record an ID, and some give all the same one.
func TestRecordsAreToldApartWithoutTheirIDs(t *testing.T) {
	noID := func(text string) string { return strings.Replace(text, "WARC-Record-ID: <urn:test:1>\r\n", "", 1) }
	a, b := response("1", "http://a.test/", "text/html", "one"), response("1", "http://a.test/", "text/html", "two")
	for _, source := range []string{handmade.File(t, a, b), handmade.File(t, noID(a), noID(b))} {
		site := t.TempDir()
		for _, added := range []int{2, 0} {
			if summary, _ := run(t, site, source); summary.Added != added {
				t.Errorf("%+v, want %d added", summary, added)
			}
		}
	}
}

func TestARCRecordsBecomeWARCRecords(t *testing.T) {
	const arc = "filedesc://old.arc 0.0.0.0 20010101000000 text/plain 8\n1 0 Test\n" +
		"http://a.test/a b.css 10.0.0.1 20010203040506 text/css 46\nHTTP/1.0 200 OK\r\nContent-Type: text/css\r\n\r\np{}\n"
	site, source := t.TempDir(), filepath.Join(t.TempDir(), "old.arc")
	must(0, os.WriteFile(source, []byte(arc), 0o666))
	for _, added := range []int{1, 0} {
		if summary, told := run(t, site, source); summary.Collections[layout.Style] != added || len(told) > 0 {
			t.Fatalf("%+v, %q", summary, told)
		}
	}
	reader := handmade.Open(t, site)
	resp := must(reader.Open(must(reader.Latest("http://a.test/a%20b.css", ""))))
	defer resp.Close()
	if body := must(io.ReadAll(resp)); string(body) != "p{}" || resp.Capture.Timestamp != "20010203040506" {
		t.Errorf("%q at %s", body, resp.Capture.Timestamp)
	}
}
