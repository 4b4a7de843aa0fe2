package mediawiki

import (
	"bytes"
	"context"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"sitewarc/archive/weburl"
)

// LinkedFiles returns the URLs of the uploads that a page links to, as [[Media:…]] and
// a file's own page do. MediaWiki marks those links with the class "internal".
func (w *Wiki) LinkedFiles(document []byte, pageURL string) (files []string) {
	if !bytes.Contains(document, []byte("internal")) {
		return nil
	}
	z := html.NewTokenizer(bytes.NewReader(document))
	for z.Next() != html.ErrorToken {
		if raw := z.Raw(); !bytes.HasPrefix(raw, []byte("<a ")) || !bytes.Contains(raw, []byte("internal")) {
			continue
		}
		attributes := attributesOf(z.Token())
		target, err := weburl.Resolve(pageURL, attributes["href"])
		// The button that enlarges a thumbnail has that class too, and leads to a page.
		if err == nil && slices.Contains(strings.Fields(attributes["class"]), "internal") && attributes["href"] != "" &&
			w.NamespaceOf(w.titleIn(target)) != FileNamespace {
			files = append(files, target)
		}
	}
	return files
}

// titleIn returns the title that a URL of the wiki names, or "".
func (w *Wiki) titleIn(link string) string {
	u, _ := weburl.Split(link)
	if own, _ := weburl.Split(w.BeforeTitle); u.Authority() != own.Authority() {
		return ""
	}
	if title := queryOf(u).Get("title"); title != "" {
		return underscored(title)
	}
	if title, ok := w.TitleAt(withoutQuery(link)); ok {
		return title
	}
	return ""
}

func queryOf(u weburl.URL) url.Values {
	query, _ := url.ParseQuery(strings.TrimPrefix(u.Query, "?")) // what does parse is enough
	return query
}

// ContinuesCategory reports whether a link on a category's page leads to the next or
// previous part of one of its lists. A link that pages through two lists at once does
// not count, since their combinations are many and show nothing new.
func (w *Wiki) ContinuesCategory(pageURL, link string) bool {
	if !strings.Contains(link, "from=") && !strings.Contains(link, "until=") {
		return false
	}
	u, _ := weburl.Split(link)
	query := queryOf(u)
	query.Del("title")
	query.Del("redirect")
	// The bare "from" and "until" are from before MediaWiki 1.17.
	pages := slices.ContainsFunc([]string{"page", "subcat", "file", ""}, func(list string) bool {
		return query.Has(list+"from") || query.Has(list+"until")
	})
	title := w.titleIn(link)
	return pages && len(query) == 1 && w.NamespaceOf(title) == CategoryNamespace && title == w.titleIn(pageURL)
}

// UndescribedCategory returns the title of the category that a red link leads to. Such
// a category has no page of its own, but it has a list of members.
func (w *Wiki) UndescribedCategory(link string) (title string, ok bool) {
	if !strings.HasSuffix(link, "&redlink=1") {
		return "", false
	}
	title = w.titleIn(link)
	return title, w.NamespaceOf(title) == CategoryNamespace
}

// Entrances returns the URLs that lead readers to the main page: the wiki's folder, and
// the root of its host unless that belongs to another site.
func (w *Wiki) Entrances(ctx context.Context) []string {
	root := origin(w.BeforeTitle)
	entrances := []string{root + w.scriptPath + "/", root + w.scriptPath + "/index.php", w.ArticleURL(w.Info.MainPage)}
	if w.scriptPath == "/w" || w.scriptPath != "" && w.isShownAt(ctx, root+"/") {
		entrances = append(entrances, root+"/")
	}
	return entrances
}

// isShownAt makes one attempt at a URL, and reports whether it leads to a page of this wiki.
func (w *Wiki) isShownAt(ctx context.Context, url string) bool {
	candidates, _ := w.apiCandidates(ctx, url)
	return slices.Contains(candidates, w.url)
}
