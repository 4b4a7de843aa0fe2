package replay

import (
	"errors"
	"net/http"

	"sitewarc/archive/reader"
	"sitewarc/cdxj"
)

// sendRedirect replays a redirect, so that it stays within the archive.
func (x *exchange) sendRedirect(resp *reader.Response, target string) error {
	c := resp.Capture
	if x.asked.mode == identical {
		x.w.Header().Set("Location", identical.path(c.Timestamp, target))
		return x.sendPayload(resp, resp)
	}
	location := x.asked.mode.path(c.Timestamp, target)
	if cdxj.Key(target) == c.Key {
		// A redirect to https, to "www" or to a final slash would be found again
		// at its own target, so go straight to a capture that is none.
		end, err := x.nearest(target, x.isNoRedirect)
		switch {
		case errors.Is(err, reader.ErrNoCapture):
			x.notify(http.StatusNotFound, notice{Title: "Only a redirect was saved", URL: target,
				Text: "The archive holds a redirect to this URL, but not the page that it led to."})
			return nil
		case err != nil:
			return err
		case end.Is(c.URL):
			return x.send(end)
		}
		location = x.asked.mode.path(end.Timestamp, end.URL)
	}
	x.describe(resp)
	x.confine(false)
	x.w.Header().Set("Location", location)
	x.w.WriteHeader(resp.Head.Status)
	return nil
}

func (x *exchange) isNoRedirect(c reader.Capture) bool {
	resp, err := x.reader.Open(c)
	if err != nil {
		return true // opening it again reports the damage
	}
	defer resp.Close()
	return redirectTarget(resp) == ""
}
