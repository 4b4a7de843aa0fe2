package dump

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"sitewarc/archive/capture"
	"sitewarc/archive/layout"
	"sitewarc/cdxj"
	"sitewarc/fetch"
	"sitewarc/fetch/polite"
	"sitewarc/resume"
)

// Unknown stands for the collection of a capture whose row does not tell it.
const Unknown layout.Collection = "unknown"

// Survey is what a dump would fetch, requisites aside.
type Survey struct {
	Captures int                       `json:"captures"`
	Stored   int                       `json:"stored"`   // those of them that the site has
	Payloads map[layout.Collection]int `json:"payloads"` // to download, by collection
	Requests int                       `json:"requests"` // their sum
	Capped   bool                      `json:"capped"`
	// Seconds is about how long the run would take, at the default rate if there is no limit.
	Seconds int `json:"seconds"`
}

// Survey lists a seed's captures without downloading any. It writes only temporary files.
// The state is that of the site, or nil if there is none yet.
func (a *Archive) Survey(ctx context.Context, client *polite.Client, opts Options, state *resume.DB) (Survey, error) {
	d, started := newDump(a, opts, nil), time.Now()
	survey := Survey{Payloads: map[layout.Collection]int{layout.Content: 0, layout.Media: 0, layout.Style: 0}}
	// A line for each capture, which sorts beside those that share its download.
	sorter := cdxj.NewSorter("")
	defer sorter.Close()
	errCapped := errors.New("capped")
	taken, previous := 0, map[string]bool{}
	err := fetch.ListAll(ctx, client, d.List, "", func(page fetch.Page) error {
		current := map[string]bool{}
		for _, item := range page.Items {
			if once(current, item.Key) || previous[item.Key] || item.Incidental {
				continue
			}
			taken++
			if opts.MaxCaptures > 0 && taken > opts.MaxCaptures {
				return errCapped
			}
			line, err := d.surveyLine(item, state)
			if err == nil {
				err = sorter.Add(line)
			}
			if err != nil {
				return err
			}
		}
		if len(current) > 0 {
			previous = current
		}
		return nil
	})
	survey.Capped = errors.Is(err, errCapped)
	if err != nil && !survey.Capped {
		return survey, fmt.Errorf("listing %s: %w", d.Scope().Name, err)
	}
	listing := time.Since(started)
	if err := survey.count(sorter.All()); err != nil {
		return survey, err
	}
	downloading := float64(survey.Requests) / a.Rate
	survey.Seconds = int(math.Ceil(max(listing.Seconds(), downloading)))
	return survey, nil
}

// What a survey's line has in place of a download that is not needed.
const (
	captureStored = "stored"
	payloadStored = "revisit"
)

// downloadFor names the download that a capture needs.
func (d *Dump) downloadFor(l listed, state *resume.DB) (string, error) {
	if state != nil {
		if _, held, err := l.heldIn(state); held || err != nil {
			return captureStored, err
		}
		if original, err := l.originalIn(state); original != nil && d.shareable(l.Row) || err != nil {
			return payloadStored, err
		}
	}
	if d.shareable(l.Row) && l.Status != 0 {
		return l.Digest + " " + l.MIME, nil
	}
	return l.id(), nil
}

// surveyLine is the download that a capture needs, its collection and its identity.
func (d *Dump) surveyLine(item resume.Item, state *resume.DB) ([]byte, error) {
	l, err := listedOf(item)
	if err != nil {
		return nil, err
	}
	download, err := d.downloadFor(l, state)
	c, told := l.collection()
	if !told {
		c = Unknown
	}
	if l.MIME == "text/plain" {
		c = capture.Route(l.URL, l.Status, l.MIME, nil)
	}
	return fmt.Appendf(nil, "%s\t%s\t%s", download, c, item.Key), err
}

func (s *Survey) count(lines cdxj.Lines) error {
	var previous []byte
	for line, err := range lines {
		if err != nil {
			return err
		}
		s.Captures++
		switch fields := bytes.Split(line, []byte("\t")); string(fields[0]) {
		case captureStored:
			s.Stored++
		case payloadStored, string(previous):
		default:
			s.Requests++
			s.Payloads[layout.Collection(fields[1])]++
			previous = append(previous[:0], fields[0]...)
		}
	}
	return nil
}
