package replay

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"sitewarc/archive/reader"
	"sitewarc/archive/weburl"
)

// A Content-Security-Policy can stop a page from loading things, but not from
// sending its own window to another site. Only a parent can stop that, with
// frame-src. So scripts run only in the frame of the frame page, in a sandbox that
// lets them neither navigate the window nor open another. They keep their origin,
// which is a replay origin and never the viewer's, so the browser's same-origin
// policy keeps them from the viewer and from other sites.
//
// A page without scripts can be in a window of its own, or look like one that is.
// It gets a sandbox against meta refresh, which also makes it show its <noscript>.
const (
	scriptSandbox     = "allow-scripts allow-same-origin allow-forms allow-downloads allow-modals allow-pointer-lock"
	scriptlessSandbox = "allow-same-origin allow-forms allow-downloads allow-popups " +
		"allow-popups-to-escape-sandbox allow-top-navigation-by-user-activation"
)

// ownPolicy starts the policy of a page that holds nothing but our own markup.
const ownPolicy = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'; "

// source returns the CSP source for one folder of the viewer.
func (x *exchange) source(folder string) string {
	if strings.HasPrefix(x.r.Host, "[") {
		return "'self'" // a source cannot spell an IPv6 address
	}
	return x.r.Host + folder
}

// replayOrigins returns a pattern for them all.
func (x *exchange) replayOrigins() string {
	return "http://" + hostPort("*.localhost", x.host().Port())
}

// confine sets the headers under which a capture is safe to show. noSandbox is for
// one without scripts that a sandbox would break, and that cannot send a window away.
func (x *exchange) confine(noSandbox bool) {
	if x.asked.mode == scripted {
		x.confineScripted()
		return
	}
	captures := x.source("/web/")
	policy := "default-src " + captures + " data: blob:; style-src " + captures + " data: 'unsafe-inline'; " +
		"form-action " + captures + "; base-uri " + captures + "; connect-src 'none'; worker-src 'none'; " +
		"script-src 'none'; frame-ancestors 'self'"
	// In a sandbox, a link in one frame cannot load a page into another.
	if !noSandbox && (x.asked.mode != nested || !x.inFrame()) {
		policy += "; sandbox " + scriptlessSandbox
	}
	x.protect(policy)
}

// confineScripted lets a page use anything at a replay origin, as it could use
// anything on the web. What it may read there is decided by [exchange.share].
func (x *exchange) confineScripted() {
	origins := x.replayOrigins()
	x.protect("default-src "+origins+" data: blob: 'unsafe-inline' 'unsafe-eval'; form-action "+origins+
		"; base-uri "+origins+"; sandbox "+scriptSandbox, origins)
	x.w.Header().Del("Cross-Origin-Resource-Policy")
	x.w.Header().Set("Referrer-Policy", "unsafe-url") // for [exchange.dateRequisite]; no request leaves this server
	x.w.Header().Set("Origin-Agent-Cluster", "?1")    // or document.domain could join two origins
}

func (x *exchange) confineFramePage(nonce string, scripts bool) {
	policy := ownPolicy + "frame-ancestors 'self'; script-src 'nonce-" + nonce + "'; "
	if scripts {
		x.protect(policy+"connect-src "+x.source("/run/")+"; frame-src "+x.replayOrigins(), x.replayOrigins())
	} else {
		x.protect(policy+"connect-src "+x.source("/web/")+"; frame-src "+x.source("/web/"), "mailto:*", "tel:*")
	}
}

func (x *exchange) confineOwn() { x.protect(ownPolicy + "script-src 'none'") }

// protect sets a policy, and closes the ways out that no policy covers, such as
// WebRTC and rel=preconnect. The page may connect to its own origin and to others.
func (x *exchange) protect(policy string, others ...string) {
	allowed := []string{"response-origin"}
	for _, pattern := range others {
		allowed = append(allowed, strconv.Quote(pattern))
	}
	h := x.w.Header()
	h.Set("Content-Security-Policy", policy)
	h.Set("Connection-Allowlist", "("+strings.Join(allowed, " ")+"); redirects=allow") // ours never lead out
	h.Set("X-DNS-Prefetch-Control", "off")
	h.Set("Referrer-Policy", "no-referrer")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
}

// share lets a script at another replay origin read a capture, if its site had
// allowed that. A crawler sends no Origin and so may not have been told, but modules
// and fonts do not load without. No site's pages are ever shared.
func (x *exchange) share(resp *reader.Response) {
	asker := x.r.Header.Get("Origin")
	if x.asked.mode != scripted || asker == "" || x.r.Header.Get("Sec-Fetch-Site") == "same-origin" {
		return
	}
	_, askerURL, known := x.keys.archivedURL(asker)
	allowed := strings.TrimSpace(resp.Head.Fields.Get("Access-Control-Allow-Origin"))
	switch use := x.destination(); {
	case redirectTarget(resp) != "": // its target decides
	case strings.Contains(mediaTypeOf(resp), "html"):
		return
	case use == "script", use == "style", use == "font", allowed == "*":
	case !known || !weburl.SamePage(allowed, askerURL):
		return
	}
	x.allowOrigin()
}

func (x *exchange) allowOrigin() {
	h := x.w.Header()
	h.Set("Access-Control-Allow-Origin", x.r.Header.Get("Origin"))
	h.Set("Access-Control-Allow-Credentials", "true")
	h.Set("Access-Control-Expose-Headers", "*")
	h.Set("Cache-Control", "no-store") // or a fetch could read what was shared only as a script
}

func (x *exchange) isPreflight() bool {
	return x.r.Method == http.MethodOptions && x.r.Header.Get("Access-Control-Request-Method") != ""
}

// allowPreflight lets any request be made, since none can change the archive.
func (x *exchange) allowPreflight() {
	x.allowOrigin()
	x.w.Header().Set("Access-Control-Allow-Methods", x.r.Header.Get("Access-Control-Request-Method"))
	x.w.Header().Set("Access-Control-Allow-Headers", x.r.Header.Get("Access-Control-Request-Headers"))
	x.w.WriteHeader(http.StatusNoContent)
}

// refreshAttribute errs on the safe side: it matches wherever the text stands,
// and takes any character reference for a letter of "refresh".
var refreshAttribute = regexp.MustCompile(`(?i)http-equiv\s*=[\s"']*(?:refresh|[a-z]*&)`)

// mayRefresh reports whether a browser could find a meta refresh in a page,
// even one that is written so as to pass the link finder by.
func mayRefresh(page []byte) bool { return refreshAttribute.Match(page) }
