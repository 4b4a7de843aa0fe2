package mediawiki

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"

	"sitewarc/archive/page"
	"sitewarc/archive/record"
	"sitewarc/fetch/live"
	"sitewarc/fetch/polite"
)

// maxRefusals is how many pages a kind of URL may fail to show, if it has shown none,
// before it is given up for the run.
const maxRefusals = 10

// viewForm is one kind of URL at which readers see pages, and how it has fared.
type viewForm struct {
	worked   atomic.Bool
	refusals atomic.Int64
}

func (f *viewForm) isGivenUp() bool { return !f.worked.Load() && f.refusals.Load() >= maxRefusals }

// views is what a wiki remembers between calls of [Wiki.View].
type views struct {
	article, script viewForm
	noticeOnce      sync.Once
}

// View makes one attempt at the listed revision of a page as readers see it, with the
// wiki's skin. A redirect page comes as itself, with a link to its target. View returns
// nil if the wiki does not show the page, as when a firewall guards all but its API.
// [Wiki.Readable] can then stand in. The caller closes the exchange.
func (w *Wiki) View(ctx context.Context, f *live.Fetcher, p Page, last bool) (*live.Exchange, error) {
	var refusal error
	for _, form := range []*viewForm{&w.views.article, &w.views.script} {
		url := w.ScriptURL(p.Title)
		if form == &w.views.article {
			// The wiki may call itself by a name that we cannot reach, or have no credentials for.
			if url = w.ArticleURL(p.Title); p.Redirect || origin(url) != origin(w.url) {
				continue
			}
		}
		if form.isGivenUp() {
			continue
		}
		exchange, shown, err := w.view(ctx, f, url)
		if err == nil && shown == p.Revision {
			form.worked.Store(true)
			return exchange, nil
		}
		if err == nil {
			_ = exchange.Close()
			err = refuse(http.StatusOK, "the reply is another revision: %d, not %d", shown, p.Revision)
		}
		if shown > p.Revision && form == &w.views.script || !isRefusal(err) && (!last || !isTransient(err)) {
			return nil, err
		}
		form.refusals.Add(1)
		refusal = err
	}
	if refusal != nil && !IsNotFound(refusal) || w.views.script.isGivenUp() {
		w.views.noticeOnce.Do(func() {
			w.notice("%s does not show some pages to readers, so they are saved from its API, without the skin (%s: %v)",
				w.API().Authority(), p.Title, refusal)
		})
	}
	return nil, nil
}

var (
	// The head of a page tells its scripts which revision it is. Before MediaWiki 1.17
	// that is not in JSON. The shown revision is 0 on a page that refuses to show any.
	latestRevision = regexp.MustCompile(`wgCurRevisionId"?\s*[:=]\s*"?(\d+)`)
	noneShown      = regexp.MustCompile(`"wgRevisionId":\s*0\b`)
	documentEnd    = regexp.MustCompile(`(?i)</html>`)
)

// view returns a whole page of the wiki, and which revision that shows.
func (w *Wiki) view(ctx context.Context, f *live.Fetcher, url string) (_ *live.Exchange, revision int64, err error) {
	exchange, err := w.download(ctx, f, htmlService, url, record.Fields{{Name: "Accept-Encoding", Value: "gzip"}})
	if err != nil {
		return nil, 0, err
	}
	body, err := decoded(exchange)
	m := latestRevision.FindSubmatch(body)
	switch {
	case err != nil:
	case m == nil, noneShown.Match(body[:min(len(body), 64<<10)]):
		err = refuse(http.StatusOK, "the reply is not a page of the wiki")
	case !documentEnd.Match(body[max(0, len(body)-16<<10):]):
		err = polite.Retryf("reply cut short: the document does not end")
	default:
		revision, _ = strconv.ParseInt(string(m[1]), 10, 64) // one too large is no page's
		return exchange, revision, nil
	}
	_ = exchange.Close()
	return nil, 0, err
}

// decoded returns the body of a page with its content coding undone.
func decoded(exchange *live.Exchange) ([]byte, error) {
	body, err := exchange.Payload.Decoded(exchange.Head)
	var text []byte
	if err == nil {
		defer body.Close()
		text, err = io.ReadAll(io.LimitReader(body, page.MaxSize+1))
	}
	switch {
	case err != nil:
		return nil, polite.Retryf("the reply cannot be decoded: %w", err)
	case len(text) > page.MaxSize:
		return nil, errTooLarge
	}
	return text, nil
}

// ScriptURL returns a page's URL at index.php, where a redirect page is not followed.
func (w *Wiki) ScriptURL(title string) string {
	return w.sibling(fmt.Sprintf("index.php?title=%s&redirect=no", EscapeTitle(title)))
}
