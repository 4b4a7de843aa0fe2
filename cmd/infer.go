package cmd

import (
	"encoding/json"
	"errors"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sitewarc/archive/layout"
	"sitewarc/archive/site"
	"sitewarc/fetch/scope"
	"sitewarc/resume"
)

// The first release kept no commands, but the keys and cursors of a site's listings
// spell out most of their flags.

const filterPattern = `(?P<seed>\S+) subdomains=(?P<subdomains>\w+) query=(?P<query>\S*) ` +
	`include=\[(?P<include>.*)\] exclude=\[(?P<exclude>.*)\] `

var (
	dumpKey = regexp.MustCompile(`^(?P<api>wayback|pywb) (?P<source>\S+) ` + filterPattern +
		`from=(?P<from>\d*) to=(?P<to>\d*) at=(?P<at>\d*) status=\[(?P<status>.*)\] collections=\[(?P<collections>.*)\]$`)
	crawlRules = regexp.MustCompile(`^` + filterPattern + `collections=\[(?P<collections>.*)\] depth=(?P<depth>-?\d+) ` +
		`robots=(?P<robots>\w+) skips=(?P<skips>\w+) sessions=(?P<sessions>\w+) ` +
		`repeats=(?P<repeats>\d+) empty=(?P<empty>\d+) private=(?P<private>\w+)`)
	wikiKey      = regexp.MustCompile(`^wiki (?P<id>\S+) ns=(?P<ns>\d+)$`)
	quotedString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
)

// inferCommands works out the commands of a site that has kept none.
func inferCommands(dir layout.Dir) ([]site.Command, error) {
	state, err := resume.OpenReadOnly(dir.State())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer state.Close()
	listings, err := state.Listings()
	if err != nil {
		return nil, err
	}
	var commands []site.Command
	for _, listing := range listings {
		c := inference{Command: site.Command{Inferred: true, Listings: []string{listing.Key}}, state: state, listings: listings}
		if err := c.read(listing); err != nil {
			return nil, err
		}
		if c.Args != nil {
			commands = site.WithCommand(commands, c.Command)
		}
	}
	return commands, nil
}

// inference is a command being worked out.
type inference struct {
	site.Command
	state    *resume.DB
	listings []resume.Listing // all of the site's
}

// read leaves Args nil for a listing that is no command of its own.
func (c *inference) read(listing resume.Listing) error {
	var plan struct{ Origin, Rules string }
	_ = json.Unmarshal([]byte(listing.Cursor), &plan) // only a crawl's cursor is JSON
	if key := namedMatches(dumpKey, listing.Key); key != nil {
		c.readDump(key, listing)
		return c.addCap("--max-captures", listing)
	}
	if rules := namedMatches(crawlRules, plan.Rules); rules != nil {
		c.readCrawl(rules, plan.Origin, listing)
		return c.addCap("--max-pages", listing)
	}
	if key := namedMatches(wikiKey, listing.Key); key != nil {
		return c.readWiki(key, listing)
	}
	return nil
}

func (c *inference) readDump(key map[string]string, listing resume.Listing) {
	c.Args = site.Args{"dump"}
	c.addScope(key["seed"], key)
	c.add("--query-equals", "", queryPairsOf(key["query"], nil)...)
	c.add("--from", "", key["from"])
	c.add("--to", "", key["to"])
	if strings.HasPrefix(key["at"], "9999") {
		c.Args = append(c.Args, "--latest")
	} else {
		c.add("--at", "", key["at"])
	}
	if key["status"] == "" {
		key["status"] = "all"
	}
	c.add("--status", "200", strings.ReplaceAll(key["status"], " ", ","))
	if c.cover("requisites " + listing.Key) {
		c.Args = append(c.Args, "--requisites")
	}
	c.add("--source", "", key["source"])
	c.add("--source-api", "wayback", key["api"])
}

