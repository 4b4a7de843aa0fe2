package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"time"

	"golang.org/x/net/http/httpguts"

	"sitewarc/archive/layout"
	"sitewarc/archive/site"
	"sitewarc/fetch"
	"sitewarc/fetch/polite"
	"sitewarc/fetch/scope"
	"sitewarc/fetch/wire"
)

// The groups here are embedded by the commands that fetch, so that the same idea
// has the same flag in each.

// fetchFlags say how requests are made and a run is shown.
type fetchFlags struct {
	Workers          positive `default:"6" placeholder:"N" help:"Requests at once (default: ${default})."`
	Timeout          seconds  `default:"30" placeholder:"SECONDS" help:"How long a server may stay silent (default: ${default})."`
	Retries          whole    `default:"4" placeholder:"N" help:"Attempts after the first (default: ${default})."`
	RetryBackoff     float64  `default:"1.8" placeholder:"X" help:"Base, in seconds, of the growing wait between attempts (default: ${default})."`
	Rate             *float64 `placeholder:"N" help:"Requests a second, or 0 for no limit (default: what the host tolerates)."`
	UserAgent        string   `placeholder:"TEXT" help:"Send exactly this User-Agent."`
	Contact          string   `placeholder:"EMAIL" help:"Add your e-mail address or URL to the User-Agent."`
	RetryFailed      bool     `help:"Try earlier failures again."`
	Resume           bool     `negatable:"" default:"true" help:"Go on from the last run. --no-resume forgets cursors and failures, but nothing stored."`
	ProgressEvery    positive `default:"200" placeholder:"N" help:"Print a detailed line every N attempts (default: ${default})."`
	ProgressInterval seconds  `default:"10" placeholder:"SECONDS" help:"Print a heartbeat this often (default: ${default})."`
}

func (f *fetchFlags) check() error {
	switch {
	case f.RetryBackoff < 1 || math.IsNaN(f.RetryBackoff):
		return errors.New("--retry-backoff must be 1.0 or more")
	case f.Rate != nil && (*f.Rate < 0 || math.IsNaN(*f.Rate) || (*f.Rate > 0 && *f.Rate < 1e-5)):
		return errors.New("--rate must be a number of requests a second, or 0 for no limit")
	case !httpguts.ValidHeaderFieldValue(f.UserAgent + f.Contact):
		return errors.New("--user-agent and --contact cannot hold line breaks or control characters")
	}
	return wire.CheckProxyEnv(os.Getenv)
}

// client returns the one client of a run. The caller closes its idle connections.
func (f *fetchFlags) client(a *app) *polite.Client {
	agent := software
	if f.Contact != "" {
		agent += " (" + f.Contact + ")"
	}
	return &polite.Client{
		Transport: &wire.Transport{Dial: a.Dial, Resolve: a.Resolve, Proxy: wire.ProxyFromEnv(os.Getenv)},
		UserAgent: cmp.Or(f.UserAgent, agent),
		Timeout:   time.Duration(f.Timeout), Retries: int(f.Retries), Backoff: f.RetryBackoff,
		OnPause: a.notice,
	}
}

func (f *fetchFlags) options() fetch.Options {
	return fetch.Options{Workers: int(f.Workers), RetryFailed: f.RetryFailed, Restart: !f.Resume}
}

// siteFlags say how a site directory is written.
type siteFlags struct {
	WARCSize byteSize `name:"warc-size" default:"1GB" placeholder:"SIZE" help:"Start a new WARC at this size (default: ${default})."`
	Tree     *bool    `negatable:"" help:"Keep a .body and a .meta.json file for each capture. The site remembers this; a fetched one starts with it on."`
}

func (f *siteFlags) options(a *app) site.Options {
	return site.Options{Software: software, WARCSize: int64(f.WARCSize), Tree: f.Tree, DeferIndexing: true, FS: a.FS}
}

// scopeFlags say which URLs are wanted.
type scopeFlags struct {
	Seed        []string            `sep:"none" placeholder:"URL" help:"URL prefix to save. Repeatable."`
	SeedsFile   string              `placeholder:"FILE" help:"Read seeds from a file, one a line, or from - for standard input."`
	Subdomains  bool                `help:"Also take the seed's subdomains."`
	QueryEquals queryPairs          `placeholder:"KEY=VALUE" help:"Only URLs whose query has this pair. Repeatable; all must hold."`
	Include     patterns            `placeholder:"RE" help:"Only URLs that match. Repeatable."`
	Exclude     patterns            `placeholder:"RE" help:"No URLs that match. Repeatable."`
	Collections []layout.Collection `placeholder:"LIST" help:"Only these of content, media and style."`
}

// seedGroup is the seeds that share a site directory.
type seedGroup struct {
	id      string
	filters []scope.Filter
}

// groups returns the seeds in the order given, each once.
func (f *scopeFlags) groups(a *app) ([]*seedGroup, error) {
	seeds, err := f.seeds(a)
	if err != nil {
		return nil, err
	}
	var groups []*seedGroup
	byID, seen := map[string]*seedGroup{}, map[string]bool{}
	for _, seed := range seeds {
		filter := scope.Filter{Seed: seed, Subdomains: f.Subdomains, Query: f.QueryEquals, Include: f.Include, Exclude: f.Exclude}
		if seen[filter.Key()] {
			continue
		}
		seen[filter.Key()] = true
		id := layout.SiteID(seed.URL)
		if byID[id] == nil {
			byID[id] = &seedGroup{id: id}
			groups = append(groups, byID[id])
		}
		byID[id].filters = append(byID[id].filters, filter)
	}
	return groups, nil
}

func (f *scopeFlags) seeds(a *app) ([]scope.Seed, error) {
	var seeds []scope.Seed
	for _, text := range f.Seed {
		seed, err := scope.ParseSeed(text)
		if err != nil {
			return nil, fmt.Errorf("--seed: %w", err)
		}
		seeds = append(seeds, seed)
	}
	if f.SeedsFile == "" {
		if len(seeds) == 0 {
			return nil, errors.New("name the site to save with --seed URL or --seeds-file FILE")
		}
		return seeds, nil
	}
	file, err := a.openInput(f.SeedsFile)
	if err != nil {
		return nil, fmt.Errorf("--seeds-file: %w", err)
	}
	defer file.Close()
	listed, err := scope.ReadSeeds(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.SeedsFile, err)
	}
	return append(seeds, listed...), nil
}

// openInput opens a file, or standard input for "-".
func (a *app) openInput(path string) (io.ReadCloser, error) {
	if path == "-" {
		return io.NopCloser(a.Stdin), nil
	}
	return os.Open(path)
}
