package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"sitewarc/archive/site"
	"sitewarc/archive/weburl"
	"sitewarc/fetch"
	"sitewarc/fetch/scope"
	"sitewarc/fetch/wiki"
	"sitewarc/fetch/wiki/history"
	"sitewarc/fetch/wiki/mediawiki"
	"sitewarc/fetch/wire"
)

type wikiCmd struct {
	Page string `arg:"" optional:"" name:"seed" help:"Any page of the wiki, from which its API is found."`

	Seed       string     `xor:"wiki" placeholder:"URL" group:"What:" help:"The seed, given as a flag."`
	APIURL     string     `name:"api-url" aliases:"apiURL" xor:"wiki" placeholder:"URL" group:"What:" help:"The wiki's api.php."`
	NS         namespaces `name:"ns" placeholder:"N" group:"What:" help:"Namespace to take, or all. Repeatable (default: 0, the articles)."`
	StartTitle string     `aliases:"startTitle" short:"t" xor:"prune,xml,files" placeholder:"TITLE" group:"What:" help:"Leave out the titles that sort before this one."`

	Output  string `placeholder:"PATH" help:"Folder that gets a site directory of WARCs, in which the wiki can be read."`
	XML     string `name:"xml" xor:"xml" remember:"output" placeholder:"FILE" help:"Write every revision to a .xml, .xml.gz or .xml.zst file, for importDump."`
	Files   string `xor:"files" remember:"output" placeholder:"DIR" help:"Write every upload to a folder, for importImages."`
	SaveDir string `aliases:"saveDir" short:"d" remember:"output" placeholder:"DIR" help:"Write each page's HTML to DIR/<domain>/<title>/<revision>."`
	DB      string `name:"db" aliases:"dataBase" remember:"output" placeholder:"FILE" help:"Write each page's HTML to the table data of a SQLite file."`

	Prune      bool      `xor:"prune" group:"Storing:" help:"Take out of all outputs but the WARCs what the wiki has deleted or hidden."`
	Domain     string    `aliases:"prefix" placeholder:"NAME" group:"Storing:" help:"The <domain> under --save-dir (default: the API's host)."`
	Requisites bool      `negatable:"" default:"true" group:"Storing:" help:"Put images, styles, scripts and files in the WARCs too (the default)."`
	Site       siteFlags `embed:"" group:"Storing:"`

	Session sessionFlags `embed:"" group:"Private wikis:"`

	Host  string         `placeholder:"URL" group:"Fetching:" help:"Take the HTML for --save-dir and --db from this RESTBase server."`
	URL   string         `name:"url" short:"u" placeholder:"TEMPLATE" group:"Fetching:" help:"Take it from this URL, which holds {title} or {oldid}, and perhaps {{host}} and {{domain}}."`
	Fetch wikiFetchFlags `embed:"" group:"Fetching:"`
}

func (*wikiCmd) commonFlags() []string {
	return []string{
		"output", "xml", "files", "save-dir", "db",
		"ns", "api-url", "prune", "cookies", "rate", "contact",
	}
}

func (*wikiCmd) Help() string {
	return `Example:

	sitewarc wiki https://wiki.example.org/ --ns all \
	    --output ./out --xml ./wiki.xml.gz --files ./files

Give any or all of --output, --xml, --files, --save-dir and --db.
Run the same command again to fetch only what has changed or failed. htmldumper's flags work too.`
}

func (c *wikiCmd) Run(ctx context.Context, a *app) error {
	if err := cmp.Or(c.takePageAsSeed(a), c.checkOutputs(), c.checkXML(), c.checkFiles()); err != nil {
		return err
	}
	r, client, err := c.Fetch.runner(a)
	if err != nil {
		return err
	}
	r.client.Transport.TLS = c.Session.tlsConfig()
	w, api, err := c.open(ctx, a, client)
	if wire.NeedsInsecure(err) && !c.Session.Insecure {
		err = fmt.Errorf("%w; --insecure accepts it", err)
	}
	if err != nil {
		return errors.Join(withWikiAdvice(err), c.finishXML(ctx, a))
	}
	opts := c.Fetch.options(a)
	opts.StartTitle, opts.Prune, opts.Requisites = c.StartTitle, c.Prune, c.Requisites
	if opts.Namespaces, err = wiki.Namespaces(w, c.NS.wanted()); err != nil {
		return fmt.Errorf("--ns: %w", err)
	}
	domain := cmp.Or(c.Domain, mediawiki.Domain(api))
	opts.Table, opts.Files = c.DB, c.Files
	if c.SaveDir != "" {
		opts.Folder = filepath.Join(c.SaveDir, domain)
	}
	if c.Output == "" {
		_, err := c.dump(ctx, r, w, domain, opts)
		r.fail(ctx, err)
		return r.end(ctx, "")
	}
	r.intoSite(ctx, c.Output, mediawiki.SiteID(api), c.Site.options(a), func(into *site.Site) (site.Run, error) {
		opts.Site = into
		err := wiki.Remember(w, c.XML, opts)
		if err == nil && w.LoggedIn() {
			err = into.AddLogins(w.API().Authority())
		}
		if err != nil {
			return site.Run{Error: err.Error()}, err
		}
		return c.dump(ctx, r, w, domain, opts)
	})
	return r.end(ctx, c.Output)
}

