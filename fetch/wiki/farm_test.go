package wiki_test

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ulikunitz/xz"

	"sitewarc/fixtures/miniwiki"
)

const (
	folders    = " --work-dir work --dump-dir dumps "
	anyAddress = " --allow-private " // and so no name is looked up
)

func archiveOf(domain string) string {
	return filepath.Join("dumps", domain+".articles.ns0.sqlite3.xz")
}

func (w *world) inArchive(domain string) texts {
	r, err := xz.NewReader(strings.NewReader(w.read(archiveOf(domain))))
	w.check(err)
	plain, err := io.ReadAll(r)
	w.check(err)
	w.write("unpacked.db", string(plain))
	return w.inTable("unpacked.db")
}

func TestAFarmReplacesOnlyWithCompleteDumps(t *testing.T) {
	const farm = "wiki-farm --api-url http://wiki.example/w/api.php" + anyAddress + folders
	inWorld(t, miniwiki.New("A", "B", "Talk:A"), func(w *world) {
		secret := miniwiki.New("S")
		w.farm["other.example"], w.farm["secret.example"] = miniwiki.New("X"), secret
		w.run(1, farm, "lacks the SiteMatrix extension")
		w.Matrix = []miniwiki.Site{
			{URL: "http://wiki.example"}, {URL: "http://secret.example", Private: true}, {URL: "//other.example"},
		}
		w.run(0, farm, "2 wikis up to date, 0 incomplete, 1 private")
		w.expectFiles("dumps/*", archiveOf("other.example"), archiveOf(host))
		w.expectFiles("work/*")
		w.expect("the archive", w.inArchive(host), about("A", "B"))
		if requests := secret.TakeRequests(); len(requests) > 0 {
			w.Errorf("the private wiki got %v", requests)
		}

		w.Edit("A", "Edited")
		w.on(fmt.Sprint("/revision/", w.Edit("C", "New"), "/"), always, status(http.StatusInternalServerError))
		w.farm["other.example"].Edit("X", "Edited")
		w.run(2, farm, "1 wiki up to date, 1 incomplete", "was not written")
		w.expect("the archive", w.inArchive(host), about("A", "B"))
		w.expect("the other archive", w.inArchive("other.example"), texts{"X": "Edited"})

		w.Intercept = nil
		w.Delete("B")
		w.TakeRequests()
		w.run(0, farm+"--prune")
		w.expectRequests(miniwiki.HTML, "/w/rest.php/v1/revision/5/html")
		w.expect("the archive", w.inArchive(host), texts{"A": "Edited", "C": "New"})
		w.expectFiles("work/*")

		if output := w.run(0, farm); strings.Contains(output, "Wrote") {
			w.Errorf("nothing changed, but:\n%s", output)
		}

		damaged := w.read(archiveOf(host))[:200]
		w.write(archiveOf(host), damaged)
		w.run(2, farm, "cannot be unpacked")
		if w.read(archiveOf(host)) != damaged {
			w.Error("the damaged archive was replaced")
		}
	})
}

func TestAFarmGoesOnOnlyFromItsArchive(t *testing.T) {
	const farm = "wiki-farm --wikis-file wikis.txt" + folders
	inWorld(t, miniwiki.New("A", "B", "Deleted"), func(w *world) {
		w.write("wikis.txt", host)
		w.run(0, farm)
		w.Delete("Deleted")
		w.check(os.Rename(archiveOf(host), "away.xz"))
		w.on("/revision/2/", always, status(http.StatusNotFound))
		w.run(2, farm)
		w.expectFiles("dumps/*")

		w.Intercept = nil
		w.check(os.Rename("away.xz", archiveOf(host)))
		w.run(0, farm, "1 gone")
		w.expect("the archive", w.inArchive(host), about("A", "B", "Deleted"))
	})
}

