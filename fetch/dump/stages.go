package dump

import (
	"slices"

	"sitewarc/archive/capture"
	"sitewarc/archive/site"
	"sitewarc/fetch"
)

// Stage is work that can be done side by side.
type Stage = []fetch.Task[*capture.Entry]

// Stages returns the work of dumping some scopes from some archives into a site:
//
//  1. The archives that can list a scope do so, side by side.
//  2. Those that answer only for known URLs are asked about the URLs that turned up.
//  3. Each archive is asked for the captures that failed at the others.
//  4. If wanted, requisites are sought at one archive after another.
func Stages(archives []*Archive, scopes []Options, requisites bool, s *site.Site) []Stage {
	var listing, known, recovery Stage
	lookups := make([]Stage, len(archives))
	for _, opts := range scopes {
		dumps := make([]*Dump, len(archives))
		for i, archive := range archives {
			dumps[i] = newDump(archive, opts, s)
		}
		for i, d := range dumps {
			d.peers = slices.Delete(slices.Clone(dumps), i, i+1)
			if d.archive.KnownURLsOnly {
				known = append(known, d.task(d))
			} else {
				listing = append(listing, d.task(d))
			}
			if len(d.peers) > 0 {
				recovery = append(recovery, d.task(Recovery{d}))
			}
			if requisites {
				lookups[i] = append(lookups[i], d.task(Requisites{d}))
			}
		}
	}
	// A style sheet from a later archive may need what only an earlier one has.
	return slices.Concat([]Stage{listing, known, recovery}, lookups, lookups[:len(lookups)-1])
}

func (d *Dump) task(source fetch.Source[*capture.Entry]) fetch.Task[*capture.Entry] {
	return fetch.Task[*capture.Entry]{Source: source, Provider: d.archive.Name}
}
