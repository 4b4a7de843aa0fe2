// Package resourceloader works out which scripts a MediaWiki page loads, without
// running its startup script.
//
// A page names its modules but has no links to them: the startup script builds their
// URLs from a registry that it holds. This package does the same, by the rules of
// MediaWiki 1.35 and later, so that replay has every script that a page asks for.
package resourceloader

import (
	"bytes"
	"cmp"
	"encoding/json"
	"hash/fnv"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"sitewarc/archive/weburl"
)

// HeadSize is how much of a page is searched for its modules.
const HeadSize = 64 << 10

// Modules is what a page asks of the startup script.
type Modules struct {
	Wanted  []string `json:"wanted"`
	Present []string `json:"present"` // the page brings these itself
}

// ModulesOf returns nil for a page that is not MediaWiki's.
func ModulesOf(head []byte) *Modules {
	var m Modules
	var states map[string]string
	if !literalAfter(head, "RLPAGEMODULES=", &m.Wanted) || !literalAfter(head, "RLSTATE=", &states) {
		return nil
	}
	slices.Sort(m.Wanted)
	m.Present = slices.Sorted(maps.Keys(states))
	return &m
}

// literalAfter decodes the JSON that follows a marker in a script.
func literalAfter(script []byte, marker string, into any) bool {
	_, rest, found := bytes.Cut(script, []byte(marker))
	return found && json.NewDecoder(bytes.NewReader(rest)).Decode(into) == nil
}

// IsStartupScript reports whether u names the script that loads all the others.
func IsStartupScript(u weburl.URL) bool {
	return strings.HasSuffix(u.Path, "/load.php") && strings.Contains(u.Query, "modules=startup")
}

// module is an entry of the registry.
type module struct {
	name, version string
	needs         []any // by their place in the registry, or by name if they have none
	group         json.RawMessage
	source        string
	polyfill      string // the test by which today's browsers skip it
}

func (m *module) UnmarshalJSON(text []byte) error {
	return json.Unmarshal(text, &[]any{&m.name, &m.version, &m.needs, &m.group, &m.source, &m.polyfill})
}

// loader is a startup script.
type loader struct {
	registry []module
	base     []string // every page needs these
	sources  map[string]string
	params   map[string]string
	maxQuery int
}

// ScriptURLs returns the URLs, as the startup script spells them, of the scripts that a
// page's modules come in. There are none for a script of a version that it cannot read.
func ScriptURLs(startup []byte, m *Modules) (urls []string) {
	startup = bytes.ReplaceAll(startup, []byte("\n"), nil) // the minifier breaks lines anywhere
	var l loader
	for marker, into := range map[string]any{
		"});mw.loader.register(": &l.registry, "baseModules=": &l.base, "mw.loader.addSource(": &l.sources,
		"reqBase=": &l.params, "maxQueryLength:": &l.maxQuery,
	} {
		if !literalAfter(startup, marker, into) {
			return nil
		}
	}
	for _, batch := range l.batches(m) {
		urls = append(urls, l.urlOf(batch))
	}
	return urls
}

// needed returns the modules to fetch for a page, in order of name.
func (l *loader) needed(m *Modules) (needed []module) {
	seen := map[int]bool{}
	var visit func(i int)
	visit = func(i int) {
		if i < 0 || i >= len(l.registry) || seen[i] || l.registry[i].polyfill != "" {
			return
		}
		seen[i] = true
		if !slices.Contains(m.Present, l.registry[i].name) {
			needed = append(needed, l.registry[i])
		}
		for _, other := range l.registry[i].needs {
			if place, ok := other.(float64); ok {
				visit(int(place))
			}
		}
	}
	for _, name := range slices.Concat(l.base, m.Wanted) {
		visit(slices.IndexFunc(l.registry, func(other module) bool { return other.name == name }))
	}
	slices.SortFunc(needed, func(a, b module) int { return cmp.Compare(a.name, b.name) })
	return needed
}

// batch is the modules of one request. Those whose names differ only after the last
// dot stand together.
type batch struct {
	families [][]module
	length   int // that their names add to the query
}

// batches puts each group of each source into as few requests as the query's limit allows.
func (l *loader) batches(m *Modules) (all []*batch) {
	const separator, versionLength = len("%7C"), len("&modules=&version=12345")
	room := l.maxQuery - versionLength - len(l.query().Encode())
	open := map[string]*batch{}
	for _, next := range l.needed(m) {
		key := cmp.Or(string(next.group), "null") + next.source
		b, i, length := open[key], -1, len(next.name)+separator
		if b != nil {
			i = slices.IndexFunc(b.families, func(family []module) bool { return family[0].family() == next.family() })
		}
		if i >= 0 {
			length -= len(next.family())
		}
		if b == nil || b.length+length > room {
			b, i = &batch{}, -1
			open[key], all = b, append(all, b)
		}
		if i < 0 {
			i, b.families = len(b.families), append(b.families, nil)
		}
		b.families[i], b.length = append(b.families[i], next), b.length+length
	}
	return all
}

func (m *module) family() string { return m.name[:strings.LastIndexByte(m.name, '.')+1] }

func (l *loader) query() url.Values {
	query := url.Values{}
	for name, value := range l.params {
		query.Set(name, value)
	}
	return query
}

func (l *loader) urlOf(b *batch) string {
	var names strings.Builder
	versions := fnv.New32()
	for _, family := range b.families {
		separator := "|" + family[0].family()
		for _, m := range family {
			names.WriteString(separator + strings.TrimPrefix(m.name, m.family()))
			versions.Write([]byte(strings.TrimSuffix(m.version, "!")))
			separator = ","
		}
	}
	version := strconv.FormatUint(uint64(versions.Sum32()), 36)
	query := l.query()
	query.Set("modules", names.String()[1:])
	query.Set("version", (strings.Repeat("0", max(0, 5-len(version))) + version)[:5])
	return l.sources[cmp.Or(b.families[0][0].source, "local")] + "?" + query.Encode()
}
