package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"sitewarc/archive/site"
	"sitewarc/archive/weburl"
	"sitewarc/fetch"
	"sitewarc/fetch/scope"
	"sitewarc/fetch/wiki"
	"sitewarc/fetch/wiki/mediawiki"
)

type wikiCmd struct {
	APIURL     string     `name:"api-url" aliases:"apiURL" xor:"wiki" placeholder:"URL" group:"What:" help:"The wiki's api.php."`
	Seed       string     `xor:"wiki" placeholder:"URL" group:"What:" help:"Any page of the wiki, from which its API is found."`
	NS         namespaces `name:"ns" placeholder:"N" group:"What:" help:"Namespace to take, or all. Repeatable (default: 0, the articles)."`
	StartTitle string     `aliases:"startTitle" short:"t" xor:"prune" placeholder:"TITLE" group:"What:" help:"Leave out the titles that sort before this one."`

	SaveDir    string    `aliases:"saveDir" short:"d" placeholder:"DIR" group:"Where (any or all):" help:"Write each page to DIR/<domain>/<title>/<revision>."`
	Domain     string    `aliases:"prefix" placeholder:"NAME" group:"Where (any or all):" help:"The <domain> in that path (default: the API's host)."`
	DB         string    `name:"db" aliases:"dataBase" placeholder:"FILE" group:"Where (any or all):" help:"Write each page to the table data of a SQLite file."`
	Prune      bool      `xor:"prune" group:"Where (any or all):" help:"Remove deleted and moved-away titles from that folder and table."`
	Output     string    `placeholder:"PATH" group:"Where (any or all):" help:"Folder that gets a site directory of WARCs, which keeps old revisions too."`
	Requisites bool      `negatable:"" default:"true" group:"Where (any or all):" help:"Put the pages' images and styles there as well (the default)."`
	Site       siteFlags `embed:"" group:"Where (any or all):"`

	Host  string         `placeholder:"URL" group:"Fetching:" help:"Take the HTML from this RESTBase server."`
	URL   string         `name:"url" short:"u" placeholder:"TEMPLATE" group:"Fetching:" help:"Take it from this URL, which holds {title} or {oldid}, and perhaps {{host}} and {{domain}}."`
	Fetch wikiFetchFlags `embed:"" group:"Fetching:"`
}

func (*wikiCmd) Help() string {
	return `Example:

	sitewarc wiki --seed https://wiki.example.org/ --save-dir ./tree --db ./wiki.sqlite3 --output ./out

Run the same command again to fetch only what has changed or failed. htmldumper's flags work too.`
}

func (c *wikiCmd) Run(ctx context.Context, a *app) error {
	if err := c.checkOutputs(); err != nil {
		return err
	}
	r, client, err := c.Fetch.runner(a)
	if err != nil {
		return err
	}
	w, api, err := c.open(ctx, a, client)
	if err != nil {
		return withWikiAdvice(err)
	}
	opts := c.Fetch.options(a)
	opts.StartTitle, opts.Prune, opts.Table, opts.Requisites = c.StartTitle, c.Prune, c.DB, c.Requisites
	if opts.Namespaces, err = wiki.Namespaces(w, c.NS.wanted()); err != nil {
		return fmt.Errorf("--ns: %w", err)
	}
	domain := cmp.Or(c.Domain, mediawiki.Domain(api))
	if c.SaveDir != "" {
		opts.Folder = filepath.Join(c.SaveDir, domain)
	}
	dump := func(site *site.Site) (site.Run, error) {
		opts.Site = site
		report, err := wiki.Dump(ctx, w, opts, r.wikiLoop)
		if !report.StartedAt.IsZero() {
			r.someFailed = report.Failed > 0
			a.summary("wiki", struct {
				Domain string `json:"domain"`
				wiki.Report
			}{domain, report}, wikiLines(domain, report, c.Output == "")...)
		}
		return report.Run, withWikiAdvice(err)
	}
	if c.Output == "" {
		_, err := dump(nil)
		r.fail(ctx, err)
	} else {
		r.intoSite(ctx, c.Output, mediawiki.SiteID(api), c.Site.options(a), dump)
	}
	return r.end(ctx, c.Output)
}

