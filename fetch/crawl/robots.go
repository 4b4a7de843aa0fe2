package crawl

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"sitewarc/archive/weburl"
)

const (
	maxRobotsSize = 1 << 20 // RFC 9309 asks for at least 500 KiB
	longestDelay  = 24 * time.Hour
)

// robots is what a robots.txt says to one crawler. The zero value allows everything.
type robots struct {
	rules    []robotsRule // the one that prevails first
	delay    time.Duration
	sitemaps []string
}

type robotsRule struct {
	line     string
	pieces   []string // what stands between the wildcards
	anchored bool
	length   int
	allow    bool
}

// parseRobots reads a robots.txt by RFC 9309, passing over the lines that make no
// sense. The groups that name the agent apply, or if there are none those for "*".
func parseRobots(r io.Reader, agent string) (*robots, error) {
	text, err := io.ReadAll(io.LimitReader(r, maxRobotsSize))
	var (
		own, others robots
		named       bool
		sitemaps    []string
		group       []*robots // those that the present group adds to
		inRules     bool
	)
	isLineEnd := func(r rune) bool { return r == '\n' || r == '\r' }
	for line := range strings.FieldsFuncSeq(strings.TrimPrefix(string(text), "\uFEFF"), isLineEnd) {
		line, _, _ = strings.Cut(line, "#")
		name, value, _ := strings.Cut(line, ":")
		switch name, value = strings.ToLower(strings.TrimSpace(name)), strings.TrimSpace(value); name {
		case "user-agent":
			if inRules {
				group, inRules = nil, false
			}
			to := &others
			if agent != "" && strings.EqualFold(productToken.FindString(value), agent) {
				to, named = &own, true
			}
			if (to == &own || value == "*") && !slices.Contains(group, to) {
				group = append(group, to)
			}
		case "allow", "disallow", "crawl-delay":
			inRules = true
			for _, to := range group {
				to.add(name, value)
			}
		case "sitemap":
			sitemaps = append(sitemaps, value)
		}
	}
	if !named {
		own = others
	}
	own.sitemaps = sitemaps
	slices.SortFunc(own.rules, func(a, b robotsRule) int { return cmp.Compare(b.rank(), a.rank()) })
	return &own, err
}

func (r *robots) add(name, value string) {
	if name == "crawl-delay" {
		if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
			r.delay = max(r.delay, time.Duration(min(seconds, longestDelay.Seconds())*float64(time.Second)))
		}
		return
	}
	if value == "" {
		return
	}
	pattern, anchored := strings.CutSuffix(value, "$")
	rule := robotsRule{line: "Disallow: " + value, pieces: strings.Split(pattern, "*"), anchored: anchored, allow: name == "allow"}
	for i, piece := range rule.pieces {
		rule.pieces[i] = normalPath(piece)
		rule.length += len(rule.pieces[i]) + 1
	}
	if anchored {
		rule.length++
	}
	r.rules = append(r.rules, rule)
}

// rank puts the longest rule first, and among equals the one that allows.
func (r robotsRule) rank() int {
	if r.allow {
		return 2*r.length + 1
	}
	return 2 * r.length
}

// disallows returns the line that forbids u, or "".
func (r *robots) disallows(u weburl.URL) string {
	if len(r.rules) == 0 {
		return ""
	}
	target := normalPath(u.Path + u.Query)
	i := slices.IndexFunc(r.rules, func(rule robotsRule) bool { return rule.matches(target) })
	if i < 0 || r.rules[i].allow {
		return ""
	}
	return r.rules[i].line
}

func (r robotsRule) matches(target string) bool {
	rest, ok := strings.CutPrefix(target, r.pieces[0])
	for i, piece := range r.pieces[1:] {
		if !ok {
			return false
		}
		if r.anchored && i == len(r.pieces)-2 {
			return strings.HasSuffix(rest, piece)
		}
		_, rest, ok = strings.Cut(rest, piece)
	}
	return ok && (!r.anchored || rest == "")
}

// normalPath spells a path in the one way that rules and URLs are compared in:
// only the escapes of delimiters remain, in upper case.
func normalPath(path string) string {
	if !strings.Contains(path, "%") {
		return path
	}
	var out []byte
	for i := 0; i < len(path); i++ {
		c := path[i]
		if c == '%' && i+2 < len(path) {
			if n, err := strconv.ParseUint(path[i+1:i+3], 16, 8); err == nil {
				if c, i = byte(n), i+2; strings.IndexByte("/?#&=%", c) >= 0 {
					out = fmt.Appendf(out, "%%%02X", c)
					continue
				}
			}
		}
		out = append(out, c)
	}
	return string(out)
}
