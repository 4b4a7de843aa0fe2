package cmd

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"github.com/dustin/go-humanize"

	"sitewarc/archive/disk"
	"sitewarc/archive/layout"
	"sitewarc/archive/site"
	"sitewarc/fetch/scope"
	"sitewarc/fetch/wayback"
	"sitewarc/resume"
)

type dumpCmd struct {
	Output string `placeholder:"PATH" group:"What and where:" help:"Folder that gets a site directory for each seed."`

	Scope       scopeFlags `embed:"" group:"What and where:"`
	Requisites  bool       `group:"What and where:" help:"Also get the images, styles and scripts that the pages need, from any host."`
	From        period     `placeholder:"DATE" group:"What and where:" help:"Earliest capture: 2005, 200503, 2005-03-01 or YYYYMMDDhhmmss."`
	To          period     `placeholder:"DATE" group:"What and where:" help:"Latest capture, inclusive."`
	At          period     `placeholder:"DATE" xor:"at" group:"What and where:" help:"Only each URL's latest capture at or before this date."`
	Latest      bool       `xor:"at" group:"What and where:" help:"Only each URL's latest capture."`
	Status      statuses   `default:"200" placeholder:"LIST" group:"What and where:" help:"Archived statuses to keep, such as 200,301,302, or all (default: ${default})."`
	MaxCaptures positive   `placeholder:"N" group:"What and where:" help:"Stop at N captures for each seed, across runs."`
	DryRun      bool       `group:"What and where:" help:"Only list, and say what a run would download, requisites aside, and how long it would take."`

	Site    siteFlags `embed:"" group:"Storing:"`
	NoDedup bool      `group:"Storing:" help:"Download and store every capture whole, even if its payload is stored."`

	Source      string      `default:"https://web.archive.org" env:"SITEWARC_SOURCE" placeholder:"URL" group:"Fetching:" help:"Archive to take from (default: ${default})."`
	SourceAPI   wayback.API `name:"source-api" default:"wayback" enum:"wayback,pywb" placeholder:"API" group:"Fetching:" help:"Its dialect: wayback, or pywb for http://host/collection (default: ${default})."`
	CDXPageSize positive    `name:"cdx-page-size" default:"5000" placeholder:"N" group:"Fetching:" help:"Rows to list in one request (default: ${default})."`
	Fetch       fetchFlags  `embed:"" group:"Fetching:"`
}

func (*dumpCmd) Help() string {
	return `Example:

	sitewarc --seed example.com/blog/ --requisites --output ./out

Run the same command again to resume, or later to add what is new.`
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
	source, err := wayback.NewArchive(r.client, c.Source, c.SourceAPI, c.Fetch.Rate)
	if err != nil {
		return fmt.Errorf("--source: %w", err)
	}
	if c.DryRun {
		return c.dryRun(ctx, r, source, groups)
	}
	if err := makeOutput(c.Output); err != nil {
		return err
	}
	for _, group := range groups {
		if ctx.Err() != nil {
			break
		}
		r.intoSite(ctx, c.Output, group.id, c.Site.options(a), func(site *site.Site) (site.Run, error) {
			return runLoop(ctx, r, site, c.sources(source, site, group)...)
		})
	}
	if r.stored && !c.Requisites {
		a.hint("Images and styles from outside this scope were not fetched; add --requisites to get them.")
	}
	return r.end(ctx, c.Output)
}

// sources puts the requisites last, when all that the seeds list is stored.
func (c *dumpCmd) sources(source *wayback.Archive, site *site.Site, group *seedGroup) []siteSource {
	var listed, requisites []siteSource
	for _, filter := range group.filters {
		dump := source.Dump(c.options(filter), site)
		if listed = append(listed, dump); c.Requisites {
			requisites = append(requisites, dump.Requisites())
		}
	}
	return append(listed, requisites...)
}

func (c *dumpCmd) options(filter scope.Filter) wayback.Options {
	opts := wayback.Options{
		Filter: filter, From: c.From.first, To: c.To.last, At: c.At.last,
		Statuses: c.Status.codes, Collections: c.Scope.Collections, MaxCaptures: int(c.MaxCaptures),
		PageSize: int(c.CDXPageSize), NoDedup: c.NoDedup,
	}
	if c.Latest {
		opts.At = wayback.Latest
	}
	return opts
}

func (c *dumpCmd) dryRun(ctx context.Context, r *runner, source *wayback.Archive, groups []*seedGroup) error {
	for _, group := range groups {
		r.fail(ctx, c.survey(ctx, r, source, group))
	}
	if c.Requisites {
		r.notice("requisites come on top of this: only the downloaded pages tell how many there are")
	}
	return r.end(ctx, "")
}

func (c *dumpCmd) survey(ctx context.Context, r *runner, source *wayback.Archive, group *seedGroup) error {
	var state *resume.DB
	if path := layout.Dir(filepath.Join(c.Output, group.id)).State(); c.Output != "" && disk.Exists(path) {
		var err error
		if state, err = resume.OpenReadOnly(path); err != nil {
			return err
		}
		defer state.Close()
	}
	for _, filter := range group.filters {
		survey, err := source.Survey(ctx, c.options(filter), state)
		if r.fail(ctx, err); err == nil {
			r.printSurvey(filter.Seed.String(), survey)
		}
	}
	return nil
}

func (c *console) printSurvey(seed string, s wayback.Survey) {
	payloads := fmt.Sprintf("%d content, %d media, %d style", s.Payloads[layout.Content], s.Payloads[layout.Media], s.Payloads[layout.Style])
	if unknown := s.Payloads[wayback.Unknown]; unknown > 0 {
		payloads += fmt.Sprintf(", %d of unknown type", unknown)
	}
	captures := count(s.Captures, "capture")
	if s.Capped {
		captures += " (the cap)"
	}
	if s.Stored > 0 {
		captures += fmt.Sprintf(", %s stored already", humanize.Comma(int64(s.Stored)))
	}
	c.result("dry_run", struct {
		Seed string `json:"seed"`
		wayback.Survey
	}{seed, s}, fmt.Sprintf("%s: %s, %s to download (%s), in about %s", seed, captures, count(s.Requests, "distinct payload"), payloads, roughly(float64(s.Seconds))))
}
