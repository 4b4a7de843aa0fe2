package viewer

import (
	"iter"
	"net/url"
	"slices"
	"strings"

	"sitewarc/archive/reader"
	"sitewarc/archive/weburl"
)

// A folder is the start that the keys in it share, such as "com,example)/docs/". They
// are those of [reader.FolderKeyOf]. The empty folder holds the hosts.
//
// Keys say where to look, but they have lost a name's case and a final slash.
// So it is a URL that says which folders it is in.
type folder string

// parseFolder returns the longest folder that s starts with.
func parseFolder(s string) folder {
	if !strings.Contains(s, ")/") {
		return ""
	}
	return folder(s[:strings.LastIndexByte(s, '/')+1])
}

func (f folder) parent() folder { return parseFolder(strings.TrimSuffix(string(f), "/")) }

// end returns what sorts after every key that starts with f.
func (f folder) end() string { return string(f) + "\x7f" }

// Link returns the address at which f is browsed.
func (f folder) Link() string { return link("/browse", url.Values{"in": {string(f)}}) }

// name returns the last part of f as its key spells it: a host, or a segment of a path.
func (f folder) name() string {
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

// captures returns those in f at any depth, from the first whose index line does not
// sort before start.
func (f folder) captures(r *reader.Reader, start string) reader.Captures {
	prefixes := []string{string(f)}
	if f.parent() != "" { // the keys of "/docs/" and "/docs/?page=2" lack the slash
		own := strings.TrimSuffix(string(f), "/")
		prefixes = []string{own + " ", string(f), own + "?"}
	}
	return func(yield func(reader.Capture, error) bool) {
		for _, prefix := range prefixes {
			for c, err := range r.FolderKeys(prefix, start) {
				if err != nil {
					yield(c, err)
					return
				}
				if isWeb(c) && (prefix == string(f) || f.isOwnPage(c)) && !yield(c, nil) {
					return
				}
			}
		}
	}
}

// isOwnPage reports whether c's URL is f itself, with any query. f is not a host.
func (f folder) isOwnPage(c reader.Capture) bool {
	key, _, _ := strings.Cut(c.Key, "?")
	u, _ := weburl.Split(c.URL)
	return key == strings.TrimSuffix(string(f), "/") && strings.HasSuffix(u.Path, "/")
}

// isWeb leaves out the logs and DNS answers that crawlers store.
func isWeb(c reader.Capture) bool { return reader.Selection{}.Admits(c) }

// A crumb is one of the folders that a URL is in, as that URL spells it.
type crumb struct {
	Folder folder
	Name   string
	rest   string // of the URL, after the folder
}

// maxDepth bounds the segments of a path that count as folders.
const maxDepth = 32

// crumbs yields the folders that url is in, from its host down.
func crumbs(url string) iter.Seq[crumb] {
	return func(yield func(crumb) bool) {
		u, _ := weburl.Split(url)
		u = weburl.WithoutSession(u)
		path, _, _ := strings.Cut(reader.FolderKeyOf(u.String()), "?")
		above, end := folder(""), 0
		segments := strings.SplitN(u.Path, "/", maxDepth+1) // the first is empty, and stands for the host
		for _, name := range segments[:max(len(segments)-1, 0)] {
			end += len(name) + len("/")
			f := parseFolder(strings.TrimSuffix(reader.FolderKeyOf(u.Origin()+u.Path[:end]), "/") + "/")
			c := crumb{f, readable(name), u.Path[end:] + u.Query}
			if len(f) <= len(above) || !strings.HasPrefix(path+"/", string(f)) {
				continue // a key leaves out segments such as "" and ".."
			}
			if above == "" {
				c.Name = f.name()
			}
			if !yield(c) {
				return
			}
			above = f
		}
	}
}

// locate returns how a URL in f is spelled from there on, and the next folder down that
// holds it. That is the zero crumb if the URL is directly in f.
func (f folder) locate(url string) (rest string, below crumb) {
	u, _ := weburl.Split(url)
	u = weburl.WithoutSession(u)
	rest = u.Authority() + u.Path + u.Query
	for c := range crumbs(url) {
		if len(c.Folder) > len(f) {
			return rest, c
		}
		rest = c.rest
	}
	return rest, crumb{}
}

// A trail is folders from a host down.
type trail []crumb

// trailOf returns the folders that url is in.
func trailOf(url string) trail { return slices.Collect(crumbs(url)) }

// trailTo returns the folders down to f, spelled as the first URL in it has them.
func trailTo(r *reader.Reader, f folder) (t trail) {
	if f == "" {
		return nil
	}
	for c := range f.captures(r, "") {
		t = trailOf(c.URL)
		break
	}
	if i := slices.IndexFunc(t, func(c crumb) bool { return c.Folder == f }); i >= 0 {
		return t[:i+1]
	}
	for t = nil; f != "" && len(t) < maxDepth; f = f.parent() {
		t = append(t, crumb{Folder: f, Name: f.name()})
	}
	slices.Reverse(t)
	return t
}

// Last returns the lowest folder, or the zero crumb, which stands for all hosts.
func (t trail) Last() crumb {
	if len(t) == 0 {
		return crumb{}
	}
	return t[len(t)-1]
}
