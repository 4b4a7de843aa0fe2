package mediawiki

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"sitewarc/fetch/scope"
)

// RESTBase is the template of a RESTBase server's URLs.
const RESTBase = "{{host}}/{{domain}}/v1/page/html/{title}/{oldid}"

// Endpoint is a URL that gives Parsoid's HTML for a {title}, an {oldid} or both.
type Endpoint struct {
	template string
	noFollow string     // the query that keeps it from following a redirect page
	server   scope.Seed // set only if the operator named it
}

var variable = regexp.MustCompile(`\{\{(\w*)\}\}`)

// NewEndpoint returns the endpoint that an operator names. Each {{name}} in the
// template stands for that entry of vars.
func NewEndpoint(template string, vars map[string]string) (*Endpoint, error) {
	var err error
	template = variable.ReplaceAllStringFunc(template, func(ref string) string {
		value := vars[strings.Trim(ref, "{}")]
		if value == "" {
			err = fmt.Errorf("%s has no value", ref)
		}
		return strings.TrimRight(value, "/")
	})
	if err != nil {
		return nil, err
	}
	scheme, rest, _ := strings.Cut(template, "://")
	authority, path, _ := strings.Cut(rest, "/")
	if !strings.Contains(path, "{title}") && !strings.Contains(path, "{oldid}") {
		return nil, errors.New("it must be a URL that starts with http:// or https://, and holds {title} or {oldid}")
	}
	server, err := scope.ParseSeed(scheme + "://" + authority)
	if err != nil {
		return nil, err
	}
	e := &Endpoint{template: server.String() + path, server: server}
	if strings.Contains(path, "/page/html/") {
		e.noFollow = "redirect=false"
	} else if strings.Contains(path, "/v1/page/") {
		e.noFollow = "redirect=no"
	}
	return e, nil
}

func (e Endpoint) String() string { return e.template }

func (e Endpoint) isNamed() bool { return e.server.Host != "" }

func (e Endpoint) url(p Page) string {
	url := strings.NewReplacer("{title}", EscapeTitle(p.Title), "{oldid}", strconv.FormatInt(p.Revision, 10)).Replace(e.template)
	switch {
	case !p.Redirect || e.noFollow == "":
		return url // a query would miss the caches
	case strings.Contains(url, "?"):
		return url + "&" + e.noFollow
	}
	return url + "?" + e.noFollow
}

// knownEndpoints returns the endpoints that the wiki may have, the best first, and
// whether it is sure to have them.
func (w *Wiki) knownEndpoints() (endpoints []Endpoint, sure bool) {
	byRevision := Endpoint{template: w.sibling("rest.php/v1/revision/{oldid}/html")}
	restV1 := origin(w.url) + "/api/rest_v1/page/html/{title}"
	switch {
	case w.opts.Endpoint != nil:
		return []Endpoint{*w.opts.Endpoint}, false
	case isWikimedia(w.url):
		// Wikimedia asks for requests by title, which its caches can answer.
		return []Endpoint{{template: restV1, noFollow: "redirect=false"}, byRevision}, true
	}
	return []Endpoint{
		byRevision,
		{template: w.sibling("rest.php/v1/page/{title}/html"), noFollow: "redirect=no"},
		{template: restV1 + "/{oldid}", noFollow: "redirect=false"},
	}, false
}
