package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"sitewarc/fetch/wiki"
	"sitewarc/fetch/wiki/folder"
	"sitewarc/fetch/wiki/mediawiki"
	"sitewarc/fetch/wire"
)

// wikiFetchFlags are the fetchFlags, and what both commands for wikis add to them.
type wikiFetchFlags struct {
	Common       fetchFlags `embed:""`
	NoCache      bool       `aliases:"noCache" short:"n" help:"Ask caches for fresh replies."`
	AllowPrivate bool       `remember:"never" help:"Let the wiki lead requests to other hosts that have private addresses."`
	Verbose      bool       `short:"v" negatable:"" remember:"skip" help:"Name each page as it is saved."`

	// htmldumper's names for two of the common flags.
	Agent       string   `name:"userAgent" short:"a" hidden:""`
	Concurrency positive `short:"c" hidden:""`
}

func (f *wikiFetchFlags) runner(a *app) (*runner, *mediawiki.Client, error) {
	common := f.Common
	common.UserAgent, common.Workers = cmp.Or(common.UserAgent, f.Agent), cmp.Or(f.Concurrency, common.Workers)
	common.RetryFailed = true
	if common.UserAgent != "" && !strings.Contains(common.UserAgent, common.Contact) {
		common.UserAgent += " (" + common.Contact + ")" // or Wikimedia would never see it
	}
	if err := common.check(); err != nil {
		return nil, nil, err
	}
	r := newRunner(a, &common)
	return r, mediawiki.NewClient(r.client, common.Rate), nil
}

func (f *wikiFetchFlags) access(a *app) mediawiki.Options {
	return mediawiki.Options{NoCache: f.NoCache, AllowPrivate: f.AllowPrivate, Notice: a.notice}
}

func (f *wikiFetchFlags) options(a *app) wiki.Options {
	opts := wiki.Options{FS: a.FS, OnGone: a.printGone, OnOlder: a.printOlder}
	if f.Verbose {
		opts.OnSaved = func(p mediawiki.Page) {
			a.progress("saved", struct {
				Title    string `json:"title"`
				Revision int64  `json:"revision"`
			}{p.Title, p.Revision}, fmt.Sprintf("saved: %s (revision %d)", p.Title, p.Revision))
		}
	}
	return opts
}

// withWikiAdvice adds to an error which flag would help, if any would.
func withWikiAdvice(err error) error {
	_, wrongURL := errors.AsType[*mediawiki.WrongURLError](err)
	other, otherWiki := errors.AsType[*folder.OtherWikiError](err)
	var advice string
	switch {
	case wrongURL:
		advice = "check the URL, or give any page of the wiki with --seed"
	case otherWiki:
		advice = "name another folder (under --save-dir, with --domain) or, if the wiki has only moved, delete " + other.Label
	case errors.Is(err, wire.ErrNotPublic):
		advice = "--allow-private permits it"
	case errors.Is(err, mediawiki.ErrPrivate):
		advice = "log in with a browser, export its cookies afresh, and give them with --cookies FILE"
	case errors.Is(err, mediawiki.ErrNoContact):
		advice = "add --contact with your e-mail address or URL"
	case errors.Is(err, mediawiki.ErrBadEndpoint):
		advice = "check --host, --url and --domain"
	case errors.Is(err, mediawiki.ErrNoSiteMatrix):
		advice = "list them with --wikis-file"
	default:
		return err
	}
	return fmt.Errorf("%w; %s", err, advice)
}
