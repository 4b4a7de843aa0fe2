package verify_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"sitewarc/archive/capture"
	"sitewarc/archive/layout"
	"sitewarc/archive/record"
	"sitewarc/archive/site"
	"sitewarc/archive/verify"
	"sitewarc/archive/weburl"
	"sitewarc/cdxj"
	"sitewarc/resume"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// store commits a page for each name, and then a revisit of the first.
func store(site *site.Site, names ...string) {
	commit := func(e *capture.Entry) {
		check(site.Commit([]*capture.Entry{e}, nil))
		check(e.Close())
	}
	draft := func(name string, year int) capture.Draft {
		return capture.Draft{URL: "http://a.test/" + name, Date: time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC), Source: "test"}
	}
	var digests []string
	for _, name := range names {
		payload := site.NewPayload()
		must(io.WriteString(payload, "<p>the page called "+name))
		head := &record.HTTPHead{Status: http.StatusOK, Fields: record.Fields{{Name: "Content-Type", Value: "text/html"}, {Name: "X", Value: "<\xe9>"}}}
		commit(must(site.Response(draft(name, 2001), head, payload)))
		digests = append(digests, payload.Digest())
		check(payload.Close())
	}
	commit(must(site.Revisit(draft(names[0], 2002), capture.IdenticalPayload, must(site.State().Original("test", digests[0], "")))))
}

// A testSite is a sound site of one WARC, for a test to spoil.
type testSite struct {
	layout.Dir
	dir, warc, sidecar string
	lines              []cdxj.Line // /a, its revisit, /b and /c
}

func newSite(t *testing.T) testSite {
	s := testSite{dir: filepath.Join(t.TempDir(), "a.test")}
	site := must(site.Open(t.Context(), s.dir, site.Options{}))
	store(site, "a", "b", "c")
	check(site.Close(t.Context()))
	warcs, sidecars, err := layout.CollectionFiles(s.dir, layout.Content)
	check(err)
	s.Dir, s.warc, s.sidecar = site.Dir, warcs[0], sidecars[0]
	for line := range bytes.Lines(must(os.ReadFile(s.sidecar))) {
		s.lines = append(s.lines, must(cdxj.Parse(line)))
	}
	return s
}

func (s testSite) treeFile(name, ending string) string {
	return filepath.Join(s.dir, "captures", weburl.Key("http://a.test/"+name), "20010101000000"+ending)
}

func edit(path string, change func([]byte) []byte) {
	check(os.WriteFile(path, change(must(os.ReadFile(path))), 0o666))
}

func replace(path, old, with string) {
	edit(path, func(b []byte) []byte { return bytes.Replace(b, []byte(old), []byte(with), 1) })
}

func flip(path string, offset int64) {
	edit(path, func(b []byte) []byte { b[offset] ^= 8; return b })
}

type findings []verify.Finding

func (*findings) Progress(_, _ int64)        {}
func (all *findings) Found(f verify.Finding) { *all = append(*all, f) }

func snapshot(dir string) map[string]string {
	files := map[string]string{}
	check(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if files[path] = ""; err == nil && !entry.IsDir() {
			files[path] = fmt.Sprint(must(entry.Info()).ModTime(), sha256.Sum256(must(os.ReadFile(path))))
		}
		return err
	}))
	return files
}

// expect verifies dir, which must not change. Each of want is a severity, a
// remedy and a part of the problem.
func expect(t *testing.T, dir string, want ...string) findings {
	t.Helper()
	before := snapshot(dir)
	var got findings
	summary := must(verify.Run(t.Context(), []string{dir}, verify.Options{}, &got))
	if !maps.Equal(before, snapshot(dir)) {
		t.Error("verify changed the folder")
	}
	if !slices.EqualFunc(got, want, func(f verify.Finding, want string) bool {
		part, found := strings.CutPrefix(want, fmt.Sprint(f.Severity, " ", f.Remedy, " "))
		return found && strings.Contains(f.Problem, part)
	}) {
		t.Fatalf("got  %+v\nwant %q", got, want)
	}
	if harmful := func(f verify.Finding) bool { return f.Severity != verify.Note }; summary.Sound() == slices.ContainsFunc(got, harmful) {
		t.Errorf("summary %+v does not fit the findings", summary)
	}
	return got
}

