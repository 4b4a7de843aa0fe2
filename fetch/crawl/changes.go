package crawl

import (
	"bytes"
	"net/http"

	"sitewarc/archive/site"
	"sitewarc/resume"
)

// The kinds of change, as changes.jsonl and the report name them.
const (
	ChangeNew     = "new"
	ChangeChanged = "changed"
	ChangeShrunk  = "shrunk" // it lost most of its text
	ChangeGone    = "gone"
)

// comparison is how a reply differs from its URL's capture from before the refresh.
type comparison struct {
	change   string // "" if it does not
	previous string // that capture's timestamp
	reworded bool   // a good page has other words now, or none
	isLoss   bool   // most of its words are gone
}

func (c *Crawl) compare(t task, now reply, latest *resume.Record) (comparison, error) {
	before, err := c.beforeRefresh(latest)
	if err != nil || c.plan.Since == "" {
		return comparison{}, err
	}
	var result comparison
	if before != nil {
		result.previous = before.Timestamp
	}
	wasGood, isGood := before != nil && before.ReplayStatus() == http.StatusOK, now.status == http.StatusOK
	switch {
	case !wasGood && isGood:
		result.change = ChangeNew
	case !wasGood, isGood && before.Digest == now.digest:
	case now.location != "" && now.signature.loose == 0: // the site has moved, page for page
	case !isGood:
		result.change, result.reworded, result.isLoss = ChangeGone, true, true
	case !now.isHTML && now.isFile:
		result.change = ChangeChanged
	default:
		old, err := c.readStored(before, t)
		if err != nil {
			return result, err
		}
		result.change = changeOfText(old, now)
		result.reworded = old.signature.loose != now.signature.loose
		result.isLoss = result.reworded && (old.isHTML != now.isHTML || keepsLessThanHalf(old.text, now.text))
	}
	return result, nil
}

// beforeRefresh passes over the captures that this refresh has made, such as a block page.
func (c *Crawl) beforeRefresh(latest *resume.Record) (*resume.Record, error) {
	if latest == nil || latest.Timestamp < c.plan.Since || c.plan.Since == "" {
		return latest, nil
	}
	for rec, err := range c.site.State().CapturesOf(site.KeysOf(latest.URL)) {
		if err != nil || rec.Source == sourceName && rec.Timestamp < c.plan.Since {
			return &rec, err
		}
	}
	return nil, nil
}

// changeOfText takes a page whose markup alone differs, as by a token, for unchanged.
func changeOfText(old, now reply) string {
	switch {
	case !old.isHTML || !now.isHTML:
		return ChangeChanged
	case len(now.text) < len(old.text)/2:
		return ChangeShrunk
	case !bytes.Equal(old.text, now.text), old.wording() != now.wording():
		return ChangeChanged
	}
	return ""
}

func keepsLessThanHalf(old, now []byte) bool {
	present := map[string]bool{}
	for word := range bytes.FieldsSeq(now) {
		present[string(word)] = true
	}
	kept, all := 0, 0
	for word := range bytes.FieldsSeq(old) {
		all += len(word)
		if present[string(word)] {
			kept += len(word)
		}
	}
	return 2*kept < all
}
