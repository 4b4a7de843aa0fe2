package container

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestAWACZMayUseZIP64(t *testing.T) {
	records := someRecords(2, 100)
	warc, _ := pack(records, gzipMember)
	// Only ZIP64 can count so many entries.
	data := zipOf(t, zip.Store, append(slices.Repeat([]zipEntry{{name: "x"}}, math.MaxUint16), zipEntry{"archive/a.warc.gz", warc})...)
	f, err := New("a.wacz", bytes.NewReader(data), int64(len(data)))
	check(t, err)
	defer f.Close()
	got, err := scanFile(f)
	check(t, err)
	got.expect(t, "ZIP64", records, 0)
}

func TestAWACZThatLacksAListedWARCIsDamaged(t *testing.T) {
	records := someRecords(1, 100)
	data := zipOf(t, zip.Store, zipEntry{"archive/a.warc", records[0]},
		zipEntry{manifestName, []byte(`{"resources":[{"path":"archive/a.warc"},{"path":"archive/b.warc"}]}`)})
	scanBytes(t, filepath.Join(t.TempDir(), "a.wacz"), data).expect(t, "one of two", records, 1)
}

func TestAWACZIsComparedWithItsManifest(t *testing.T) {
	warc, pages := zipEntry{"archive/a.warc.gz", gzipMember(resourceBytes("/", nil))}, zipEntry{"pages/pages.jsonl", []byte("{}")}
	listed := func(e zipEntry) string {
		return fmt.Sprintf(`{"path":%q,"hash":"sha256:%x","bytes":%d}`, e.name, sha256.Sum256(e.data), len(e.data))
	}
	manifest := zipEntry{manifestName, []byte(`{"resources":[` + listed(warc) + "," + listed(pages) + "]}")}
	digest := zipEntry{manifestDigestName, []byte(listed(manifest))}
	changed := func(e zipEntry) zipEntry { return zipEntry{e.name, append(bytes.Clone(e.data[:len(e.data)-1]), '!')} }
	inner := zipEntry{"inner.wacz", zipOf(t, zip.Store, warc, changed(pages), manifest)}
	for _, test := range []struct {
		entries []zipEntry
		want    string
	}{
		{[]zipEntry{warc, pages, manifest, digest}, ""},
		{[]zipEntry{warc, changed(pages), manifest}, "a.wacz/pages/pages.jsonl the file does not match its hash"},
		{[]zipEntry{warc, manifest}, "a.wacz/pages/pages.jsonl the file is missing"},
		{[]zipEntry{warc, pages, {manifestName, bytes.Replace(manifest.data, []byte("["), []byte("[ "), 1)}, digest}, "a.wacz/datapackage.json the file has"},
		{[]zipEntry{warc, pages, changed(manifest)}, "a.wacz/datapackage.json the file cannot be read"},
		{[]zipEntry{warc, pages, manifest, {"archive/b.warc.gz", warc.data}}, "a.wacz/archive/b.warc.gz the file is not listed"},
		{[]zipEntry{warc}, "a.wacz the package has no datapackage.json"},
		{[]zipEntry{inner, {manifestName, []byte(`{"resources":[` + listed(inner) + "]}")}}, "a.wacz/inner.wacz/pages/pages.jsonl the file does not match"},
	} {
		data := zipOf(t, zip.Store, test.entries...)
		f, err := New("a.wacz", bytes.NewReader(data), int64(len(data)))
		check(t, err)
		faults, err := f.CheckManifest(t.Context())
		check(t, err)
		check(t, f.Close())
		if len(faults) != min(len(test.want), 1) || len(faults) == 1 && !strings.HasPrefix(faults[0].Path+" "+faults[0].Problem, test.want) {
			t.Errorf("got %v, want %q", faults, test.want)
		}
	}
}