func (c *wikiCmd) checkOutputs() error {
	if info, err := os.Stat(c.SaveDir); err == nil && !info.IsDir() {
		return fmt.Errorf("--save-dir %s is a file; name a folder", c.SaveDir)
	}
	if info, err := os.Stat(c.DB); err == nil && info.IsDir() {
		return fmt.Errorf("--db %s is a folder; name a file", c.DB)
	}
	switch {
	case c.SaveDir+c.DB+c.Output == "":
		return errors.New("name where to write with --save-dir DIR, --db FILE or --output PATH")
	case c.Domain != "" && (c.Domain == "." || !filepath.IsLocal(c.Domain) || strings.ContainsAny(c.Domain, `/\`)):
		return fmt.Errorf("--domain %q cannot name a folder; write it as en.wikipedia.org", c.Domain)
	case c.Prune && c.SaveDir+c.DB == "":
		return errors.New("--prune needs --save-dir or --db: nothing is ever removed from --output")
	case c.Output != "" && c.SaveDir != "" && filepath.Clean(c.Output) == filepath.Clean(c.SaveDir):
		return errors.New("--save-dir and --output need a folder each")
	case c.Output != "":
		return checkOutput(c.Output)
	}
	return nil
}

// open also returns the URL that the outputs are named after. If the user gave the
// API, that is as given, so that a redirect does not start them anew.
func (c *wikiCmd) open(ctx context.Context, a *app, client *mediawiki.Client) (w *mediawiki.Wiki, api weburl.URL, err error) {
	if c.APIURL+c.Seed == "" {
		return nil, api, errors.New("name the wiki with --api-url URL, or any page of it with --seed URL")
	}
	seed, err := scope.ParseSeed(c.APIURL + c.Seed)
	if err != nil {
		return nil, api, err
	}
	opts := c.Fetch.access(a)
	if c.Host+c.URL != "" {
		vars := map[string]string{"host": c.Host, "domain": cmp.Or(c.Domain, seed.Host), "apiURL": c.APIURL}
		vars["prefix"] = vars["domain"]
		if len(c.NS.wanted()) == 1 {
			vars["ns"] = strconv.Itoa(c.NS.wanted()[0])
		}
		if opts.Endpoint, err = mediawiki.NewEndpoint(cmp.Or(c.URL, mediawiki.RESTBase), vars); err == nil {
			err = client.CheckContact(opts.Endpoint.String())
		}
		if err != nil {
			return nil, api, fmt.Errorf("--host or --url: %w", err)
		}
	}
	if c.APIURL != "" {
		w, err = client.OpenAPI(ctx, seed, opts)
		return w, seed.URL, err
	}
	if w, err = client.Open(ctx, seed, opts); err != nil {
		return nil, api, err
	}
	return w, w.API(), nil
}

// wikiLoop is a [wiki.Runner].
func (r *runner) wikiLoop(
	ctx context.Context, sink fetch.Sink[*wiki.Product], sources ...fetch.Source[*wiki.Product],
) (site.Run, error) {
	return runLoop(ctx, r, sink, sources...)
}

// wikiLines sums up a run. Unless they stand alone, a site's report says what is left to do.
func wikiLines(domain string, r wiki.Report, alone bool) []string {
	comma := func(n int) string { return humanize.Comma(int64(n)) }
	line := fmt.Sprintf("%s: %s listed, %s fetched, %s unchanged, %s failed",
		domain, count(r.Discovered, "page"), comma(r.Fetched), comma(r.Unchanged), comma(r.Failed))
	if r.Gone > 0 {
		line += fmt.Sprintf("; %s gone, %s pruned", comma(r.Gone), comma(r.Pruned))
	}
	lines := []string{line}
	if alone && r.Failed > 0 {
		lines = append(lines, fmt.Sprintf("  Failures are listed in %s; the next run tries them again.", r.FailureLog))
	}
	if alone && (r.Error != "" || r.Queued > 0) {
		lines = append(lines, "  Incomplete. The same command goes on from here.")
	}
	return lines
}
