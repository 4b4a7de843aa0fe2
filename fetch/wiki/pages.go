package wiki

import (
	"context"
	"encoding/json"
	"fmt"

	"sitewarc/fetch"
	"sitewarc/fetch/polite"
	"sitewarc/fetch/wiki/mediawiki"
	"sitewarc/resume"
)

type result = fetch.Result[*Product]

// Older is a page whose latest revision on the wiki is older than one that is held, as
// when that one was deleted, or the wiki was restored from a backup.
type Older struct {
	Title    string `json:"title"`
	Revision int64  `json:"revision"`
	Held     int64  `json:"held"`
	Replaced bool   `json:"replaced"` // the held one leaves the folder or the table
}

// pages is the source of one namespace.
type pages struct {
	*outputs
	namespace int
}

func listingKey(w *mediawiki.Wiki, namespace int) string {
	return fmt.Sprintf("wiki %s ns=%d", mediawiki.SiteID(w.API()), namespace)
}

// Scope implements [fetch.Source].
func (s pages) Scope() fetch.Scope {
	return fetch.Scope{
		Name: fmt.Sprintf("namespace %d of %s", s.namespace, s.wiki.API().Authority()),
		Key:  listingKey(s.wiki, s.namespace),
	}
}

// List implements [fetch.Source]. The cursor is the API's continuation.
func (s pages) List(ctx context.Context, cursor string, emit func(fetch.Page) error) error {
	for {
		listed, next, err := s.wiki.List(ctx, s.namespace, s.opts.StartTitle, cursor)
		if err != nil {
			return err
		}
		batch := fetch.Page{Cursor: next}
		for _, p := range listed {
			batch.Items = append(batch.Items, s.item(p))
		}
		s.counts.pages.Add(int64(len(listed)))
		if err := emit(batch); err != nil || next == "" {
			return err
		}
		cursor = next
	}
}

func (s pages) item(p mediawiki.Page) resume.Item {
	data, _ := json.Marshal(p) // strings, numbers and a parsed time always marshal
	return resume.Item{Key: p.Title, Version: versionOf(p), URL: s.wiki.ArticleURL(p.Title), Data: string(data)}
}

// Fetch implements [fetch.Source].
func (s pages) Fetch(ctx context.Context, job *fetch.Job) (result, error) {
	p := mediawiki.Page{Title: job.Key}
	if err := json.Unmarshal([]byte(job.Data), &p); err != nil {
		return result{}, fmt.Errorf("queued page %q: %w", job.Key, err)
	}
	if s.takedowns.bars(job.URL, "") {
		return result{State: resume.Skipped, Reason: takedownReason}, nil
	}
	if p.Revision <= 0 {
		return result{}, polite.Failf("the wiki lists no revision of the page")
	}
	needs, held, err := s.needs(p)
	if err != nil {
		return result{}, err
	}
	if held > p.Revision && job.Attempt.Number == 1 {
		s.counts.older.Add(1)
		s.opts.OnOlder(Older{Title: p.Title, Revision: p.Revision, Held: held, Replaced: needs.folder || needs.table})
	}
	switch needs {
	case lacking{}:
		s.counts.current.Add(1)
		return result{}, nil
	case lacking{columns: true}:
		return result{Products: []*Product{{page: p, lacking: needs}}}, nil
	}
	product, err := s.product(ctx, p, needs, mediawiki.Download{TempDir: s.tempDir(), Last: job.Attempt.Last})
	if mediawiki.IsNotFound(err) {
		return s.changedSinceListed(ctx, p, err)
	}
	if err != nil {
		return result{}, err
	}
	return result{Products: []*Product{product}}, nil
}

// changedSinceListed deals with a page that the wiki would not give. That is a failure
// only if the page is still as it was listed.
func (s pages) changedSinceListed(ctx context.Context, p mediawiki.Page, refusal error) (result, error) {
	now, err := s.wiki.Lookup(ctx, p.Title)
	switch {
	case err != nil:
		return result{}, err
	case now == nil:
		return result{State: resume.Skipped, Reason: "deleted or moved since it was listed"}, nil
	case now.Title == p.Title && now.Revision > p.Revision:
		return result{Next: []resume.Item{s.item(*now)}}, nil
	}
	return result{}, refusal
}

// Prepare starts each run with no cursor, queue or failures. Any page may have
// changed, and what is stored tells whether it has.
func (pages) Prepare(tx *resume.Tx, listing *resume.Listing) error { return tx.Restart(listing) }

// Finish implements [fetch.Source].
func (pages) Finish(fetch.Unsettled[*Product]) error { return nil }
