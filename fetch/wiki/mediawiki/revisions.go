package mediawiki

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"sitewarc/fetch/polite"
)

// IDsAtOnce is how many IDs of revisions or pages one request may name.
const IDsAtOnce = 50

// MainSlot is the role of a revision's own text.
const MainSlot = "main"

var errNotGiven = polite.Failf("the wiki lists the revision but does not give it")

// Hidden is the parts of a revision that an administrator has hidden.
type Hidden uint8

// The parts that can be hidden.
const (
	HiddenText Hidden = 1 << iota
	HiddenComment
	HiddenUser
)

// Revision is one version of a page. A listing fills in only the first four fields.
// What is hidden is left empty, even if the operator has the right to see it.
type Revision struct {
	Page      Page
	ID        int64
	Timestamp string
	Hidden    Hidden

	ParentID int64
	Minor    bool
	User     string
	UserID   int64 // 0 for an IP address or an imported name
	Comment  string
	Size     int64
	SHA1     string // in hex; wikis before 1.19 have none
	Slots    []Slot // the main one first
}

// Slot is one of a revision's texts. Most revisions have only the main one.
type Slot struct {
	Role, Model, Format string
	Text                *string // nil if it is hidden, or the wiki has lost it
}

// apiSlot is a slot as the API writes it.
type apiSlot struct {
	ContentModel, ContentFormat string
	Text                        *string `json:"*"`
	TextHidden                  flag
}

// apiRevision is a revision as the API writes it.
type apiRevision struct {
	RevID, ParentID, Size int64
	Timestamp             string
	SHA1                  string
	User, Comment         *string
	UserID                *int64

	Minor, UserHidden, CommentHidden, SHA1Hidden flag

	Slots   map[string]apiSlot
	apiSlot // the main slot, before MediaWiki 1.32
}

func (a apiRevision) of(page Page) Revision {
	r := Revision{Page: page, ID: a.RevID, Timestamp: a.Timestamp, ParentID: a.ParentID, Minor: bool(a.Minor), Size: a.Size}
	if a.UserHidden {
		r.Hidden |= HiddenUser
	} else {
		r.User, r.UserID = *cmp.Or(a.User, new(string)), *cmp.Or(a.UserID, new(int64))
	}
	if a.CommentHidden {
		r.Hidden |= HiddenComment
	} else {
		r.Comment = *cmp.Or(a.Comment, new(string))
	}
	main := cmp.Or(a.Slots[MainSlot], a.apiSlot)
	if a.SHA1Hidden || main.TextHidden {
		r.Hidden |= HiddenText
	} else {
		r.SHA1 = a.SHA1
	}
	addSlot := func(role string, s apiSlot) {
		if r.Hidden&HiddenText != 0 {
			s.Text = nil
		}
		r.Slots = append(r.Slots, Slot{Role: role, Model: s.ContentModel, Format: s.ContentFormat, Text: s.Text})
	}
	addSlot(MainSlot, main)
	for _, role := range slices.Sorted(maps.Keys(a.Slots)) {
		if role != MainSlot {
			addSlot(role, a.Slots[role])
		}
	}
	return r
}

func revisionsOf(pages iter.Seq[listedPage]) (revisions []Revision) {
	for l := range pages {
		page := l.addTo(Page{})
		for _, r := range l.Revisions {
			revisions = append(revisions, r.of(page))
		}
	}
	slices.SortFunc(revisions, func(a, b Revision) int { return cmp.Compare(a.ID, b.ID) })
	return revisions
}

// RevisionListing says which revisions [Wiki.ListRevisions] lists.
type RevisionListing struct {
	Namespaces []int
	WithHidden bool // also tell what is hidden, which costs the wiki more
}

func (l RevisionListing) properties() string {
	if l.WithHidden {
		return "ids|timestamp|user|comment|sha1"
	}
	return "ids|timestamp"
}

// ListRevisions passes every revision to emit, in batches, and makes its own retries.
// Where the wiki has no working list of all revisions, it goes page by page, and may
// then pass on some revisions for a second time.
func (w *Wiki) ListRevisions(ctx context.Context, l RevisionListing, emit func([]Revision) error) error {
	params := url.Values{"list": {"allrevisions"}, "arvdir": {"newer"}, "arvlimit": {"max"}, "arvprop": {l.properties()}}
	if len(l.Namespaces) < len(w.namespaces) && len(l.Namespaces) <= IDsAtOnce {
		params.Set("arvnamespace", joinIDs(l.Namespaces))
	}
	type reply struct {
		Query struct{ AllRevisions []listedPage }
	}
	for r, err := range query[reply](ctx, w.api, params) {
		pages := r.Query.AllRevisions
		if _, failed := errors.AsType[*polite.Failure](err); failed || err == nil && pages == nil {
			w.notice("%s gives no list of all revisions, so they are listed page by page", w.API().Authority())
			return w.listPageByPage(ctx, l, emit)
		}
		if err != nil {
			return err
		}
		pages = slices.DeleteFunc(pages, func(p listedPage) bool { return !slices.Contains(l.Namespaces, p.NS) })
		if err := emit(revisionsOf(slices.Values(pages))); err != nil {
			return err
		}
	}
	return nil
}

