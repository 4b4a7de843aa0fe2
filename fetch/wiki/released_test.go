package wiki_test

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"sitewarc/fixtures/miniwiki"
)

// unpack writes the files of a .tar.gz, with their times.
func (w *world) unpack(packed string) {
	plain, err := gzip.NewReader(strings.NewReader(packed))
	w.check(err)
	for archive := tar.NewReader(plain); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		w.check(err)
		content, err := io.ReadAll(archive)
		w.check(err)
		w.write(header.Name, string(content))
		w.check(os.Chtimes(header.Name, header.ModTime, header.ModTime))
	}
}

// The fixture is what release e63d455 wrote for this wiki, given --save-dir tree
// --db wiki.db --output out.
func TestTheOutputsOfTheFirstReleaseAreUpdated(t *testing.T) {
	packed, err := os.ReadFile("testdata/e63d455.tar.gz")
	if err != nil {
		t.Fatal(err)
	}
	wiki := miniwiki.New("A", "AC/DC", "Gone")
	wiki.Edit("Pictured", `<img src="/images/a.png">`)
	wiki.Rerender("A", "Rendered anew")
	wiki.Upload("a.png", "\x89PNG")
	inWorld(t, wiki, func(w *world) {
		w.unpack(string(packed))
		time.Sleep(time.Until(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))) // past the dates of its captures
		want := texts{"A": "Rendered anew", "AC/DC": "About AC/DC", "Gone": "About Gone", "Pictured": ""}
		w.expectEverywhere(want)
		w.run(0, dump+folder+table, "0 fetched, 4 unchanged")

		// The site has only the pages' text, so it gets each of them once more, as readers see it.
		want["AC/DC"] = "Edited"
		w.Edit("AC/DC", "Edited")
		w.Delete("Gone")
		w.TakeRequests()
		w.run(0, dump+all, "3 fetched", "1 gone", "1 revisit", "holds 9 captures")
		w.expectRequests(miniwiki.HTML, "/w/rest.php/v1/revision/7/html")
		w.expectEverywhere(want)
		w.run(0, dump+all, "0 fetched")
		w.run(0, "verify out")
	})
}
