package wiki_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sitewarc/fetch/wiki"
	"sitewarc/fixtures/miniwiki"
)

func TestLaterRunsFetchOnlyWhatChanged(t *testing.T) {
	inWorld(t, miniwiki.New("A", "AC/DC", "B b", "C", "Talk:A"), func(w *world) {
		w.run(0, dump+all, "4 pages listed, 4 fetched")
		w.expectEverywhere(about("A", "AC/DC", "B b", "C"))
		w.expectFiles("*", "out", "tree", "wiki.db")
		w.expectFiles("tree/*", filepath.Join("tree", host), filepath.Join("tree", host+".wiki-id"))
		row := w.query("wiki.db", `SELECT concat_ws('|', title, revision, tid, typeof(body), page_id, namespace,
			timestamp, comment, user_name, user_id) FROM data WHERE revision = 3`)
		if want := "B_b|3|render-3|text|1003|0|1999-01-01T00:00:03Z|An edit|Ann|7"; row != want {
			w.Errorf("the row is %s, want %s", row, want)
		}

		w.TakeRequests()
		w.run(0, dump+all, "0 fetched, 4 unchanged")
		w.expectRequests(miniwiki.HTML)

		w.Edit("A", "Edited")
		w.Rerender("C", "Rendered anew")
		w.run(0, dump+all+"-v", "2 fetched, 2 unchanged", "saved: A (revision 6)")
		w.expectRequests(miniwiki.HTML, "/w/rest.php/v1/revision/4/html", "/w/rest.php/v1/revision/6/html")
		w.expectEverywhere(texts{"A": "Edited", "AC/DC": "About AC/DC", "B_b": "About B b", "C": "Rendered anew"})
		w.run(0, "grep About.A\\b out", "/wiki/A") // the old revision stays
	})
}

func TestEachOutputCatchesUpByItself(t *testing.T) {
	for _, first := range []string{folder, table, site, folder + table, folder + site, table + site} {
		t.Run(first, func(t *testing.T) {
			inWorld(t, miniwiki.New("A", "B", "C"), func(w *world) {
				w.run(0, dump+all)
				w.Edit("A", "Edited")
				w.Rerender("B", "Rendered anew")
				w.run(0, dump+first, "2 fetched")
				w.check(os.RemoveAll("out/" + host + "/state"))
				w.run(0, dump+all, "2 fetched, 1 unchanged")
				w.expectEverywhere(texts{"A": "Edited", "B": "Rendered anew", "C": "About C"})
				w.run(0, dump+all, "0 fetched", "holds 5 captures")
			})
		})
	}
}

// Each step that touches the disk is made the first of a run to fail, in turn.
func TestTheNextRunMendsAnyFailedWrite(t *testing.T) {
	for n, reached := int64(1), true; reached; n++ {
		inWorld(t, miniwiki.New("A", "B"), func(w *world) {
			w.run(0, dump+folder+table)
			w.Edit("A", "Edited")
			w.Rerender("B", "Rendered anew")
			reached = w.fillDiskAt(n, dump+folder+table)
			if kept := w.inFolder(); kept["A"] == "" || kept["B"] == "" {
				w.Fatalf("step %d: the folder has lost a page: %q", n, kept)
			}
			w.run(0, dump+folder+table)
			want := texts{"A": "Edited", "B": "Rendered anew"}
			w.expect("the folder", w.inFolder(), want)
			w.expect("the table", w.inTable("wiki.db"), want)
			w.expectFiles("*", "tree", "wiki.db")
		})
	}
}

func TestAnInterruptedRunKeepsWhatItFetched(t *testing.T) {
	titles := strings.Split("ABCDEFGHIJ", "")
	inWorld(t, miniwiki.New(titles...), func(w *world) {
		ctx, cancel := context.WithTimeout(w.Context(), time.Minute+5*time.Second)
		defer cancel()
		w.ctx = ctx
		w.run(130, dump+all)
		w.ctx = w.Context()
		kept := len(w.inFolder())
		if kept == 0 || kept == len(titles) {
			w.Fatalf("%d pages were saved before the interrupt", kept)
		}
		w.run(0, dump+all, fmt.Sprintf("%d fetched, %d unchanged", len(titles)-kept, kept), "holds 10 captures")
		w.expectEverywhere(about(titles...))
	})
}

