package replay

import (
	"errors"
	"io"
	"net/http"

	"sitewarc/archive/parallel"
	"sitewarc/archive/reader"
	"sitewarc/archive/record"
	"sitewarc/archive/weburl"
	"sitewarc/cdxj"
)

// maxRequestBody is how much of a POST is read to find its reply, in bytes.
const maxRequestBody = 1 << 20

func (x *exchange) isRead() bool {
	return x.r.Method == http.MethodGet || x.r.Method == http.MethodHead
}

// lookupURL returns the URL that finds c. For the reply to a POST it spells out the request.
func lookupURL(c reader.Capture) string { return weburl.TargetURI(c.Request.URL(c.URL)) }

// lookUp returns the capture that answers the request.
func (x *exchange) lookUp() (reader.Capture, error) {
	x.dateRequisite()
	if x.isRead() {
		return x.find(x.asked.url)
	}
	body, _ := io.ReadAll(io.LimitReader(x.r.Body, maxRequestBody)) // a part finds nothing
	return x.find(cdxj.RequestOf(x.r.Method, x.r.Header.Get("Content-Type"), body).URL(x.asked.url))
}

// dateRequisite makes what a scripted page loads suit the page's capture, which may
// be years from the date of its origin. Without scripts the rewritten links do that.
func (x *exchange) dateRequisite() {
	if x.asked.mode != scripted || x.isNavigation() {
		return
	}
	if _, pageURL, ok := x.keys.archivedURL(x.r.Referer()); ok {
		if c, err := x.nearest(pageURL, nil); err == nil {
			x.asked.first, x.asked.last = c.Timestamp, c.Timestamp
		}
	}
}

// find returns the nearest capture of url. Scripts and forms seldom repeat a
// request exactly, so for them one of a like request will do.
func (x *exchange) find(url string) (reader.Capture, error) {
	c, err := x.nearest(url, nil)
	if errors.Is(err, reader.ErrNoCapture) && (x.asked.mode.hasScripts() || !x.isRead()) {
		return x.nearestLike(url)
	}
	return c, err
}

// nearest prefers, for a short timestamp, the last capture within its period.
func (x *exchange) nearest(url string, accept func(reader.Capture) bool) (reader.Capture, error) {
	first, last := x.asked.first, x.asked.last
	best, err := x.reader.Nearest(url, last, accept)
	if err != nil || first == last || best.Timestamp <= last || !x.hasAnyInPeriod(url) {
		return best, err
	}
	within, err := x.reader.Nearest(url, last, func(c reader.Capture) bool {
		return first <= c.Timestamp && c.Timestamp <= last && c.Page() == best.Page() &&
			!x.redirectsToItself(c) && (accept == nil || accept(c))
	})
	if errors.Is(err, reader.ErrNoCapture) {
		return best, nil
	}
	return within, err
}

// hasAnyInPeriod spares reading a long history in search of what is not there.
func (x *exchange) hasAnyInPeriod(url string) bool {
	for range x.reader.Between(url, x.asked.first, x.asked.last) {
		return true
	}
	return false
}

// isSaved reports whether url has a capture that is no error, at any date.
func (x *exchange) isSaved(url string) bool {
	_, err := x.reader.Nearest(url, x.asked.last, func(c reader.Capture) bool { return c.Status < http.StatusBadRequest })
	return err == nil
}

// maxOpening is how many captures are opened at once. Each may need a decoder of many megabytes.
const maxOpening = 4

// open opens a capture so that it holds little memory, however long its client takes.
func (x *exchange) open(c reader.Capture) (*reader.Response, error) {
	if err := parallel.Acquire(x.r.Context(), x.opening); err != nil {
		return nil, err
	}
	defer func() { <-x.opening }()
	resp, err := x.reader.Open(c)
	if err != nil {
		return nil, err
	}
	if err := resp.DecodeAhead(); err != nil {
		return nil, errors.Join(err, resp.Close())
	}
	return resp, nil
}

// openWhole opens c, or if that is partial the nearest whole capture of its page.
// A reader who names c's very second gets another only from that second.
func (x *exchange) openWhole(c reader.Capture) (*reader.Response, error) {
	resp, err := x.open(c)
	if err != nil || !resp.Partial() {
		return resp, err
	}
	named := x.asked.first == c.Timestamp && x.asked.last == c.Timestamp && (x.isNavigation() || x.wantsFrame())
	whole, err := x.nearest(lookupURL(c), func(other reader.Capture) bool {
		return (!named || other.Timestamp == c.Timestamp) && other.Page() == c.Page() && x.isWhole(other)
	})
	if err != nil {
		return resp, nil //nolint:nilerr // the part is the best there is
	}
	_ = resp.Close() // it was only read
	return x.open(whole)
}

func (x *exchange) isWhole(c reader.Capture) bool {
	resp, err := x.open(c)
	if err != nil {
		return false
	}
	defer resp.Close()
	return record.Successful(resp.Head.Status) && !resp.Partial()
}
