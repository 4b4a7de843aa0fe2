package mediawiki

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"sitewarc/archive/weburl"
	"sitewarc/fetch/scope"
)

// findAPI returns where the API of the seed's wiki may be, and makes its own retries.
func (s requester) findAPI(ctx context.Context, seed scope.Seed) (candidates []string, err error) {
	err = s.retry(ctx, func() (err error) {
		candidates, err = s.apiCandidates(ctx, seed.String())
		return err
	})
	return candidates, err
}

// apiCandidates returns where the API of a page's wiki may be: first where the page says,
// as even error pages and those of private wikis do, then the usual places.
func (s requester) apiCandidates(ctx context.Context, pageURL string) (candidates []string, err error) {
	r, body, err := s.read(ctx, htmlService, pageURL)
	if err != nil {
		return nil, err
	}
	for _, ref := range append(linked(body, "EditURI"), "/w/api.php", "api.php", "/api.php") {
		if url, err := weburl.Resolve(r.request.URL, withoutQuery(ref)); err == nil && !slices.Contains(candidates, url) {
			candidates = append(candidates, url)
		}
	}
	return candidates, nil
}

// linked returns the targets of the link elements with a given rel in a page's head.
func linked(document []byte, rel string) []string {
	var targets []string
	z := html.NewTokenizer(bytes.NewReader(document))
	for z.Next() != html.ErrorToken {
		tag := z.Token()
		if tag.Data == "body" && tag.Type == html.StartTagToken {
			break
		}
		attributes := attributesOf(tag)
		if tag.Data == "link" && strings.EqualFold(attributes["rel"], rel) {
			targets = append(targets, attributes["href"])
		}
	}
	return targets
}

func attributesOf(tag html.Token) map[string]string {
	attributes := map[string]string{}
	for _, a := range tag.Attr {
		attributes[a.Key] = a.Val
	}
	return attributes
}
