package replay

import (
	"bytes"
	"io"
	"regexp"
	"slices"
	"strings"

	"sitewarc/archive/reader"
	"sitewarc/archive/weburl"
	"sitewarc/cdxj"
)

// maxFuzzyCandidates is how many captures of one path are compared with a request.
const maxFuzzyCandidates = 20_000

// These match a parameter of an index key, which is in lower case.
var (
	// A short name such as t may well be a topic's number, so it needs the value of a clock or of Math.random.
	volatileParameter = regexp.MustCompile(`^(_|_dc|_rnd|(no|prevent|bust)_?cache|cache_?(bust|break)\w*|utm_\w+|[fg]b?clid|` +
		`callback|jsonp|jsoncallback)(=|$)|^((_*[rtv]|cb|ts|time|timestamp|now|rnd|rand|random|bust)=)?(1\d{9}(\d{3})?|0\.\d{6,})=?$`)
	// The query of such a file only names its release.
	versionedFile = regexp.MustCompile(`\.(m?js|css|woff2?|ttf|otf|eot)$`)
	// Servers mostly ignore the query of such a file. A page's scripts may read it, as in search.html?q=tides.
	plainFile = regexp.MustCompile(`\.(html?|png|jpe?g|gif|svg|webp|ico)$`)
)

// nearestLike returns the nearest capture whose request differs from url's only in
// what changes from one visit to the next: cache-busters, tracking parameters, the
// name of a JSONP callback, and tokens that were redacted when it was stored.
func (x *exchange) nearestLike(url string) (reader.Capture, error) {
	path, query, _ := strings.Cut(reader.KeyOf(url), "?")
	wanted, wantedPage, isGet := stableParameters(query), pageWithoutQuery(url), !cdxj.HasMethod(url)
	distance := func(c reader.Capture) cdxj.Distance { return cdxj.DistanceOf(x.asked.last, c.Timestamp, false) }
	var best reader.Capture
	compared := 0
	// Those with a query come first. If there are none, nothing shows that the query matters.
	for _, prefix := range []string{path + "?", path + " "} {
		anyQuery := isGet && (versionedFile.MatchString(path) || plainFile.MatchString(path) && prefix == path+" " && compared == 0)
		compared = 0
		for c, err := range x.reader.Keys(prefix, "") {
			if err != nil {
				return reader.Capture{}, err
			}
			compared++
			if compared > maxFuzzyCandidates {
				break
			}
			_, stored, _ := strings.Cut(c.Key, "?")
			like := anyQuery && !cdxj.HasMethod(c.Key) || slices.EqualFunc(stableParameters(stored), wanted, standsFor)
			if like && pageWithoutQuery(c.URL) == wantedPage && (best.URL == "" || distance(c).Less(distance(best))) {
				best = c
			}
		}
	}
	if best.URL == "" {
		return reader.Capture{}, reader.ErrNoCapture
	}
	x.w.Header().Set("Sitewarc-Fuzzy", "true")
	return best, nil
}

func pageWithoutQuery(url string) string {
	url, _, _ = strings.Cut(url, "?")
	return weburl.Page(url)
}

func stableParameters(query string) []string {
	return slices.DeleteFunc(strings.Split(query, "&"), func(p string) bool { return p == "" || volatileParameter.MatchString(p) })
}

// standsFor reports whether a stored parameter may answer for the wanted one.
func standsFor(stored, wanted string) bool {
	name, value, _ := strings.Cut(stored, "=")
	return stored == wanted || strings.EqualFold(value, weburl.Redacted) && strings.HasPrefix(wanted, name+"=")
}

var callbackParameter = regexp.MustCompile(`(?i)[?&](?:callback|jsonp|jsoncallback)=([\w$.]+)(?:&|$)`)

// renameCallback makes a stored JSONP reply call the function that the request names.
// It returns nil if there is none to rename.
func (x *exchange) renameCallback(resp *reader.Response, body io.Reader) io.Reader {
	stored, wanted := callbackParameter.FindStringSubmatch(resp.Capture.URL), callbackParameter.FindStringSubmatch(x.asked.url)
	if stored == nil || wanted == nil || stored[1] == wanted[1] {
		return nil
	}
	// It may be named twice, as in: typeof f === 'function' && f(...)
	start, _ := io.ReadAll(io.LimitReader(body, int64(2*len(stored[1])+64))) // the rest gives the error again
	return io.MultiReader(bytes.NewReader(bytes.Replace(start, []byte(stored[1]), []byte(wanted[1]), 2)), body)
}
