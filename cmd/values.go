package cmd

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kong"
	"github.com/dustin/go-humanize"

	"sitewarc/archive/weburl"
	"sitewarc/cdxj"
	"sitewarc/fetch/scope"
)

// The types here are flag values that refuse bad input as it is parsed.

// period is a date of any precision, as the first and last second that it covers.
// Both are empty if the flag was not given.
type period struct{ first, last string }

func (p *period) UnmarshalText(text []byte) (err error) {
	p.first, p.last, err = cdxj.Period(string(text))
	return err
}

// checkOrder refuses a --from that no capture up to a later flag could satisfy.
func checkOrder(from, until period, flag string) error {
	if until.last != "" && from.first > until.last {
		return fmt.Errorf("--from %s is after %s %s", from.first, flag, until.last)
	}
	return nil
}

// positive is a whole number above 0.
type positive int

func (p *positive) UnmarshalText(text []byte) error {
	n, err := strconv.Atoi(string(text))
	if err != nil || n <= 0 {
		return fmt.Errorf("%q is not a whole number above 0", text)
	}
	*p = positive(n)
	return nil
}

// seconds is a time above 0, perhaps fractional.
type seconds time.Duration

func (s *seconds) UnmarshalText(text []byte) error {
	const century = 100 * 365 * 24 * 60 * 60
	n, err := strconv.ParseFloat(string(text), 64)
	if err != nil || math.IsNaN(n) || n <= 0 {
		return fmt.Errorf("%q is not a number of seconds above 0", text)
	}
	*s = seconds(max(min(n, century/4)*float64(time.Second), 1))
	return nil
}

// byteSize is plain bytes, or a number with KB, MB or GB.
type byteSize int64

func (b *byteSize) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(string(text))
	if err != nil || n == 0 || n > math.MaxInt64 || strings.Contains(string(text), ",") {
		return fmt.Errorf("%q is not a size; write it as 500000, 100MB or 1.5GB", text)
	}
	*b = byteSize(n)
	return nil
}

// patterns is a repeatable regular expression, in which commas stay commas.
type patterns []*regexp.Regexp

func (p *patterns) Decode(ctx *kong.DecodeContext) error {
	token, err := ctx.Scan.PopValue("pattern")
	if err != nil {
		return err
	}
	re, err := weburl.CompilePattern(token.String())
	*p = append(*p, re)
	return err
}

// queryPairs is a repeatable KEY=VALUE, taken as already decoded.
type queryPairs []scope.QueryPair

func (q *queryPairs) Decode(ctx *kong.DecodeContext) error {
	token, err := ctx.Scan.PopValue("KEY=VALUE")
	if err != nil {
		return err
	}
	key, value, ok := strings.Cut(token.String(), "=")
	if !ok || key == "" {
		return fmt.Errorf("%q is not KEY=VALUE", token.String())
	}
	*q = append(*q, scope.QueryPair{Key: key, Value: value})
	return nil
}

// statuses is a list of HTTP statuses, or nil for "all".
type statuses struct{ codes []int }

func (s *statuses) UnmarshalText(text []byte) error {
	s.codes = nil
	if string(text) == "all" {
		return nil
	}
	for field := range strings.SplitSeq(string(text), ",") {
		code, err := strconv.Atoi(strings.TrimSpace(field))
		if err != nil || code < 200 || code > 599 {
			return errors.New(`write HTTP statuses such as 200,301,302, or "all"`)
		}
		s.codes = append(s.codes, code)
	}
	return nil
}

// whole is a whole number from 0.
type whole int

func (w *whole) UnmarshalText(text []byte) error {
	n, err := strconv.Atoi(string(text))
	if err != nil || n < 0 {
		return fmt.Errorf("%q is not a whole number from 0", text)
	}
	*w = whole(n)
	return nil
}

// age is a number with a unit. "m" is none, as it could be minutes or months.
type age time.Duration

var ageSyntax = regexp.MustCompile(`^(\d{1,5}(?:\.\d+)?)(s|min|h|d|w)$`)

func (a *age) UnmarshalText(text []byte) error {
	const day, century = 24 * time.Hour, 100 * 365 * 24 * time.Hour
	units := map[string]time.Duration{"s": time.Second, "min": time.Minute, "h": time.Hour, "d": day, "w": 7 * day}
	if m := ageSyntax.FindStringSubmatch(string(text)); m != nil {
		n, _ := strconv.ParseFloat(m[1], 64) // the pattern has passed it
		*a = age(min(n*float64(units[m[2]]), float64(century)))
		return nil
	}
	return fmt.Errorf("%q is not an age; write it as 30d, 4w, 12h, 90min or 10s", text)
}

// namespaces is a repeatable list of numbers, or "all".
type namespaces struct {
	ids []int
	all bool
}

func (n *namespaces) Decode(ctx *kong.DecodeContext) error {
	token, err := ctx.Scan.PopValue("namespace")
	if err != nil {
		return err
	}
	for field := range strings.SplitSeq(token.String(), ",") {
		id, err := strconv.Atoi(strings.TrimSpace(field))
		switch {
		case field == "all":
			n.all = true
		case err != nil || id < 0:
			return fmt.Errorf(`%q is not a namespace; write a number such as 0 or 14, or "all"`, field)
		default:
			n.ids = append(n.ids, id)
		}
	}
	return nil
}

// wanted returns nil for all.
func (n namespaces) wanted() []int {
	switch {
	case n.all:
		return nil
	case n.ids == nil:
		return []int{0}
	}
	return n.ids
}
