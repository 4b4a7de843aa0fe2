package crawl

import (
	"regexp"
	"slices"
	"strings"

	"sitewarc/archive/weburl"
	"sitewarc/fetch/live"
)

var (
	// replayedID matches the parameters whose value replay ignores.
	replayedID = regexp.MustCompile(`(?i)^(?:sid|phpsessid|jsessionid)=[0-9a-z]{32}$`)
	otherID    = regexp.MustCompile(`(?i)^(?:phpsessid|jsessionid|oscsid|zenid)=[\w,.%-]{16,}$|^session_?id=[0-9a-z]{20,}$`)
	// redactedID was in a Location, and let us in.
	redactedID = regexp.MustCompile(`(?i)^(?:s|sid|phpsessid|jsessionid|oscsid|zenid|session_?id)=` + live.Redacted + `$`)
	// scriptID is vBulletin's and Invision's. On a picture, it is more likely a signature.
	scriptID = regexp.MustCompile(`^s=[0-9a-f]{32}$`)
	pathID   = regexp.MustCompile(`(?i);jsessionid=[^/;]*`)
)

const shortestID = len("zenid=") + 16

// withoutSession returns u as a visitor who takes cookies would have it.
func withoutSession(u weburl.URL) weburl.URL {
	if strings.Contains(u.Path, ";") {
		u.Path = pathID.ReplaceAllString(u.Path, "")
	}
	redacted := strings.Contains(u.Query, live.Redacted)
	if len(u.Query) < shortestID && !redacted {
		return u
	}
	script := strings.HasSuffix(u.Path, ".php") || strings.HasSuffix(u.Path, "/")
	all := strings.Split(u.Query[1:], "&")
	kept := slices.DeleteFunc(all, func(param string) bool {
		return redacted && redactedID.MatchString(param) ||
			len(param) >= shortestID && (replayedID.MatchString(param) || otherID.MatchString(param) || script && scriptID.MatchString(param))
	})
	if len(kept) < len(all) {
		u.Query = strings.TrimSuffix("?"+strings.Join(kept, "&"), "?")
	}
	return u
}

// withBlankSession returns u with zeros for the session ids that replay ignores.
// Replay finds it for any link that differs in nothing else.
func withBlankSession(u weburl.URL) weburl.URL {
	if len(u.Query) < shortestID {
		return u
	}
	params := strings.Split(u.Query[1:], "&")
	for i, param := range params {
		if len(param) > 32 && replayedID.MatchString(param) {
			params[i] = param[:len(param)-32] + strings.Repeat("0", 32)
		}
	}
	u.Query = "?" + strings.Join(params, "&")
	return u
}

// hasLiveSession reports whether u holds a session id that blanking leaves.
func hasLiveSession(u weburl.URL) bool {
	params := strings.Split(strings.TrimPrefix(u.Query, "?"), "&")
	u.Query = "?" + strings.Join(slices.DeleteFunc(params, replayedID.MatchString), "&")
	return withoutSession(u) != u
}
