package crawl

import (
	"path"
	"slices"
	"strings"

	"sitewarc/archive/capture"
	"sitewarc/archive/layout"
	"sitewarc/archive/weburl"
)

// verdict is what becomes of a link. The cuts are counted in the report under these names.
type verdict string

const (
	wanted   verdict = ""
	unwanted verdict = "unwanted" // the operator did not ask for it

	cutFragments     verdict = "fragments"
	cutSessionIDs    verdict = "session_ids"
	cutSkipList      verdict = "skip_list"
	cutRobots        verdict = "robots"
	cutRedirectLoops verdict = "redirect_loops"
	cutRepeats       verdict = "repeated_segments"
	cutEmpty         verdict = "empty_pages"
	cutNesting       verdict = "nesting"
	cutCredentials   verdict = "credentials"
)

// advice explains the cuts that may lose something, and names the flag that lifts each.
func (v verdict) advice() string {
	switch v {
	case cutSkipList:
		return "it only acts or repeats a page; --no-skip-list follows such links"
	case cutRobots:
		return "robots.txt disallows it; --ignore-robots follows such links"
	case cutRepeats:
		return "a part of it repeats too often; --max-repeats raises the limit"
	case cutEmpty:
		return "it goes on from a long run of pages with nothing new, as in a calendar; --max-empty-pages raises the limit"
	}
	return ""
}

// cut counts a link that is not followed as it stands, and explains the first of each kind.
func (c *Crawl) cut(r *result, v verdict, u weburl.URL) {
	if v == unwanted {
		return
	}
	c.count(r, v, 1)
	if v == cutCredentials { // which must not be printed either
		c.tell(r, string(v), "not following links that hold one of your credentials or cookies; give only the cookies that the login needs")
	}
	if advice := v.advice(); advice != "" {
		c.tell(r, string(v), "not following %s: %s", u, advice)
	}
}

func (*Crawl) count(r *result, v verdict, n int) {
	if r.Cut == nil {
		r.Cut = map[string]int{}
	}
	r.Cut[string(v)] += n
}

// judge applies the settings to a URL. It is asked when a link is found, and
// again when its turn comes, since they may have changed in between.
func (c *Crawl) judge(u weburl.URL, t trail) verdict {
	o, url := &c.opts, u.String()
	isPage := t.Role == asPage || t.Role == asFrame
	switch {
	case t.Seed && t.Via == nil:
		return wanted
	case !c.wants(u, t):
		return unwanted
	case o.Session.Reveals(url):
		return cutCredentials
	case t.Nest > maxNest:
		return cutNesting
	// A picture cannot log us out unless we are logged in.
	case !o.NoSkipList && (t.Role == asPage || o.Session.LoggedIn() && c.seed.Owns(u)) && c.skips.matches(u):
		return cutSkipList
	case isPage && o.MaxRepeats > 0 && repeats(u, o.MaxRepeats):
		return cutRepeats
	case o.MaxEmpty > 0 && t.Empty/emptyCost >= o.MaxEmpty:
		return cutEmpty
	}
	return wanted
}

func (c *Crawl) wants(u weburl.URL, t trail) bool {
	switch {
	case t.Role == asRobots:
		return true
	case t.Seed:
		return c.isUnder(u)
	case c.opts.Filter.Excludes(u.String()), !c.mayWant(u, t.Role):
		return false
	case t.Role == asSitemap:
		return c.opts.Depth == nil // it would put every page one link away
	case t.Role != asPage:
		return true
	}
	return (c.opts.Depth == nil || t.Depth <= *c.opts.Depth) && c.opts.Filter.Matches(c.onSeedPort(u).String())
}

// isUnder reports whether u has the seed's host and path prefix, whatever the filters say.
func (c *Crawl) isUnder(u weburl.URL) bool { return c.opts.Filter.Under(c.onSeedPort(u)) }

func (c *Crawl) onSeedPort(u weburl.URL) weburl.URL {
	if u.Port != c.seed.Port && c.seed.Owns(u) {
		u.Scheme, u.Port = c.seed.Scheme, c.seed.Port
	}
	return u
}

// mayWant reports whether a URL may be of a wanted collection, or lead to one.
// Only the response can tell for sure.
func (c *Crawl) mayWant(u weburl.URL, as role) bool {
	if c.opts.Collections == nil || as == asSitemap {
		return true
	}
	media, style := c.wantsCollection(layout.Media), c.wantsCollection(layout.Style)
	switch capture.Route(u.String(), 0, "", nil) {
	case layout.Media:
		return media || as == asPage && strings.Contains(path.Base(u.Path), ":") // a wiki's page about a file
	case layout.Style:
		return style || media && extension(u) == ".css"
	case layout.Content:
	}
	return as != asFile || media || style
}

// repeats reports whether a segment of u's path, or a parameter with its value,
// occurs more often than limit.
func repeats(u weburl.URL, limit int) bool {
	exceeds := func(text, separator string) bool {
		if strings.Count(text, separator) < limit {
			return false
		}
		parts := strings.Split(text, separator)
		slices.Sort(parts)
		for i := limit; i < len(parts); i++ {
			if parts[i] == parts[i-limit] {
				return true
			}
		}
		return false
	}
	return exceeds(strings.TrimSuffix(u.Path[1:], "/"), "/") || exceeds(strings.TrimPrefix(u.Query, "?"), "&")
}

func extension(u weburl.URL) string { return strings.ToLower(path.Ext(u.Path)) }

// isAttachment reports whether a link's URL says that it is a picture or a download.
func isAttachment(u weburl.URL) bool {
	switch extension(u) {
	case ".png", ".gif", ".jpg", ".jpeg", ".webp", ".avif", ".bmp", ".svg", ".tif", ".tiff", ".heic", ".ico",
		".mp3", ".ogg", ".wav", ".flac", ".m4a", ".mid", ".mp4", ".webm", ".mov", ".avi", ".wmv", ".mkv", ".flv", ".swf",
		".pdf", ".rtf", ".doc", ".docx", ".xls", ".xlsx", ".ppt", ".pptx", ".odt", ".ods", ".odp", ".epub", ".txt", ".csv",
		".zip", ".rar", ".7z", ".gz", ".tgz", ".bz2", ".xz", ".torrent":
		return true
	case ".php":
		return strings.HasSuffix(u.Path, "/download/file.php") || strings.HasSuffix(u.Path, "/attachment.php")
	}
	return strings.Contains(u.Path, "/attachments/")
}
