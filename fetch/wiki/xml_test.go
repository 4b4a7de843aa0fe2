package wiki_test

import (
	"bytes"
	"context"
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"sitewarc/fixtures/miniwiki"
)

const history = "--xml wiki.xml "

// inXML returns a line for each page of a dump, as encoding/xml reads it: its title, and
// the texts of its revisions.
func (w *world) inXML(path string) (pages []string) {
	w.Helper()
	var r io.Reader = strings.NewReader(w.read(path))
	var err error
	if strings.HasSuffix(path, ".gz") {
		r, err = gzip.NewReader(r)
	} else if strings.HasSuffix(path, ".zst") {
		r, err = zstd.NewReader(bytes.NewBufferString(w.read(path)), zstd.WithDecoderConcurrency(1))
	}
	w.check(err)
	var dump struct {
		Pages []struct {
			Title    string `xml:"title"`
			Redirect struct {
				Title string `xml:"title,attr"`
			} `xml:"redirect"`
			Texts []struct {
				Deleted string `xml:"deleted,attr"`
				Text    string `xml:",chardata"`
			} `xml:"revision>text"`
		} `xml:"page"`
	}
	w.check(xml.NewDecoder(r).Decode(&dump))
	for _, p := range dump.Pages {
		var texts []string
		for _, t := range p.Texts {
			texts = append(texts, t.Deleted+t.Text)
		}
		pages = append(pages, strings.TrimSuffix(p.Title+">"+p.Redirect.Title, ">")+": "+strings.Join(texts, ", "))
	}
	return pages
}

func (w *world) expectXML(path string, want ...string) {
	w.Helper()
	if got := w.inXML(path); !slices.Equal(got, want) {
		w.Fatalf("%s holds %q, want %q", path, got, want)
	}
}

// editOften gives a page n revisions, and returns its line for [world.expectXML].
func (w *world) editOften(title string, n int) string {
	var texts []string
	for i := range n {
		texts = append(texts, fmt.Sprint("v", i))
		w.Edit(title, texts[i])
	}
	return title + ": " + strings.Join(texts, ", ")
}

func TestXMLFollowsTheWiki(t *testing.T) {
	for path, old := range map[string]bool{"wiki.xml": false, "wiki.xml.gz": true, "dumps/wiki.xml.zst": false} {
		t.Run(path, func(t *testing.T) {
			inWorld(t, miniwiki.New("A", "Gone", "1984", "Talk:A"), func(w *world) {
				const odd = "</revision> & <text>\r\n\t\"]]>\" "
				w.Old = old
				w.Edit("A", odd)
				w.Edit("R", "#REDIRECT A")
				w.Edit("1984", "")
				line := dump + "--xml " + path
				w.run(0, line, "6 revisions listed, 6 fetched", "add --ns all")
				w.expectXML(path, "A: About A, "+odd, "Gone: About Gone", "1984: About 1984, ", "R>A: #REDIRECT A")
				if output := w.run(0, line, "0 fetched"); strings.Contains(output, "The file holds") {
					w.Error("an unchanged dump was written again")
				}

				w.Move("A", "B b")
				w.Edit("R", "No redirect")
				w.Delete("Gone")
				w.Delete("1984")
				w.Edit("1984", "42")
				w.run(0, line+" --ns all", "4 fetched", "1 gone, 0 pruned", "kept: Gone")
				b, r := "B b: About A, "+odd+", "+odd, "R: #REDIRECT A, No redirect"
				w.expectXML(path, b, "Gone: About Gone", "1984: About 1984, ", r, "Talk:A: About Talk:A", "1984: 42")
				w.run(0, line+" --prune", "0 fetched", "1 pruned")
				w.expectXML(path, b, r, "Talk:A: About Talk:A", "1984: 42")
				w.expectFiles(path+"*", filepath.FromSlash(path))
			})
		})
	}
}

func TestHiddenRevisions(t *testing.T) {
	inWorld(t, miniwiki.New("A"), func(w *world) {
		first, second := w.Edit("A", "First"), w.Edit("A", "Second")
		w.Edit("A", "Last")
		w.Hide(first, true)
		w.run(0, dump+history)
		w.expectXML("wiki.xml", "A: About A, deleted, Second, Last")
		w.run(0, dump+history, "0 fetched")

		w.Hide(first, false)
		w.Hide(second, true)
		w.run(0, dump+history, "1 fetched", "keeps 1 revision that the wiki has hidden since")
		w.expectXML("wiki.xml", "A: About A, First, Second, Last")
		w.run(0, dump+history+"--prune", "1 fetched")
		w.expectXML("wiki.xml", "A: About A, First, deleted, Last")
	})
}

func TestDeletedRevisionsStayUntilPruned(t *testing.T) {
	inWorld(t, miniwiki.New("A", "B"), func(w *world) {
		w.Edit("A", "Libel")
		w.run(0, dump+history)
		w.Rollback("A")
		w.run(0, dump+history, "keeps 1 revision that the wiki has deleted since")
		w.expectXML("wiki.xml", "A: About A, Libel", "B: About B")

		// The listing misses A's first revision, which a lookup still finds.
		w.on("allrevisions", 1, html(`{"query":{"allrevisions":[{"pageid":1001,"title":"A","revisions":[
			{"revid":9,"timestamp":"1999-01-01T00:00:09Z"}]}]}}`))
		w.run(0, dump+history+"--prune", "Pruned 1 revision")
		w.expectXML("wiki.xml", "A: About A", "B: About B")
	})
}

