package wiki

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strconv"

	"sitewarc/cdxj"
	"sitewarc/fetch/wiki/mediawiki"
	"sitewarc/fetch/wiki/table"
	"sitewarc/resume"
)

// titlesAtOnce bounds the titles in memory, and those pruned in one transaction.
const titlesAtOnce = 500

var errEmptied = errors.New("the wiki lists no article at all, so nothing was pruned: this may be its last copy")

// Gone is a stored title that has been deleted from the wiki, or moved away.
type Gone struct {
	Title  string `json:"title"`
	Pruned bool   `json:"pruned"`           // it was removed
	XML    string `json:"xml,omitempty"`    // the dump that this is about, if it is about one
	Upload bool   `json:"upload,omitempty"` // it is about the file, and not its page
}

// findGone reports and prunes what is gone, once all namespaces are listed to their ends.
func (o *outputs) findGone(ctx context.Context, report *Report) error {
	if o.opts.Prune && o.counts.pages.Load() == 0 && slices.Contains(o.opts.Namespaces, 0) && o.holdsArticles() {
		return errEmptied
	}
	unlisted := cdxj.NewSorter(o.tempDir()) // which keeps each once
	defer unlisted.Close()
	if err := o.findUnlisted(ctx, unlisted); err != nil {
		return err
	}
	titles := func(yield func(string, error) bool) {
		for line, err := range unlisted.All() {
			title, _ := strconv.Unquote(string(line))
			if !yield(title, err) {
				return
			}
		}
	}
	var remove func([]string) ([]string, error)
	if o.opts.Prune {
		remove = o.prune
	}
	err := confirmGone(ctx, o.wiki, titles, remove, func(gone Gone) { o.reportGone(gone, report) })
	if err != nil || o.files == nil {
		return err
	}
	return o.findGoneUploads(report)
}

func (o *outputs) reportGone(gone Gone, report *Report) {
	report.Gone++
	if gone.Pruned {
		report.Pruned++
	}
	o.opts.OnGone(gone)
}

// findGoneUploads needs no lookup, since pruning only sets a file aside.
func (o *outputs) findGoneUploads(report *Report) error {
	listings, err := o.state.Listings()
	i := slices.IndexFunc(listings, func(l resume.Listing) bool { return l.Key == uploadsKey(o.wiki) && l.Finished })
	if i < 0 {
		return err
	}
	for name, err := range o.files.Names() {
		if err != nil {
			return err
		}
		listed, err := o.state.IsListed(listings[i].ID, uploadKey(name))
		if !listed && err == nil && o.opts.Prune {
			err = o.files.Remove(name)
		}
		if err != nil {
			return err
		}
		if !listed {
			o.reportGone(Gone{Title: o.wiki.FileTitle(name), Pruned: o.opts.Prune, Upload: true}, report)
		}
	}
	return nil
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

// confirmGone reports those of some unlisted titles that are really gone. A listing is
// no snapshot, so a title that it missed is gone only if a lookup agrees. If remove is
// set, it gets those titles, and returns the ones that it removed.
func confirmGone(
	ctx context.Context, w *mediawiki.Wiki, unlisted iter.Seq2[string, error],
	remove func([]string) ([]string, error), report func(Gone),
) error {
	confirm := func(titles []string) error {
		missing, err := w.Missing(ctx, titles)
		var pruned []string
		if err == nil && remove != nil && len(missing) > 0 {
			pruned, err = remove(missing)
		}
		if err != nil {
			return err
		}
		for _, title := range missing {
			report(Gone{Title: title, Pruned: slices.Contains(pruned, title)})
		}
		return nil
	}
	var titles []string
	for title, err := range unlisted {
		if err == nil && len(titles) == titlesAtOnce {
			err, titles = confirm(titles), nil
		}
		if err != nil {
			return err
		}
		titles = append(titles, title)
	}
	return confirm(titles)
}

// prune returns the titles that it removed, once for each output that had them.
func (o *outputs) prune(titles []string) (pruned []string, err error) {
	if o.folder != nil {
		pruned, err = removeEach(titles, o.folder.Remove)
	}
	if o.table != nil && err == nil {
		err = o.table.Update(func(tx table.Tx) error {
			rows, err := removeEach(titles, tx.Remove)
			pruned = append(pruned, rows...)
			return err
		})
	}
	return pruned, err
}

// removeEach returns the titles that remove found.
func removeEach(titles []string, remove func(string) (bool, error)) (removed []string, err error) {
	for _, title := range titles {
		found, err := remove(title)
		if err != nil {
			return nil, err
		}
		if found {
			removed = append(removed, title)
		}
	}
	return removed, nil
}