func (c *inference) readCrawl(rules map[string]string, origin string, listing resume.Listing) {
	c.Args = site.Args{"crawl"}
	_, path, _ := strings.Cut(listing.Key, "/")
	_, query, _ := strings.Cut(path, "?")
	c.addScope(origin+"/"+path, rules)
	c.add("--query-equals", "", queryPairsOf(rules["query"], scope.ParseQuery(query))...)
	c.add("--depth", "-1", rules["depth"])
	c.add("--max-repeats", "3", rules["repeats"])
	c.add("--max-empty-pages", "36", rules["empty"])
	if rules["sessions"] == "true" {
		c.Args = append(c.Args, "--keep-session-ids")
	}
	for _, guard := range [][3]string{
		{"robots", "false", "--ignore-robots"}, {"skips", "false", "--no-skip-list"}, {"private", "true", "--allow-private"},
	} {
		if rules[guard[0]] == guard[1] {
			c.Needs = append(c.Needs, guard[2])
		}
	}
}

// readWiki takes all of the wiki's namespaces, and finds its API from one of its pages.
func (c *inference) readWiki(key map[string]string, listing resume.Listing) error {
	page, err := c.state.FirstURL(listing.ID)
	if page == "" {
		return err
	}
	c.Args, c.Seeds = site.Args{"wiki", "--seed", page}, []string{strings.TrimPrefix(key["id"], "www.")}
	for _, other := range c.listings {
		if otherKey := namedMatches(wikiKey, other.Key); otherKey["id"] == key["id"] {
			c.cover(other.Key)
			c.add("--ns", "", otherKey["ns"])
		}
	}
	if !c.cover("wiki requisites") {
		c.Args = append(c.Args, "--no-requisites")
	}
	return nil
}

func (c *inference) addScope(seed string, parts map[string]string) {
	if parsed, err := scope.ParseSeed(seed); err == nil {
		c.Seeds = []string{siteIdentity(parsed)}
	}
	c.add("--seed", "", seed)
	if parts["subdomains"] == "true" {
		c.Args = append(c.Args, "--subdomains")
	}
	for _, name := range []string{"include", "exclude"} {
		for _, quoted := range quotedString.FindAllString(parts[name], -1) {
			pattern, _ := strconv.Unquote(quoted) // %q wrote it
			c.Args = append(c.Args, "--"+name+"="+pattern)
		}
	}
	c.add("--collections", "", strings.ReplaceAll(parts["collections"], " ", ","))
}

// add adds a flag for each value other than its default.
func (c *inference) add(flag, byDefault string, values ...string) {
	for _, value := range values {
		if value != byDefault {
			c.Args = append(c.Args, flag, value)
		}
	}
}

// addCap keeps a listing that stopped at a cap to its size.
func (c *inference) addCap(flag string, listing resume.Listing) error {
	parked, err := c.state.Count(listing.ID, resume.Parked)
	if parked == 0 {
		return err
	}
	size, err := c.state.Admitted(listing.ID)
	c.add(flag, "0", strconv.Itoa(size))
	return err
}

// cover makes a listing the command's, and reports whether the site has it.
func (c *inference) cover(key string) bool {
	exists := slices.ContainsFunc(c.listings, func(l resume.Listing) bool { return l.Key == key })
	if exists && !slices.Contains(c.Listings, key) {
		c.Listings = append(c.Listings, key)
	}
	return exists
}

func queryPairsOf(query string, except []scope.QueryPair) (pairs []string) {
	for _, pair := range scope.ParseQuery(query) {
		if !slices.Contains(except, pair) {
			pairs = append(pairs, pair.Key+"="+pair.Value)
		}
	}
	return pairs
}

// namedMatches returns nil if text does not match.
func namedMatches(pattern *regexp.Regexp, text string) map[string]string {
	match := pattern.FindStringSubmatch(text)
	if match == nil {
		return nil
	}
	parts := map[string]string{}
	for i, name := range pattern.SubexpNames() {
		parts[name] = match[i]
	}
	return parts
}