// interrupted runs a command until it is interrupted after some time.
func (w *world) interrupted(after time.Duration, line string) {
	ctx, cancel := context.WithTimeout(w.Context(), time.Minute+after)
	defer cancel()
	w.ctx = ctx
	w.run(130, line)
	w.ctx = w.Context()
}

func TestAnInterruptedXMLDumpLosesNothing(t *testing.T) {
	inWorld(t, miniwiki.New(), func(w *world) {
		want := w.editOften("A", 300)
		w.interrupted(5*time.Second, dump+history)
		w.expectFiles("*", "wiki.xml.sitewarc")

		w.on("api.php", always, status(http.StatusNotFound))
		w.run(1, dump+history, "are now in wiki.xml")
		kept := strings.Count(w.inXML("wiki.xml")[0], "v")
		w.Intercept = nil
		w.interrupted(5*time.Second, dump+history)
		if output := w.run(0, dump+history); strings.Contains(output, fmt.Sprintf(" %d fetched", 300-kept)) {
			w.Errorf("what the second run fetched was fetched again:\n%s", output)
		}
		w.expectXML("wiki.xml", want)
		w.expectFiles("*", "wiki.xml")
	})
}

func TestAFullDiskLeavesTheXMLWhole(t *testing.T) {
	for n, reached := int64(1), true; reached; n++ {
		inWorld(t, miniwiki.New("A"), func(w *world) {
			w.run(0, dump+history)
			w.Edit("A", "Edited")
			reached = w.fillDiskAt(n, dump+history)
			if got := w.inXML("wiki.xml"); !strings.HasPrefix(got[0], "A: About A") {
				w.Fatalf("step %d: the dump holds %q", n, got)
			}
			w.run(0, dump+history)
			w.expectXML("wiki.xml", "A: About A, Edited")
		})
	}
}

func TestABrokenRevisionFailsAlone(t *testing.T) {
	inWorld(t, miniwiki.New(), func(w *world) {
		want := w.editOften("A", 60)
		w.Intercept = func(_ miniwiki.Kind, out http.ResponseWriter, r *http.Request) bool {
			broken := slices.Contains(strings.Split(r.FormValue("revids"), "|"), "13") && r.FormValue("rvslots") != ""
			if broken {
				miniwiki.WriteError(out, "internal_api_error_MWException")
			}
			return broken
		}
		w.run(2, dump+history, "59 fetched, 1 failed", "index.php?oldid=13")
		w.expectXML("wiki.xml", strings.Replace(want, "v12, ", "", 1))

		w.on("revids=13&rvprop=ids%7Cflags", 1, html(`{"query":{"pages":{"1001":{"pageid":1001,"title":"A","revisions":[
			{"revid":13,"timestamp":"1999-01-01T00:00:13Z","size":3,"slots":{"main":{"textmissing":""}}}]}}}}`))
		w.run(0, dump+history, "revision 13 of A is kept as it came, but the wiki has lost its text")
		w.on("allrevisions", always, status(http.StatusInternalServerError))
		w.run(0, dump+history, "page by page", "1 fetched")
		w.expectXML("wiki.xml", want)
	})
}

func TestXMLThatCannotBeContinuedIsLeftAlone(t *testing.T) {
	inWorld(t, miniwiki.New("A", "B"), func(w *world) {
		w.run(0, dump+history)
		whole := w.read("wiki.xml")
		w.Edit("A", "Edited")
		for _, content := range []string{
			whole[:len(whole)/2], whole[:strings.LastIndex(whole, "  <page>")], whole[:len(whole)-50], "<html>Mine</html>",
			strings.Replace(whole, "</page>", "<upload/></page>", 1), strings.Replace(whole, "<ns>", "<mine/><ns>", 1),
		} {
			w.write("wiki.xml", content)
			w.run(1, dump+history, "wiki.xml: it is not a whole MediaWiki dump")
			if w.read("wiki.xml") != content {
				w.Fatalf("the file was changed from\n%s", content)
			}
		}
		other := strings.Replace(whole, "1999-", "1998-", 1)
		w.write("wiki.xml", other)
		w.run(1, dump+history, "another wiki")
		if w.read("wiki.xml") != other {
			w.Error("another wiki's dump was changed")
		}
		w.check(os.Rename("wiki.xml", "wiki.xml.gz"))
		w.run(1, dump+"--xml wiki.xml.gz", "not a whole MediaWiki dump")
		w.expectFiles("*", "wiki.xml.gz")

		w.write("wiki.xml", "\ufeff<?xml version=\"1.0\"?>\r\n"+strings.ReplaceAll(whole, "\n", "\r\n"))
		w.run(0, dump+history, "1 fetched")
		w.expectXML("wiki.xml", "A: About A, Edited", "B: About B")
	})
}
