package layout

import (
	"fmt"
	"slices"
)

// Collection is one of the three parts of a site. Text is kept apart from
// media because that is what lets it compress.
type Collection string

// The collections.
const (
	Content Collection = "content" // HTML, text, XML, JSON, redirects and error pages
	Media   Collection = "media"   // images, audio, video and every other binary
	Style   Collection = "style"   // CSS, JavaScript and fonts
)

// Collections returns all three.
func Collections() []Collection { return []Collection{Content, Media, Style} }

// UnmarshalText accepts a collection's name.
func (c *Collection) UnmarshalText(name []byte) error {
	if !slices.Contains(Collections(), Collection(name)) {
		return fmt.Errorf("%q is not a collection; choose from content, media and style", name)
	}
	*c = Collection(name)
	return nil
}
