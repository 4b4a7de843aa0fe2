package mediawiki

import (
	"context"
	"fmt"
	"html"
	"net/url"
	"strconv"
	"strings"

	"sitewarc/archive/capture"
	"sitewarc/fetch/polite"
)

// parsed is what action=parse gives of a page. All of it is HTML.
type parsed struct {
	Text                     *markup
	HeadHTML, CategoriesHTML markup
	DisplayTitle             string

	source string // the URL that gave it
}

type markup struct {
	HTML string `json:"*"`
}

func (w *Wiki) callParse(ctx context.Context, p Page, properties string) (parsed, error) {
	var result struct{ Parse parsed }
	e, err := w.call(ctx, url.Values{
		"action": {"parse"}, "oldid": {strconv.FormatInt(p.Revision, 10)}, "prop": {properties},
		"disableeditsection": {"1"}, "disablelimitreport": {"1"},
	}, &result)
	if err != nil {
		return parsed{}, err
	}
	if result.Parse.Text == nil {
		return parsed{}, polite.Failf("action=parse gave no text")
	}
	result.Parse.source = e.url
	return result.Parse, nil
}

// parse gets a page from action=parse, for a wiki or a page that Parsoid does not serve.
func (w *Wiki) parse(ctx context.Context, p Page, in Download) (*HTML, error) {
	result, err := w.callParse(ctx, p, "text|headhtml")
	if err != nil {
		return nil, err
	}
	return w.document(p, result, result.Text.HTML, in)
}

// Readable makes one attempt to build from the API what [Wiki.View] would show: a page
// with its title and categories, a category with its members, or a file's description
// with a link to the file.
func (w *Wiki) Readable(ctx context.Context, p Page, in Download) (*HTML, error) {
	result, err := w.callParse(ctx, p, "text|headhtml|categorieshtml|displaytitle")
	if err != nil {
		return nil, err
	}
	var file, members string
	switch p.Namespace {
	case FileNamespace:
		file, err = w.fileSection(ctx, p)
	case CategoryNamespace:
		members, err = w.memberList(ctx, p)
	}
	if err != nil {
		return nil, err
	}
	title := result.DisplayTitle
	if title == "" {
		title = html.EscapeString(spaced(p.Title))
	}
	heading := `<h1 id="firstHeading" class="firstHeading">` + title + "</h1>"
	return w.document(p, result, heading+file+result.Text.HTML+members+result.CategoriesHTML.HTML, in)
}

func (w *Wiki) fileSection(ctx context.Context, p Page) (string, error) {
	var result struct {
		Query struct {
			Pages map[string]struct{ ImageInfo []struct{ URL, MIME string } }
		}
	}
	params := url.Values{"action": {"query"}, "titles": {p.Title}, "prop": {"imageinfo"}, "iiprop": {"url|mime"}}
	_, err := w.call(ctx, params, &result)
	for _, page := range result.Query.Pages {
		if len(page.ImageInfo) > 0 {
			file := page.ImageInfo[0]
			href, content := html.EscapeString(file.URL), html.EscapeString(spaced(p.Title))
			if strings.HasPrefix(file.MIME, "image/") {
				content = fmt.Sprintf(`<img src="%s" alt="%s" style="max-width: 100%%"/>`, href, content)
			}
			return fmt.Sprintf(`<p id="file"><a href="%s" class="internal">%s</a></p>`, href, content), err
		}
	}
	return "", err
}

func (w *Wiki) memberList(ctx context.Context, p Page) (string, error) {
	type reply struct {
		Query struct{ CategoryMembers []listedPage }
	}
	var items strings.Builder
	for r, err := range query[reply](ctx, w.api, url.Values{"list": {"categorymembers"}, "cmtitle": {p.Title}, "cmlimit": {"max"}}) {
		if err != nil {
			return "", err
		}
		for _, member := range r.Query.CategoryMembers {
			fmt.Fprintf(&items, `<li><a href="%s">%s</a></li>`,
				html.EscapeString(w.ArticleURL(underscored(member.Title))), html.EscapeString(member.Title))
		}
	}
	return `<ul id="mw-pages">` + items.String() + "</ul>", nil
}

// document makes a whole document of a body, with the wiki's style sheets.
func (w *Wiki) document(p Page, from parsed, body string, in Download) (*HTML, error) {
	var head strings.Builder
	fmt.Fprintf(&head, `<meta charset="utf-8"/><base href="%s"/><title>%s</title>`,
		html.EscapeString(w.ArticleURL(p.Title)), html.EscapeString(spaced(p.Title)))
	for _, sheet := range linked([]byte(from.HeadHTML.HTML), "stylesheet") {
		fmt.Fprintf(&head, `<link rel="stylesheet" href="%s"/>`, html.EscapeString(sheet))
	}
	const format = "<!DOCTYPE html>\n" + `<html><head>%s</head><body class="mediawiki mw-body-content" dir="auto">%s</body></html>`
	doc := &HTML{Payload: capture.NewPayload(in.TempDir), Source: from.source}
	if _, err := fmt.Fprintf(doc, format, &head, body); err != nil {
		_ = doc.Close()
		return nil, err
	}
	return doc, nil
}
