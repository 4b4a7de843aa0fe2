package export

import (
	"crypto/sha256"
	"fmt"

	"sitewarc/archive/media"
	"sitewarc/archive/reader"
	"sitewarc/archive/weburl"
)

// fileFor returns the file that shows a requisite as a page of the given date
// saw it: a planned one if it would hold the same bytes, or else an extra.
func (t *targets) fileFor(c reader.Capture, use media.Use, date string) (target, error) {
	url, payload := weburl.TargetURI(c.URL), c.PayloadID()
	fingerprint, err := t.fingerprint(c, use, date)
	if err != nil {
		return target{}, err
	}
	planned, err := t.plannedVersions(url)
	if err != nil {
		return target{}, err
	}
	// A planned file is written as its own type says, which its use may overrule.
	mediaType := t.detailOf(c, use).mediaType
	suits := func(f *file) bool { return use == 0 || t.detailOf(f.Capture, 0).mediaType == mediaType }
	if f, found := planned.page.byPayload()[payload].nearest(url, date, suits); found {
		if own, err := t.fingerprint(c, use, f.Timestamp); own == fingerprint || err != nil {
			return target{file: f}, err
		}
	}
	archived, err := t.archivedVersions(url)
	if err != nil {
		return target{}, err
	}
	// The first capture of a payload stands for all, whichever page asks.
	for _, f := range archived.page.byPayload()[payload] {
		if t.detailOf(f.Capture, use).mediaType == mediaType {
			c = f.Capture
			break
		}
	}
	if fingerprint == "" {
		date = c.Timestamp
	}
	u, _ := weburl.Split(url)
	name := forBrowser(nameOf(u), t.detailOf(c, use).head).tagged(c.Page() + " " + payload + " " + fingerprint)
	return target{file{c, versionsDir + "/" + name}, date, use, true}, nil
}

// fingerprint returns a fingerprint of all that a style sheet loads, directly or
// not, for a page of the given date. An unchanged sheet needs a file for each,
// since its pictures may have changed. It is empty for anything but a sheet.
func (t *targets) fingerprint(sheet reader.Capture, use media.Use, date string) (string, error) {
	if len(t.detailOf(sheet, use).links) == 0 {
		return "", nil
	}
	return t.fingerprints.get(date+sheet.URL+sheet.PayloadID(), func() (string, error) {
		sum, seen := sha256.New(), map[string]bool{}
		for queue := []detail{t.detailOf(sheet, use)}; len(queue) > 0; queue = queue[1:] {
			for _, l := range queue[0].links {
				if seen[l.URL] {
					continue
				}
				seen[l.URL] = true
				c, found, err := t.loadedBy(l, date)
				if err != nil {
					return "", err
				} else if found {
					fmt.Fprintln(sum, l.URL, c.Page(), c.PayloadID())
					queue = append(queue, t.detailOf(c, l.Use))
				}
			}
		}
		return string(sum.Sum(nil)), nil
	})
}
