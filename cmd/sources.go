package cmd

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"sitewarc/fetch/archives"
	"sitewarc/fetch/dump"
	"sitewarc/fetch/polite"
	"sitewarc/fetch/wayback"
)

// sourceFlags say which archives a dump takes from.
type sourceFlags struct {
	Source      []string       `sep:"none" env:"SITEWARC_SOURCE" placeholder:"NAME|URL" help:"wayback (default), commoncrawl, arquivo, archive-it, loc, ukwa, ukgwa, awa, nzwa or an address. Repeatable."`
	API         []archives.API `name:"source-api" enum:"wayback,pywb,cdx,memento,commoncrawl" placeholder:"API" help:"What each address speaks: wayback (default), pywb, cdx, memento or commoncrawl."`
	Replay      []string       `name:"source-replay" sep:"none" placeholder:"URL" help:"Replay prefix of a source that is a CDX index."`
	Files       []string       `name:"source-files" sep:"none" placeholder:"URL" help:"Where a commoncrawl mirror has its WARC files."`
	CDXPageSize positive       `name:"cdx-page-size" default:"5000" placeholder:"N" help:"Rows to list at once (default: ${default})."`
}

// open returns the archives in the order given, each once.
func (f *sourceFlags) open(client *polite.Client, rate *float64) ([]*dump.Archive, error) {
	addresses, err := f.addresses()
	if err != nil {
		return nil, err
	}
	var opened []*dump.Archive
	for _, address := range addresses {
		archive, err := archives.Open(client, address, archives.Options{Rate: rate, PageSize: int(f.CDXPageSize)})
		if err != nil {
			return nil, fmt.Errorf("--source: %w", err)
		}
		if !slices.ContainsFunc(opened, func(other *dump.Archive) bool { return other.Key == archive.Key }) {
			opened = append(opened, archive)
		}
	}
	return opened, nil
}

func (f *sourceFlags) addresses() ([]archives.Address, error) {
	sources := f.Source
	if len(sources) == 0 {
		sources = []string{archives.Default}
	}
	addresses := make([]archives.Address, len(sources))
	var unnamed []*archives.Address
	for i, source := range sources {
		var named bool
		addresses[i], named = archives.Named(source)
		switch {
		case named:
		case strings.Contains(source, "://"):
			addresses[i].URL, unnamed = source, append(unnamed, &addresses[i])
		default:
			return nil, fmt.Errorf("--source: write it as https://host or https://host/collection, or as one of %s",
				strings.Join(archives.Names(), ", "))
		}
	}
	return addresses, f.describe(unnamed)
}

// describe gives the sources that are addresses their APIs, replay prefixes and files, in order.
func (f *sourceFlags) describe(addresses []*archives.Address) error {
	apis, replay, files := f.API, f.Replay, f.Files
	switch {
	case len(addresses) == 0 && slices.ContainsFunc(apis, func(api archives.API) bool { return api != archives.Wayback }):
		return errors.New("--source-api describes a --source that is an address; an archive with a name needs none")
	case len(apis) > 1 && len(apis) != len(addresses):
		return errors.New("give --source-api once, or once for each --source that is an address")
	case len(apis) == 0 && len(files) > 0:
		apis = []archives.API{archives.CommonCrawl}
	case len(apis) == 0 && len(replay) > 0:
		apis = []archives.API{archives.CDX}
	case len(apis) == 0:
		apis = []archives.API{archives.Wayback}
	}
	replayForEach := len(replay) == len(addresses)
	for i, address := range addresses {
		address.API = apis[min(i, len(apis)-1)]
		switch {
		case address.API == archives.CommonCrawl && len(files) == 0:
			return errors.New("each commoncrawl mirror needs a --source-files, the address of its WARC files")
		case address.API == archives.CommonCrawl:
			address.Files, files = files[0], files[1:]
		case address.API == archives.CDX && len(replay) == 0:
			return errors.New("each cdx archive needs a --source-replay, the part of its addresses before <timestamp>id_/")
		case address.API == archives.CDX, replayForEach:
			address.Replay, replay = replay[0], replay[1:]
		}
	}
	if len(replay)+len(files) > 0 {
		return errors.New("a --source-replay or --source-files is left over: it goes with a --source that is an address")
	}
	return nil
}

// withArchiveAdvice adds to each of a run's errors the flag that may help.
func withArchiveAdvice(err error) error {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		var errs []error
		for _, err := range joined.Unwrap() {
			errs = append(errs, withArchiveAdvice(err))
		}
		return errors.Join(errs...)
	}
	for cause, advice := range map[error]string{
		dump.ErrNotAnArchive:   "check --source and --source-api",
		dump.ErrRedirected:     "give the archive's own address as --source",
		dump.ErrReplyTooLarge:  "if its listing does end, a lower --cdx-page-size or a deeper seed may help",
		wayback.ErrRepeatedKey: "try again later, or with another --cdx-page-size",
		wayback.ErrKeyRefused:  "--no-resume lists again from the start",
		wayback.ErrListingCut:  "dump it in parts, with --from and --to or deeper seeds",
	} {
		if errors.Is(err, cause) {
			return fmt.Errorf("%w; %s", err, advice)
		}
	}
	return err
}
