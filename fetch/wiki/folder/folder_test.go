package folder

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sitewarc/archive/disk"
	"sitewarc/fetch/wiki/mediawiki"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func titlesIn(t *testing.T, f *Folder) (titles []string) {
	t.Helper()
	for title, err := range f.Titles() {
		check(t, err)
		titles = append(titles, title)
	}
	slices.Sort(titles)
	return titles
}

func TestNames(t *testing.T) {
	long := strings.Repeat("長", 29)
	// These hashes are sha256sum's. A change to any name strands the folders that exist.
	tests := []struct{ title, name, onWindows string }{
		{"AC/DC", "AC%2FDC", ""},
		{"$5,_@home+", "%245%2C_%40home%2B", ""},
		{"!*'()~", "!*'()~", "!%2A'()~@3712dd0419993d55"},
		{"CON", "CON", "CON@a3dbc4b644a9a2c5"},
		{"Dot.", "Dot.", "Dot%2E@04ae9e395cf3c85b"},
		{"..", "%2E%2E@5ec1f7e700f37c3d", ""},
		{"Red_Meat", "Red_Meat", ""},
		{"Red_meat", "Red_meat", "Red_meat@36290c1b452618b1"},
		{long, strings.Repeat("%E9%95%B7", 11) + "@d4af12aa8d30997c", ""},
	}
	for _, l := range []limits{{}, {foldsCase: true, windows: true}} {
		dir := filepath.Join(t.TempDir(), "wiki")
		check(t, os.Mkdir(dir, 0o777))
		if actual, err := probeLimits(dir); err != nil || l == (limits{}) && actual != l {
			check(t, err)
			continue // this file system cannot play one without limits
		}
		var titles []string
		for _, test := range tests {
			f, err := open(disk.FS{}, dir, l) // anew, as by one run after another
			check(t, err)
			check(t, f.Save(mediawiki.Page{Title: test.title, Revision: 7}, strings.NewReader(test.title)))
			want := test.name
			if l.windows && test.onWindows != "" {
				want = test.onWindows
			}
			if got, err := os.ReadFile(filepath.Join(dir, want, "7")); string(got) != test.title {
				t.Errorf("%+v: %s holds %q: %v", l, want, got, err)
			}
			titles = append(titles, test.title)
			slices.Sort(titles)
			if !slices.Equal(titlesIn(t, f), titles) {
				t.Errorf("%+v: the titles are %q, want %q", l, titlesIn(t, f), titles)
			}
			check(t, f.Close())
		}

		// Moved to another file system, and with a torn manifest, it still has every page.
		check(t, os.WriteFile(dir+".manifest.jsonl", []byte(`{"title":"Red`), 0o666))
		f, err := Open(disk.FS{}, dir, "wiki")
		check(t, err)
		for _, title := range titles {
			if held, err := f.Holds(mediawiki.Page{Title: title, Revision: 7}); !held {
				t.Errorf("%+v: %s is not held: %v", l, title, err)
			}
		}
		check(t, f.Close())
		manifest, err := os.ReadFile(dir + ".manifest.jsonl")
		if !strings.Contains(string(manifest), `{"title":"..","name":"%2E%2E@5ec1f7e700f37c3d"}`) {
			t.Errorf("the manifest is %s: %v", manifest, err)
		}
	}
}

func TestAUsersFilesStay(t *testing.T) {
	dir := t.TempDir()
	f, err := Open(disk.FS{}, filepath.Join(dir, "wiki"), "wiki")
	check(t, err)
	check(t, f.Save(mediawiki.Page{Title: "A", Revision: 1}, strings.NewReader("text")))
	for _, name := range []string{"README", "A/notes.txt"} {
		check(t, os.WriteFile(filepath.Join(dir, "wiki", name), nil, 0o666))
	}
	if titles := titlesIn(t, f); !slices.Equal(titles, []string{"A"}) {
		t.Errorf("the titles are %q", titles)
	}
	_, err = f.Remove("A")
	check(t, err)
	if left, _ := filepath.Glob(filepath.Join(dir, "wiki", "A", "*")); len(left) != 1 || len(titlesIn(t, f)) != 0 {
		t.Errorf("%q is left", left)
	}
	check(t, f.Close())
}
