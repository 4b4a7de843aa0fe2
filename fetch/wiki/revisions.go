package wiki

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"sitewarc/fetch"
	"sitewarc/fetch/wiki/history"
	"sitewarc/fetch/wiki/mediawiki"
	"sitewarc/resume"
)

// revisions is the source of the revisions that a dump lacks. An item is the IDs for one
// request. It is also their sink, and puts them in the dump's journal as they arrive.
type revisions struct {
	wiki      *mediawiki.Wiki
	opts      Options
	dump      *history.Dump
	state     *resume.DB
	takedowns *takedowns

	listed, hidden, skipped int // changed only by List
	fetched, flawed         atomic.Int64
}

// State implements [fetch.Sink].
func (s *revisions) State() *resume.DB { return s.state }

// Commit implements [fetch.Sink].
func (s *revisions) Commit(_ []*Product, also func(*resume.Tx) error) error {
	return s.state.Update(also)
}

// Scope implements [fetch.Source].
func (s *revisions) Scope() fetch.Scope {
	return fetch.Scope{Name: "batches of revisions from " + s.wiki.API().Authority(), Key: "wiki revisions"}
}

// Prepare implements [fetch.Source]. The queue is new in every run.
func (*revisions) Prepare(*resume.Tx, *resume.Listing) error { return nil }

// Finish implements [fetch.Source].
func (*revisions) Finish(fetch.Unsettled[*Product]) error { return nil }

// List implements [fetch.Source]. It lists all revisions and not only recent ones, since
// imports and undeletions add revisions with old dates.
func (s *revisions) List(ctx context.Context, _ string, emit func(fetch.Page) error) error {
	held, err := s.dump.Count()
	if err != nil {
		return err
	}
	var wanted []int64
	listing := mediawiki.RevisionListing{Namespaces: s.opts.Namespaces, WithHidden: held > 0}
	listErr := s.wiki.ListRevisions(ctx, listing, func(listed []mediawiki.Revision) error {
		total := len(listed)
		listed = slices.DeleteFunc(listed, func(r mediawiki.Revision) bool { return s.takedowns.bars(s.wiki.ArticleURL(r.Page.Title), "") })
		differences, err := s.dump.Compare(listed)
		if err != nil {
			return err
		}
		s.listed += total
		s.skipped += total - len(listed)
		s.hidden += len(differences.Hidden)
		wanted = append(wanted, differences.Wanted...)
		if s.opts.Prune {
			wanted = append(wanted, differences.Hidden...)
		}
		full := len(wanted) - len(wanted)%mediawiki.IDsAtOnce
		items := s.items(wanted[:full], mediawiki.IDsAtOnce)
		wanted = wanted[full:]
		return emit(fetch.Page{Items: items})
	})
	if errors.Is(listErr, history.ErrOtherWiki) {
		return listErr
	}
	return errors.Join(listErr, emit(fetch.Page{Items: s.items(wanted, mediawiki.IDsAtOnce)}))
}

// items puts IDs in items of a given size.
func (s *revisions) items(ids []int64, size int) (items []resume.Item) {
	for part := range slices.Chunk(ids, size) {
		data, _ := json.Marshal(part) // numbers always marshal
		items = append(items, resume.Item{Key: string(data), URL: s.wiki.RevisionURL(part[0]), Incidental: true})
	}
	return items
}

// Fetch implements [fetch.Source]. A request that keeps failing is split, so that one
// revision which the wiki cannot load does not cost the others.
func (s *revisions) Fetch(ctx context.Context, job *fetch.Job) (result, error) {
	var ids []int64
	if err := json.Unmarshal([]byte(job.Key), &ids); err != nil {
		return result{}, fmt.Errorf("queued revisions %q: %w", job.Key, err)
	}
	got, rest, err := s.wiki.Revisions(ctx, ids)
	if len(ids) > 1 && mediawiki.IsFaultOfRequest(err, job.Attempt.Last) {
		const parts = 7 // about the square root of a full item, which makes for the fewest requests
		return result{Next: s.items(ids, (len(ids)+parts-1)/parts)}, nil
	}
	if err != nil && len(ids) > 1 {
		err = fmt.Errorf("%w (and so for the %d other revisions of its request)", err, len(ids)-1)
	}
	if err != nil {
		return result{}, err
	}
	if err := s.mendTexts(ctx, got); err != nil {
		return result{}, err
	}
	if err := s.dump.Add(got); err != nil {
		return result{}, err
	}
	s.fetched.Add(int64(len(got)))
	product := &Product{}
	r := result{Products: []*Product{product}, Next: s.items(rest, mediawiki.IDsAtOnce)}
	for _, revision := range got {
		product.size += revision.Size
		if flaw := history.Flaw(revision); flaw != "" {
			s.flawed.Add(1)
			r.Notices = append(r.Notices, fmt.Sprintf("revision %d of %s is kept as it came, but %s", revision.ID, revision.Page.Title, flaw))
		}
	}
	return r, nil
}

// mendTexts replaces the texts that lack their hashes, where it can. The API normalizes
// Unicode, which changes a text that was imported or that an early MediaWiki saved.
func (s *revisions) mendTexts(ctx context.Context, got []mediawiki.Revision) error {
	for i, revision := range got {
		if revision.Slots[0].Text == nil || history.Flaw(revision) == "" {
			continue
		}
		if text, err := s.wiki.RawText(ctx, revision.ID); err == nil { // a text that stays flawed is reported
			got[i] = history.WithText(revision, text)
		}
	}
	return context.Cause(ctx)
}
