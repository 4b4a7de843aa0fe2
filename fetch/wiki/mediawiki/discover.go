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

// findAPI returns where the API of a page's wiki may be: first where the page says,
// as even error pages and those of private wikis do, then the usual places.
func (s requester) findAPI(ctx context.Context, seed scope.Seed) ([]string, error) {
	var body bytes.Buffer
	var pageURL string
	err := s.retry(ctx, func() error {
		r, err := s.get(ctx, htmlService, seed.String())
		if err != nil {
			return err
		}
		defer r.Body.Close()
		body.Reset()
		pageURL = r.request.URL
		return r.copyTo(&body)
	})
	if err != nil {
		return nil, err
	}
	var candidates []string
	for _, ref := range append(linked(body.Bytes(), "EditURI"), "/w/api.php", "api.php", "/api.php") {
		if url, err := weburl.Resolve(pageURL, withoutQuery(ref)); err == nil && !slices.Contains(candidates, url) {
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
