// Package wayback speaks to archives that list their captures through a CDX server and
// serve them through id_ replay: the Wayback Machine, pywb and their like.
//
// [Index] and [PywbIndex] are the two kinds of [dump.Lister], and [Replay] is the
// [dump.Retriever].
package wayback

import (
	"context"
	"regexp"
	"strings"

	"sitewarc/archive/record"
	"sitewarc/archive/weburl"
	"sitewarc/fetch/dump"
)

// Replay serves a capture at <server>/<timestamp>id_/<url>.
type Replay struct {
	Server dump.Server
	// Pywb says that it treats headers and codings as pywb does, and not as the
	// Wayback Machine does.
	Pywb bool
}

var strayPercent = regexp.MustCompile(`%([0-9A-Fa-f]{2})?`)

// SourceURI implements [dump.Retriever]. It keeps the URL's bytes, and escapes only
// what cannot be sent.
func (p Replay) SourceURI(r dump.Row) string {
	url := weburl.TargetURI(r.URL)
	if strings.Contains(url, "%") {
		url = strayPercent.ReplaceAllStringFunc(url, func(escape string) string {
			if escape == "%" {
				return "%25"
			}
			return escape
		})
	}
	return p.Server.URL + "/" + r.Timestamp + "id_/" + url
}

// Get implements [dump.Retriever].
func (p Replay) Get(ctx context.Context, r dump.Row) (*dump.Reply, error) {
	// Wayback compresses whatever it may, and pywb decodes whatever is not accepted.
	accept := "identity"
	if p.Pywb {
		accept = "gzip, x-gzip, deflate, br, zstd, identity"
	}
	req := p.Server.Request(p.SourceURI(r), accept)
	req.Relayed = func(head *record.HTTPHead) bool { return head.Fields.Get("Memento-Datetime") != "" }
	req.Notice = explainNotice
	resp, err := p.Server.Client.Get(ctx, req)
	if err != nil {
		return nil, err
	}
	reply, err := (&body{Response: resp, pywb: p.Pywb}).reply()
	if err != nil {
		_ = resp.Body.Close()
	}
	return reply, err
}
