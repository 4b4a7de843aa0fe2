package mediawiki

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"sitewarc/archive/weburl"
)

// The namespaces whose pages show more than their own text.
const (
	FileNamespace     = 6
	CategoryNamespace = 14
)

// SiteInfo is what a wiki says of itself.
type SiteInfo struct {
	Name, Database, Generator, Language string

	MainPage   string // its title
	Base       string // its URL
	Case       string // "first-letter" or "case-sensitive"
	Namespaces []Namespace
}

// Namespace is one of a wiki's namespaces. Those with a negative ID hold no pages.
type Namespace struct {
	ID         int
	Name, Case string
}

type apiNamespace struct {
	ID   int
	Name string `json:"*"`
	Case string
}

func (w *Wiki) readSiteInfo(ctx context.Context) error {
	var result struct {
		Query struct {
			General struct {
				Server, ScriptPath, ArticlePath, Base, Generator, Case, Lang string
				WikiID, SiteName, MainPage                                   string
			}
			Namespaces       map[int]apiNamespace
			NamespaceAliases []apiNamespace
		}
	}
	params := url.Values{"action": {"query"}, "meta": {"siteinfo"}, "siprop": {"general|namespaces|namespacealiases"}}
	e, err := w.call(ctx, params, &result)
	if errors.Is(err, errNoAPI) || err == nil && len(result.Query.Namespaces) == 0 {
		return refuse(http.StatusOK, "%v", cmp.Or(err, errNoAPI)) // here it is a wrong URL, not bad luck
	}
	if err != nil {
		return err
	}
	general := result.Query.General
	w.url, w.scriptPath = withoutQuery(e.url), general.ScriptPath
	_, server, _ := strings.Cut(general.Server, "//")
	w.ID = cmp.Or(general.WikiID, "wiki") + " at " + strings.TrimPrefix(server, "www.") + general.ScriptPath
	w.Info = SiteInfo{
		Name: general.SiteName, Database: general.WikiID, Generator: general.Generator, Language: general.Lang,
		MainPage: underscored(general.MainPage), Base: general.Base, Case: general.Case,
	}
	w.addNamespaces(result.Query.Namespaces, result.Query.NamespaceAliases)
	articles, err := weburl.Resolve(w.url, general.Server+general.ArticlePath)
	if err != nil || !strings.Contains(articles, "$1") {
		articles = w.sibling("index.php?title=$1")
	}
	w.BeforeTitle, w.AfterTitle, _ = strings.Cut(articles, "$1")
	return nil
}

func (w *Wiki) addNamespaces(namespaces map[int]apiNamespace, aliases []apiNamespace) {
	w.namespaces, w.prefixes = map[int]string{}, map[string]int{}
	for _, id := range slices.Sorted(maps.Keys(namespaces)) {
		name := namespaces[id].Name
		w.Info.Namespaces = append(w.Info.Namespaces, Namespace{ID: id, Name: name, Case: cmp.Or(namespaces[id].Case, w.Info.Case)})
		switch {
		case id == 0:
			w.namespaces[id] = ""
		case id > 0:
			w.namespaces[id], w.prefixes[underscored(name)] = underscored(name)+":", id
		}
	}
	// Listings use some aliases, such as the German "Benutzerin:".
	for _, alias := range aliases {
		w.prefixes[underscored(alias.Name)] = alias.ID
	}
}

// Namespaces returns the numbers of the namespaces that can hold pages, in order.
func (w *Wiki) Namespaces() []int { return slices.Sorted(maps.Keys(w.namespaces)) }

// NamespaceOf returns the namespace that a title is in.
func (w *Wiki) NamespaceOf(title string) int {
	if prefix, _, ok := strings.Cut(title, ":"); ok {
		return w.prefixes[prefix]
	}
	return 0
}

// FileTitle returns the title of the page that describes an upload.
func (w *Wiki) FileTitle(name string) string { return w.namespaces[FileNamespace] + name }
