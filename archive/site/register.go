package site

import (
	"net/http"

	"sitewarc/archive/capture"
	"sitewarc/archive/reader"
	"sitewarc/archive/record"
	"sitewarc/resume"
)

// number gives a capture its serial among its URL's captures in that second.
// If one of those has its payload, the two are one capture, and that is returned.
func number(tx *resume.Tx, rec *resume.Record) (same *resume.Record, err error) {
	if !capture.IsVersion(rec) {
		return nil, nil
	}
	rec.Serial = 1
	url := resume.URL{SURT: rec.SURT, Key: rec.URLKey}
	if some, err := tx.Resembles(url, rec.Timestamp, ""); !some {
		return nil, err
	}
	others, err := tx.CapturesAt(url, rec.Timestamp)
	for _, other := range others {
		if other.Digest == rec.Digest {
			rec.Serial = other.Serial
			return &other, nil
		}
		rec.Serial = max(rec.Serial, other.Serial+1)
	}
	return nil, err
}

// register adds a record of w, whose Offset and Length are set, to the state.
func register(tx *resume.Tx, w *resume.WARC, rec *resume.Record) error {
	rec.WARC = w.ID
	if w.Imported {
		rec.Source = "" // so that no revisit of ours comes to depend on it
	}
	return tx.AddRecord(rec)
}

// sameImported returns the stored capture that an imported one repeats, or nil. It has
// the same URL, second, payload and status. The state cannot tell where redirects lead,
// so the importer compares those. A revisit stands for a whole capture only if its
// payload is there.
func sameImported(tx *resume.Tx, rec *resume.Record) (*resume.Record, error) {
	others, err := tx.CapturesAt(resume.URL{SURT: rec.SURT, Key: rec.URLKey}, rec.Timestamp)
	if err != nil || record.IsRedirect(rec.Status) {
		return nil, err
	}
	status := func(r *resume.Record) int {
		if r.Status == 0 || r.Status == http.StatusNotModified {
			return http.StatusOK
		}
		return r.Status
	}
	for _, other := range others {
		if other.Digest != rec.Digest || status(&other) != status(rec) {
			continue
		}
		if other.Type != "revisit" || rec.Type == "revisit" {
			return &other, nil
		}
		for _, err := range tx.Holders(rec.Digest, reader.PayloadKey(rec.Digest)) {
			return &other, err
		}
	}
	return nil, nil
}