func TestSpoiledSites(t *testing.T) {
	for name, test := range map[string]struct {
		spoil func(testSite)
		want  []string
	}{
		"nothing": {func(testSite) {}, nil},
		"last 10 bytes": {
			func(s testSite) { edit(s.warc, func(b []byte) []byte { return b[:len(b)-10] }) },
			[]string{"lost salvage bytes were written", "lost salvage ends inside a record", "lost salvage http://a.test/a at 20020101000000"},
		},
		"last record, and the state": {
			func(s testSite) { check(os.Truncate(s.warc, s.lines[1].Offset)); check(os.Remove(s.State())) },
			[]string{"note finish no state", "lost salvage http://a.test/a at 20020101000000"},
		},
		"a bit of an original": {
			func(s testSite) { flip(s.warc, s.lines[0].Offset+s.lines[0].Length-6) },
			[]string{"lost salvage record is damaged", "lost salvage lost its original", "lost salvage http://a.test/a at 20010101000000"},
		},
		"WARC gone":    {func(s testSite) { check(os.Remove(s.warc)) }, []string{"lost salvage missing"}},
		"sidecar gone": {func(s testSite) { check(os.Remove(s.sidecar)) }, []string{"mismatch rebuild leave out 4 records"}},
		"sidecar wrong": {
			func(s testSite) { replace(s.sidecar, "a.test/b", "a.test/x") }, []string{"mismatch rebuild wrong about 1 record"},
		},
		"sidecar unsorted": {
			func(s testSite) {
				edit(s.sidecar, func(b []byte) []byte { i := bytes.IndexByte(b, '\n') + 1; return slices.Concat(b[i:], b[:i]) })
			},
			[]string{"mismatch rebuild line 4 is out of order"},
		},
		"sidecar cut": {
			func(s testSite) { edit(s.sidecar, func(b []byte) []byte { return b[:len(b)-10] }) },
			[]string{"mismatch rebuild line 4 is not CDXJ", "mismatch rebuild leave out 1 record"},
		},
		"pywb's index beside ours": {func(s testSite) {
			text := bytes.ReplaceAll(must(os.ReadFile(s.sidecar)), []byte("sha1:"), nil)
			check(os.WriteFile(filepath.Join(s.Indexes(layout.Content), "index.cdxj"), text, 0o666))
		}, nil},
		"state gone":    {func(s testSite) { check(os.Remove(s.State())) }, []string{"note finish no state"}},
		"state garbled": {func(s testSite) { flip(s.State(), 0) }, []string{"mismatch rebuild database is damaged"}},
		"state wrong": {func(s testSite) {
			db := must(resume.Open(s.State()))
			check(db.Update(func(tx *resume.Tx) error { return tx.AddRecord(&resume.Record{WARC: 1, Offset: 7}) }))
			check(db.Close())
		}, []string{"mismatch rebuild state is wrong about 1 record"}},
		"body gone":    {func(s testSite) { check(os.Remove(s.treeFile("b", ".body"))) }, []string{"mismatch rebuild missing"}},
		"body changed": {func(s testSite) { flip(s.treeFile("a", ".body"), 3) }, []string{"mismatch rebuild differs"}},
		"body longer":  {func(s testSite) { replace(s.treeFile("b", ".body"), "d b", "d b!") }, []string{"mismatch rebuild differs"}},
		"meta changed": {func(s testSite) { replace(s.treeFile("b", ".meta.json"), ":200,", ":404,") }, []string{"mismatch rebuild differs"}},
		"stray body": {
			func(s testSite) { check(os.WriteFile(s.treeFile("b", "-2.body"), nil, 0o666)) }, []string{"mismatch rebuild last copy"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			test.spoil(s)
			expect(t, s.dir, test.want...)
		})
	}
}

func TestEveryFlippedBitOfARecordIsFound(t *testing.T) {
	s := newSite(t)
	sound, line := must(os.ReadFile(s.warc)), s.lines[2]
	const gzipHeader = 10 // its date and system are not part of the record
	for offset := line.Offset + gzipHeader; offset < line.Offset+line.Length; offset += 7 {
		flip(s.warc, offset)
		if text, err := gunzip(s.warc); err == nil && len(text) > 0 {
			check(os.WriteFile(s.warc, sound, 0o666))
			continue // padding
		}
		got := expect(t, s.dir, "lost salvage ", "lost salvage http://a.test/b")
		if f := got[0]; f.Path != s.warc || *f.Offset != line.Offset || f.Length != line.Length {
			t.Fatalf("flip at %d: found %d bytes at %d, want %d at %d", offset, f.Length, *f.Offset, line.Length, line.Offset)
		}
		check(os.WriteFile(s.warc, sound, 0o666))
	}
}

func gunzip(path string) ([]byte, error) {
	return io.ReadAll(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile(path))))))
}

func TestARunUnderWayAndItsCrash(t *testing.T) {
	s := newSite(t)
	site := must(site.Open(t.Context(), s.dir, site.Options{Tree: new(false)}))
	defer site.Close(t.Context())
	store(site, "d")
	expect(t, s.dir, "note wait a run is writing")

	crashed := t.TempDir()
	check(os.CopyFS(crashed, os.DirFS(s.dir)))
	open := must(filepath.Glob(filepath.Join(layout.Dir(crashed).Archive(layout.Content), "*.open")))[0]
	edit(open, func(b []byte) []byte { return append(b, b[:40]...) })
	expect(t, crashed, "note finish before it had sealed", "note finish nothing that it had saved is lost", "note finish do not yet list 2 records")

	edit(open, func(b []byte) []byte { return b[:len(b)-50] })
	expect(t, crashed, "lost salvage bytes were written", "lost salvage ends inside", "note finish do not yet list 1 record")
}

func TestASolidCopy(t *testing.T) {
	dir := t.TempDir()
	name := "collections/content/archive/a.warc.zst"
	solid := must(zstd.NewWriter(nil)).EncodeAll(must(gunzip(newSite(t).warc)), nil)
	path := filepath.Join(dir, name)
	check(os.MkdirAll(filepath.Dir(path), 0o777))
	check(os.WriteFile(path, solid, 0o666))
	check(os.WriteFile(filepath.Join(dir, "SHA256SUMS"), fmt.Appendf(nil, "%x  %s\n", sha256.Sum256(solid), name), 0o666))
	expect(t, dir)
	flip(path, int64(len(solid)-1))
	expect(t, dir, "lost restore ", "lost restore SHA256SUMS")
	check(os.Remove(path))
	expect(t, dir, "lost restore missing, though SHA256SUMS")
}

func TestManyAlikeAreSummedUp(t *testing.T) {
	s := newSite(t)
	for i := range 25 {
		check(os.WriteFile(s.treeFile("b", fmt.Sprintf("-%d.body", i)), nil, 0o666))
	}
	expect(t, s.dir, append(slices.Repeat([]string{"mismatch rebuild last copy"}, 20), "mismatch rebuild 5 more bodies")...)
}
