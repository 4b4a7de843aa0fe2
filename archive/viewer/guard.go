package viewer

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// isOwnHost reports whether a request names this server. A site that points its
// own name at our address would otherwise read the archive as its own pages.
// The port may be any, because a tunnel or a container changes it.
func (s *Server) isOwnHost(r *http.Request) bool {
	host := (&url.URL{Host: r.Host}).Hostname()
	if strings.EqualFold(host, "localhost") || s.isAllowed(host) {
		return true
	}
	named, err := netip.ParseAddr(host)
	local, known := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return err == nil && (named.IsLoopback() || known && named == local.AddrPort().Addr().Unmap())
}

func (s *Server) isAllowed(host string) bool {
	return slices.ContainsFunc(s.opts.Hosts, func(name string) bool { return strings.EqualFold(name, host) })
}

// isReplayOrigin reports whether a request names a host at which archived scripts
// may run. None of the viewer's pages is ever served there.
func (s *Server) isReplayOrigin(r *http.Request) bool {
	host := (&url.URL{Host: r.Host}).Hostname()
	return strings.HasSuffix(host, ".localhost") && !s.isAllowed(host)
}

// isForeign reports whether a browser asks on behalf of another origin's page,
// such as an archived one with scripts, and not to open a window.
func isForeign(r *http.Request) bool {
	site := r.Header.Get("Sec-Fetch-Site")
	return (site == "cross-site" || site == "same-site") && r.Header.Get("Sec-Fetch-Dest") != "document"
}

// setSecurityHeaders keeps our pages from being framed or loaded by others. Should archived
// markup ever get into one unescaped, it could run no script and load nothing.
func setSecurityHeaders(h http.Header) {
	h.Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "+
		"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	h.Set("Cross-Origin-Opener-Policy", "same-origin")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "no-referrer")
	h.Set("Cache-Control", "private, no-cache")
}
