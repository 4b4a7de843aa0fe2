package export

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"path"
	"regexp"
	"strings"
	"time"

	"sitewarc/archive/reader"
	"sitewarc/archive/weburl"
	"sitewarc/cdxj"
)

// A redirect leads from an original URL to its file in a hosted copy.
type redirect struct {
	path, query string // as the original URL spells them
	to          string // empty if the copy has a file at that very address
	// caseMatters says that another address differs from this one only in case.
	caseMatters bool
}

// address returns the URL as a server matches it: its path decoded and cleaned, and its query as it is.
func (r redirect) address() string {
	decoded := weburl.Unescape(r.path)
	if decoded != "/" && strings.HasSuffix(decoded, "/") {
		return strings.TrimSuffix(path.Clean(decoded), "/") + "/" + r.query
	}
	return path.Clean(decoded) + r.query
}

// Where several redirects start from one address, the first of these wins, and then the latest.
const (
	fromFileOfCopy = iota // a redirect would hide the file, or loop
	fromCapture
	fromArchivedRedirect
)

// A redirectList sorts redirects on disk, so that those whose addresses differ at most
// in case are together, and those with a query come before the one without.
type redirectList struct{ *cdxj.Sorter }

func (l redirectList) add(url, to string, rank int, timestamp string) error {
	u, _ := weburl.Split(weburl.TargetURI(url))
	u = weburl.WithoutSession(u)
	r := redirect{path: u.Path, query: strings.TrimSuffix(u.Query, "?")}
	// An address may hold any byte, so it is sorted in hex. "~" follows every digit.
	return l.Add(fmt.Appendf(nil, "%x~\t%x\t%d%s\t%s\t%s\t%s",
		strings.ToLower(r.address()), r.address(), rank, newestFirst(timestamp), r.path, r.query, to))
}

// each calls write with the redirect of each address that needs one.
func (l redirectList) each(write func(redirect)) error {
	var group []redirect // of one address in any case
	var folded, address string
	flush := func() {
		for _, r := range group {
			r.caseMatters = len(group) > 1
			if r.to != "" {
				write(r)
			}
		}
		group = nil
	}
	for line, err := range l.All() {
		if err != nil {
			return err
		}
		fields := strings.Split(string(line), "\t")
		if fields[0] != folded {
			flush()
		}
		if fields[1] != address {
			group = append(group, redirect{path: fields[3], query: fields[4], to: fields[5]})
		}
		folded, address = fields[0], fields[1]
	}
	flush()
	return nil
}

// listRedirects adds the URLs of the main page's site, with those that were redirects already.
func (s *siteFormat) listRedirects(list redirectList, p plan) error {
	h := s.hosting
	addFile := func(name string) error {
		return cmp.Or(list.add(h.baseURL+relative("", name), "", fromFileOfCopy, ""), list.add(h.url(name), "", fromFileOfCopy, ""))
	}
	add := func(c reader.Capture, to file, rank int) error {
		if u, _ := weburl.Split(c.URL); !u.IsHTTP() || weburl.Site(u) != h.site {
			return nil
		}
		return list.add(c.URL, h.url(h.path(to.name)), rank, c.Timestamp)
	}
	if err := cmp.Or(addFile(IndexFile), addFile(SitemapFile)); err != nil {
		return err
	}
	for f, err := range p.files() {
		if err != nil {
			return err
		}
		if err := cmp.Or(addFile(h.path(f.name)), add(f.Capture, f, fromCapture)); err != nil {
			return err
		}
	}
	for c, err := range s.reader.Select(s.targets.requisites, s.reader.Prefix(h.site+"/")) {
		var to file
		var found bool
		if err == nil && c.Status/100 == 3 {
			to, found, err = s.targets.plannedPage(c.URL, "", nil)
		}
		if found {
			err = add(c, to, fromArchivedRedirect)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *siteFormat) writeRedirects(out folder, p plan) error {
	list := redirectList{cdxj.NewSorter(s.scratch)}
	defer list.Close()
	if err := s.listRedirects(list, p); err != nil {
		return err
	}
	write := func(name, start, end string, line func(redirect) string) error {
		return out.write(name, time.Time{}, func(file io.Writer) error {
			w := bufio.NewWriter(file)
			fmt.Fprint(w, start)
			err := list.each(func(r redirect) { fmt.Fprint(w, line(r)) })
			fmt.Fprint(w, end)
			return cmp.Or(err, w.Flush())
		})
	}
	return cmp.Or(write(NginxFile, nginxStart, "}\n", nginxLine), write(RedirectsFile, "", "", s.hosting.staticHostLine))
}

const nginxStart = `# Redirects from the site's original URLs to this copy. Include this file in the http
# block, and put this line in the server block:
#
#     if ($sitewarc_redirect) { return 301 $sitewarc_redirect; }
#
# For a second copy on the same nginx, give the variable another name in both places.
map $uri$is_args$args $sitewarc_redirect {
`

const (
	maxNginxKey   = 46   // the longest string that fits a bucket of the default size
	maxNginxToken = 4000 // nginx does not start if its configuration has a word of over 4096 bytes
)

var plainInNginx = regexp.MustCompile(`^[\w/.,;:?&=%@+~-]*$`)

// nginxLine returns a line of a map. A string is looked up at once but in any case, so
// the addresses that it does not suit become regular expressions.
func nginxLine(r redirect) string {
	key := r.address()
	if r.caseMatters || len(key) > maxNginxKey || !plainInNginx.MatchString(key) {
		var pattern bytes.Buffer
		for _, c := range []byte(key) {
			if c == '/' || c == '=' || c == '-' || isAlphanumeric(rune(c)) {
				pattern.WriteByte(c)
			} else {
				fmt.Fprintf(&pattern, `\x%02X`, c)
			}
		}
		key = "~^" + pattern.String() + "$"
	}
	to := weburl.EscapeNonASCII(r.to, `$"\`)
	if len(key) > maxNginxToken || len(to) > maxNginxToken {
		return fmt.Sprintf("    # too long for nginx: %.200s\n", r.path+r.query)
	}
	return fmt.Sprintf("    \"%s\" \"%s\";\n", key, to)
}

// staticHostLine returns a line of the _redirects file that Netlify, Cloudflare Pages
// and GitLab Pages read. Only Netlify matches a query, which is written as words.
func (h *hosting) staticHostLine(r redirect) string {
	from := weburl.EscapeNonASCII(r.path, ":*") // these would be placeholders
	if r.query != "" {
		// "!" applies the rule even though its path, without the query, may be a file's.
		return fmt.Sprintf("%s %s %s 301!\n", from, strings.Join(staticHostQuery(r.query), " "), r.to)
	}
	if to, _ := weburl.Split(r.to); strings.TrimSuffix(to.Path, "/") == strings.TrimSuffix(r.path, "/") {
		return "" // these hosts ignore a final slash, so the rule would loop
	}
	return fmt.Sprintf("%s %s 301\n", from, r.to)
}

func staticHostQuery(query string) (words []string) {
	for parameter := range strings.SplitSeq(query[1:], "&") {
		name, value, _ := strings.Cut(weburl.EscapeNonASCII(parameter, ":/"), "=")
		words = append(words, name+"="+value)
	}
	return words
}
