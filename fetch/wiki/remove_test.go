package wiki_test

import (
	"crypto/sha1"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"sitewarc/archive/disk"
	"sitewarc/fixtures/miniwiki"
)

const (
	everyOutput = all + history + files
	secret      = "Rumpelstiltskin"
)

// withSecrets saves a wiki in which the page B and the upload b.png have held the secret
// in two versions each.
func withSecrets(t *testing.T, test func(*world)) {
	inWorld(t, miniwiki.New("A"), func(w *world) {
		w.FileNamespace = true
		w.Upload("a.png", "\x89PNG a")
		for i := range 2 {
			w.Edit("B", strings.Repeat(secret+" ", 2000-1000*i))
			w.Upload("b.png", fmt.Sprint("\x89PNG ", secret, i))
			w.run(0, dump+"--ns all "+everyOutput)
		}
		w.Edit("File:b.png", "A portrait")
		w.run(0, dump+"--ns all "+everyOutput)
		test(w)
	})
}

func (w *world) expectSecretIn(want bool, paths ...string) {
	w.Helper()
	for _, path := range paths {
		if got := strings.Contains(w.everythingIn(path), secret); got != want {
			w.Fatalf("%s holds the secret: %t, want %t", path, got, want)
		}
	}
}

const removeBoth = "remove out https://wiki.example/wiki/B wiki.example/images/b.png "

func TestATakedownReachesEveryOutput(t *testing.T) {
	withSecrets(t, func(w *world) {
		outputs := []string{"wiki.xml", "wiki.db", "tree", "files", "files.other-versions"}
		w.run(0, removeBoth, "remove B from ", "wiki.xml", "wiki.db", "other-versions", "Nothing was changed")
		w.expectSecretIn(true, outputs...)

		w.TakeRequests()
		w.run(0, removeBoth+"--yes")
		if requests := w.TakeRequests(); len(requests) > 0 {
			w.Errorf("the wiki, which may be gone, was asked: %v", requests)
		}
		w.expectSecretIn(false, ".")
		w.expectEverywhere(texts{"A": "About A", "File:b.png": "A portrait"})
		w.expectContent("files/a.png", "\x89PNG a")
		if xml := w.read("wiki.xml"); !strings.Contains(xml, "About A") || !strings.Contains(xml, "A portrait") {
			w.Errorf("the dump has lost other pages:\n%s", xml)
		}

		w.Edit("B", secret)
		w.run(0, "update out", "because of a takedown: 3 revisions")
		w.run(0, dump+"--ns all "+folder+table+history+files)
		w.run(0, dump+"--ns all "+site+"--xml new.xml --files new --db new.db")
		w.expectSecretIn(false, ".")
	})
}

func TestOnlyWhatIsNamedGoesFromAWiki(t *testing.T) {
	withSecrets(t, func(w *world) {
		w.run(0, "remove out wiki.example/wiki/File:b.png --yes", "keep ", "its own address is http://wiki.example/images/b.png")
		w.run(0, "remove out --to 2100 --yes --quiet", "warning: dates and collections choose only among captures")
		w.run(2, "remove out wiki.example/wiki/b --yes", "there is no capture")
		w.expectSecretIn(true, "wiki.xml", "wiki.db", "tree", "files", "files.other-versions")

		w.run(0, fmt.Sprintf("remove out --digest %x --yes", sha1.Sum([]byte("\x89PNG "+secret+"0"))))
		w.expectSecretIn(false, "files.other-versions")
		w.expectFiles("files/*", "files/a.png", "files/b.png")
	})
}

func TestAnUploadThatTheSiteMayNotHoldIsNotGone(t *testing.T) {
	withSecrets(t, func(w *world) {
		w.run(0, "remove out --collections media --yes")
		w.run(0, dump+"--ns all --prune "+everyOutput)
		w.expectFiles("files/*", "files/a.png", "files/b.png")
	})
}

func TestATakedownInACopyLeavesTheOriginalsOutputs(t *testing.T) {
	withSecrets(t, func(w *world) {
		w.check(os.CopyFS("copy", os.DirFS("out")))
		w.run(2, "remove copy wiki.example/wiki/B --yes", "wiki.xml was not reached, as the site has been moved or copied", "wiki.json")
		w.expectSecretIn(true, "wiki.xml", "wiki.db", "tree")

		w.check(os.Rename("wiki.db", "moved.db"))
		w.run(2, removeBoth+"--yes", "wiki.db was not reached, as it is no longer there")
		w.expectSecretIn(false, "wiki.xml", "tree", "files")
	})
}

func TestAStoppedTakedownOfAWikiIsFinishedByTheSameCommand(t *testing.T) {
	for _, output := range []string{"wiki.xml", "wiki.example/B", "b.png"} {
		withSecrets(t, func(w *world) {
			w.failAt(output)
			w.run(2, removeBoth+"--yes", "input/output error")
			w.fs.Hook = nil
			w.run(0, removeBoth+"--yes")
			w.expectSecretIn(false, ".")
			w.expectEverywhere(texts{"A": "About A", "File:b.png": "A portrait"})
		})
	}
}

// failAt fails the steps that would replace or delete a file whose path holds a text.
func (w *world) failAt(text string) {
	w.fs.Hook = func(op disk.Op, path string) error {
		if (op == disk.OpRename || op == disk.OpRemove) && strings.Contains(path, text) && !strings.Contains(path, ".sitewarc") {
			return syscall.EIO
		}
		return nil
	}
}

func TestAnOutputKeepsItsTakedownsWhateverSiteWritesToIt(t *testing.T) {
	withSecrets(t, func(w *world) {
		w.run(0, "remove out wiki.example/wiki/B --yes")
		w.run(0, dump+"--output second "+history+"--db new.db")
		w.run(0, "remove second wiki.example/wiki/A --yes")
		w.run(0, dump+site+"--xml newer.xml")

		w.run(0, dump+history)
		w.run(0, dump+"--xml newer.xml")
		w.expectSecretIn(false, "wiki.xml", "newer.xml")
	})
}

func TestATakedownLeavesAnotherWikisOutputsAlone(t *testing.T) {
	withSecrets(t, func(w *world) {
		w.farm["other.example"] = miniwiki.New("B")
		w.run(1, "wiki --api-url http://other.example/w/api.php --output second --domain wiki.example "+folder+table)
		w.run(2, "remove second other.example/wiki/B --yes",
			"wiki.db was not reached, as it holds the wiki", "wiki.example was not reached, as it holds the wiki", "wiki.json")
		w.expectSecretIn(true, "wiki.db", "tree")
		w.expectFiles("*.sitewarc")
	})
}

func TestATakedownReachesUploadsThatTheFolderHadAlready(t *testing.T) {
	withSecrets(t, func(w *world) {
		w.check(os.Remove("files.urls.jsonl"))
		w.run(0, dump+site+files)
		w.run(0, removeBoth+"--yes")
		w.expectSecretIn(false, ".")
	})
}

func TestATakedownReachesADumpFromBeforeTheMainPageMoved(t *testing.T) {
	withSecrets(t, func(w *world) {
		w.Base = "http://wiki.example/wiki/Start"
		w.run(0, dump+site)
		w.run(0, removeBoth+"--yes")
		w.expectSecretIn(false, "wiki.xml")
	})
}
