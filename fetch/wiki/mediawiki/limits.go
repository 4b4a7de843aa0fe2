package mediawiki

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"sitewarc/archive/weburl"
	"sitewarc/fetch/polite"
)

const (
	// DefaultRate is the requests a second to a wiki that publishes no limit.
	DefaultRate = 2.0
	// WikimediaRate is what Wikimedia allows a client that names its operator, on
	// all its sites together.
	WikimediaRate = 200.0 / 60
)

// Wikimedia's further limits for clients that are not logged in.
const (
	apiAtOnce   = 1
	htmlAtOnce  = 3
	mediaAtOnce = 2

	slowAPIReply   = time.Second
	restAfterSlow  = 5 * time.Second
	mediaPerSecond = 25_000_000 / 8 // bytes
)

// The kinds of request, which have limits and outages of their own.
const (
	apiService   = "api"
	htmlService  = "html"
	mediaService = "media"
)

// ErrNoContact refuses a request that would break Wikimedia's rules.
var ErrNoContact = errors.New("the sites of Wikimedia require a way to reach you in the User-Agent")

var contact = regexp.MustCompile(`[^\s@]@[^\s@]+\.\w|https?://\w`)

// isWikimedia reports whether the Wikimedia Foundation serves a URL.
func isWikimedia(url string) bool {
	u, _ := weburl.Split(url)
	labels := strings.Split(strings.TrimSuffix(u.Host, "."), ".")
	n := len(labels)
	return n >= 2 && labels[n-1] == "org" && slices.Contains([]string{
		"mediawiki", "wikibooks", "wikidata", "wikifunctions", "wikimedia", "wikinews", "wikipedia",
		"wikiquote", "wikisource", "wikiversity", "wikivoyage", "wiktionary",
	}, labels[n-2])
}

// Client reaches any number of wikis, and keeps to one rate for all of them.
type Client struct {
	http                         *polite.Client
	wikimedia, loopback, unknown *polite.Budget
}

// NewClient returns a client. A rate, if not nil, replaces the default, 0 meaning no
// limit. It cannot raise Wikimedia's.
func NewClient(client *polite.Client, rate *float64) *Client {
	c := &Client{http: client, wikimedia: polite.NewBudget(WikimediaRate), unknown: polite.NewBudget(DefaultRate)}
	if rate != nil {
		c.unknown = polite.NewBudget(*rate)
		c.loopback = c.unknown
		if *rate > 0 && *rate <= WikimediaRate {
			c.wikimedia = c.unknown
		}
	}
	return c
}

// CheckContact returns [ErrNoContact] if the User-Agent is not fit for a URL's host.
func (c *Client) CheckContact(url string) error {
	if isWikimedia(url) && !contact.MatchString(c.http.UserAgent) {
		return ErrNoContact
	}
	return nil
}

// service returns the limits for one kind of request to a URL.
func (c *Client) service(name, url string) (polite.Service, error) {
	s := polite.Service{Name: name, Budget: c.unknown}
	switch {
	case polite.IsLoopback(url):
		s.Budget = c.loopback
	case isWikimedia(url):
		s.Budget = c.wikimedia
		switch name {
		case apiService:
			s.AtOnce, s.Rest = apiAtOnce, restAfterAPI
		case htmlService:
			s.AtOnce = htmlAtOnce
		case mediaService:
			s.AtOnce, s.Rest = mediaAtOnce, restAfterMedia
		}
	}
	if err := c.CheckContact(url); err != nil {
		return s, &polite.Failure{Err: err}
	}
	return s, nil
}

func restAfterAPI(took time.Duration, _ int64) time.Duration {
	if took > slowAPIReply {
		return restAfterSlow
	}
	return 0
}

// restAfterMedia stretches a download to what it would take at its share of the bandwidth.
func restAfterMedia(took time.Duration, bytes int64) time.Duration {
	return max(0, time.Duration(float64(bytes)*mediaAtOnce/mediaPerSecond*float64(time.Second))-took)
}
