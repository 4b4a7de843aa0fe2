package archives

import (
	"testing"

	"sitewarc/fetch/dump"
)

// These addresses are only compared. Nothing is asked of them.
func TestNamedArchivesHaveTheirAddresses(t *testing.T) {
	row := dump.Row{URL: "http://x.example/", Timestamp: "20100101000000", Where: "a.warc.gz 1 2"}
	const capture = "/20100101000000id_/http://x.example/"
	for name, want := range map[string]string{
		"wayback":         "https://web.archive.org/web" + capture,
		"commoncrawl":     "https://data.commoncrawl.org/a.warc.gz?offset=1&length=2",
		"Arquivo.pt":      "https://arquivo.pt/wayback" + capture,
		"archive-it":      "https://wayback.archive-it.org/all" + capture,
		"archive-it:1068": "https://wayback.archive-it.org/1068" + capture,
		"loc":             "https://webarchive.loc.gov/all" + capture,
		"ukwa":            "https://www.webarchive.org.uk/wayback/archive" + capture,
		"ukgwa":           "https://webarchive.nationalarchives.gov.uk/ukgwa" + capture,
		"awa":             "https://web.archive.org.au/awa" + capture,
		"nzwa":            "https://ndhadeliver.natlib.govt.nz/webarchive" + capture,
	} {
		address, _ := Named(name)
		archive, err := Open(nil, address, Options{})
		if err != nil || archive.SourceURI(row) != want {
			t.Errorf("%s: %+v, %v", name, archive, err)
		}
	}
}

// A site's listings are stored under this key.
func TestTheDefaultArchiveKeepsItsKey(t *testing.T) {
	address, _ := Named(Default)
	if archive, _ := Open(nil, address, Options{}); archive.Key != "wayback https://web.archive.org" {
		t.Error(archive.Key)
	}
}
