package export

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"sitewarc/archive/page"
)

func makeTree(t *testing.T, files map[string]string) string {
	t.Helper()
	tree := fstest.MapFS{}
	for name, content := range files {
		tree[name] = &fstest.MapFile{Data: []byte(content)}
	}
	dir := filepath.Join(t.TempDir(), "in")
	must(t, os.CopyFS(dir, tree))
	return dir
}

func TestConvert(t *testing.T) {
	long := strings.Repeat("\xD6\xD0", 30)
	files := map[string][2]string{ // before and after; "" after is unchanged
		"s/captures/k/1.body":      {"\xA4\xA4", "中"},
		"s/captures/k/1.meta.json": {`{"headers": [["content-type", "text/plain; charset=big5"]]}`},
		"old/2.body":               {"\xD6\xD0", "中"},
		"old/2.meta.json":          {"\uFEFF" + `{"url": 7, "headers": {"Content-Type": "text/html; charset=x-gbk"}}`},
		"old/3.body":               {"<meta charset=gb2312>\xD6\xD0", "<meta charset=utf-8>中"},
		"old/3.meta.json":          {"not JSON"},
		"old/4.body":               {"\x89PNG\r\n\x1a\n\x00\xD6\xD0"},
		"old/5.body":               {"\xEF\xBB\xBFcaf\xE9"},
		"old/6.body":               {"<meta charset=gbk>" + long + "\xD6.", "<meta charset=utf-8>" + strings.Repeat("中", 30) + "\uFFFD."},
		"old/notes.txt":            {"\xD6\xD0"},
		"old/state/kept":           {"not a site's"},
	}
	before := map[string]string{"s/config.yaml": "", "s/state/state.sqlite": "", "s/collections/content/archive/a.warc.gz": ""}
	for name, f := range files {
		before[name] = f[0]
	}
	in := makeTree(t, before)
	report, err := Convert(t.Context(), ConvertOptions{Input: in + string(filepath.Separator)})
	must(t, err)
	for name, f := range files {
		if f[1] == "" {
			f[1] = f[0]
		}
		if got := readFile(t, in+"_utf8", name); got != f[1] || readFile(t, in, name) != f[0] {
			t.Errorf("%s became %q, want %q", name, got, f[1])
		}
	}
	if entries, _ := os.ReadDir(filepath.Join(in+"_utf8", "s")); len(entries) != 1 {
		t.Errorf("the site's copy holds %v", entries)
	}
	if !maps.Equal(report.Encodings, map[string]int{"big5": 1, "gb18030": 3}) || report.Binary != 1 || report.Copied != 5 ||
		len(report.Failures) != 1 || report.Failures[0].File != "old/5.body" || len(report.Warnings) != 1 {
		t.Errorf("got %+v", report)
	}
}

func TestConvertFromAnEncoding(t *testing.T) {
	in := makeTree(t, map[string]string{"a.body": "<meta charset=gbk>\xA4\xA4"})
	big5, err := page.LookupCharset("Big5")
	must(t, err)
	_, err = Convert(t.Context(), ConvertOptions{Input: in, From: big5})
	if must(t, err); readFile(t, in+"_utf8", "a.body") != "<meta charset=utf-8>中" {
		t.Errorf("got %q", readFile(t, in+"_utf8", "a.body"))
	}
}

func TestConvertNeverWritesToItsInput(t *testing.T) {
	in := makeTree(t, map[string]string{"d/a.body": gbkPage})
	link := filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(filepath.Join(in, "d"), link); err != nil {
		t.Skip(err)
	}
	for _, output := range []string{in, filepath.Join(in, "new", "er"), filepath.Dir(in), link, filepath.Join(link, "new")} {
		if _, err := Convert(t.Context(), ConvertOptions{Input: in, Output: output, Force: true}); err == nil || !strings.Contains(err.Error(), "never modified") {
			t.Errorf("output %s: got %v", output, err)
		}
	}
	linked := t.TempDir() // as cp -al would leave it
	must(t, os.Mkdir(filepath.Join(linked, "d"), 0o777))
	must(t, os.Link(filepath.Join(in, "d", "a.body"), filepath.Join(linked, "d", "a.body")))
	_, err := Convert(t.Context(), ConvertOptions{Input: in, Output: linked, Force: true})
	if must(t, err); readFile(t, in, "d", "a.body") != gbkPage {
		t.Error("the input changed through a hard link")
	}
}

func TestConvertLeavesOutARestoredCapture(t *testing.T) {
	in := makeTree(t, map[string]string{
		"manifests/removed.jsonl":   `{"url": "http://h/a", "captures": [{"timestamp": "20010101000000"}]}`,
		"captures/a/2001.body":      "removed",
		"captures/a/2001.meta.json": `{"url": "http://h/a", "timestamp": "20010101000000"}`,
		"captures/b/2001.body":      "kept",
		"captures/b/2001.meta.json": `{"url": "http://h/b", "timestamp": "20010101000000"}`,
	})
	report, err := Convert(t.Context(), ConvertOptions{Input: in})
	must(t, err)
	if left, _ := filepath.Glob(in + "_utf8/captures/a/*"); len(left) > 0 || report.Converted != 1 {
		t.Errorf("the copy holds %q: %+v", left, report)
	}
}