func TestHtmldumpersOutputsAreContinued(t *testing.T) {
	inWorld(t, miniwiki.New("Kept", "Outdated", "Torn"), func(w *world) {
		const kept = `<!DOCTYPE html><html about="/wiki/Special:Redirect/revision/1">Old</html>`
		w.Edit("Redirect", "#REDIRECT Kept") // which htmldumper followed
		w.write("tree/"+host+"/Redirect/4", kept)
		w.query("wiki.db", `CREATE TABLE data(title TEXT, revision INTEGER, tid TEXT, body TEXT, page_id INTEGER, namespace INTEGER,
			timestamp TEXT, comment TEXT, user_name TEXT, user_id INTEGER, PRIMARY KEY(title ASC, revision DESC));
			INSERT INTO data (title, revision, body) VALUES ('Kept', 1, '`+kept+`'), ('Outdated', 2, 'Old'),
			('Torn', 3, ''), ('Redirect', 4, '`+kept+`')`)
		w.write("tree/"+host+"/Kept/1", kept)
		w.write("tree/"+host+"/Outdated/2", "<!DOCTYPE html>\n<html>Old</html>")
		w.write("tree/"+host+"/Torn/3", "<!DOCTYPE html>\n<html>O")
		w.Edit("Outdated", "New")

		w.run(0, "wiki --apiURL http://wiki.example/w/api.php --ns 0 --saveDir tree --dataBase wiki.db", "3 fetched, 1 unchanged")
		want := texts{"Kept": "Old", "Outdated": "New", "Torn": "About Torn", "Redirect": "#REDIRECT Kept"}
		w.expect("the folder", w.inFolder(), want)
		w.expect("the table", w.inTable("wiki.db"), want)
		n := w.query("wiki.db", `SELECT count(*) FROM data
			WHERE tid || page_id || namespace || timestamp || comment || user_name || user_id IS NULL`)
		if n != "0" {
			w.Errorf("%s rows have empty columns", n)
		}

		w.Rerender("Kept", "Rendered anew")
		w.run(0, dump+table, "1 fetched")
	})
}

func TestATableIsForOneWiki(t *testing.T) {
	inWorld(t, miniwiki.New("A"), func(w *world) {
		w.query("early.db", `CREATE TABLE data(title TEXT, revision INTEGER, body BLOB); INSERT INTO data VALUES ('A', 1, 'Old')`)
		w.run(0, dump+"--db early.db", "1 unchanged")
		w.ID = "another"
		w.run(1, dump+"--db early.db --prune",
			`early.db: it holds the wiki "miniwiki at wiki.example/w", not "another at wiki.example/w"`)

		w.query("other.db", `CREATE TABLE data(x)`)
		w.write("text.db", strings.Repeat("not a database\n", 100))
		for path, message := range map[string]string{"other.db": "not one of a wiki's pages", "text.db": "not a database"} {
			before := w.read(path)
			w.run(1, dump+"--db "+path, path, message)
			if w.read(path) != before {
				w.Errorf("%s was changed", path)
			}
		}
		w.expectFiles("*", "early.db", "other.db", "text.db")
	})
}

func TestWikisOfOneNameShareNoOutput(t *testing.T) {
	const other = "wiki --api-url http://wiki.example:8080/w/api.php --prune "
	inWorld(t, miniwiki.New("A", "B"), func(w *world) {
		w.farm[host+":8080"] = miniwiki.New("X", "A")
		w.run(0, dump+folder+table)
		w.run(1, other+folder, `not "miniwiki at wiki.example:8080/w"`, "--domain")
		w.run(1, other+table, `not "miniwiki at wiki.example:8080/w"`)
		w.expect("the folder", w.inFolder(), about("A", "B"))
		w.expect("the table", w.inTable("wiki.db"), about("A", "B"))

		w.check(os.RemoveAll("tree/" + host)) // its label counts for nothing then
		w.run(0, other+folder)
		w.check(os.Remove("tree/" + host + ".wiki-id"))
		w.run(0, dump+folder, "1 gone")
	})
}

func TestTheFolderIsNoSiteDirectory(t *testing.T) {
	inWorld(t, miniwiki.New("A"), func(w *world) {
		w.run(1, dump+"--save-dir ./out/ "+site, "--save-dir and --output need a folder each")
		w.expectFiles("*")
	})
}

func TestAnOutputHasOneWriter(t *testing.T) {
	inWorld(t, miniwiki.New("A"), func(w *world) {
		unlock, err := wiki.Lock(w.fs, "tree/"+host+".sitewarc/lock")
		w.check(err)
		w.run(1, dump+folder+table, "another sitewarc is writing")
		w.check(unlock())
		w.run(0, dump+folder+table)
	})
}

func TestGoneTitlesStayUntilPruned(t *testing.T) {
	long := strings.Repeat("長", 80)
	inWorld(t, miniwiki.New("A", "B", "C", "D", long, "Talk:A"), func(w *world) {
		w.run(0, dump+all+"--ns all")
		for _, title := range []string{"B", long, "Talk:A"} {
			w.Delete(title)
		}
		w.run(0, dump+all, "2 gone, 0 pruned", "and kept: B\n", "and kept: "+long)
		w.run(0, dump+site+"--json", `{"type":"gone","title":"B","pruned":false}`)

		w.on("gapcontinue", always, status(http.StatusInternalServerError))
		w.Edit("E", "New")
		w.run(1, dump+all+"--prune", "listing namespace 0")
		if n := len(w.inFolder()); n != 6 {
			w.Fatalf("an incomplete listing left %d titles", n)
		}

		// A page that moves behind the cursor is missed by a listing, but not by a lookup.
		w.on("gapcontinue", always, html(`{"batchcomplete":""}`))
		w.run(0, dump+all+"--prune", "2 gone, 2 pruned")
		w.Intercept = nil
		w.run(0, dump+all)
		w.on("gapcontinue", always, html(`{"batchcomplete":""}`))
		w.run(0, dump+all+"--prune", "3 pages listed", "2 gone, 0 pruned")
		want := about("A", "C", "D", "Talk:A")
		want["E"] = "New"
		w.expect("the folder", w.inFolder(), want)
		w.expect("the table", w.inTable("wiki.db"), want)
		w.expectFiles("tree/*", filepath.Join("tree", host), filepath.Join("tree", host+".wiki-id"))
		if n := len(w.inSite()); n != 7 {
			w.Errorf("the site has %d titles", n)
		}
	})
}

