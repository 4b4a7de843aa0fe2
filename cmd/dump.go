package cmd

import (
	"cmp"
	"context"
	"fmt"

	"github.com/dustin/go-humanize"

	"sitewarc/archive/disk"
	"sitewarc/archive/layout"
	"sitewarc/archive/site"
	"sitewarc/fetch/dump"
	"sitewarc/resume"
)

type dumpCmd struct {
	Output     string `placeholder:"PATH" help:"Folder for the site directories (default: this one)."`
	Requisites bool   `group:"Common:" help:"Also get the pages' images, styles and scripts."`
	Latest     bool   `xor:"at" help:"Only each page's latest capture."`
	At         period `placeholder:"DATE" xor:"at" help:"Only each page as it was at this date."`
	From       period `placeholder:"DATE" help:"Earliest capture, such as 2005 or 2005-03-01."`
	To         period `placeholder:"DATE" help:"Latest capture, inclusive."`
	DryRun     bool   `remember:"skip" help:"Only say how much there is to download."`

	Sources sourceFlags `embed:"" group:"Archives:"`

	Scope       scopeFlags `embed:"" group:"What and where:"`
	Status      statuses   `default:"200" placeholder:"LIST" group:"What and where:" help:"Statuses to keep: 200 (default), a list, or all."`
	MaxCaptures positive   `placeholder:"N" group:"What and where:" help:"Stop at N captures for each seed, across runs."`

	Site    siteFlags `embed:"" group:"Storing:"`
	NoDedup bool      `group:"Storing:" help:"Download even the payloads that are stored already."`

	Fetch fetchFlags `embed:"" group:"Fetching:"`
}

func (*dumpCmd) commonFlags() []string {
	return []string{
		"output", "requisites", "latest", "at", "from", "to", "dry-run",
		"source", "subdomains", "include", "exclude", "retry-failed",
	}
}

func (*dumpCmd) Help() string {
	return `Run the same command again to resume, or later to add what is new. Examples:

	sitewarc dump example.com/blog/ --requisites --output ./out
	sitewarc dump example.com --source wayback --source commoncrawl`
}

func (c *dumpCmd) Run(ctx context.Context, a *app) error {
	groups, err := c.Scope.groups(a)
	if err != nil {
		return err
	}
	if err := cmp.Or(c.Fetch.check(), checkOrder(c.From, c.To, "--to"), checkOrder(c.From, c.At, "--at")); err != nil {
		return err
	}
	r := newRunner(a, &c.Fetch)
	archives, err := c.Sources.open(r.client, c.Fetch.Rate)
	if err != nil {
		return err
	}
	if c.DryRun {
		return c.dryRun(ctx, r, archives, groups)
	}
	requisites := c.Requisites || c.Scope.URLsFile != ""
	err = r.intoSites(ctx, c.Output, groups, c.Site.options(a), func(s *site.Site, group *seedGroup) (site.Run, error) {
		run, err := runStages(ctx, r, s, dump.Stages(archives, c.scopes(group), requisites, s)...)
		return run, withArchiveAdvice(err)
	})
	if r.stored && !requisites && a.repeating == nil {
		a.hint("Images and styles from outside this scope were not fetched; add --requisites to get them.")
	}
	return err
}

func (c *dumpCmd) scopes(group *seedGroup) (scopes []dump.Options) {
	for _, filter := range group.filters {
		opts := dump.Options{
			Filter: filter, URLs: group.urlsUnder(filter), From: c.From.first, To: c.To.last, At: c.At.last,
			Statuses: c.Status.codes, Collections: c.Scope.Collections, MaxCaptures: int(c.MaxCaptures),
			NoDedup: c.NoDedup, RetryFailed: c.Fetch.RetryFailed,
		}
		if c.Latest {
			opts.At = dump.Latest
		}
		scopes = append(scopes, opts)
	}
	return scopes
}

func (c *dumpCmd) dryRun(ctx context.Context, r *runner, archives []*dump.Archive, groups []*seedGroup) error {
	for _, group := range groups {
		r.fail(ctx, c.survey(ctx, r, archives, group))
	}
	if c.Requisites || c.Scope.URLsFile != "" {
		r.notice("requisites come on top of this: only the downloaded pages tell how many there are")
	}
	return r.end(ctx, "")
}

func (c *dumpCmd) survey(ctx context.Context, r *runner, archives []*dump.Archive, group *seedGroup) error {
	dir := group.into
	if dir == "" {
		dir = r.findSite(cmp.Or(c.Output, "."), group)
	}
	var state *resume.DB
	if path := layout.Dir(dir).State(); disk.Exists(path) {
		var err error
		if state, err = resume.OpenReadOnly(path); err != nil {
			return err
		}
		defer state.Close()
	}
	for _, opts := range c.scopes(group) {
		for _, archive := range archives {
			survey, err := archive.Survey(ctx, r.client, opts, state)
			r.fail(ctx, withArchiveAdvice(err))
			if err == nil {
				r.printSurvey(opts.Filter.Seed.String(), archive.Name, len(archives) > 1, survey)
			}
		}
	}
	return nil
}

func (c *console) printSurvey(seed, source string, oneOfSeveral bool, s dump.Survey) {
	payloads := fmt.Sprintf("%d content, %d media, %d style", s.Payloads[layout.Content], s.Payloads[layout.Media], s.Payloads[layout.Style])
	if unknown := s.Payloads[dump.Unknown]; unknown > 0 {
		payloads += fmt.Sprintf(", %d of unknown type", unknown)
	}
	captures := count(s.Captures, "capture")
	if s.Capped {
		captures += " (the cap)"
	}
	if s.Stored > 0 {
		captures += fmt.Sprintf(", %s stored already", humanize.Comma(int64(s.Stored)))
	}
	label := seed
	if oneOfSeveral {
		label += " at " + source
	}
	c.result("dry_run", struct {
		Seed   string `json:"seed"`
		Source string `json:"source"`
		dump.Survey
	}{seed, source, s}, fmt.Sprintf("%s: %s, %s to download (%s), in about %s",
		label, captures, count(s.Requests, "distinct payload"), payloads, roughly(float64(s.Seconds))))
}
