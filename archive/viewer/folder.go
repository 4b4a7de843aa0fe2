package viewer

import (
	"net/url"
	"slices"
	"strings"

	"sitewarc/archive/reader"
	"sitewarc/archive/weburl"
	"sitewarc/cdxj"
)

// A folder is the start that the SURT keys in it share, such as
// "com,example)/docs/". The empty folder holds the hosts.
type folder string

// folderOf returns the folder that a URL is, or else the one that it is in.
func folderOf(url string) folder {
	url, _, _ = strings.Cut(url, "?")
	key := cdxj.Key(url)
	if strings.HasSuffix(url, "/") {
		key = strings.TrimSuffix(key, "/") + "/"
	}
	return parseFolder(key)
}

// parseFolder returns the longest folder that s starts with.
func parseFolder(s string) folder {
	if !strings.Contains(s, ")/") {
		return ""
	}
	return folder(s[:strings.LastIndexByte(s, '/')+1])
}

func (f folder) parent() folder { return parseFolder(strings.TrimSuffix(string(f), "/")) }

// child returns the folder directly within f that holds key, if one does.
func (f folder) child(key string) (folder, bool) {
	path, _, _ := strings.Cut(key[len(f):], "?")
	name, _, found := strings.Cut(path, "/")
	return f + folder(name) + "/", found
}

// end returns what sorts after every key in f.
func (f folder) end() string { return string(f) + "\x7f" }

// pageKey returns the key of the folder's own page, which lacks the final slash
// and so lies outside it, except at the top of a host.
func (f folder) pageKey() string {
	if f.parent() == "" {
		return string(f)
	}
	return strings.TrimSuffix(string(f), "/")
}

// captures returns those of the folder's own page and of all that is in it,
// from the first whose index line does not sort before start.
func (f folder) captures(r *reader.Reader, start string) reader.Captures {
	prefixes := []string{string(f)}
	if key := f.pageKey(); key != string(f) {
		prefixes = []string{key + " ", string(f)}
	}
	return func(yield func(reader.Capture, error) bool) {
		for _, prefix := range prefixes {
			for c, err := range r.Keys(prefix, start) {
				if (err != nil || isWeb(c)) && !yield(c, err) || err != nil {
					return
				}
			}
		}
	}
}

// isWeb leaves out the logs and DNS answers that crawlers store.
func isWeb(c reader.Capture) bool { return reader.Selection{}.Admits(c) }

// Link returns the address at which f is browsed.
func (f folder) Link() string { return link("/browse", url.Values{"in": {string(f)}}) }

// Name returns the last part of f: a host, or a segment of a path.
func (f folder) Name() string {
	name := strings.TrimSuffix(string(f[len(f.parent()):]), "/")
	if f.parent() != "" {
		return readable(name)
	}
	name = strings.TrimSuffix(name, ")")
	port := ""
	if strings.Count(name, ":") == 1 { // more make an IPv6 address
		i := strings.IndexByte(name, ':')
		name, port = name[:i], name[i:]
	}
	labels := strings.Split(name, ",")
	slices.Reverse(labels)
	return strings.Join(labels, ".") + port
}

// maxDepth bounds the folders that a page names above itself.
const maxDepth = 32

// Trail returns the folders from the host down to f.
func (f folder) Trail() (trail []folder) {
	for ; f != "" && len(trail) < maxDepth; f = f.parent() {
		trail = append(trail, f)
	}
	slices.Reverse(trail)
	return trail
}

// relative returns how a URL in f is spelled from there on, in its own case.
func (f folder) relative(url string) string {
	u, _ := weburl.Split(url)
	if f == "" {
		return u.Authority() + u.Path + u.Query
	}
	depth := strings.Count(string(f), "/")
	if segments := strings.SplitN(u.Path, "/", depth+1); len(segments) > depth {
		return segments[depth] + u.Query
	}
	return u.Query
}
