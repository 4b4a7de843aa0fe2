package crawl

import (
	"errors"
	"slices"
	"strings"

	"sitewarc/archive/weburl"
	"sitewarc/fetch/polite"
	"sitewarc/fetch/wire"
)

// A twin is the seed's host with or without TLS or "www.". Sites name twins that have
// long stopped answering, so only the seed's own origin can be down and stop a run.

func (c *Crawl) isTwin(u weburl.URL) bool {
	return c.seed.Owns(u) && (u.Scheme != c.seed.Scheme || u.Host != c.seed.Host || u.Port != c.seed.Port)
}

// isUntriedTwin reports whether only a redirect from another origin says that u's
// answers. It is then scheduled like another host, so that nothing waits for it.
func (c *Crawl) isUntriedTwin(u weburl.URL, t trail) bool {
	return t.Via != nil && !t.Seed && c.isTwin(u) && !strings.HasPrefix(t.Via[len(t.Via)-1], u.Origin()+"/")
}

// onKnownOrigin spells a link to the seed's host as the page that holds it is
// spelled. Replay makes no difference, and the other spelling may not work, or show
// the whole site a second time.
func (c *Crawl) onKnownOrigin(link, page weburl.URL) weburl.URL {
	if link.Port == page.Port && c.seed.Owns(link) && c.seed.Owns(page) {
		link.Scheme, link.Host = page.Scheme, page.Host
	}
	return link
}

// isUnreachable reports whether err ends the attempts to get any answer from a host.
func isUnreachable(err error, lastAttempt bool) bool {
	_, down := errors.AsType[*polite.HostDown](err)
	_, transient := errors.AsType[*polite.Transient](err)
	_, unconnected := errors.AsType[*wire.DialError](err)
	return down || transient && unconnected && lastAttempt
}

// onSeedOrigin returns the task to do in place of one whose twin gave err.
func (c *Crawl) onSeedOrigin(t task, err error) (task, error) {
	t.url.Scheme, t.url.Host, t.url.Port = c.seed.Scheme, c.seed.Host, c.seed.Port
	switch {
	case t.Role != asRobots && !slices.Contains(t.Via, t.url.String()):
		return t, nil
	case t.Seed && wire.NeedsInsecure(err):
		return t, err // the seed stays queued for a run that accepts the certificate
	}
	return t, polite.Failf("the site redirects to a host that does not answer: %v", err)
}
