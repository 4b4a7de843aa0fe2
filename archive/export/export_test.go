package export

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sitewarc/archive/reader"
	"sitewarc/fixtures/handmade"
)

type records = []handmade.Record

// gbkPage says 今天天气很好 in GBK, and claims to be in UTF-8.
const gbkPage = "<meta charset=utf-8><title>T</title><p>\xBD\xF1\xCC\xEC\xCC\xEC\xC6\xF8\xBA\xDC\xBA\xC3"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readFile(t *testing.T, elem ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(elem...))
	must(t, err)
	return string(content)
}

// exported runs an export into a new directory, and returns that with its manifest.
func exported(t *testing.T, o Options, in records) (dir string, manifest []entry, report Report) {
	t.Helper()
	o.Output = filepath.Join(t.TempDir(), "out")
	report, err := Export(t.Context(), handmade.Open(t, handmade.WARC(t, in...)), o)
	must(t, err)
	for line := range strings.Lines(readFile(t, o.Output, ManifestFile)) {
		var e entry
		must(t, json.Unmarshal([]byte(line), &e))
		manifest = append(manifest, e)
	}
	return o.Output, manifest, report
}

func TestFolderFormats(t *testing.T) {
	in := records{
		{URL: "http://h/", Year: 2001, Body: "old"},
		{URL: "http://h/", Year: 2002, Body: gbkPage},
		{URL: "http://h/", Year: 2003, Status: 404, Body: "gone"},
		{URL: "http://h/copy", Body: "old", Revisit: true},
		{URL: "http://h/s.css", Type: "text/css", Body: "p{}"},
		{URL: "http://h/i.gif", Type: "image/gif", Body: "GIF89a\x00\xBD"},
	}
	const converted = "<meta charset=utf-8><title>T</title><p>今天天气很好"
	for name, test := range map[string]struct {
		Options
		want map[string]string
	}{
		"tree": {Options{Format: Tree}, map[string]string{"h/index.html": converted, "h/copy": "old", "h/s.css": "p{}", "h/i.gif": "GIF89a\x00\xBD"}},
		"raw":  {Options{Format: Tree, Raw: true}, map[string]string{"h/index.html": gbkPage, "h/copy": "old", "h/s.css": "p{}", "h/i.gif": "GIF89a\x00\xBD"}},
		"text": {Options{Format: Text}, map[string]string{"h/index.html.txt": "T\n\n今天天气很好\n", "h/copy.txt": "old\n"}},
		"all versions": {Options{Format: Tree, Selection: reader.Selection{AllVersions: true, From: "20010101000000"}}, map[string]string{
			"h/index.20010101000000.html": "old", "h/index.20020101000000.html": converted, "h/index.20030101000000.html": "gone"}},
	} {
		t.Run(name, func(t *testing.T) {
			dir, manifest, report := exported(t, test.Options, in)
			got := map[string]string{}
			for _, e := range manifest {
				got[e.File] = readFile(t, dir, e.File)
				info, err := os.Stat(filepath.Join(dir, e.File))
				if must(t, err); info.ModTime().UTC().Format("20060102150405") != e.Timestamp || info.Size() != e.Size {
					t.Errorf("%+v has time %s and size %d", e, info.ModTime(), info.Size())
				}
			}
			if !maps.Equal(got, test.want) || report.Written != len(got) || report.Failed != 0 {
				t.Errorf("got  %q, %+v\nwant %q", got, report, test.want)
			}
		})
	}
}

func TestAwkwardNamesReachTheDisk(t *testing.T) {
	var in records
	for _, p := range awkwardPaths() {
		in = append(in, handmade.Record{URL: "http://h" + p, Body: fmt.Sprint("http://h", p)})
	}
	for _, format := range []Format{Tree, Text, Site} {
		dir, manifest, _ := exported(t, Options{Format: format}, in)
		if len(manifest) != len(in) {
			t.Errorf("%s: %d files for %d URLs", format, len(manifest), len(in))
		}
		for _, e := range manifest {
			if got := strings.TrimSpace(readFile(t, dir, e.File)); got != e.URL {
				t.Errorf("%s: the file of %s holds %s", format, e.URL, got)
			}
		}
	}
}

func TestLostCaptureIsReportedAndLeftOut(t *testing.T) {
	for _, format := range []Format{Tree, Site} {
		var failed []string
		o := Options{Format: format, Failed: func(c reader.Capture, _ error) { failed = append(failed, c.URL) }}
		_, manifest, report := exported(t, o, records{{URL: "http://h/a", Body: "lost", Revisit: true}, {URL: "http://h/b"}})
		if len(manifest) != 1 || report.Failed != 1 || len(failed) != 1 || failed[0] != "http://h/a" {
			t.Errorf("%s: wrote %v and failed %v", format, manifest, failed)
		}
	}
}

func TestForceDoesNotFollowLinksOut(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	if err := os.Symlink(outside, filepath.Join(dir, "h")); err != nil {
		t.Skip(err)
	}
	r := handmade.Open(t, handmade.WARC(t, handmade.Record{URL: "http://h/a"}))
	_, err := Export(t.Context(), r, Options{Format: Tree, Output: dir, Force: true})
	if entries, _ := os.ReadDir(outside); err == nil || len(entries) > 0 {
		t.Errorf("got error %v, and %v outside", err, entries)
	}
}

func TestUnfinishedExportListsItsFiles(t *testing.T) {
	dir := t.TempDir()
	must(t, os.MkdirAll(filepath.Join(dir, "h", "z", "in the way"), 0o777))
	r := handmade.Open(t, handmade.WARC(t, handmade.Record{URL: "http://h/a"}, handmade.Record{URL: "http://h/z"}))
	options := Options{Format: Tree, Output: dir, Force: true}
	if _, err := Export(t.Context(), r, options); err == nil || !strings.HasPrefix(readFile(t, dir, leftoversFile), `{"file":"h/a",`) {
		t.Errorf("got error %v, and the leftovers %q", err, readFile(t, dir, leftoversFile))
	}
	must(t, os.RemoveAll(filepath.Join(dir, "h", "z")))
	_, err := Export(t.Context(), r, options)
	must(t, err)
	if _, err := os.Stat(filepath.Join(dir, leftoversFile)); err == nil {
		t.Errorf("a finished export leaves %q", readFile(t, dir, leftoversFile))
	}
}
