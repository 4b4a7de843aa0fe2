package crawl

import (
	_ "embed"
	"slices"
	"strings"

	"sitewarc/archive/weburl"
	"sitewarc/fetch/scope"
)

// skipRules is the built-in list of links that act, or show a page again in another
// form. Its first lines say how to read it.
//
//go:embed skiplist.txt
var skipRules string

type skipList []skipRule

// skipRule matches a URL whose path ends in its segments, and which meets all its conditions.
type skipRule struct {
	segments   [][]string // the alternatives for each
	conditions []condition
	keep       bool // it is an exception to the rules after it
}

// condition is a parameter that a query must have, or must lack.
type condition struct {
	names, values []string // alternatives; any value will do if there are none
	absent        bool
}

func newSkipList() skipList {
	var list skipList
	for line := range strings.Lines(strings.ToLower(skipRules)) {
		line, _, _ = strings.Cut(line, "#")
		for text := range strings.FieldsSeq(line) {
			list = append(list, parseSkipRule(text))
		}
	}
	return list
}

func parseSkipRule(text string) skipRule {
	var rule skipRule
	text, rule.keep = strings.CutPrefix(text, "+")
	ending, query, _ := strings.Cut(text, "?")
	for _, segment := range splitOn(ending, '/') {
		rule.segments = append(rule.segments, splitOn(segment, '|'))
	}
	for _, param := range splitOn(query, '&') {
		param, absent := strings.CutPrefix(param, "!")
		names, values, _ := strings.Cut(param, "=")
		rule.conditions = append(rule.conditions, condition{splitOn(names, '|'), splitOn(values, '|'), absent})
	}
	return rule
}

func splitOn(text string, separator rune) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == separator })
}

func (l skipList) matches(u weburl.URL) bool {
	segments := splitOn(strings.ToLower(weburl.Unescape(u.Path)), '/')
	params := scope.ParseQuery(strings.ToLower(u.Query))
	if len(params) > 0 && strings.Contains(params[0].Key, "/") { // index.php?threads/1/reply
		segments = append(segments, splitOn(params[0].Key, '/')...)
	}
	for _, rule := range l {
		if rule.matches(segments, params) {
			return !rule.keep
		}
	}
	return false
}

func (r skipRule) matches(segments []string, params []scope.QueryPair) bool {
	if len(segments) < len(r.segments) {
		return false
	}
	for _, c := range r.conditions {
		met := slices.ContainsFunc(params, func(p scope.QueryPair) bool {
			return matchesAny(c.names, p.Key) && (len(c.values) == 0 || matchesAny(c.values, p.Value))
		})
		if met == c.absent {
			return false
		}
	}
	return slices.EqualFunc(r.segments, segments[len(segments)-len(r.segments):], matchesAny)
}

func matchesAny(patterns []string, text string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		if !strings.HasSuffix(pattern, "*") {
			return pattern == text
		}
		return strings.HasPrefix(text, pattern[:len(pattern)-1])
	})
}
