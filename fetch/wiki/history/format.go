package history

import (
	"bytes"
	"cmp"
	"crypto/sha1"
	"encoding/hex"
	"fmt"
	"math/big"
	"net/netip"
	"slices"
	"strings"
	"unicode/utf8"

	"sitewarc/fetch/wiki/mediawiki"
)

// The functions here write MediaWiki's export format 0.11, indented as MediaWiki does.
// encoding/xml would write every line break of a text as "&#xA;".

const (
	schemaURL = "http://www.mediawiki.org/xml/export-0.11"
	pageEnd   = "  </page>\n"
	dumpEnd   = "</mediawiki>\n"
)

// attribute makes s fit for a value in double quotes.
func attribute(s string) string { return strings.ReplaceAll(escape(s), `"`, "&quot;") }

// closing returns an element from the end of its attributes on.
func closing(name, content string) string {
	if content == "" {
		return " />"
	}
	return ">" + escape(content) + "</" + name + ">"
}

// escape makes s fit for the content of an element. Characters that XML cannot
// hold become U+FFFD, as they do in MediaWiki's own exports.
func escape(s string) string {
	var out strings.Builder
	out.Grow(len(s) + len(s)/8)
	for _, r := range s {
		switch {
		case r == '&':
			out.WriteString("&amp;")
		case r == '<':
			out.WriteString("&lt;")
		case r == '>':
			out.WriteString("&gt;")
		case r == '\r':
			out.WriteString("&#13;")
		case isNotXML(r):
			out.WriteRune('\ufffd')
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

func isNotXML(r rune) bool {
	return r < ' ' && r != '\n' && r != '\t' && r != '\r' || r == 0xfffe || r == 0xffff
}

func spaced(title string) string { return strings.ReplaceAll(title, "_", " ") }

// header returns the start of a dump, up to the end of its site information.
func header(site mediawiki.SiteInfo) string {
	var b strings.Builder
	fmt.Fprintf(&b, `<mediawiki xmlns="%[1]s/" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" `+
		`xsi:schemaLocation="%[1]s/ %[1]s.xsd" version="0.11" xml:lang="%[2]s">
  <siteinfo>
    <sitename>%s</sitename>
    <dbname>%s</dbname>
    <base>%s</base>
    <generator>%s</generator>
    <case>%s</case>
    <namespaces>
`, schemaURL, attribute(cmp.Or(site.Language, "en")),
		escape(site.Name), escape(site.Database), escape(site.Base), escape(site.Generator), escape(site.Case))
	for _, n := range site.Namespaces {
		fmt.Fprintf(&b, "      <namespace key=\"%d\" case=\"%s\"%s\n", n.ID, attribute(n.Case), closing("namespace", n.Name))
	}
	return b.String() + "    </namespaces>\n  </siteinfo>\n"
}

func (p page) start() string {
	s := fmt.Sprintf("  <page>\n    <title>%s</title>\n    <ns>%d</ns>\n    <id>%d</id>\n",
		escape(spaced(p.title)), p.namespace, p.id)
	if p.redirect != "" {
		s += fmt.Sprintf("    <redirect title=\"%s\" />\n", attribute(spaced(p.redirect)))
	}
	return s
}

// element returns a revision from its start tag to its end tag.
func element(r mediawiki.Revision) []byte {
	var b bytes.Buffer
	line := func(format string, args ...any) { fmt.Fprintf(&b, "      "+format+"\n", args...) }
	b.WriteString("<revision>\n")
	line("<id>%d</id>", r.ID)
	if r.ParentID > 0 {
		line("<parentid>%d</parentid>", r.ParentID)
	}
	line("<timestamp>%s</timestamp>", escape(r.Timestamp))
	line("%s", contributor(r))
	if r.Minor {
		line("<minor/>")
	}
	if r.Hidden&mediawiki.HiddenComment != 0 {
		line(`<comment deleted="deleted" />`)
	} else if r.Comment != "" {
		line("<comment>%s</comment>", escape(r.Comment))
	}
	writeSlot(&b, "      ", r, r.Slots[0])
	for _, slot := range r.Slots[1:] {
		line("<content>\n        <role>%s</role>", escape(slot.Role))
		writeSlot(&b, "        ", r, slot)
		line("</content>")
	}
	if sum := cmp.Or(base36(r.SHA1), hashOf(r)); sum != "" {
		line("<sha1>%s</sha1>", sum)
	} else {
		line("<sha1/>")
	}
	b.WriteString("    </revision>")
	return b.Bytes()
}

func contributor(r mediawiki.Revision) string {
	if r.Hidden&mediawiki.HiddenUser != 0 {
		return `<contributor deleted="deleted" />`
	}
	who := fmt.Sprintf("<username>%s</username>\n        <id>%d</id>", escape(r.User), r.UserID)
	if _, err := netip.ParseAddr(r.User); err == nil && r.UserID == 0 {
		who = "<ip>" + escape(r.User) + "</ip>"
	}
	return "<contributor>\n        " + who + "\n      </contributor>"
}

// defaultFormat gives a content model's format where the API leaves that out, as it
// does with a hidden text.
func defaultFormat(model string) string {
	switch model {
	case "", "wikitext", "proofread-page":
		return "text/x-wiki"
	case "css", "sanitized-css":
		return "text/css"
	case "javascript":
		return "text/javascript"
	case "json":
		return "application/json"
	}
	return "text/plain"
}

// writeSlot names the revision itself as the origin, which the format requires and the
// API does not tell. An import ignores it.
func writeSlot(b *bytes.Buffer, indent string, r mediawiki.Revision, slot mediawiki.Slot) {
	fmt.Fprintf(b, "%[1]s<origin>%[2]d</origin>\n%[1]s<model>%[3]s</model>\n%[1]s<format>%[4]s</format>\n%[1]s",
		indent, r.ID, escape(cmp.Or(slot.Model, "wikitext")), escape(cmp.Or(slot.Format, defaultFormat(slot.Model))))
	switch {
	case r.Hidden&mediawiki.HiddenText != 0:
		fmt.Fprintf(b, "<text bytes=\"%d\" deleted=\"deleted\" />\n", r.Size)
	case slot.Text == nil:
		fmt.Fprintf(b, "<text bytes=\"%d\" />\n", r.Size)
	default:
		fmt.Fprintf(b, "<text bytes=\"%d\" sha1=\"%s\" xml:space=\"preserve\"%s\n",
			len(*slot.Text), hash(*slot.Text), closing("text", *slot.Text))
	}
}

// hashOf returns what MediaWiki makes a revision's hash from its texts, or "" if one is absent.
func hashOf(r mediawiki.Revision) (sum string) {
	byRole := func(a, b mediawiki.Slot) int { return cmp.Compare(a.Role, b.Role) }
	for _, slot := range slices.SortedFunc(slices.Values(r.Slots), byRole) {
		switch {
		case slot.Text == nil:
			return ""
		case sum == "":
			sum = hash(*slot.Text)
		default:
			sum = hash(sum + hash(*slot.Text))
		}
	}
	return sum
}

func hash(text string) string {
	sum := sha1.Sum([]byte(text))
	return base36(hex.EncodeToString(sum[:]))
}

// base36 spells a hash as dumps do. It returns "" for anything but a SHA-1 in hex.
func base36(hexSum string) string {
	n, ok := new(big.Int).SetString(hexSum, 16)
	if !ok || len(hexSum) != 2*sha1.Size {
		return ""
	}
	return fmt.Sprintf("%031s", n.Text(36))
}

// Flaw says what is wrong with a revision as the wiki gave it, or returns "".
func Flaw(r mediawiki.Revision) string {
	switch got, want := hashOf(r), base36(r.SHA1); {
	case r.Hidden&mediawiki.HiddenText != 0:
	case got == "":
		return "the wiki has lost its text"
	case want != "" && got != want:
		return "its text does not have the SHA-1 that the wiki lists"
	}
	return ""
}

// WithText gives a revision another main text, if it then has the hash that the wiki
// lists and a dump can hold that text unchanged. Otherwise it returns the revision as it is.
func WithText(r mediawiki.Revision, text string) mediawiki.Revision {
	mended := r
	mended.Slots = slices.Clone(r.Slots)
	mended.Slots[0].Text = &text
	if hashOf(mended) != base36(r.SHA1) || !utf8.ValidString(text) || strings.ContainsFunc(text, isNotXML) {
		return r
	}
	return mended
}
