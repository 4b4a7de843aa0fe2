package wiki

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"sitewarc/archive/record"
	"sitewarc/archive/weburl"
	"sitewarc/cdxj"
	"sitewarc/fetch"
	"sitewarc/fetch/live"
	"sitewarc/fetch/polite"
	"sitewarc/fetch/wiki/mediawiki"
	"sitewarc/resume"
)

// uploads is the source of the originals of all of a wiki's files, for the folder of
// files, the site, or both.
type uploads struct {
	*outputs
	forSite bool
}

func uploadsKey(w *mediawiki.Wiki) string { return "wiki uploads of " + mediawiki.SiteID(w.API()) }

// Scope implements [fetch.Source].
func (s uploads) Scope() fetch.Scope {
	return fetch.Scope{Name: "uploads of " + s.wiki.API().Authority(), Key: uploadsKey(s.wiki)}
}

// Prepare implements [fetch.Source]. Every run lists the uploads anew.
func (uploads) Prepare(tx *resume.Tx, listing *resume.Listing) error { return tx.Restart(listing) }

// Finish implements [fetch.Source].
func (uploads) Finish(fetch.Unsettled[*Product]) error { return nil }

// List implements [fetch.Source]. A file that is not to be had is a failure if the user
// asked for the files, and is otherwise missing, as an image would be.
func (s uploads) List(ctx context.Context, _ string, emit func(fetch.Page) error) error {
	return s.wiki.ListUploads(ctx, func(listed []mediawiki.Upload) error {
		var batch fetch.Page
		for _, u := range listed {
			data, _ := json.Marshal(u) // strings, numbers and a parsed time always marshal
			description := s.wiki.ArticleURL(s.wiki.FileTitle(u.Name))
			url := u.URL
			if url == "" {
				url = description
			}
			at, _ := weburl.Split(url)
			item := resume.Item{
				Key: uploadKey(u.Name), Version: u.Digest, Host: at.Authority(), URL: url, Referrer: description,
				Incidental: s.files == nil, Data: string(data),
			}
			if s.takedowns.bars(url, "") {
				item.URL = "" // or the loop would drop it, and it would count as gone from the wiki
			}
			batch.Items = append(batch.Items, item)
		}
		s.counts.files.Add(int64(len(listed)))
		return emit(batch)
	})
}

// uploadKey is no page's key, since no title has a space.
func uploadKey(name string) string { return "upload " + name }

// Fetch implements [fetch.Source].
func (s uploads) Fetch(ctx context.Context, job *fetch.Job) (result, error) {
	var u mediawiki.Upload
	if err := json.Unmarshal([]byte(job.Data), &u); err != nil {
		return result{}, fmt.Errorf("queued %s: %w", job.Key, err)
	}
	if u.URL == "" {
		return result{}, polite.Failf("the wiki gives no URL for the file")
	}
	if s.takedowns.bars(u.URL, u.Digest) {
		return result{State: resume.Skipped, Reason: takedownReason}, nil
	}
	fetcher := s.fetcher(requisiteSource)
	fetcher.MaxBodySize = max(2*u.Size, live.DefaultMaxBodySize)
	toFolder, toSite, earlier, err := s.needs(fetcher, u)
	if err != nil {
		return result{}, err
	}
	if !toFolder && !toSite {
		s.counts.filesUnchanged.Add(1)
		return result{}, nil
	}
	x, genuine, err := s.download(ctx, fetcher, u)
	if err != nil {
		return result{}, err
	}
	defer x.Close()
	product := &Product{}
	r, keptIn := result{Products: []*Product{product}}, "the WARCs"
	if toFolder {
		if keptIn, err = s.save(u, x, genuine); err != nil {
			return result{}, err
		}
		if genuine && keptIn != filepath.Join(s.files.Dir(), u.Name) {
			r.Notices = append(r.Notices, fmt.Sprintf("%s cannot have its own name on this file system, and is kept as %s", u.Name, keptIn))
		}
	}
	if s.opts.Site == nil {
		product.size = x.Payload.Size()
	}
	if toSite {
		if product.entry, err = entryAt(fetcher, u.URL, x, earlier); err != nil {
			return result{}, err
		}
	}
	if genuine {
		s.counts.filesFetched.Add(1)
		return r, nil
	}
	r.State, r.Reason = resume.Failed, "the file does not have the SHA-1 that the wiki lists: what came is kept in "+keptIn
	if job.Incidental {
		r.State = resume.Missing
	}
	return r, nil
}

// needs says which outputs lack an upload. It also returns the site's latest capture of it.
func (s uploads) needs(fetcher *live.Fetcher, u mediawiki.Upload) (toFolder, toSite bool, earlier *resume.Record, err error) {
	if s.files != nil {
		held, err := s.files.Holds(u)
		if held {
			err = s.files.NoteURL(u)
		}
		if err != nil {
			return false, false, nil, err
		}
		toFolder = !held
	}
	if !s.forSite || s.takedowns.coversVersion(u.URL, u.Time) {
		return toFolder, false, nil, nil
	}
	switch earlier, err = fetcher.Latest(u.URL); {
	case earlier == nil:
		toSite = true
	case u.Digest == "":
		toSite = earlier.Timestamp < cdxj.Timestamp(u.Time)
	default:
		toSite = earlier.Digest != u.Digest
	}
	return toFolder, toSite, earlier, err
}

// download reports whether it got the upload's true bytes. Caches keep replaced files,
// and some recompress images, so after other bytes it asks once more in a way that
// reaches the original. The caller closes the exchange.
func (s uploads) download(ctx context.Context, fetcher *live.Fetcher, u mediawiki.Upload) (x *live.Exchange, genuine bool, err error) {
	if x, err = s.wiki.Download(ctx, fetcher, u.URL); err != nil {
		return nil, false, err
	}
	if isUpload(x, u) {
		return x, true, nil
	}
	separator := "?"
	if strings.Contains(u.URL, "?") {
		separator = "&"
	}
	// Fandom's servers want the first parameter. The second is new to any cache.
	again, err := s.wiki.Download(ctx, fetcher, fmt.Sprintf("%s%sformat=original&v=%d", u.URL, separator, u.Time.Unix()))
	if err == nil && isUpload(again, u) {
		return again, true, x.Close()
	}
	if err == nil {
		_ = again.Close()
	}
	if ctx.Err() != nil {
		_ = x.Close()
		return nil, false, context.Cause(ctx)
	}
	return x, false, nil
}

func isUpload(x *live.Exchange, u mediawiki.Upload) bool {
	if len(x.Head.Codings()) == 0 {
		return u.Matches(x.Payload.Size(), x.Payload.Digest())
	}
	body, err := x.Payload.Decoded(x.Head)
	if err != nil {
		return false
	}
	defer body.Close()
	digester := record.NewDigester()
	size, err := io.Copy(digester, body)
	return err == nil && u.Matches(size, digester.Digest())
}

// save returns where it put the file. Bytes that are not the upload's are set aside.
func (s uploads) save(u mediawiki.Upload, x *live.Exchange, genuine bool) (path string, err error) {
	if !genuine {
		return s.files.SaveAside(u, x.Payload.Reader())
	}
	body, err := x.Payload.Decoded(x.Head)
	if err != nil {
		return "", err
	}
	defer body.Close()
	return s.files.Save(u, body)
}
