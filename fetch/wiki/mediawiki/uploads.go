package mediawiki

import (
	"context"
	"net/url"
	"time"

	"sitewarc/archive/record"
	"sitewarc/archive/weburl"
	"sitewarc/fetch/polite"
)

// Upload is the present version of an uploaded file.
type Upload struct {
	Name   string    `json:"name"` // with underscores for spaces, and no namespace
	URL    string    `json:"url"`  // "" if the wiki gives none
	Size   int64     `json:"size"`
	Digest string    `json:"digest"` // as [record.NormalDigest] spells it; "" if the wiki gives none
	Time   time.Time `json:"time"`
}

// Matches reports whether bytes of this size and digest are the upload.
func (u Upload) Matches(size int64, digest string) bool {
	if u.Digest == "" {
		return size == u.Size
	}
	return digest == u.Digest
}

// ListUploads passes the wiki's own uploads to emit, in batches, and makes its own retries.
func (w *Wiki) ListUploads(ctx context.Context, emit func([]Upload) error) error {
	type reply struct {
		Query struct {
			AllImages []struct {
				Name, SHA1     string
				URL, Timestamp string
				Size           int64
			}
		}
	}
	params := url.Values{"list": {"allimages"}, "ailimit": {"max"}, "aiprop": {"url|size|sha1|timestamp"}}
	for r, err := range query[reply](ctx, w.api, params) {
		if err != nil {
			return err
		}
		if r.Query.AllImages == nil {
			return polite.Failf("the wiki's API has no list of uploads")
		}
		var uploads []Upload
		for _, image := range r.Query.AllImages {
			u := Upload{Name: underscored(image.Name), Size: image.Size, Digest: record.NormalDigest(image.SHA1)}
			u.Time, _ = time.Parse(time.RFC3339, image.Timestamp) // without it, the file is hashed on every run
			if image.URL != "" {
				u.URL, _ = weburl.Resolve(w.url, image.URL)
			}
			uploads = append(uploads, u)
		}
		if err := emit(uploads); err != nil {
			return err
		}
	}
	return nil
}
