// Package archives puts a [dump.Archive] together from its name or its addresses, with
// the limits that are to be kept there.
package archives

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"sitewarc/fetch/commoncrawl"
	"sitewarc/fetch/dump"
	"sitewarc/fetch/memento"
	"sitewarc/fetch/polite"
	"sitewarc/fetch/scope"
	"sitewarc/fetch/wayback"
	"sitewarc/fetch/wire"
)

// API is the way in which an archive lists its captures.
type API string

// The APIs, and what [Address.URL] is for each.
const (
	Wayback     API = "wayback"     // the host
	Pywb        API = "pywb"        // the collection
	CDX         API = "cdx"         // any CDX server's own address
	Memento     API = "memento"     // the collection
	CommonCrawl API = "commoncrawl" // the index server
)

// Address says where an archive is. Its URLs may hold a user and a password.
type Address struct {
	API API
	URL string
	// Replay is what comes before <timestamp>id_/<url>. [CDX] needs it. If another API
	// has it, URL is the whole address of the index, or of the TimeMaps.
	Replay string
	Files  string // where [CommonCrawl]'s files are
}

// Options are the settings of an archive.
type Options struct {
	// Rate, if not nil, replaces the default for downloads, 0 meaning no limit. A lower
	// one shrinks the other limits in proportion, so that runs side by side can share them.
	Rate     *float64
	PageSize int // rows to ask for at once, where the API has a say in that
}

// Open returns the archive at an address. It makes no request.
func Open(client *polite.Client, at Address, opts Options) (*dump.Archive, error) {
	index, err := serverAt(client, at.URL)
	if err != nil {
		return nil, err
	}
	content, err := serverAt(client, cmp.Or(at.Replay, at.Files, at.URL))
	if err != nil {
		return nil, err
	}
	known := knownAt(index.URL)
	index.Service, content.Service = known.services(index.URL, content.URL, opts.Rate)
	a := &dump.Archive{Name: index.URL, Key: fmt.Sprint(at.API, " ", index.URL), Rate: cmp.Or(content.Service.Rate, known.rate)}
	if known.URL == index.URL {
		a.Name = known.name
	}
	if polite.IsLoopback(content.URL) {
		a.Rate = cmp.Or(content.Service.Rate, knownAt("https://web.archive.org").rate)
	}
	if at.Replay == "" {
		index.URL += map[API]string{Wayback: "/cdx/search/cdx", Pywb: "/cdx", Memento: "/timemap/link"}[at.API]
		content.URL += map[API]string{Wayback: "/web"}[at.API]
	}

	a.Retriever = wayback.Replay{Server: content, Pywb: at.API != Wayback && !known.waybackReplay}
	switch at.API {
	case Wayback:
		a.Lister = wayback.NewIndex(index, opts.PageSize)
	case Pywb, CDX:
		a.Lister = wayback.PywbIndex{Server: index, Basic: at.API == CDX}
	case Memento:
		a.Lister, a.KnownURLsOnly = memento.TimeMaps{Server: index}, true
	case CommonCrawl:
		a.Lister, a.Retriever = &commoncrawl.Index{Server: index}, commoncrawl.Files{Server: content}
		a.Unsorted, a.NeedsRow = true, true
	}
	return a, nil
}

func serverAt(client *polite.Client, url string) (dump.Server, error) {
	parsed, err := scope.ParseSeed(url)
	if err == nil && (parsed.Query != "" || !strings.Contains(url, "://")) {
		err = errors.New("write an address as https://host or https://host/path, with no query")
	}
	if err != nil {
		return dump.Server{}, err
	}
	server := dump.Server{Client: client, URL: strings.TrimRight(parsed.String(), "/")}
	if parsed.Credentials != nil {
		server.Header.Add("Authorization", wire.BasicAuth(parsed.Credentials))
	}
	return server, nil
}

// services returns the limits for listing and for downloads. This machine has none,
// unless a rate is given.
func (n named) services(indexURL, contentURL string, rate *float64) (listing, downloads polite.Service) {
	listing, downloads = polite.Service{Name: "index", Slowness: 4}, polite.Service{Name: "content"}
	share := 1.0
	if rate != nil && *rate > 0 {
		share = min(1, *rate/n.rate)
	}
	if !polite.IsLoopback(indexURL) {
		listing.Rate = share * cmp.Or(n.listingRate, n.rate)
	}
	if !polite.IsLoopback(contentURL) {
		downloads.Rate = n.rate
	}
	if rate != nil {
		downloads.Rate = *rate
	}
	if n.connections > 0 {
		listing.Connections = max(2, int(share*float64(n.connections)))
		downloads.Connections = listing.Connections
	}
	if n.listingRate == 0 && listing.Rate > 0 {
		listing.Budget = polite.NewBudget(downloads.Rate)
		downloads.Budget = listing.Budget
	}
	return listing, downloads
}
