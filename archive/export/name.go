package export

import (
	"crypto/sha256"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"sitewarc/archive/disk"
	"sitewarc/archive/weburl"
)

// Limits on a name, in bytes. They leave room for a date, a tag and the output
// directory within the 255 bytes of a segment and the 1024 of a path on macOS.
const (
	maxSegment   = 120
	maxDirectory = 400
	maxExtension = 12
)

// The names that an export keeps for itself at its top, with all that start with "_".
const (
	ManifestFile = "manifest.jsonl"
	IndexFile    = "index.html"
	MissingFile  = "missing.jsonl"
	ignoreFile   = ".ignore"
	versionsDir  = "_versions"
)

// A fileName is a relative path that is valid on Linux, macOS and Windows.
// Several URLs may want the same one; [plan] settles who gets it, and the others
// get the name with a tag.
type fileName struct {
	Stem      string // with its directories
	Extension string
	Rank      rank
}

// A rank says how strong a URL's claim to a name is.
type rank int

const (
	derived     rank = iota
	exact            // the name is just what the URL calls the file
	folderIndex      // a web server will answer the URL with the file of this name
)

// nameOf returns the name that a URL's file wants: host/path/file, without "www." or a
// session ID. Escapes are decoded where that gives a character which is safe in a
// name, and a query goes before the extension, after "@".
func nameOf(u weburl.URL) fileName {
	u = weburl.WithoutSession(u)
	host := segment(strings.ReplaceAll(weburl.Site(u), ":", "_"))
	if host[0] == '_' || slices.Contains([]string{ManifestFile, IndexFile, MissingFile, ignoreFile}, strings.ToLower(fold(host))) {
		host = escape(host[:1]) + host[1:]
	}
	folders := strings.Split(u.Path[1:], "/")
	file := readable(folders[len(folders)-1])
	dir := host + "/"
	for _, folder := range folders[:len(folders)-1] {
		if folder != "" && len(dir) < maxDirectory {
			dir += segment(folder) + "/"
		}
	}
	if file == "" {
		file = IndexFile
	}
	stem, extension := splitExtension(file)
	if u.Query != "" {
		stem += "@" + readable(u.Query[1:])
	}
	n := fileName{Stem: dir + portable(stem), Extension: extension}
	if n.String() == host+u.Path+u.Query {
		n.Rank = exact
	}
	return n
}

func (n fileName) String() string { return n.Stem + n.Extension }

// dated returns the name of one of several versions.
func (n fileName) dated(timestamp string) fileName {
	n.Stem += "." + timestamp
	return n
}

// withExtension returns the name with one more extension.
func (n fileName) withExtension(extension string) fileName {
	return fileName{Stem: n.String(), Extension: extension}
}

// tagged returns a path that only this identity gets: no folder and no untagged
// name holds anything like a tag.
func (n fileName) tagged(identity string) string {
	sum := sha256.Sum256([]byte(identity))
	return fmt.Sprintf("%s~%x%s", n.Stem, sum[:8], n.Extension)
}

var likeTag = regexp.MustCompile(`(?i)~([0-9a-f]{16})`)

// splitExtension cuts a file's name before its extension, if it has one. That may end
// in "_", as those of compressed Windows files do.
func splitExtension(file string) (stem, extension string) {
	extension = path.Ext(file)
	if len(extension) < 2 || len(extension) > maxExtension || extension == file ||
		strings.ContainsFunc(strings.TrimSuffix(extension[1:], "_"), func(r rune) bool { return !isAlphanumeric(r) }) {
		return file, ""
	}
	return strings.TrimSuffix(file, extension), extension
}

func isAlphanumeric(r rune) bool {
	return r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r))
}

func segment(s string) string { return portable(readable(s)) }

// readable decodes a part of a URL, then escapes the characters that a file
// system refuses or a terminal would act on.
func readable(s string) string {
	var b strings.Builder
	b.Grow(len(s))
	for s = weburl.Unescape(s); s != ""; {
		r, n := utf8.DecodeRuneInString(s)
		if r == utf8.RuneError || !unicode.IsPrint(r) || strings.ContainsRune(`/\:*?"<>|`, r) {
			b.WriteString(escape(s[:n]))
		} else {
			b.WriteString(s[:n])
		}
		s = s[n:]
	}
	return b.String()
}

// portable shortens a readable name, and escapes what is special about it as a
// whole: a final dot or space (and so "." and ".."), a device's name or a tag.
func portable(s string) string {
	if strings.Contains(s, "~") {
		s = likeTag.ReplaceAllString(s, "%7E$1")
	}
	if len(s) > maxSegment {
		s = strings.ToValidUTF8(s[:maxSegment], "")
	}
	if last := len(s) - 1; s[last] == '.' || s[last] == ' ' {
		s = s[:last] + escape(s[last:])
	}
	if disk.IsDeviceName(s) {
		device, _, _ := strings.Cut(s, ".")
		s = strings.TrimRight(device, " ") + "_" + s[len(device):]
	}
	return s
}

// fold returns the same string for any two names that some file system takes for one.
func fold(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return r >= utf8.RuneSelf }) {
		name = norm.NFD.String(cases.Fold().String(norm.NFD.String(name)))
	}
	return strings.ToUpper(name)
}

func escape(s string) string {
	var b []byte
	for _, c := range []byte(s) {
		b = fmt.Appendf(b, "%%%02X", c)
	}
	return string(b)
}
