package crawl

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"sitewarc/archive/capture"
	"sitewarc/archive/layout"
	"sitewarc/archive/weburl"
	"sitewarc/resume"
)

// The kinds of cut, as cut.jsonl and the report name them.
const (
	// The user did not ask for these.
	CutScope       = "scope"
	CutFilter      = "filter"
	CutDepth       = "depth"
	CutCollections = "collections"

	// A request for these could do harm.
	CutToken       = "token"
	CutAction      = "action"
	CutCredentials = "credentials"

	CutSkipList = "skip_list"
	CutRobots   = "robots"

	// These may have no end.
	CutRedirectLoops = "redirect_loops"
	CutRepeats       = "repeated_segments"
	CutNesting       = "nesting"
	CutSeries        = resume.EndlessSeries
	CutUnreadLinks   = resume.UnreadLinks
	CutUnrendered    = resume.Unrendered
	CutTruncated     = resume.Truncated

	// These are followed without that part, and only counted.
	CutFragments  = "fragments"
	CutSessionIDs = "session_ids"
)

// As in a browser, nesting has an end. Modules import each other more deeply than frames nest.
const (
	maxNest     = 8
	maxFileNest = 64
)

// verdict is what becomes of a link.
type verdict struct {
	resume.Cut      // zero if it is followed
	anonymous  bool // it is requested without the user's credentials
}

func cut(kind, rule string) verdict { return verdict{Cut: resume.Cut{Kind: kind, Rule: rule}} }

func (v verdict) isCut() bool { return v.Kind != "" }

// isUnwanted reports whether the link is outside what the user asked for.
func (v verdict) isUnwanted() bool {
	return v.Kind == CutScope || v.Kind == CutFilter || v.Kind == CutDepth || v.Kind == CutCollections
}

// judge applies the settings to a URL. It is asked when a link is found, and
// again when its turn comes, since they may have changed in between.
func (c *Crawl) judge(u weburl.URL, t trail) verdict {
	if t.isNamedByUser() || t.Role == asRobots && t.Via == nil {
		return verdict{}
	}
	if t.Role == asRendered {
		return c.judgeRendered(u, t)
	}
	allowed := c.isAllowed(u.String()) || t.Route != "" && c.isAllowed(u.String()+t.Route)
	if v := c.judgeScope(u, t); v.isCut() && !allowed {
		return v
	}
	v := c.judgeHarm(u, t, allowed)
	switch {
	case v.isCut():
	case t.Nest > maxFileNest, t.Nest > maxNest && t.Role != asFile:
		return cut(CutNesting, fmt.Sprintf("it is nested %d deep", t.Nest))
	case allowed:
	case t.Role.isPage() && c.opts.MaxRepeats > 0 && repeats(u, c.opts.MaxRepeats):
		return cut(CutRepeats, fmt.Sprintf("a part of it occurs more than %d times", c.opts.MaxRepeats))
	case t.Series.whyParked(c.opts.MaxEmpty) != "":
		return cut(CutSeries, t.Series.whyParked(c.opts.MaxEmpty))
	}
	return v
}

// judgeRendered judges a page, and then the route that it is to be opened at.
func (c *Crawl) judgeRendered(u weburl.URL, t trail) verdict {
	t.Role, t.Seed = asPage, u == c.seed.URL && t.Route == ""
	v := c.judge(u, t)
	if t.Route == "" || v.isCut() {
		return v
	}
	if whole := u.String() + t.Route; anyMatches(c.opts.Filter.Exclude, whole) && !c.isAllowed(whole) {
		return cut(CutFilter, "an exclusion matches it")
	}
	route := targetOf(split(u.Origin()+"/"+strings.TrimLeft(t.Route, "#!/")), "/")
	v.anonymous = v.anonymous || c.opts.Session.LoggedIn() && (route.isInAdminArea() || route.isSuspect(false))
	return v
}

func (c *Crawl) isAllowed(url string) bool { return anyMatches(c.opts.Allow, url) }

func anyMatches(patterns []*regexp.Regexp, url string) bool {
	return slices.ContainsFunc(patterns, func(re *regexp.Regexp) bool { return re.MatchString(url) })
}

func (c *Crawl) judgeScope(u weburl.URL, t trail) verdict {
	o := &c.opts
	switch {
	case t.Role == asRobots, t.Listed:
	case t.Role == asPage && !c.isUnder(u):
		return cut(CutScope, "it is not under the seed")
	case t.Seed:
	case o.Filter.Excludes(u.String()):
		return cut(CutFilter, "an exclusion matches it")
	case !c.mayWant(u, t.Role):
		return cut(CutCollections, "its collection is not wanted")
	case t.Role == asSitemap && o.Depth != nil:
		return cut(CutDepth, "a sitemap would put every page one link from the seed")
	case t.Role != asPage:
	case o.Depth != nil && t.Depth > *o.Depth:
		return cut(CutDepth, fmt.Sprintf("it is more than %d links from the seed", *o.Depth))
	case !o.Filter.Matches(c.onSeedPort(u).String()):
		return cut(CutFilter, "no inclusion matches it")
	}
	return verdict{}
}

// judgeHarm applies the rules, and keeps a request from changing the site. What the
// user allows against a rule goes without the credentials.
func (c *Crawl) judgeHarm(u weburl.URL, t trail, allowed bool) verdict {
	if c.opts.Session.Reveals(u.String()) {
		return cut(CutCredentials, "it holds one of your credentials")
	}
	isMember := c.opts.Session.LoggedIn() && c.seed.Owns(u)
	if !isMember && (t.Role != asPage || c.opts.NoSkipList || allowed) {
		return verdict{}
	}
	link := targetOf(u, c.seed.Path)
	isFile := t.Role == asFile || isAttachment(u)
	safe := c.rules.callsSafe(link, t.Software)
	if name := link.antiForgeryToken(); name != "" {
		return cut(CutToken, "it carries the anti-forgery token "+name)
	}
	if isMember && !isFile && !safe && link.hasToken() {
		return cut(CutToken, "it carries what looks like an anti-forgery token")
	}
	rule, action := c.rules.skips(link, t.Software), link.action()
	switch {
	case allowed:
	case rule != "" && t.Role == asPage && !c.opts.NoSkipList:
		return cut(CutSkipList, rule)
	case safe:
	case action != "":
		return cut(CutAction, "it names an action: "+action)
	case t.Link == confirmedLink:
		return cut(CutAction, "a click on it asks for confirmation, or is sent with another method than GET")
	case t.Link == scriptedLink && isMember:
		return cut(CutAction, "only a button's script names it")
	}
	if !isMember || safe {
		return verdict{}
	}
	return verdict{anonymous: rule != "" || action != "" || t.Link != plainLink || link.isInAdminArea() || link.isSuspect(isFile)}
}

// isUnder reports whether u has the seed's host and path prefix, whatever the filters say.
func (c *Crawl) isUnder(u weburl.URL) bool { return c.opts.Filter.Under(c.onSeedPort(u)) }

func (c *Crawl) onSeedPort(u weburl.URL) weburl.URL {
	if u.Port != c.seed.Port && c.seed.Owns(u) {
		u.Scheme, u.Port = c.seed.Scheme, c.seed.Port
	}
	return u
}

func (c *Crawl) wantsCollection(collection layout.Collection) bool {
	return c.opts.Collections == nil || slices.Contains(c.opts.Collections, collection)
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
