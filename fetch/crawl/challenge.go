package crawl

import (
	"fmt"
	"strings"

	"sitewarc/archive/record"
	"sitewarc/fetch/polite"
)

// A challenge is a page that a firewall shows in a site's place, until the visitor
// has run a script or solved a puzzle.

// challengeInHead returns the service whose challenge a reply is, or "".
func challengeInHead(head *record.HTTPHead) string {
	for _, sign := range []struct{ service, field, values string }{
		{"Cloudflare", "Cf-Mitigated", "challenge"},
		{"AWS WAF", "X-Amzn-Waf-Action", "challenge captcha"},
		{"Vercel", "X-Vercel-Mitigated", "challenge deny"},
		{"SiteGround", "Sg-Captcha", "challenge"},
	} {
		if value := head.Fields.Get(sign.field); value != "" && strings.Contains(sign.values, strings.ToLower(value)) {
			return sign.service
		}
	}
	return ""
}

// challengeInPage passes over a page that shows the sign as text, and so only speaks of it.
func challengeInPage(source, text []byte) string {
	const longestText = 2000
	if len(text) > longestText {
		return ""
	}
	for _, sign := range []struct{ service, markup string }{
		{"Cloudflare", "window._cf_chl_opt"},
		{"Cloudflare", `id="cf-error-details"`},
		{"Anubis", `id="anubis_challenge"`},
		{"DataDome", "geo.captcha-delivery.com"},
		{"DDoS-Guard", "/.well-known/ddos-guard/js-challenge/"},
		{"Imperva", "/_Incapsula_Resource?CWUDNSAI="},
		{"Imperva", "/_Incapsula_Resource?SWUDNSAI="},
		{"PerimeterX", `id="px-captcha"`},
		{"Sucuri", "sucuri_cloudproxy_js"},
	} {
		if holds(source, []byte(sign.markup)) && !holds(text, []byte(sign.markup)) {
			return sign.service
		}
	}
	return ""
}

// refuseChallenge is a [polite.Request.Notice].
func (c *Crawl) refuseChallenge(resp *polite.Response) error {
	if service := challengeInHead(resp.Head); service != "" && !c.opts.NoBlockCheck {
		return &polite.Failure{Err: challengeError(service)}
	}
	return nil
}

func challengeError(service string) error {
	return fmt.Errorf("a challenge in the page's place: %s asks for a browser or a captcha", service)
}
