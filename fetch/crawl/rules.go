package crawl

import (
	_ "embed"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"sitewarc/archive/textfile"
)

// builtInRules list the links that only act, or show a page again in another form.
// docs/crawl-rules.md describes the format.
//
//go:embed rules.txt
var builtInRules string

const maxRulesMiB = 1

// Rules say which links to leave out, for each kind of software.
type Rules []ruleSet

// ruleSet is the rules for one kind of software. If it has no markers, they are for any page.
type ruleSet struct {
	name        string
	pageMarkers [][]byte  // text that the source of its pages holds
	linkMarkers []urlRule // links that its pages have
	skips       []urlRule // the first that matches decides
	safe        []urlRule // URLs that only show something, whatever words they hold
}

// ReadRules reads a user's file of rules. Its error names every bad line.
func ReadRules(r io.Reader) (Rules, error) {
	text, err := textfile.Read(r, maxRulesMiB)
	if err != nil {
		return nil, err
	}
	return parseRules(text, "your rules")
}

// parseRules gives a name to the rules that come before any heading.
func parseRules(text, name string) (Rules, error) {
	rules := Rules{{name: name}}
	var errs []error
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n") {
		line = strings.TrimSpace(line)
		if heading, ok := strings.CutPrefix(line, "["); ok && strings.HasSuffix(heading, "]") {
			rules = append(rules, ruleSet{name: strings.TrimSuffix(heading, "]")})
		} else if err := rules[len(rules)-1].add(line); err != nil {
			errs = append(errs, fmt.Errorf("line %d: %w", i+1, err))
		}
	}
	return rules, errors.Join(errs...)
}

func (s *ruleSet) add(line string) error {
	if strings.ContainsFunc(line, func(r rune) bool { return r == unicode.ReplacementChar || unicode.IsControl(r) && r != '\t' }) {
		return errors.New("it is not plain text; save the file as UTF-8")
	}
	words := strings.Fields(line)
	if len(words) > 1 && words[0] == "if-page" {
		s.pageMarkers = append(s.pageMarkers, []byte(strings.TrimSpace(strings.TrimPrefix(line, "if-page"))))
		return nil
	}
	list := &s.skips
	if len(words) > 1 && words[0] == "if-link" {
		list, words = &s.linkMarkers, words[1:]
	} else if len(words) > 1 && words[0] == "safe" {
		list, words = &s.safe, words[1:]
	}
	for _, word := range words {
		if strings.HasPrefix(word, "#") {
			break
		}
		rule, err := parseURLRule(word)
		if err != nil {
			return fmt.Errorf("%.80q: %w", word, err)
		}
		*list = append(*list, rule)
	}
	return nil
}

// withBuiltIn returns the user's rules and then ours, so that theirs decide first.
func (r Rules) withBuiltIn() Rules {
	ours, _ := parseRules(builtInRules, "any site") // a test reads them
	return slices.Concat(r, ours)
}

func (s *ruleSet) isForAnyPage() bool { return s.pageMarkers == nil && s.linkMarkers == nil }

func (s *ruleSet) appliesTo(software []string) bool {
	return s.isForAnyPage() || slices.Contains(software, s.name)
}

// markedInPage returns the kinds of software that a page's source gives away.
func (r Rules) markedInPage(source []byte) (software []string) {
	for i := range r {
		if slices.ContainsFunc(r[i].pageMarkers, func(marker []byte) bool { return holds(source, marker) }) {
			software = append(software, r[i].name)
		}
	}
	return software
}

// markedByLink returns the kinds of software that a link to the page's own host gives away.
func (r Rules) markedByLink(link target) (software []string) {
	for i := range r {
		if firstMatch(r[i].linkMarkers, link) != nil {
			software = append(software, r[i].name)
		}
	}
	return software
}

// skips returns the rule that leaves out a link on a page of some software, or "".
func (r Rules) skips(link target, software []string) string {
	for i := range r {
		if !r[i].appliesTo(software) {
			continue
		}
		if rule := firstMatch(r[i].skips, link); rule != nil && rule.exception {
			return ""
		} else if rule != nil {
			return r[i].name + ": " + rule.text
		}
	}
	return ""
}

// callsSafe reports whether a rule vouches that a link only shows something.
func (r Rules) callsSafe(link target, software []string) bool {
	return slices.ContainsFunc(r, func(s ruleSet) bool { return s.appliesTo(software) && firstMatch(s.safe, link) != nil })
}

// key spells out the rules, so that a change to them can be noticed.
func (r Rules) key() string { return fmt.Sprintf("%x", hashOf(fmt.Append(nil, []ruleSet(r)))) }
