package export

import (
	"bufio"
	"cmp"
	"fmt"
	"html"
	"io"
	"iter"
	"path"
	"slices"
	"strings"
	"time"

	"sitewarc/archive/weburl"
)

// The files that only a copy for hosting has.
const (
	SitemapFile   = "sitemap.xml"
	RedirectsFile = "_redirects"
	NginxFile     = "_redirects.nginx.conf"
	hostedIndex   = "_index.html" // the list of pages, since the home page takes its name
	noJekyllFile  = ".nojekyll"   // without it, GitHub Pages hides every name that starts with "_"
	otherHostsDir = "_hosts"
)

// pagesPerSitemap keeps a sitemap within the protocol's 50,000 URLs and 50 MB.
const pagesPerSitemap = 20_000

// hosting arranges a site for a web server: the folder of the main page becomes the
// root, and all else goes into otherHostsDir. A nil hosting leaves each file where
// the plan has it.
type hosting struct {
	baseURL string // ends in "/"
	site    string // of the main page
	root    string // the folder, in the plan, that becomes the root; it ends in "/"
	home    file
}

func newHosting(baseURL string, p plan, main mainPage, home file) *hosting {
	folder, _ := weburl.Split("http://" + main.site + main.folder)
	return &hosting{
		baseURL: weburl.EscapeUnsafe(strings.TrimRight(baseURL, "/")) + "/", site: main.site, home: home,
		root: p.withHost(strings.TrimSuffix(nameOf(folder).String(), IndexFile)),
	}
}

// copiesHome reports whether the home page has a name of its own, so that the root needs a copy of it.
func (h *hosting) copiesHome() bool { return h != nil && h.home.name != h.root+IndexFile }

// path returns where a file of the plan, or an extra one, is written.
func (h *hosting) path(name string) string {
	if h == nil || name == IndexFile || strings.HasPrefix(name, versionsDir+"/") {
		return name
	}
	if rest, inRoot := strings.CutPrefix(name, h.root); inRoot && !h.reserves(rest) {
		return rest
	}
	return otherHostsDir + "/" + name
}

// reserves reports whether a path at the root is the export's own, or one that a static
// host would take for its settings.
func (h *hosting) reserves(name string) bool {
	top, _, _ := strings.Cut(strings.ToLower(fold(name)), "/")
	return top == IndexFile && h.copiesHome() || strings.HasPrefix(top, "_index") || strings.HasPrefix(top, "_sitemap") ||
		slices.Contains([]string{
			ManifestFile, MissingFile, ignoreFile, leftoversFile, versionsDir, otherHostsDir,
			SitemapFile, RedirectsFile, NginxFile, noJekyllFile,
			"_headers", "_worker.js", "_routes.json", "cname", "netlify.toml", "vercel.json", "web.config",
		}, top)
}

// url returns the address of a path in the copy. That of an index.html is its folder's.
func (h *hosting) url(name string) string {
	if path.Base(name) == IndexFile {
		name = strings.TrimSuffix(name, IndexFile)
	}
	return h.baseURL + relative("", name)
}

// writeSitemap lists the pages for search engines. Where one file cannot hold them,
// it lists the files that do.
func (h *hosting) writeSitemap(out folder, pages iter.Seq2[listedPage, error]) error {
	write := func(name, list, item string, pages []listedPage) error {
		return out.write(name, time.Time{}, func(file io.Writer) error {
			w := bufio.NewWriter(file)
			fmt.Fprintf(w, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<%s xmlns=\"http://www.sitemaps.org/schemas/sitemap/0.9\">\n", list)
			for _, p := range pages {
				fmt.Fprintf(w, "<%s><loc>%s</loc><lastmod>%s</lastmod></%[1]s>\n", item, html.EscapeString(h.url(p.File)), p.Date())
			}
			fmt.Fprintf(w, "</%s>\n", list)
			return w.Flush()
		})
	}
	var parts []listedPage
	return inBatches(pages, pagesPerSitemap, func(batch []listedPage, number int, last bool) error {
		if number == 1 && last {
			return write(SitemapFile, "urlset", "url", batch)
		}
		newest := slices.MaxFunc(batch, func(a, b listedPage) int { return cmp.Compare(a.Timestamp, b.Timestamp) })
		part := listedPage{File: fmt.Sprintf("_sitemap-%d.xml", number), Timestamp: newest.Timestamp}
		parts = append(parts, part)
		if err := write(part.File, "urlset", "url", batch); err != nil || !last {
			return err
		}
		return write(SitemapFile, "sitemapindex", "sitemap", parts)
	})
}
