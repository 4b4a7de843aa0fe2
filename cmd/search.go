package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"sitewarc/archive/disk"
	"sitewarc/archive/fulltext"
	"sitewarc/archive/reader"
)

type searchCmd struct {
	Query  string         `arg:"" help:"Words that a page must all have. Also \"a phrase\", -unwanted and prefix*."`
	Paths  []string       `arg:"" name:"path" help:"Output roots, site directories, or WARC or WACZ files."`
	Limit  uint           `default:"20" placeholder:"N" help:"Show at most this many hits, or all with 0 (default: ${default})."`
	Colors colorFlag      `embed:""`
	Select selectionFlags `embed:"" group:"Which captures (default: the newest match of each page):"`
}

func (*searchCmd) Help() string {
	return `Looks in titles and visible text. Case and accents do not count.
The first search of an archive builds an index. Exits 0 if anything matches, 1 if nothing does, and 2 on
an error. Examples:

	sitewarc search 'starfish mussels' ./out
	sitewarc search '"tide table" harb* -ferry' ./out --to 2010`
}

func (*searchCmd) errorCode() int { return exitGrepError }

// protectQuery keeps a query that starts with -word from being read as flags, of which
// search has no short ones but -h. A space in front changes nothing in a query.
func protectQuery(args []string) []string {
	command := slices.IndexFunc(args, func(arg string) bool { return !strings.HasPrefix(arg, "--") })
	if command < 0 || args[command] != "search" {
		return args
	}
	i := slices.IndexFunc(args, func(arg string) bool {
		return arg == "--" || strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--") && arg != "-h"
	})
	if i < 0 || args[i] == "--" {
		return args
	}
	return slices.Concat(args[:i], []string{" " + args[i]}, args[i+1:])
}

func (c *searchCmd) Run(ctx context.Context, a *app) error {
	selection, err := c.Select.selection(false)
	if err != nil {
		return err
	}
	latest := c.Select.Latest || selection.At != ""
	request := fulltext.Request{Query: c.Query, Selection: selection, Latest: latest, Limit: int(c.Limit)}
	observer := &indexObserver{console: a.console}
	_, stop := a.watch(10*time.Second, observer.gauge)
	results, err := fulltext.Find(ctx, c.Paths, request, observer)
	stop()
	switch {
	case errors.Is(err, fulltext.ErrNoCache):
		return fmt.Errorf("%w; set XDG_CACHE_HOME or HOME to a folder that you may write to", err)
	case errors.Is(err, fs.ErrNotExist) && len(c.Paths) > 1 && !disk.Exists(c.Paths[0]):
		return fmt.Errorf("%w; put a query of several words in quotes", err)
	case err != nil:
		return err
	}
	if err := printHits(a.listing(), c.Colors.styler(a), results.Hits); err != nil {
		return err
	}
	c.explain(a, results)
	switch {
	case observer.failed.Load():
		return errSomeFailed
	case len(results.Hits) == 0:
		return exitNotFound
	}
	return nil
}

// explain says what the hits leave out.
func (c *searchCmd) explain(a *app, results fulltext.Results) {
	if !fulltext.HasWords(c.Query) {
		a.notice("the query has no word to look for; `sitewarc grep -F` finds punctuation too")
	}
	if results.Cut > 0 {
		a.notice(fmt.Sprintf("only the first %d MiB of %s were searched; `sitewarc grep` reads them whole",
			fulltext.MaxText>>20, count(results.Cut, "large text")))
	}
	if results.Unranked {
		a.notice(fmt.Sprintf("over %s match, so only titles decided the order; add a word, or rank them all with `--limit 0`",
			count(fulltext.MaxRanked, "text")))
	} else if results.More && !a.json {
		a.notice("there are more hits; `--limit 0` shows them all")
	}
}

func printHits(out listing, s styler, hits []fulltext.Hit) error {
	marked := func(m fulltext.Marked) string { return markRanges(s, m.Text, m.Marks) }
	for i, hit := range hits {
		if out.json {
			_, _ = out.Write(jsonLine("hit", struct { // Flush reports any error
				URL       string `json:"url"`
				Timestamp string `json:"timestamp"`
				Title     string `json:"title"`
				Snippet   string `json:"snippet"`
			}{hit.URL, hit.Timestamp, hit.Title.Text, hit.Snippet.Text}))
			continue
		}
		if i > 0 {
			fmt.Fprintln(out)
		}
		fmt.Fprintln(out, cmp.Or(marked(hit.Title), "(no title)"))
		fmt.Fprintf(out, "  %s  %s\n", s.style(dateStyle, day(hit.Timestamp)), s.style(urlStyle, hit.URL))
		if hit.Snippet.Text != "" {
			fmt.Fprintf(out, "  %s\n", marked(hit.Snippet))
		}
	}
	return out.Flush()
}

// forgetTakedowns deletes the search indexes that may hold words which were taken down from
// a site or a copy. Call it after anything that may carry out a takedown there, even if that failed.
func (a *app) forgetTakedowns(ctx context.Context, dir string) error {
	if err := fulltext.Forget(context.WithoutCancel(ctx), dir, a.notice); err != nil {
		return fmt.Errorf("a search index may still hold words that were taken down; delete it: %w", err)
	}
	return nil
}

// indexObserver shows how building a search index goes.
type indexObserver struct {
	console     *console
	done, total atomic.Int64
	failed      atomic.Bool
}

func (o *indexObserver) Progress(p fulltext.Progress) {
	o.done.Store(p.Done)
	o.total.Store(p.Total)
}

func (o *indexObserver) gauge() gauge {
	done, total := o.done.Load(), o.total.Load()
	return gauge{Done: done, Total: total, Text: "indexing captures for search", Value: struct {
		Done  int64 `json:"indexed"`
		Total int64 `json:"total"`
	}{done, total}}
}

func (o *indexObserver) Failed(c reader.Capture, err error) {
	o.failed.Store(true)
	(&reading{console: o.console}).fail(c, err)
}

func (o *indexObserver) Damaged(err error) {
	o.failed.Store(true)
	o.console.printError(err)
}

func (o *indexObserver) Notice(text string) { o.console.notice(text) }