func TestAnEmptiedWikiIsNotPruned(t *testing.T) {
	inWorld(t, miniwiki.New("A"), func(w *world) {
		w.run(0, dump+table)
		w.Delete("A")
		w.run(1, dump+table+"--prune", "nothing was pruned")
		w.expect("the table", w.inTable("wiki.db"), about("A"))
	})
}

func TestPruningKeepsToItsNamespaces(t *testing.T) {
	titles := []string{"Chat", "Chat:A", "Other:A", "Talk:B"}
	inWorld(t, miniwiki.New(append(titles, "Main")...), func(w *world) {
		w.run(0, dump+folder+table+"--ns all")
		for _, title := range titles {
			w.Delete(title)
		}
		w.check(os.Remove("tree/" + host + "/Chat/1")) // as a kill in the middle of pruning does
		w.run(0, dump+folder+table+"--prune", "2 gone, 2 pruned")
		w.expect("the table", w.inTable("wiki.db"), about("Chat:A", "Main", "Talk:B"))
		w.expectFiles("tree/*/*", filepath.Join("tree", host, "Chat%3AA"),
			filepath.Join("tree", host, "Main"), filepath.Join("tree", host, "Talk%3AB"))
		w.run(0, dump+folder+table+"--prune --ns 1", "2 gone, 2 pruned")
		w.expectFiles("tree/*/*", filepath.Join("tree", host, "Main"))
	})
}

func TestImagesAndStylesFollowTheirPages(t *testing.T) {
	inWorld(t, miniwiki.New(), func(w *world) {
		const text = `<link rel=stylesheet href="/images/site.css"><img src="/images/moved.png">` +
			`<img src="/images/lost.png"><img src="http://10.0.0.1/a.png">`
		w.Edit("A", text)
		w.Upload("site.css", `p { background: url(back.png) }`)
		w.Upload("back.png", "\x89PNG back")
		w.Upload("photo.png", "\x89PNG first")
		w.on("moved.png", always, http.RedirectHandler("photo.png", http.StatusFound).ServeHTTP)
		w.run(0, dump+site+"--no-requisites")
		w.expectRequests(miniwiki.Image)

		everything := []string{"/images/back.png", "/images/lost.png", "/images/moved.png", "/images/photo.png", "/images/site.css"}
		w.run(0, dump+site, "0 fetched", "2 missing")
		w.expectRequests(miniwiki.Image, everything...)
		if log := w.read("out/" + host + "/logs/missing.jsonl"); !strings.Contains(log, "--allow-private") {
			w.Errorf("the private address is not in %s", log)
		}

		w.Upload("lost.png", "\x89PNG found")
		w.run(0, dump+site, "1 missing")
		w.expectRequests(miniwiki.Image, "/images/lost.png")
		w.check(os.RemoveAll("out/" + host + "/state"))
		w.run(0, dump+site)
		w.expectRequests(miniwiki.Image)

		w.Upload("photo.png", "\x89PNG second")
		w.Rerender("A", text)
		w.run(0, dump+site, "3 revisits")
		w.expectRequests(miniwiki.Image, everything...)
		w.run(0, "cat out http://wiki.example/images/photo.png", "second")
		w.run(0, "verify out")
	})
}

func TestACopiedFolderMissesNoChange(t *testing.T) {
	inWorld(t, miniwiki.New("A", "B"), func(w *world) {
		w.run(0, dump+folder)
		w.Rerender("B", "Rendered anew")
		w.check(os.CopyFS("copy", os.DirFS("tree")))
		w.check(os.RemoveAll("tree"))
		w.check(os.Rename("copy", "tree"))
		w.run(0, dump+folder, "1 fetched, 1 unchanged")
		w.expect("the folder", w.inFolder(), texts{"A": "About A", "B": "Rendered anew"})
		w.run(0, dump+folder, "0 fetched")
	})
}

func TestAnOlderRevisionReplacesNothingUnasked(t *testing.T) {
	inWorld(t, miniwiki.New("A"), func(w *world) {
		w.Edit("A", "Edited")
		w.run(0, dump+all)
		w.Rollback("A")
		for range 2 {
			w.run(0, dump+all, "A: the wiki's latest revision, 1, is older than the stored 2, which is kept")
			w.expect("the folder", w.inFolder(), texts{"A": "Edited"})
			w.expect("the table", w.inTable("wiki.db"), texts{"A": "Edited"})
		}
		w.run(0, dump+all+"--prune", "and replaces it")
		w.expectEverywhere(about("A"))
		w.run(0, "grep Edited out", "/wiki/A")
	})
}
