package export

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sitewarc/archive/layout"
	"sitewarc/archive/reader"
	"sitewarc/archive/weburl"
)

// ErrNoMainPage is the cause when [Options.MainPage] names no page of the export.
var ErrNoMainPage = errors.New("is not among the pages that are exported")

// A mainPage is where a reader of an export starts.
type mainPage struct {
	reader.Capture
	site   string // as [weburl.Site] gives it
	folder string // the path of the folder that it is the home page of, ending in "/"
}

// findMainPage chooses among the exported pages, which it reads twice. It takes the
// one that the options name, or else the top page of the host that has the most. The
// result is zero if there are no pages.
func (j *job) findMainPage(pages reader.Captures) (mainPage, error) {
	var main mainPage
	var starts []string // the pages that it would best be, in rising order
	if j.MainPage != "" {
		u, _ := weburl.Split(weburl.TargetURI(weburl.WithScheme(j.MainPage)))
		main.site, main.folder, starts = weburl.Site(u), folderOf(u.Path), []string{j.followRedirects(j.MainPage)}
	} else {
		var err error
		if main.site, main.folder, err = largestSite(pages); err != nil {
			return mainPage{}, err
		}
		starts = []string{j.followRedirects(main.site + "/"), j.followRedirects(main.site + main.folder)}
	}
	var best []int
	for c, err := range pages {
		if err != nil {
			return mainPage{}, err
		}
		u, _ := weburl.Split(c.URL)
		start := slices.Index(starts, weburl.Page(c.URL))
		inFolder := weburl.Site(u) == main.site && strings.HasPrefix(u.Path, main.folder)
		if j.MainPage != "" && start < 0 || j.MainPage == "" && !inFolder {
			continue
		}
		stem, _ := splitExtension(strings.ToLower(path.Base(u.Path)))
		rank := []int{
			start, -strings.Count(u.Path, "/"), slices.Index([]string{"main", "home", "default", "index"}, stem),
			-len(u.Path + weburl.WithoutSession(u).Query), int(c.Time().Unix()),
		}
		if slices.Compare(rank, best) > 0 {
			main.Capture, best = c, rank
		}
	}
	if j.MainPage != "" && best == nil {
		return mainPage{}, fmt.Errorf("%s %w", j.MainPage, ErrNoMainPage)
	}
	return main, nil
}

// checkMainPage finds a mistyped main page before the work starts.
func (j *job) checkMainPage() error {
	if j.MainPage == "" {
		return nil
	}
	for _, err := range j.reader.Select(j.Selection, j.reader.Versions(j.followRedirects(j.MainPage))) {
		return err
	}
	return fmt.Errorf("%s %w", j.MainPage, ErrNoMainPage)
}

// followRedirects returns the [weburl.Page] that a URL leads to in the archive.
func (j *job) followRedirects(url string) string {
	for range maxRedirects {
		c, err := j.reader.Latest(url, cmp.Or(j.Selection.At, j.Selection.To))
		if err != nil {
			break
		}
		h, _ := readHead(j.reader, c, 0) // exporting the capture reports any damage
		if h.location == "" {
			break
		}
		url = h.location
	}
	return weburl.Page(url)
}

// largestSite returns the site with the most pages, and the deepest folder that holds
// them all. Pages outside their archive's seed, such as frames, count only for want of others.
func largestSite(pages reader.Captures) (site, folder string, _ error) {
	type group struct {
		site   string
		inSeed bool
	}
	counts, folders := map[group]int{}, map[group]string{}
	var best group
	for c, err := range pages {
		if err != nil {
			return "", "", err
		}
		u, _ := weburl.Split(c.URL)
		g := group{weburl.Site(u), c.Site != "" && isInSeed(u, c.Site)}
		common := cmp.Or(folders[g], folderOf(u.Path))
		for !strings.HasPrefix(u.Path, common) {
			common = folderOf(common[:len(common)-1])
		}
		counts[g], folders[g] = counts[g]+1, common
		if g.inSeed && !best.inSeed || g.inSeed == best.inSeed && counts[g] > counts[best] {
			best = g
		}
	}
	return best.site, folders[best], nil
}

// isInSeed goes by the name of a site directory, which is made from its seed.
func isInSeed(u weburl.URL, siteDir string) bool {
	id, seedID := strings.TrimPrefix(layout.SiteID(u), "www."), strings.TrimPrefix(filepath.Base(siteDir), "www.")
	return strings.HasPrefix(id+"_", seedID+"_")
}

func folderOf(urlPath string) string { return urlPath[:strings.LastIndexByte(urlPath, '/')+1] }
