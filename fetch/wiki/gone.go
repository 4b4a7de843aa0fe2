package wiki

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strconv"

	"sitewarc/cdxj"
	"sitewarc/fetch/wiki/table"
)

// titlesAtOnce bounds the titles in memory, and those pruned in one transaction.
const titlesAtOnce = 500

// Gone is a stored title that has been deleted from the wiki, or moved away.
type Gone struct {
	Title  string `json:"title"`
	Pruned bool   `json:"pruned"` // it was removed from the folder or the table
}

// findGone reports and prunes what is gone, once all namespaces are listed to their ends.
// A listing is no snapshot, so a title that it missed is gone only if a lookup agrees.
func (o *outputs) findGone(ctx context.Context, report *Report) error {
	if o.opts.Prune && report.Discovered == 0 && slices.Contains(o.opts.Namespaces, 0) && o.holdsArticles() {
		return errors.New("the wiki lists no article at all, so nothing was pruned: this may be its last copy")
	}
	unlisted := cdxj.NewSorter(o.tempDir()) // which keeps each once
	defer unlisted.Close()
	if err := o.findUnlisted(ctx, unlisted); err != nil {
		return err
	}
	var titles []string
	for line, err := range unlisted.All() {
		if err != nil {
			return err
		}
		title, _ := strconv.Unquote(string(line))
		titles = append(titles, title)
		if len(titles) == titlesAtOnce {
			if err := o.confirmGone(ctx, titles, report); err != nil {
				return err
			}
			titles = nil
		}
	}
	return o.confirmGone(ctx, titles, report)
}

func (o *outputs) holdsArticles() bool {
	for _, titles := range o.storedTitles() {
		for title := range titles {
			if o.wiki.NamespaceOf(title) == 0 {
				return true
			}
		}
	}
	return false
}

// findUnlisted adds the stored titles that this run's listings lack, quoted.
func (o *outputs) findUnlisted(ctx context.Context, unlisted *cdxj.Sorter) error {
	listings, err := o.listings()
	if err != nil {
		return err
	}
	for _, titles := range o.storedTitles() {
		for title, err := range titles {
			if err != nil {
				return err
			}
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			listing, inScope := listings[o.wiki.NamespaceOf(title)]
			if !inScope {
				continue
			}
			listed, err := o.state.IsListed(listing, title)
			if !listed && err == nil {
				err = unlisted.Add(strconv.AppendQuote(nil, title))
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// listings returns the ID of each namespace's listing, if this run finished it.
func (o *outputs) listings() (map[int]int64, error) {
	all, err := o.state.Listings()
	ids := map[int]int64{}
	for _, namespace := range o.opts.Namespaces {
		for _, listing := range all {
			if listing.Key == listingKey(o.wiki, namespace) && listing.Finished {
				ids[namespace] = listing.ID
			}
		}
	}
	return ids, err
}

func (o *outputs) storedTitles() (streams []iter.Seq2[string, error]) {
	if o.folder != nil {
		streams = append(streams, o.folder.Titles())
	}
	if o.table != nil {
		streams = append(streams, o.table.Titles())
	}
	if o.opts.Site != nil {
		streams = append(streams, o.siteTitles)
	}
	return streams
}

func (o *outputs) siteTitles(yield func(string, error) bool) {
	for after := int64(0); ; {
		records, err := o.state.CapturesAfter(after, titlesAtOnce)
		if err != nil {
			yield("", err)
		}
		if len(records) == 0 {
			return
		}
		for _, rec := range records {
			after = rec.ID
			if title, ok := o.wiki.TitleAt(rec.URL); ok && rec.Source == pageSource && !yield(title, nil) {
				return
			}
		}
	}
}

// confirmGone reports and prunes those of some unlisted titles that are really gone.
func (o *outputs) confirmGone(ctx context.Context, titles []string, report *Report) error {
	missing, err := o.wiki.Missing(ctx, titles)
	if err != nil {
		return err
	}
	var pruned []string
	if o.opts.Prune && len(missing) > 0 {
		if pruned, err = o.prune(missing); err != nil {
			return err
		}
	}
	for _, title := range missing {
		gone := Gone{Title: title, Pruned: slices.Contains(pruned, title)}
		report.Gone++
		if gone.Pruned {
			report.Pruned++
		}
		if o.opts.OnGone != nil {
			o.opts.OnGone(gone)
		}
	}
	return nil
}

// prune returns the titles that it removed, once for each output that had them.
func (o *outputs) prune(titles []string) (pruned []string, err error) {
	removeAll := func(remove func(string) (bool, error)) error {
		for _, title := range titles {
			removed, err := remove(title)
			if err != nil {
				return err
			}
			if removed {
				pruned = append(pruned, title)
			}
		}
		return nil
	}
	if o.folder != nil {
		err = removeAll(o.folder.Remove)
	}
	if o.table != nil && err == nil {
		err = o.table.Update(func(tx table.Tx) error { return removeAll(tx.Remove) })
	}
	return pruned, err
}