// Each step that touches the disk is made the first of a run to fail, in turn.
func TestAFarmsArchiveIsAlwaysAWholeDump(t *testing.T) {
	const farm = "wiki-farm --wikis-file wikis.txt" + folders
	for n, reached := int64(1), true; reached; n++ {
		inWorld(t, miniwiki.New("A", "B"), func(w *world) {
			w.write("wikis.txt", host)
			w.run(0, farm)
			w.Edit("A", "Edited")
			w.Edit("B", "Edited")
			want := texts{"A": "Edited", "B": "Edited"}
			if reached = w.fillDiskAt(n, farm); !maps.Equal(w.inArchive(host), want) {
				w.expect("the archive", w.inArchive(host), about("A", "B"))
			}
			w.run(0, farm)
			w.expect("the archive", w.inArchive(host), want)
			w.expectFiles("dumps/*", archiveOf(host))
			w.expectFiles("work/*")
		})
	}
}

func TestAMatrixLeadsToNoPrivateAddress(t *testing.T) {
	const farm = "wiki-farm --api-url http://wiki.example/w/api.php" + folders
	inWorld(t, miniwiki.New("A"), func(w *world) {
		w.farm["10.0.0.1"], w.farm["192.0.2.1"] = miniwiki.New("Internal"), miniwiki.New("Public")
		w.Matrix = []miniwiki.Site{{URL: "http://10.0.0.1"}, {URL: "http://192.0.2.1"}, {URL: "http://wiki.example"}}
		w.run(2, farm, "--allow-private")
		w.expectFiles("dumps/*", archiveOf("192.0.2.1"), archiveOf(host))
		w.run(0, farm+"--allow-private", "3 wikis up to date")
	})
}

func TestAFarmFromAFile(t *testing.T) {
	inWorld(t, miniwiki.New("A"), func(w *world) {
		w.farm["secret.example"], w.farm["two.example"], w.farm["two.example:8080"] = miniwiki.New(), miniwiki.New("B"), miniwiki.New()
		w.farm["secret.example"].Private = true
		w.write("wikis.txt", "\ufeff# Ours\r\nwiki.example\r\nhttp://wiki.example/w/api.php\r\nwiki.example/\r\n"+
			"wiki.example/wiki/A\r\nwiki.example/wiki/B\r\n\r\nsecret.example\r\nblog.example\r\ntwo.example\r\ntwo.example:8080")
		w.run(2, "wiki-farm --wikis-file wikis.txt --workDir dumps --dumpDir dumps -v",
			"3 wikis up to date, 1 incomplete, 1 private", "saved: A")
		w.expectFiles("dumps/*", archiveOf("two.example"), archiveOf("two.example_8080"), archiveOf(host))
	})
}

func TestWikisOnOneHostAreAllKept(t *testing.T) {
	inWorld(t, miniwiki.New("A"), func(w *world) {
		const line = "wiki-farm --wikis-file wikis.txt" + folders
		const de, both = "wiki.example:81/wiki/A", "wiki.example:81\nwiki.example:82"
		w.farm[host+":81"], w.farm[host+":82"] = w.Wiki, miniwiki.New("B")
		w.write("wikis.txt", de)
		w.run(0, line)
		w.write("wikis.txt", both)
		w.run(1, line, "give it the name of its own wiki")
		w.check(os.Rename(archiveOf(host), archiveOf("wiki.example_81")))
		w.run(0, line)
		w.write("wikis.txt", de)
		w.run(0, line, "0 fetched")
		w.expectFiles("dumps/*", archiveOf("wiki.example_81"), archiveOf("wiki.example_82"))
	})
}

