package mediawiki

import (
	"fmt"
	"strings"
	"time"
)

// Page is a page's latest revision, as a listing shows it.
type Page struct {
	// Title has its namespace's prefix, and underscores for spaces.
	Title     string `json:"-"`
	ID        int64  `json:"id"`
	Namespace int    `json:"ns,omitempty"`
	Model     string `json:"model,omitempty"` // "" for wikitext
	Redirect  bool   `json:"redirect,omitempty"`
	// Touched is when its rendering last changed, as it does with a template's. It
	// is zero if the wiki does not say.
	Touched time.Time `json:"touched,omitzero"`

	Revision  int64  `json:"rev"`
	Timestamp string `json:"time,omitempty"`
	// These three are nil when the wiki hides them.
	Comment *string `json:"comment,omitempty"`
	User    *string `json:"user,omitempty"`
	UserID  *int64  `json:"user_id,omitempty"`
}

// IsRenderedAnew reports whether the page may look different than when its revision was
// made, as it does after a change to one of its templates.
func (p Page) IsRenderedAnew() bool { return p.Touched.After(p.Made()) }

// Made returns when the revision was made, or the zero time if the wiki does not say.
func (p Page) Made() time.Time {
	made, _ := time.Parse(time.RFC3339, p.Timestamp)
	return made
}

// EscapeTitle escapes a title as JavaScript's encodeURIComponent does, from which
// both of net/url's functions differ.
func EscapeTitle(title string) string { return escapeAllBut(title, "-_.!~*'()") }

// escapeInLink escapes a title as MediaWiki does in its own links.
func escapeInLink(title string) string { return escapeAllBut(title, "-_.;@$!*(),/~:") }

func escapeAllBut(text, marks string) string {
	var out []byte
	for _, c := range []byte(text) {
		if '0' <= c && c <= '9' || 'A' <= c && c <= 'Z' || 'a' <= c && c <= 'z' || strings.IndexByte(marks, c) >= 0 {
			out = append(out, c)
		} else {
			out = fmt.Appendf(out, "%%%02X", c)
		}
	}
	return string(out)
}

func underscored(title string) string { return strings.ReplaceAll(title, " ", "_") }

func spaced(title string) string { return strings.ReplaceAll(title, "_", " ") }
