package crawl

import (
	"errors"
	"slices"
	"strings"

	"sitewarc/archive/weburl"
)

// target is a URL's path and query, cut up and unescaped.
type target struct {
	segments []string
	params   []param
	// seedDepth is how many of the segments are the seed's folder.
	seedDepth int
}

type param struct{ name, value string }

// targetOf cuts up u. Parameters end at "&", or at ";" as Simple Machines writes them.
func targetOf(u weburl.URL, seedPath string) target {
	var t target
	if folder := seedPath[:strings.LastIndexByte(seedPath, '/')+1]; strings.HasPrefix(u.Path, folder) {
		t.seedDepth = len(splitOn(folder, '/'))
	}
	t.segments = splitOn(weburl.Unescape(u.Path), '/')
	for pair := range strings.FieldsFuncSeq(strings.TrimPrefix(u.Query, "?"), isParamSeparator) {
		name, value, _ := strings.Cut(strings.ReplaceAll(pair, "+", " "), "=")
		t.params = append(t.params, param{weburl.Unescape(name), weburl.Unescape(value)})
	}
	if len(t.params) > 0 && strings.Contains(t.params[0].name, "/") { // index.php?threads/1/reply
		t.segments, t.params = append(t.segments, splitOn(t.params[0].name, '/')...), t.params[1:]
	}
	return t
}

func isParamSeparator(r rune) bool { return r == '&' || r == ';' }

func splitOn(text string, separator rune) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == separator })
}

// urlRule matches a URL whose path ends in its segments, and which meets all its conditions.
type urlRule struct {
	text       string
	exception  bool       // it keeps a URL from the rules after it
	anchored   bool       // the segments begin at the root, or at the seed's folder
	openEnded  bool       // any others may follow them
	segments   [][]string // the alternatives for each
	conditions []condition
}

// condition is a parameter that a query must have, or must lack.
type condition struct {
	names, values []string // alternatives; any value will do if there are none
	absent        bool
}

func parseURLRule(text string) (urlRule, error) {
	rule := urlRule{text: text}
	text, rule.exception = strings.CutPrefix(text, "+")
	path, query, _ := strings.Cut(text, "?")
	path, rule.openEnded = strings.CutSuffix(path, "/**")
	rule.anchored = strings.HasPrefix(path, "/")
	var patterns []string
	alternatives := func(text string) []string {
		some := splitOn(weburl.Unescape(text), '|')
		patterns = append(patterns, some...)
		return some
	}
	for _, segment := range splitOn(path, '/') {
		rule.segments = append(rule.segments, alternatives(segment))
	}
	for pair := range strings.FieldsFuncSeq(query, isParamSeparator) {
		pair, absent := strings.CutPrefix(pair, "!")
		names, values, _ := strings.Cut(pair, "=")
		rule.conditions = append(rule.conditions, condition{alternatives(names), alternatives(values), absent})
	}
	switch {
	case strings.Contains(path, "://"):
		return rule, errors.New("a rule has no scheme or host; begin it at the path")
	case strings.ContainsAny(text, `\^$`), strings.Contains(text, ".*"):
		return rule, errors.New("a rule is not a regular expression; those go with --exclude")
	case len(patterns) == 0:
		return rule, errors.New("a rule needs a path, a query or both")
	case slices.ContainsFunc(patterns, func(p string) bool { return strings.Contains(strings.TrimSuffix(p, "*"), "*") }):
		return rule, errors.New("a * can only end a name or a value, and /** can only end the path")
	}
	return rule, nil
}

func firstMatch(rules []urlRule, t target) *urlRule {
	for i := range rules {
		if rules[i].matchesPath(t) && rules[i].matchesQuery(t) {
			return &rules[i]
		}
	}
	return nil
}

func (r *urlRule) matchesPath(t target) bool {
	last := len(t.segments) - len(r.segments) // the last place where the segments can begin
	for start := last; start >= 0 && (start == last || r.openEnded); start-- {
		if r.anchored && start != 0 && start != t.seedDepth {
			continue
		}
		if slices.EqualFunc(r.segments, t.segments[start:start+len(r.segments)], matchesAny) {
			return true
		}
	}
	return false
}

func (r *urlRule) matchesQuery(t target) bool {
	for _, c := range r.conditions {
		met := slices.ContainsFunc(t.params, func(p param) bool {
			return matchesAny(c.names, p.name) && (len(c.values) == 0 || matchesAny(c.values, p.value))
		})
		if met == c.absent {
			return false
		}
	}
	return true
}

func matchesAny(patterns []string, text string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		if start, open := strings.CutSuffix(pattern, "*"); open {
			return len(text) >= len(start) && strings.EqualFold(start, text[:len(start)])
		}
		return strings.EqualFold(pattern, text)
	})
}
