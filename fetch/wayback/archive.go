// Package wayback is the source that takes a site's history from a web archive:
// the Wayback Machine, or one that runs pywb.
//
// A [Dump] lists captures through the archive's CDX API and downloads them through
// its id_ replay. [Dump.Requisites] then gets what the stored pages need to render.
package wayback

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"sitewarc/archive/record"
	"sitewarc/archive/weburl"
	"sitewarc/fetch/polite"
	"sitewarc/fetch/scope"
	"sitewarc/fetch/wire"
)

// sourceName marks the records of this source.
const sourceName = "wayback"

// The Wayback Machine's limits, less the fifth that its staff ask clients to leave.
const (
	DefaultRate       = 8.0 // replay requests a second
	listingsPerMinute = 24
	newConnections    = 10 // a minute
)

// API is the dialect that an archive speaks.
type API string

// The dialects.
const (
	Wayback API = "wayback"
	Pywb    API = "pywb"
)

// Archive is a web archive, and the limits that we keep to there.
type Archive struct {
	client      *polite.Client
	base        string // without credentials or a final slash
	api         API
	header      record.Fields
	replay, cdx polite.Service
}

// NewArchive returns the archive at source. A rate, if not nil, replaces the
// default for replay requests, 0 meaning no limit. A lower one shrinks the other
// limits in proportion, so that runs side by side can share them all.
func NewArchive(client *polite.Client, source string, api API, rate *float64) (*Archive, error) {
	seed, err := scope.ParseSeed(source)
	if err == nil && (seed.Query != "" || !strings.Contains(source, "://")) {
		err = errors.New("write it as https://host or https://host/collection")
	}
	if err != nil {
		return nil, err
	}
	a := &Archive{
		client: client, base: strings.TrimRight(seed.String(), "/"), api: api,
		replay: polite.Service{Name: "replay"}, cdx: polite.Service{Name: "cdx", Slowness: 4},
	}
	if seed.Credentials != nil {
		a.header.Add("Authorization", wire.BasicAuth(seed.Credentials))
	}
	if !polite.IsLoopback(a.base) {
		share := 1.0
		if rate != nil && *rate > 0 {
			share = min(1, *rate/DefaultRate)
		}
		a.replay.Rate, a.cdx.Rate = DefaultRate, share*listingsPerMinute/60
		if api == Wayback {
			a.replay.Connections = max(2, int(share*newConnections))
			a.cdx.Connections = a.replay.Connections
		}
	}
	if rate != nil {
		a.replay.Rate = *rate
	}
	return a, nil
}

var strayPercent = regexp.MustCompile(`%([0-9A-Fa-f]{2})?`)

// replayURL asks for url with the bytes that it has: only what cannot be sent is escaped.
func (a *Archive) replayURL(timestamp, url string) string {
	url = weburl.TargetURI(url)
	if strings.Contains(url, "%") {
		url = strayPercent.ReplaceAllStringFunc(url, func(escape string) string {
			if escape == "%" {
				return "%25"
			}
			return escape
		})
	}
	if a.api == Pywb {
		return fmt.Sprintf("%s/%sid_/%s", a.base, timestamp, url)
	}
	return fmt.Sprintf("%s/web/%sid_/%s", a.base, timestamp, url)
}

// get asks replay for a URL at a time, and follows no redirect.
func (a *Archive) get(ctx context.Context, timestamp, url string) (*reply, error) {
	// Wayback compresses whatever it may; pywb decodes whatever it must.
	accept := "identity"
	if a.api == Pywb {
		accept = "gzip, deflate, br, zstd"
	}
	req := polite.Request{
		URL: a.replayURL(timestamp, url), Header: a.headerAccepting(accept), Service: a.replay,
		Relayed: func(head *record.HTTPHead) bool { return head.Fields.Get("Memento-Datetime") != "" },
		Notice:  explainNotice,
	}
	resp, err := a.client.Get(ctx, req)
	if err != nil {
		return nil, err
	}
	return newReply(resp, a.api), nil
}

func (a *Archive) headerAccepting(codings string) record.Fields {
	return append(record.Fields{{Name: "Accept", Value: "*/*"}, {Name: "Accept-Encoding", Value: codings}}, a.header...)
}
