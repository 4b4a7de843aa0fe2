package cmd

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"sitewarc/archive/layout"
	"sitewarc/fetch/scope"
)

// scopeFlags say which URLs are wanted. A site remembers only its own seeds, so the
// flags that give them are not remembered as they stand.
type scopeFlags struct {
	Arguments []string `arg:"" optional:"" name:"seed" help:"URL prefix to save, such as example.com/blog/."`

	Seed      []string `remember:"skip" sep:"none" placeholder:"URL" help:"A seed, given as a flag. Repeatable."`
	SeedsFile string   `remember:"skip" placeholder:"FILE" help:"Read seeds from a file, or - for standard input."`
	URLsFile  string   `remember:"path" name:"urls-file" placeholder:"FILE" help:"Save exactly these URLs and their requisites."`
	Into      string   `placeholder:"SITE" help:"Put everything in this one site directory."`

	Subdomains  bool                `help:"Also take the seed's subdomains."`
	QueryEquals queryPairs          `placeholder:"KEY=VALUE" help:"Only URLs with this in their query. Repeatable."`
	Include     patterns            `placeholder:"RE" help:"Only URLs that match. Repeatable."`
	Exclude     patterns            `placeholder:"RE" help:"No URLs that match. Repeatable."`
	Collections []layout.Collection `placeholder:"LIST" help:"Only these of content, media and style."`
}

// seedGroup is what goes into one site directory: seeds, or else single URLs.
type seedGroup struct {
	id         string   // the name of a new site directory under an output root
	into       string   // the site directory, if the user named it
	identities []string // see [siteIdentity]

	// filters has one for each seed. With urls, it has one for each of their hosts.
	filters []scope.Filter
	urls    []scope.Seed
}

// siteIdentity is what the site of a seed is found by, whatever its directory is called.
func siteIdentity(seed scope.Seed) string {
	seed.Host = strings.TrimPrefix(seed.Host, "www.")
	return layout.SiteID(seed.URL)
}

// groups returns the seeds in the order given, each once.
func (f *scopeFlags) groups(a *app) ([]*seedGroup, error) {
	seeds, err := f.seeds(a)
	if err != nil {
		return nil, err
	}
	var groups []*seedGroup
	bySite, seen := map[string]*seedGroup{}, map[string]bool{}
	for _, seed := range seeds {
		filter := scope.Filter{Seed: seed, Subdomains: f.Subdomains, Query: f.QueryEquals, Include: f.Include, Exclude: f.Exclude}
		if f.URLsFile != "" {
			filter.Seed.Path, filter.Seed.Query = "/", ""
		}
		identity := siteIdentity(filter.Seed)
		key := identity
		if f.Into != "" {
			key = ""
		}
		group := bySite[key]
		if group == nil {
			group = &seedGroup{id: layout.SiteID(filter.Seed.URL), into: f.Into}
			bySite[key], groups = group, append(groups, group)
		}
		if f.URLsFile != "" {
			group.urls = append(group.urls, seed)
		}
		if seen[filter.Key()] {
			continue
		}
		seen[filter.Key()] = true
		group.filters = append(group.filters, filter)
		// A few URLs that are put in some site do not make it their host's.
		if (f.URLsFile == "" || f.Into == "") && !slices.Contains(group.identities, identity) {
			group.identities = append(group.identities, identity)
		}
	}
	return groups, nil
}

// urlsUnder returns the group's URLs that one of its filters takes, or nil if it has seeds.
func (g *seedGroup) urlsUnder(filter scope.Filter) (urls []string) {
	if g.urls != nil {
		urls = []string{}
	}
	for _, url := range g.urls {
		if filter.Matches(url.String()) {
			urls = append(urls, url.String())
		}
	}
	return urls
}

// seedFlags returns the group's seeds as flags of a command that has the known ones.
func (g *seedGroup) seedFlags(known []*kong.Flag) (flags []givenFlag) {
	if g.urls != nil {
		return nil
	}
	for _, filter := range g.filters {
		url := filter.Seed.URL
		if filter.Seed.Credentials != nil {
			url.User = filter.Seed.Credentials.String() + "@"
		}
		flag, _ := findFlag(known, "--seed")
		flag.value = url.String()
		if filter.Seed.Bare && url.User == "" {
			flag.value = strings.TrimPrefix(flag.value, "http://")
		}
		flags = append(flags, flag)
	}
	return flags
}

// seeds returns the seeds, or else the URLs of --urls-file.
func (f *scopeFlags) seeds(a *app) ([]scope.Seed, error) {
	for _, word := range f.Arguments {
		if word != "localhost" && !strings.ContainsAny(word, ".:") {
			return nil, fmt.Errorf("%.80q is no command, and no URL of a site (see `sitewarc --help`)", word[strings.LastIndexByte(word, '@')+1:])
		}
	}
	typed := slices.Concat(f.Arguments, f.Seed)
	switch {
	case f.URLsFile != "" && (len(typed) > 0 || f.SeedsFile != "" || f.Subdomains):
		return nil, errors.New("--urls-file takes exactly its URLs, so it goes with no seed and no --subdomains")
	case f.URLsFile != "" && a.repeating != nil:
		return parseSeeds("--urls-file", a.repeating.URLs)
	case f.URLsFile != "":
		return a.readSeeds("--urls-file", f.URLsFile)
	case f.SeedsFile == "" && len(typed) == 0:
		return nil, errors.New("name the site to save with --seed URL or --seeds-file FILE")
	}
	seeds, err := parseSeeds("--seed", typed)
	if err != nil || f.SeedsFile == "" {
		return seeds, err
	}
	listed, err := a.readSeeds("--seeds-file", f.SeedsFile)
	return append(seeds, listed...), err
}

func parseSeeds(flag string, texts []string) (seeds []scope.Seed, err error) {
	for _, text := range texts {
		seed, err := scope.ParseSeed(text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", flag, err)
		}
		seeds = append(seeds, seed)
	}
	return seeds, nil
}

func (a *app) readSeeds(flag, path string) ([]scope.Seed, error) {
	file, err := a.openInput(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	defer file.Close()
	seeds, err := scope.ReadSeeds(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return seeds, nil
}

// openInput opens a file, or standard input for "-".
func (a *app) openInput(path string) (io.ReadCloser, error) {
	if path == "-" {
		return io.NopCloser(a.Stdin), nil
	}
	return os.Open(path)
}
