package replay

import (
	"errors"
	"slices"
	"strings"

	"sitewarc/archive/reader"
	"sitewarc/archive/record"
	"sitewarc/archive/weburl"
	"sitewarc/cdxj"
)

// maxRedirects is below the 20 after which browsers give up.
const maxRedirects = 16

// An endlessRedirect is a redirect from which no page can be reached.
type endlessRedirect struct{ target string }

func (e endlessRedirect) Error() string { return "only redirects lead from " + e.target }
func (endlessRedirect) Unwrap() error   { return reader.ErrNoCapture }

// sendRedirect replays a redirect, so that it stays within the archive and at the date asked for.
func (x *exchange) sendRedirect(resp *reader.Response, target string) error {
	if x.asked.mode == identical {
		x.w.Header().Set("Location", identical.path(resp.Capture.Timestamp, target))
		return x.sendPayload(resp, resp)
	}
	if loop := x.redirectLoop(resp.Capture, target); loop != nil {
		// Each URL of the loop makes this same choice, so the browser is led on to the one that ends it.
		i, end, err := x.nearestPage(loop)
		switch {
		case errors.Is(err, reader.ErrNoCapture):
			return endlessRedirect{target}
		case err != nil:
			return err
		case i == 0:
			return x.send(end)
		}
	}
	x.describe(resp)
	x.confine(false)
	x.w.Header().Set("Location", x.link(target))
	x.w.WriteHeader(resp.Head.Status)
	return nil
}

// redirectLoop follows a redirect as the browser will. If that leads back to it, or
// goes on too long, it returns the URLs on the way, the one asked for first. Sites
// that moved a page and later moved it back leave such loops.
func (x *exchange) redirectLoop(from reader.Capture, target string) []string {
	urls := []string{x.asked.url}
	var met []reader.Capture
	for len(urls) < maxRedirects {
		c, err := x.find(weburl.TargetURI(target))
		if err != nil {
			return nil
		}
		urls = append(urls, weburl.TargetURI(target))
		if c == from {
			break
		}
		target = x.targetOf(c)
		if target == "" || slices.Contains(met, c) { // a loop further on is ended where it begins
			return nil
		}
		met = append(met, c)
	}
	return urls
}

// nearestPage returns the nearest capture of any of urls that is no redirect, and which URL it is of.
func (x *exchange) nearestPage(urls []string) (index int, best reader.Capture, err error) {
	distance := func(c reader.Capture, url string) cdxj.Distance {
		return cdxj.DistanceOf(x.asked.last, c.Timestamp, c.Is(url))
	}
	index = -1
	for i, url := range urls {
		c, err := x.nearest(url, func(c reader.Capture) bool { return x.targetOf(c) == "" })
		if errors.Is(err, reader.ErrNoCapture) {
			continue
		} else if err != nil {
			return 0, reader.Capture{}, err
		}
		if index < 0 || distance(c, url).Less(distance(best, urls[index])) {
			index, best = i, c
		}
	}
	if index < 0 {
		return 0, reader.Capture{}, reader.ErrNoCapture
	}
	return index, best, nil
}

// redirectsToItself reports whether c only leads to another spelling of its own page.
func (x *exchange) redirectsToItself(c reader.Capture) bool {
	target := x.targetOf(c)
	return target != "" && weburl.SamePage(target, c.URL)
}

// targetOf returns where a capture redirects to, or "".
func (x *exchange) targetOf(c reader.Capture) string {
	if record.Successful(c.Status) && !c.IsRevisit() {
		return ""
	}
	resp, err := x.open(c)
	if err != nil {
		return "" // opening it again reports the damage
	}
	defer resp.Close()
	return redirectTarget(resp)
}

// redirectTarget returns where a capture leads, or "" if that is no web URL.
func redirectTarget(resp *reader.Response) string {
	location := strings.TrimSpace(resp.Head.Fields.Get("Location"))
	if !record.IsRedirect(resp.Head.Status) || location == "" {
		return ""
	}
	target, _ := weburl.Resolve(resp.Capture.URL, location) // "" for such as mailto:
	if _, fragment, found := strings.Cut(location, "#"); found && target != "" {
		target += "#" + weburl.TargetURI(fragment)
	}
	return target
}
