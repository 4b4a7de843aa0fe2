package media

import (
	"regexp"
	"strings"

	"sitewarc/archive/record"
)

// Use is what a page loads a requisite as, where that can overrule its type.
type Use uint8

// The uses. Zero is any other.
const (
	AsScript Use = iota + 1
	AsStyle
)

// Type returns the Content-Type of a body that is loaded for this use. Servers
// send their programs' output as text/html unless told otherwise, and browsers
// took it for a script or a style sheet all the same. Markup, such as an error
// page, keeps its type.
func (u Use) Type(contentType string, start []byte) string {
	mediaType := record.MediaType(contentType)
	unlabelled := mediaType == "text/html" || mediaType == "text/plain" || IsGeneric(mediaType)
	if u == 0 || !unlabelled || IsBinary(start, contentType) || startsWithTag(hidingComment.ReplaceAll(start, nil)) {
		return contentType
	}
	mediaType = map[Use]string{AsScript: "text/javascript", AsStyle: "text/css"}[u]
	if _, parameters, found := strings.Cut(contentType, ";"); found {
		return mediaType + ";" + parameters
	}
	return mediaType
}

// hidingComment is how scripts and styles were hidden from the first browsers.
var hidingComment = regexp.MustCompile(`^\s*<!--(?:.*?-->)?`)
