package mediawiki

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"sitewarc/archive/weburl"
	"sitewarc/fetch/polite"
	"sitewarc/fetch/scope"
)

// ErrNoSiteMatrix says that an API gives no usable list of its farm's wikis.
var ErrNoSiteMatrix = errors.New("the wikis cannot be listed")

// Site is one wiki of a farm.
type Site struct {
	Seed    scope.Seed // its API, or any of its pages
	Private bool
	// listedByFarm is set if only a remote site matrix names this host. It must then be public.
	listedByFarm bool
	wiki         *Wiki // set by [Client.Locate]
}

// API returns the URL that identifies the wiki: its api.php, once that is known.
func (s Site) API() weburl.URL {
	if s.wiki != nil {
		return s.wiki.API()
	}
	return s.Seed.URL
}

// Locate finds the API of a site that was named by its host or by one of its pages.
func (c *Client) Locate(ctx context.Context, site Site, opts Options) (_ Site, err error) {
	if !isAPI(site.Seed) {
		site.wiki, err = c.OpenSite(ctx, site, opts)
	}
	return site, err
}

// OpenSite is [Client.Open] for a wiki of a farm. A site matrix cannot lead it into a
// private network.
func (c *Client) OpenSite(ctx context.Context, site Site, opts Options) (*Wiki, error) {
	switch {
	case site.Private:
		return nil, ErrPrivate
	case site.wiki != nil:
		return site.wiki, nil
	}
	opts.listedByFarm = site.listedByFarm
	return c.Open(ctx, site.Seed, opts)
}

type matrixSite struct {
	URL     string
	Private flag
}

// siteMatrix is the sites in a reply, whose object mixes a count, numbered languages
// and a list of special sites.
type siteMatrix []matrixSite

func (m *siteMatrix) UnmarshalJSON(data []byte) error {
	var entries map[string]jsontext.Value
	err := unmarshal(data, &entries)
	for key, entry := range entries {
		var language struct{ Site []matrixSite }
		switch key {
		case "count":
		case "specials":
			err = cmp.Or(err, unmarshal(entry, &language.Site))
		default:
			err = cmp.Or(err, unmarshal(entry, &language))
		}
		*m = append(*m, language.Site...)
	}
	return err
}

// Sites returns the wikis that the SiteMatrix extension lists at an API, by URL.
func (c *Client) Sites(ctx context.Context, seed scope.Seed, opts Options) ([]Site, error) {
	a := newAPI(c.requester(seed, opts), withoutQuery(seed.String()))
	matrix, err := a.siteMatrix(ctx)
	if e, ok := errors.AsType[*apiError](err); ok && (e.Code == "badvalue" || e.Code == "unknown_action") {
		err = fmt.Errorf("%w: it lacks the SiteMatrix extension", ErrNoSiteMatrix)
	}
	if err == nil && len(matrix) == 0 {
		err = errors.New("its site matrix lists no wiki")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", a.url, err)
	}
	slices.SortFunc(matrix, func(a, b matrixSite) int { return cmp.Compare(a.URL, b.URL) })
	var sites []Site
	for _, listed := range matrix {
		site := Site{Private: bool(listed.Private)}
		resolved, err := weburl.Resolve(a.url, listed.URL)
		if err == nil {
			site.Seed, err = scope.ParseSeed(resolved)
		}
		if err != nil || listed.URL == "" {
			return nil, fmt.Errorf("%s: %w: its site matrix lists %.200q, which is no URL", a.url, ErrNoSiteMatrix, listed.URL)
		}
		if site.Seed.Path == "/" {
			site.Seed.Path = seed.Path // a farm's wikis are laid out alike
		}
		if origin(resolved) == origin(a.url) {
			site.Seed.Credentials = seed.Credentials
		}
		site.listedByFarm = site.Seed.Host != seed.Host && !polite.IsLoopback(a.url)
		sites = append(sites, site)
	}
	return sites, nil
}

func (a api) siteMatrix(ctx context.Context) (all siteMatrix, err error) {
	type reply struct{ SiteMatrix siteMatrix }
	for r, err := range replies[reply](ctx, a, url.Values{"action": {"sitematrix"}, "smlimit": {"max"}}) {
		if err != nil {
			return nil, err
		}
		all = append(all, r.SiteMatrix...)
	}
	return all, nil
}