func TestWikimediasLimitsHoldAcrossItsWikis(t *testing.T) {
	const farm = "wiki-farm --api-url http://meta.wikimedia.org/w/api.php --rate 0 -c 50" + anyAddress + folders
	inWorld(t, miniwiki.New(), func(w *world) {
		w.farm["meta.wikimedia.org"] = w.Wiki
		for _, domain := range []string{"de.wikipedia.org", "en.wiktionary.org"} {
			wiki := miniwiki.New(strings.Split("ABCDEFGHIJKLMNOPQRST", "")...)
			wiki.Edit("Redirect", "#REDIRECT A")
			wiki.Routes = []miniwiki.Route{miniwiki.Cached}
			wiki.Intercept = func(kind miniwiki.Kind, _ http.ResponseWriter, r *http.Request) bool {
				if kind == miniwiki.HTML && domain[0] == 'd' || r.FormValue("gapcontinue") == "G" {
					time.Sleep(4 * time.Second)
				}
				return false
			}
			w.farm[domain], w.Matrix = wiki, append(w.Matrix, miniwiki.Site{URL: "http://" + domain})
		}
		w.run(1, farm+"--userAgent HTMLDumper", "--contact")
		w.run(1, "wiki --seed http://de.wikipedia.org/wiki/A "+table, "--contact")
		w.run(1, dump+table+"--host http://rest.wikimedia.org", "--contact")
		w.expectRequests(miniwiki.API)

		w.run(0, farm+"--userAgent Mine/1 --contact ann@example.org", "2 wikis up to date")
		requests := slices.Concat(w.TakeRequests(),
			w.farm["de.wikipedia.org"].TakeRequests(), w.farm["en.wiktionary.org"].TakeRequests())
		if got := mostAtOnce(requests, miniwiki.HTML); got != 3 {
			w.Errorf("%d HTML requests at once, want 3", got)
		}
		var apiFree time.Time
		for i, r := range requests {
			if i > 0 && r.Start.Sub(requests[i-1].Start) < time.Minute/200-time.Microsecond {
				w.Errorf("%s came %v after the request before", r.URL, r.Start.Sub(requests[i-1].Start))
			}
			if agent := r.Header.Get("User-Agent"); agent != "Mine/1 (ann@example.org)" || r.Header.Get("Accept-Encoding") != "gzip" {
				w.Errorf("%s came with %v", r.URL, r.Header)
			}
			if r.Kind != miniwiki.API {
				if !strings.HasPrefix(r.URL, "/api/rest_v1/page/html/") {
					w.Errorf("%s is not the cached route", r.URL)
				}
				continue
			}
			if r.Start.Before(apiFree) {
				w.Errorf("%s came %v too soon", r.URL, apiFree.Sub(r.Start))
			}
			if apiFree = r.End; r.End.Sub(r.Start) > time.Second {
				apiFree = apiFree.Add(5 * time.Second)
			}
		}
	})
}

func TestWikimediasMediaLimits(t *testing.T) {
	inWorld(t, miniwiki.New(), func(w *world) {
		const images, size = 6, 3 << 20
		upload := miniwiki.New()
		upload.Intercept = func(miniwiki.Kind, http.ResponseWriter, *http.Request) bool { time.Sleep(time.Second); return false }
		w.farm["upload.wikimedia.org"] = upload
		for i := range images {
			w.Edit(fmt.Sprint(i), fmt.Sprintf(`<img src="//upload.wikimedia.org/images/%d.png">`, i))
			upload.Upload(fmt.Sprint(i, ".png"), strings.Repeat(fmt.Sprint(i), size))
		}
		const line = dump + site + "--no-tree" + anyAddress
		w.run(0, line, "6 missing")
		w.run(0, line+"--contact ann@example.org", "6 downloaded")
		requests := upload.TakeRequests()
		bits, took := float64((images-2)*size*8), requests[images-2].Start.Sub(requests[0].Start)
		if len(requests) != images || mostAtOnce(requests, miniwiki.Image) != 2 || bits/took.Seconds() > 25.01e6 {
			w.Errorf("%d requests, %d at once, at %.0f bit/s", len(requests), mostAtOnce(requests, miniwiki.Image), bits/took.Seconds())
		}
	})
}

func TestOtherWikisShareOneRate(t *testing.T) {
	for flags, interval := range map[string]time.Duration{"": time.Second / 2, "--rate 10": time.Second / 10} {
		inWorld(t, miniwiki.New("A", "B"), func(w *world) {
			w.farm["other.example"] = w.Wiki
			w.write("wikis.txt", "wiki.example\nother.example")
			w.run(0, "wiki-farm --wikis-file wikis.txt"+folders+flags)
			requests := w.TakeRequests()
			for i, r := range requests[1:] {
				if gap := r.Start.Sub(requests[i].Start); gap != interval {
					w.Errorf("%s: %s came after %v, want %v", flags, r.URL, gap, interval)
				}
			}
		})
	}
}

func mostAtOnce(requests []miniwiki.Request, kind miniwiki.Kind) (most int) {
	for _, r := range requests {
		n := 0
		for _, other := range requests {
			if other.Kind == kind && !other.Start.After(r.Start) && other.End.After(r.Start) {
				n++
			}
		}
		most = max(most, n)
	}
	return most
}