// listPageByPage goes on after a page whose history fails, and returns the first such
// failure at the end.
func (w *Wiki) listPageByPage(ctx context.Context, l RevisionListing, emit func([]Revision) error) (firstFailure error) {
	for _, namespace := range l.Namespaces {
		params := url.Values{"list": {"allpages"}, "apnamespace": {strconv.Itoa(namespace)}, "aplimit": {"max"}}
		type reply struct {
			Query struct{ AllPages []listedPage }
		}
		for r, err := range query[reply](ctx, w.api, params) {
			if err != nil {
				return err
			}
			for _, page := range r.Query.AllPages {
				err := w.listHistory(ctx, page.PageID, l, emit)
				if _, failed := errors.AsType[*polite.Failure](err); failed {
					firstFailure = cmp.Or(firstFailure, polite.Failf("the history of %s: %w", page.Title, err))
				} else if err != nil {
					return err
				}
			}
		}
	}
	return firstFailure
}

func (w *Wiki) listHistory(ctx context.Context, pageID int64, l RevisionListing, emit func([]Revision) error) error {
	params := url.Values{
		"pageids": {strconv.FormatInt(pageID, 10)},
		"prop":    {"revisions"}, "rvdir": {"newer"}, "rvlimit": {"max"}, "rvprop": {l.properties()},
	}
	for r, err := range query[queryResult](ctx, w.api, params) {
		if err == nil {
			err = emit(revisionsOf(maps.Values(r.pages())))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Revisions makes one attempt at up to [IDsAtOnce] revisions, with their texts. It
// also returns the IDs that did not fit in the reply. The others have been deleted.
func (w *Wiki) Revisions(ctx context.Context, ids []int64) (revisions []Revision, rest []int64, err error) {
	var result struct {
		Query struct {
			Pages     map[string]listedPage
			BadRevIDs map[int64]flag
		}
	}
	_, err = w.call(ctx, url.Values{
		"action": {"query"}, "revids": {joinIDs(ids)}, "prop": {"revisions|info"}, "rvslots": {"*"},
		"rvprop": {"ids|flags|timestamp|user|userid|size|sha1|contentmodel|comment|content"},
	}, &result)
	if err != nil {
		return nil, nil, err
	}
	revisions = revisionsOf(maps.Values(result.Query.Pages))
	for _, id := range ids {
		received := slices.ContainsFunc(revisions, func(r Revision) bool { return r.ID == id })
		if !received && !bool(result.Query.BadRevIDs[id]) {
			rest = append(rest, id)
		}
	}
	if len(rest) == len(ids) {
		return nil, nil, errNotGiven
	}
	return revisions, rest, nil
}

// RawText makes one attempt at a revision's main text, byte for byte as the wiki stores it.
func (w *Wiki) RawText(ctx context.Context, id int64) (string, error) {
	r, body, err := w.read(ctx, apiService, w.RevisionURL(id)+"&action=raw")
	if err == nil && r.Head.Status != http.StatusOK {
		err = r.refusal()
	}
	return string(body), err
}

// RevisionTimes returns the timestamps of those of up to [IDsAtOnce] revisions that exist.
func (w *Wiki) RevisionTimes(ctx context.Context, ids []int64) (map[int64]string, error) {
	times := map[int64]string{}
	params := url.Values{"revids": {joinIDs(ids)}, "prop": {"revisions"}, "rvprop": {"ids|timestamp"}}
	for reply, err := range query[queryResult](ctx, w.api, params) {
		if err != nil {
			return nil, err
		}
		for _, r := range revisionsOf(maps.Values(reply.pages())) {
			times[r.ID] = r.Timestamp
		}
	}
	return times, nil
}

// RedirectTargets returns where up to [IDsAtOnce] redirect pages lead, by their titles.
func (w *Wiki) RedirectTargets(ctx context.Context, pageIDs []int64) (map[string]string, error) {
	type reply struct {
		Query struct{ Redirects []struct{ From, To string } }
	}
	targets := map[string]string{}
	for r, err := range query[reply](ctx, w.api, url.Values{"pageids": {joinIDs(pageIDs)}, "redirects": {"1"}}) {
		if err != nil {
			return nil, err
		}
		for _, redirect := range r.Query.Redirects {
			targets[underscored(redirect.From)] = underscored(redirect.To)
		}
	}
	return targets, nil
}

func joinIDs[T int | int64](ids []T) string {
	texts := make([]string, len(ids))
	for i, id := range ids {
		texts[i] = strconv.FormatInt(int64(id), 10)
	}
	return strings.Join(texts, "|")
}

// RevisionURL returns where readers find a revision.
func (w *Wiki) RevisionURL(id int64) string {
	return w.sibling("index.php?oldid=" + strconv.FormatInt(id, 10))
}

// IsFaultOfRequest reports whether an error may be due to something that the request
// asked for, and another attempt at the same request will not follow or would not help.
func IsFaultOfRequest(err error, last bool) bool {
	_, fromAPI := errors.AsType[*apiError](err)
	answered := fromAPI || isAnswer(err) || errors.Is(err, errNoAPI) || errors.Is(err, errTooLarge) || errors.Is(err, errNotGiven)
	return answered && (last || !isTransient(err))
}
