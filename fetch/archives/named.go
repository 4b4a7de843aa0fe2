package archives

import (
	"slices"
	"strings"

	"sitewarc/archive/weburl"
)

// named is an archive that can be given by its name.
type named struct {
	Address
	name string
	// Requests a second that it tolerates, for downloads and for listing. Where the
	// second is 0, the first is for both together.
	rate, listingRate float64
	connections       int  // new ones a minute; 0 for no limit
	waybackReplay     bool // its replay is the Wayback Machine's kind, whatever its index is
}

// unknownRate is for an archive that has published no limit.
const unknownRate = 1.0

// Default is the name of the archive to use when none is given.
const Default = "wayback"

func namedArchives() []named {
	return []named{
		// Its limits, less the fifth that its staff ask clients to leave.
		{name: Default, Address: Address{API: Wayback, URL: "https://web.archive.org"}, rate: 8, listingRate: 24.0 / 60, connections: 10},
		{
			name: "commoncrawl", rate: 1 / 0.55, listingRate: 1,
			Address: Address{API: CommonCrawl, URL: "https://index.commoncrawl.org", Files: "https://data.commoncrawl.org"},
		},
		// It blocks networks that pass 1,000 requests in 180 seconds.
		{name: "arquivo", Address: Address{API: Pywb, URL: "https://arquivo.pt/wayback"}, rate: 4},
		{name: "archive-it", Address: archiveIt("all"), rate: unknownRate, waybackReplay: true},
		{name: "loc", Address: Address{API: Memento, URL: "https://webarchive.loc.gov/all"}, rate: unknownRate, waybackReplay: true},
		{name: "ukwa", Address: Address{API: Pywb, URL: "https://www.webarchive.org.uk/wayback/archive"}, rate: unknownRate},
		{name: "ukgwa", Address: Address{API: Pywb, URL: "https://webarchive.nationalarchives.gov.uk/ukgwa"}, rate: unknownRate},
		{name: "awa", Address: Address{API: Pywb, URL: "https://web.archive.org.au/awa"}, rate: unknownRate},
		{name: "nzwa", Address: Address{API: Pywb, URL: "https://ndhadeliver.natlib.govt.nz/webarchive"}, rate: unknownRate},
	}
}

func archiveIt(collection string) Address {
	base := "https://wayback.archive-it.org/" + collection
	return Address{API: CDX, URL: base + "/timemap/cdx", Replay: base}
}

// Names returns the names that [Named] knows.
func Names() (names []string) {
	for _, archive := range namedArchives() {
		names = append(names, archive.name)
	}
	return names
}

// Named returns the address of an archive by its name. One collection of Archive-It is
// "archive-it:" and its number.
func Named(name string) (Address, bool) {
	name = strings.ToLower(name)
	if number, ok := strings.CutPrefix(name, "archive-it:"); ok && number != "" && strings.Trim(number, "0123456789") == "" {
		return archiveIt(number), true
	}
	all := namedArchives()
	i := slices.IndexFunc(all, func(archive named) bool { return archive.name == name || hostOf(archive.URL) == name })
	if i < 0 {
		return Address{}, false
	}
	return all[i].Address, true
}

// knownAt returns what is known of the archive on a URL's host, however it was given.
func knownAt(url string) named {
	for _, archive := range namedArchives() {
		if hostOf(archive.URL) == hostOf(url) {
			return archive
		}
	}
	return named{rate: unknownRate}
}

func hostOf(url string) string {
	u, _ := weburl.Split(url)
	return u.Host
}
