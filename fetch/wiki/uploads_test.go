package wiki_test

import (
	"crypto/sha1"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"sitewarc/fixtures/miniwiki"
)

const files = "--files files "

func (w *world) expectContent(path, want string) {
	w.Helper()
	if got := w.read(path); got != want {
		w.Fatalf("%s holds %q, want %q", path, got, want)
	}
}

func (w *world) expectAside(name, content string) {
	w.Helper()
	w.expectContent(fmt.Sprintf("files.other-versions/%x/%s", sha1.Sum([]byte(content)), name), content)
}

func TestFilesFollowTheWiki(t *testing.T) {
	inWorld(t, miniwiki.New("A"), func(w *world) {
		for _, name := range []string{"A.png", "B_&_東.pdf", "C.png", "D.png"} {
			w.Upload(name, "First "+name)
		}
		w.run(0, dump+files, "4 uploads listed, 4 fetched")
		w.expectContent("files/B_&_東.pdf", "First B_&_東.pdf")
		w.expectFiles("*", "files", "files.urls.jsonl", "files.wiki-id")

		w.Upload("A.png", "Other A.png")
		w.Upload("C.png", "")
		w.check(os.Chtimes("files/B_&_東.pdf", time.Now(), time.Now()))
		w.write("files/D.png", "Fi?st D.png")
		w.TakeRequests()
		w.run(0, dump+files, "2 fetched, 1 unchanged", "kept: C.png")
		w.expectRequests(miniwiki.Image, "/images/A.png", "/images/D.png")
		w.expectContent("files/A.png", "Other A.png")
		w.expectContent("files/D.png", "First D.png")
		w.expectAside("A.png", "First A.png")

		w.run(0, dump+files+"--prune", "0 fetched", "1 pruned")
		w.expectFiles("files/C*")
		w.expectAside("C.png", "First C.png")
	})
}

func TestAFileMustHaveItsHash(t *testing.T) {
	inWorld(t, miniwiki.New("A"), func(w *world) {
		w.Upload("A.png", "Original")
		w.on("A.png", always, html("Recompressed"))
		w.run(2, dump+files, "does not have the SHA-1", "1 failed")
		w.expectFiles("files/*")
		w.expectAside("A.png", "Recompressed")

		w.on("A.png", always, status(http.StatusNotFound))
		w.run(2, dump+files, "failed: http://wiki.example/images/A.png: HTTP 404")

		w.on("A.png", 1, html("Stale"))
		w.run(0, dump+files, "1 fetched")
		w.expectContent("files/A.png", "Original")
	})
}

func TestAnUploadsNameStaysInTheFolder(t *testing.T) {
	inWorld(t, miniwiki.New("A"), func(w *world) {
		w.Upload("../Up.png", "Up")
		w.run(0, dump+files, "cannot have its own name")
		w.run(0, dump+files+"--prune", "1 unchanged, 0 failed\n")
		w.expectFiles("*", "files", "files.urls.jsonl", "files.wiki-id")
		kept, err := filepath.Glob("files/*Up*@*.png")
		w.check(err)
		w.expectContent(kept[0], "Up")
	})
}
