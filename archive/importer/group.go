package importer

import (
	"errors"
	"slices"

	"sitewarc/archive/capture"
	"sitewarc/archive/layout"
	"sitewarc/archive/reader"
	"sitewarc/archive/site"
	"sitewarc/cdxj"
	"sitewarc/resume"
)

// maxGroup bounds what is held at once. Further records find their capture later.
const maxGroup = 16

// A group is neighbours that belong together: at most one capture, with its
// request and metadata before or after it.
type group []*member

func (g group) capture() *member {
	if i := slices.IndexFunc(g, (*member).isCapture); i >= 0 {
		return g[i]
	}
	return nil
}

// admits goes by the links between records, and by their URL where there are none.
func (g group) admits(next *member) bool {
	if len(g) == 0 || len(g) == maxGroup || g[0].Type == "warcinfo" || next.Type == "warcinfo" || next.isCapture() && g.capture() != nil {
		return false
	}
	links := next.links()
	linked := func(m *member) bool {
		return slices.Contains(links, m.RecordID) || slices.Contains(m.links(), next.RecordID)
	}
	if slices.ContainsFunc(g, linked) {
		return true
	}
	unlike := func(m *member) bool {
		return m.URL != next.URL || m.Type == next.Type || !m.isCapture() && len(m.links()) > 0 && next.isCapture()
	}
	return len(links) == 0 && !slices.ContainsFunc(g, unlike)
}

// keyCapture gives the capture the key that a scan of the site's WARC will give it.
func (g group) keyCapture() {
	for i := 1; i < len(g); i++ {
		request, reply := g[i-1], g[i]
		if request.isCapture() {
			request, reply = reply, request
		}
		if request.asks.Method != "" && request.side.Pairs(reply.side) {
			capture.KeyRecord(&reply.Record, request.asks)
			return
		}
	}
}

func (g group) close() {
	for _, m := range g {
		m.close()
	}
}

// route returns a group's collection, which is content if nothing tells. What it
// depends on must be committed.
func (im *importer) route(g group) (c layout.Collection, orphan bool, err error) {
	capture := g.capture()
	switch {
	case capture == nil:
		owner, err := im.ownerOf(g)
		if owner == nil {
			return layout.Content, false, err
		}
		return layout.Collection(owner.Collection), false, nil
	case capture.Type != "revisit":
		return capture.own, false, nil
	}
	ref := reader.ReferenceOf(capture.header)
	original, err := im.site.Original(capture.Record, ref)
	switch {
	case errors.Is(err, reader.ErrNoOriginal):
		return layout.Content, true, nil
	case ref.Empty && original.Collection == "":
		return capture.own, false, err
	}
	return original.Collection, false, err
}

// ownerOf finds the capture of records that were not beside it: the one that they
// link to, or else their URL's nearest in time.
func (im *importer) ownerOf(g group) (*resume.Record, error) {
	state := im.site.State()
	for _, m := range g {
		for _, id := range m.links() {
			if linked, err := state.RecordByID(id); err != nil || linked != nil && linked.Type != "warcinfo" {
				return linked, err
			}
		}
	}
	if g[0].URL == "" {
		return nil, nil
	}
	around, err := state.Around(site.KeysOf(g[0].URL), g[0].timestamp())
	if len(around) == 0 {
		return nil, err
	}
	distance := func(rec resume.Record) cdxj.Distance { return cdxj.DistanceOf(g[0].timestamp(), rec.Timestamp, true) }
	return new(slices.MinFunc(around, func(a, b resume.Record) int { return distance(a).Compare(distance(b)) })), nil
}
