package cmd

import (
	"context"
	"errors"
	"fmt"

	"sitewarc/archive/site"
	"sitewarc/fetch/scope"
	"sitewarc/fetch/wiki"
	"sitewarc/fetch/wiki/farm"
	"sitewarc/fetch/wiki/mediawiki"
)

type wikiFarmCmd struct {
	APIURL    string `name:"api-url" aliases:"apiURL" placeholder:"URL" group:"What and where:" help:"An api.php whose site matrix lists the wikis."`
	WikisFile string `placeholder:"FILE" group:"What and where:" help:"Take the wikis from a file instead, or from - for standard input: a host, a page or an api.php on each line."`
	WorkDir   string `aliases:"workDir" required:"" placeholder:"DIR" group:"What and where:" help:"Folder for the database that is being updated."`
	DumpDir   string `aliases:"dumpDir" required:"" placeholder:"DIR" group:"What and where:" help:"Folder that keeps <domain>.articles.ns0.sqlite3.xz for each wiki."`
	Prune     bool   `group:"What and where:" help:"Remove deleted and moved-away titles."`

	Fetch wikiFetchFlags `embed:"" group:"Fetching:"`
}

func (*wikiFarmCmd) Help() string {
	return `Example:

	sitewarc wiki-farm --api-url https://meta.wikimedia.org/w/api.php \
	    --contact me@example.org --work-dir ./work --dump-dir ./dumps

Each run starts from the archives of the last, and replaces one only with a complete dump.`
}

func (c *wikiFarmCmd) Run(ctx context.Context, a *app) error {
	r, client, err := c.Fetch.runner(a)
	if err != nil {
		return err
	}
	sites, err := c.sites(ctx, a, client)
	if err != nil {
		return withWikiAdvice(err)
	}
	for _, site := range sites {
		if err := client.CheckContact(site.Seed.String()); err != nil {
			return fmt.Errorf("%s: %w", site.Seed.Host, withWikiAdvice(err))
		}
	}
	f := &farm.Farm{WorkDir: c.WorkDir, DumpDir: c.DumpDir, Options: c.Fetch.options(a), Run: r.wikiLoop}
	f.Options.Prune = c.Prune
	var tally farmTally
	members, err := f.Members(c.locate(ctx, a, client, sites, &tally))
	if err != nil {
		return err
	}
	unlock, err := f.Lock()
	if err != nil {
		return err
	}
	for _, member := range members {
		err := c.update(ctx, a, client, f, member)
		r.client.Transport.CloseIdle()
		if ctx.Err() != nil || site.IsDiskFull(err) {
			r.fail(ctx, err)
			break
		}
		tally.add(a, member.Domain, err)
	}
	r.fail(ctx, unlock())
	r.someFailed = tally.Incomplete > 0
	a.summary("summary", tally,
		fmt.Sprintf("%s up to date, %d incomplete, %d private", count(tally.UpToDate, "wiki"), tally.Incomplete, tally.Private))
	return r.end(ctx, "")
}

func (c *wikiFarmCmd) sites(ctx context.Context, a *app, client *mediawiki.Client) (sites []mediawiki.Site, err error) {
	if c.WikisFile == "" {
		if c.APIURL == "" {
			return nil, errors.New("name the wikis with --api-url URL or --wikis-file FILE")
		}
		seed, err := scope.ParseSeed(c.APIURL)
		if err != nil {
			return nil, fmt.Errorf("--api-url: %w", err)
		}
		return client.Sites(ctx, seed, c.Fetch.access(a))
	}
	file, err := a.openInput(c.WikisFile)
	if err != nil {
		return nil, fmt.Errorf("--wikis-file: %w", err)
	}
	defer file.Close()
	seeds, err := scope.ReadSeeds(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.WikisFile, err)
	}
	for _, seed := range seeds {
		sites = append(sites, mediawiki.Site{Seed: seed})
	}
	return sites, nil
}

// locate returns the sites whose API is known, since two lines may name pages of one
// wiki. It reports the others.
func (c *wikiFarmCmd) locate(
	ctx context.Context, a *app, client *mediawiki.Client, sites []mediawiki.Site, tally *farmTally,
) (located []mediawiki.Site) {
	for _, site := range sites {
		switch site, err := client.Locate(ctx, site, c.Fetch.access(a)); {
		case ctx.Err() != nil:
			return nil
		case err != nil:
			tally.add(a, site.Seed.Host, err)
		default:
			located = append(located, site)
		}
	}
	return located
}

// update returns nil only if the member's archive is up to date.
func (c *wikiFarmCmd) update(ctx context.Context, a *app, client *mediawiki.Client, f *farm.Farm, member farm.Member) error {
	w, err := client.OpenSite(ctx, member.Site, c.Fetch.access(a))
	if err != nil {
		return err
	}
	report, err := f.Update(ctx, w, member.Domain)
	if report.StartedAt.IsZero() {
		return err
	}
	lines := wikiLines(member.Domain, report.Report, wiki.Options{Table: report.Archive})
	if report.Replaced {
		lines = append(lines, "  Wrote "+report.Archive+".")
	}
	a.summary("wiki", struct {
		Domain string `json:"domain"`
		farm.Report
	}{member.Domain, report}, lines...)
	if err == nil && !report.Complete {
		err = fmt.Errorf("the dump is incomplete, so %s was not written", report.Archive)
	}
	return err
}

// farmTally counts wikis.
type farmTally struct {
	UpToDate   int `json:"up_to_date"`
	Incomplete int `json:"incomplete"`
	Private    int `json:"private"`
}

func (t *farmTally) add(a *app, domain string, err error) {
	switch {
	case err == nil:
		t.UpToDate++
	case errors.Is(err, mediawiki.ErrPrivate):
		t.Private++
		a.notice(domain + " is private, and was skipped")
	default:
		t.Incomplete++
		a.printError(fmt.Errorf("%s: %w", domain, withWikiAdvice(err)))
	}
}
