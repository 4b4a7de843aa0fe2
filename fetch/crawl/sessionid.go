package crawl

import (
	"regexp"
	"strings"

	"sitewarc/archive/weburl"
)

var (
	// replayedID matches the parameters whose value replay ignores.
	replayedID = regexp.MustCompile(`(?i)([?&;](?:sid|phpsessid|jsessionid)=)[0-9a-z]{32}\b`)
	// redactedID is what a Location is left with if its session id let us in.
	redactedID = regexp.MustCompile(`(?i)([?&;](?:s|sid|phpsessid|jsessionid|oscsid|zenid|session_?id)=)` + weburl.Redacted + `\b`)
)

const blankID = "00000000000000000000000000000000"

// withoutSession is [weburl.WithoutSession] for a URL whose session id may be redacted.
func withoutSession(u weburl.URL) weburl.URL {
	if strings.Contains(u.Query, weburl.Redacted) {
		u.Query = redactedID.ReplaceAllStringFunc(u.Query, func(pair string) string { return pair[:1] + "sid=" + blankID })
	}
	return weburl.WithoutSession(u)
}

// withBlankSession returns u with zeros for the session ids that replay ignores.
// Replay finds it for any link that differs in nothing else.
func withBlankSession(u weburl.URL) weburl.URL {
	if len(u.Query) > len(blankID) {
		u.Query = replayedID.ReplaceAllString(u.Query, "${1}"+blankID)
	}
	return u
}

// hasLiveSession reports whether u holds a session id that blanking leaves.
func hasLiveSession(u weburl.URL) bool {
	u.Query = replayedID.ReplaceAllString(u.Query, "${1}")
	return withoutSession(u) != u
}
