package replay

import (
	"regexp"
	"slices"
	"strings"
)

// A Content-Security-Policy can stop a page from loading things, but not from
// sending its own window to another site. Only a parent can stop that, with
// frame-src. So a page in a window of its own gets no scripts, and a sandbox
// against meta refresh; scripts run only in a frame, and there under an origin
// that is nobody's, so that they can read no other page.
const (
	windowSandbox = "sandbox allow-same-origin allow-forms allow-downloads allow-popups " +
		"allow-popups-to-escape-sandbox allow-top-navigation-by-user-activation"
	scriptSandbox = "sandbox allow-scripts allow-forms"
)

// destination returns what the browser wants the answer for. Browsers say so
// only to loopback and https servers, so that elsewhere no script ever runs.
func (x *exchange) destination() string { return x.r.Header.Get("Sec-Fetch-Dest") }

func (x *exchange) inFrame() bool {
	return slices.Contains([]string{"iframe", "frame", "object", "embed"}, x.destination())
}

// source returns the CSP source for one folder of this server.
func (x *exchange) source(folder string) string {
	if strings.HasPrefix(x.r.Host, "[") {
		return "'self'" // a source cannot spell an IPv6 address
	}
	return x.r.Host + folder
}

// confine sets the headers under which a capture is safe to show. noSandbox is
// for one that a sandbox would break and that cannot send a window away.
func (x *exchange) confine(noSandbox bool) {
	captures := x.source("/web/")
	policy := "default-src " + captures + " data: blob:; style-src " + captures + " data: 'unsafe-inline'; " +
		"form-action " + captures + "; base-uri " + captures + "; connect-src 'none'; worker-src 'none'; "
	switch {
	case x.asked.mode == scripted && x.inFrame():
		policy += "script-src " + captures + " data: blob: 'unsafe-inline' 'unsafe-eval'; " + scriptSandbox
	case noSandbox || x.inFrame():
		policy += "script-src 'none'; frame-ancestors 'self'"
	default:
		policy += "script-src 'none'; frame-ancestors 'self'; " + windowSandbox
	}
	x.protect(policy)

	// To a page that has no origin its own requisites are foreign.
	if x.asked.mode == scripted {
		x.w.Header().Del("Cross-Origin-Resource-Policy")
		if use := x.destination(); use == "font" || use == "script" {
			x.w.Header().Set("Access-Control-Allow-Origin", "*")
		}
	}
}

// protect sets a policy, and closes the ways out that no policy covers.
func (x *exchange) protect(policy string) {
	h := x.w.Header()
	h.Set("Content-Security-Policy", policy)
	h.Set("Connection-Allowlist", "(response-origin)") // WebRTC and rel=preconnect
	h.Set("X-DNS-Prefetch-Control", "off")
	h.Set("Referrer-Policy", "no-referrer")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
}

// refreshAttribute errs on the safe side: it matches wherever the text stands,
// and takes any character reference for a letter of "refresh".
var refreshAttribute = regexp.MustCompile(`(?i)http-equiv\s*=[\s"']*(?:refresh|[a-z]*&)`)

// mayRefresh reports whether a browser could find a meta refresh in a page,
// even one that is written so as to pass the link finder by.
func mayRefresh(page []byte) bool { return refreshAttribute.Match(page) }
