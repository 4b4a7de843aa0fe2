// Package memento lists the captures of a URL from its TimeMap (RFC 7089), which is all
// that some archives offer. A TimeMap gives no status, type or digest, and cannot tell
// which URLs a site has.
package memento

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"sitewarc/archive/weburl"
	"sitewarc/cdxj"
	"sitewarc/fetch/dump"
	"sitewarc/fetch/polite"
)

// Limits on the TimeMap of one URL.
const (
	maxLinkSize = 1 << 20
	maxHeldSize = 64 << 20
	maxParts    = 1000
)

// TimeMaps is a server that has the TimeMap of a URL at <server>/<url>.
type TimeMaps struct{ Server dump.Server }

// List implements [dump.Lister], for exact queries. It has no cursor.
func (t TimeMaps) List(ctx context.Context, q dump.Query, _ string, yield func(rows []dump.Row, next string) error) error {
	m := timeMap{url: q.URL, parts: []string{t.Server.URL + "/" + weburl.TargetURI(q.URL)}}
	for i := 0; i < len(m.parts); i++ { //nolint:intrange // reading a part may add more
		err := t.Server.Query(ctx, m.parts[i], func(body io.Reader) error { return m.read(body, m.parts[i]) })
		if refusal, ok := errors.AsType[*dump.Refusal](err); ok && refusal.Status == http.StatusNotFound && i == 0 {
			return nil // it has no captures
		}
		if err != nil {
			return err
		}
	}
	slices.SortStableFunc(m.rows, func(a, b dump.Row) int {
		return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Timestamp, b.Timestamp))
	})
	return yield(m.rows, "")
}

// timeMap is what has been read of one URL's TimeMap.
type timeMap struct {
	url   string
	parts []string // the addresses of its parts, as far as they are known
	rows  []dump.Row
	size  int
}

var (
	link      = regexp.MustCompile(`(?s)^<(.*?)>((?:\s*;\s*[\w*-]+\s*=\s*(?:"[^"]*"|[^;,"\s]*))+)\s*,?\s*$`)
	parameter = regexp.MustCompile(`([\w*-]+)\s*=\s*(?:"([^"]*)"|([^;,"\s]*))`)
	// nextLink finds the end of a link. Commas alone cannot, as they occur in URLs and dates.
	nextLink  = regexp.MustCompile(`,\s*<`)
	replayURL = regexp.MustCompile(`/\d{14}(?:[a-z]{2}_)?/(https?://.+)$`)
)

func (m *timeMap) read(body io.Reader, address string) error {
	links := bufio.NewScanner(body)
	links.Buffer(nil, maxLinkSize)
	links.Split(func(data []byte, atEOF bool) (advance int, token []byte, err error) {
		if at := nextLink.FindIndex(data); at != nil {
			return at[1] - 1, data[:at[0]], nil
		}
		if atEOF && len(data) > 0 {
			return len(data), data, nil
		}
		return 0, nil, nil
	})
	for links.Scan() {
		if err := m.add(strings.TrimSpace(links.Text()), address); err != nil {
			return err
		}
	}
	if err := links.Err(); err != nil {
		return dump.Unreadable(err)
	}
	return nil
}

// add takes in one link of the part at an address.
func (m *timeMap) add(text, address string) error {
	if text == "" {
		return nil
	}
	match := link.FindStringSubmatch(text)
	if match == nil {
		return dump.Unreadable(errors.New("it is no TimeMap in link format"))
	}
	target, parameters := match[1], map[string]string{}
	for _, p := range parameter.FindAllStringSubmatch(match[2], -1) {
		parameters[strings.ToLower(p[1])] = p[2] + p[3]
	}
	switch relations := strings.Fields(parameters["rel"]); {
	case slices.Contains(relations, "memento"):
		url, timestamp := m.url, parameters["datetime"] // a row with no date is logged as it is
		if inner := replayURL.FindStringSubmatch(target); inner != nil {
			url = inner[1]
		}
		if date, err := http.ParseTime(timestamp); err == nil {
			timestamp = cdxj.Timestamp(date)
		}
		m.rows = append(m.rows, dump.NewRow("", timestamp, url, "", "", ""))
		m.size += 256 + 2*len(text)
	case slices.Contains(relations, "timemap") && cmp.Or(parameters["type"], linkFormat) == linkFormat:
		m.addPart(target, address)
	}
	if m.size > maxHeldSize || len(m.parts) > maxParts {
		return polite.Failf("%w of 64 MiB, or %d parts, for a TimeMap", dump.ErrReplyTooLarge, maxParts)
	}
	return nil
}

const linkFormat = "application/link-format"

// addPart follows no link to another server, which would get this one's credentials.
func (m *timeMap) addPart(target, address string) {
	part, err := weburl.Resolve(address, target)
	there, _ := weburl.Split(part)
	here, _ := weburl.Split(address)
	if err != nil || there.Authority() != here.Authority() {
		return
	}
	there.Scheme = here.Scheme
	if !slices.Contains(m.parts, there.String()) {
		m.parts = append(m.parts, there.String())
	}
}