// dump takes the history first, since a wiki can be restored from that.
func (c *wikiCmd) dump(ctx context.Context, r *runner, w *mediawiki.Wiki, domain string, opts wiki.Options) (site.Run, error) {
	if c.XML != "" {
		c.dumpXML(ctx, r, w, opts)
	}
	if err := context.Cause(ctx); err != nil {
		return site.Run{Error: err.Error()}, err
	}
	if !opts.TakesPages() && opts.Files == "" {
		return site.Run{}, nil
	}
	report, err := wiki.Dump(ctx, w, opts, r.wikiLoop)
	if !report.StartedAt.IsZero() {
		r.someFailed = r.someFailed || report.Failed > 0
		r.summary("wiki", struct {
			Domain string `json:"domain"`
			wiki.Report
		}{domain, report}, wikiLines(domain, report, opts)...)
	}
	return report.Run, withWikiAdvice(err)
}

func (c *wikiCmd) dumpXML(ctx context.Context, r *runner, w *mediawiki.Wiki, opts wiki.Options) {
	report, err := wiki.DumpXML(ctx, w, c.XML, opts, r.wikiLoop)
	if !report.StartedAt.IsZero() {
		r.someFailed = report.Failed > 0
		r.summary("xml", report, xmlLines(report, c.Prune)...)
		if slices.Equal(opts.Namespaces, []int{0}) {
			r.hint("That is the articles only. To restore the wiki, you need its templates and other pages too: add --ns all.")
		}
	}
	r.fail(ctx, withWikiAdvice(err))
}

// finishXML saves what an unfinished run fetched from a wiki that cannot be reached now.
func (c *wikiCmd) finishXML(ctx context.Context, a *app) error {
	if c.XML == "" || ctx.Err() != nil {
		return nil
	}
	written, err := wiki.FinishXML(ctx, a.FS, c.XML)
	if written {
		a.notice("the revisions that an unfinished run had fetched are now in " + c.XML + ", which is incomplete")
	}
	return err
}

// takePageAsSeed makes the argument a --seed, also in the command line that the site remembers.
func (c *wikiCmd) takePageAsSeed(a *app) error {
	if c.Page == "" {
		return nil
	}
	if c.Seed+c.APIURL != "" {
		return errors.New("name the wiki only once: as an argument, with --seed or with --api-url")
	}
	c.Seed, a.parsed.Args = c.Page, slices.Concat([]string{"--seed", c.Page}, a.parsed.Args)
	return nil
}

func (c *wikiCmd) checkOutputs() error {
	for flag, path := range map[string]string{"--save-dir": c.SaveDir, "--files": c.Files} {
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			return fmt.Errorf("%s %s is a file; name a folder", flag, path)
		}
	}
	for flag, path := range map[string]string{"--db": c.DB, "--xml": c.XML} {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			return fmt.Errorf("%s %s is a folder; name a file", flag, path)
		}
	}
	switch prunable := c.SaveDir + c.DB + c.XML + c.Files; {
	case prunable+c.Output == "":
		return errors.New("name where to write with --output PATH, --xml FILE, --files DIR, --save-dir DIR or --db FILE")
	case c.Domain != "" && (c.Domain == "." || !filepath.IsLocal(c.Domain) || strings.ContainsAny(c.Domain, `/\`)):
		return fmt.Errorf("--domain %q cannot name a folder; write it as en.wikipedia.org", c.Domain)
	case c.Prune && prunable == "":
		return errors.New("--prune needs --xml, --files, --save-dir or --db: nothing is ever removed from --output")
	case c.Output != "" && c.SaveDir != "" && filepath.Clean(c.Output) == filepath.Clean(c.SaveDir):
		return errors.New("--save-dir and --output need a folder each")
	case c.Output != "":
		return checkOutput(c.Output)
	}
	return nil
}

func (c *wikiCmd) checkXML() error {
	if err := history.CheckName(c.XML); err != nil && c.XML != "" {
		return fmt.Errorf("--xml %s: %w", c.XML, err)
	}
	return nil
}

// checkFiles keeps the other outputs from being taken for uploads.
func (c *wikiCmd) checkFiles() error {
	files, err := filepath.Abs(c.Files)
	for _, other := range []string{c.XML, c.DB, c.SaveDir, c.Output} {
		if c.Files == "" || other == "" {
			continue
		}
		other, _ = filepath.Abs(other) // it fails only as the first call did
		if within, err := filepath.Rel(files, other); err == nil && filepath.IsLocal(within) {
			return errors.New("--files needs a folder of its own, with no other output in it")
		}
	}
	return err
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
	credentials, err := c.Session.credentials(a, []scope.Seed{seed})
	if err != nil {
		return nil, api, err
	}
	opts := c.Fetch.access(a)
	opts.Session = credentials.session
	if credentials.session(seed).LoggedIn() {
		a.notice("reading " + seed.Authority() + " with credentials. They are kept out of what is saved, " +
			"but pages are stored as sent and may hold private text: look before you publish")
	}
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
