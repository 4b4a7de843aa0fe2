package page

import (
	"bytes"
	"iter"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// A token is a piece of an HTML page, with its place and those of its attributes.
//
// The tokenizer of x/net/html does not tell those places, and copies each byte, which
// was most of the time taken to find a page's links or text. A test holds this one to
// the same tokens.
type token struct {
	page       []byte
	kind       html.TokenType // a self-closing tag is a StartTagToken
	at         span
	element    atom.Atom   // of a tag
	attributes []attribute // of a start tag
}

// tokens yields the tokens of a page. Each is valid until the next.
func tokens(page []byte) iter.Seq[*token] {
	return func(yield func(*token) bool) {
		for t := (&token{page: page}); t.next(); {
			if !yield(t) {
				return
			}
		}
	}
}

// next moves t to the token after it, and reports whether there is one.
func (t *token) next() bool {
	b, start := t.page, t.at.end
	end := start
	if t.kind == html.StartTagToken {
		end = rawTextEnd(b, start, t.element)
	}
	if end == start {
		end = textEnd(b, start)
	}
	t.kind, t.element, t.attributes = html.TextToken, 0, t.attributes[:0]
	ok := start < len(b)
	switch {
	case end > start || !ok:
	case isLetter(b[start+1]):
		t.kind = html.StartTagToken
		end, ok = t.readTag(start + len("<"))
	case b[start+1] == '/' && isLetter(b[start+2]):
		t.kind = html.EndTagToken
		end, ok = t.readTag(start + len("</"))
	case bytes.HasPrefix(b[start:], []byte("<!--")):
		t.kind, end = html.CommentToken, commentEnd(b, start+len("<!--"))
	case hasPrefixFold(b[start:], "<!doctype"):
		t.kind, end = html.DoctypeToken, min(indexFrom(b, start, '>')+1, len(b))
	default:
		t.kind, end = html.CommentToken, min(indexFrom(b, start, '>')+1, len(b))
	}
	t.at = span{start, end}
	return ok
}

func isLetter(c byte) bool { return c|0x20-'a' < 26 }

// indexFrom returns the first index of c from i on, or the length of b.
func indexFrom(b []byte, i int, c byte) int {
	if n := bytes.IndexByte(b[i:], c); n >= 0 {
		return i + n
	}
	return len(b)
}

// textEnd returns where the first tag, comment or doctype from i on starts.
func textEnd(b []byte, i int) int {
	for ; ; i++ {
		if i < len(b) && b[i] != '<' {
			i = indexFrom(b, i, '<')
		}
		if i+1 >= len(b) {
			return len(b)
		}
		if c := b[i+1]; isLetter(c) || c == '/' && i+2 < len(b) || c == '!' || c == '?' {
			return i
		}
	}
}

// commentEnd returns the end of a comment whose text starts at start.
func commentEnd(b []byte, start int) int {
	for i := indexFrom(b, start, '>'); i < len(b); i = indexFrom(b, i+1, '>') {
		// The dashes that open it may close it too, as in <!-->.
		if bytes.HasSuffix(b[:i], []byte("--")) || bytes.HasSuffix(b[start:i], []byte("--!")) {
			return i + 1
		}
	}
	return len(b)
}

// rawTextEnd returns the end of the content, from start on, of an element that holds no
// markup. For any other element it returns start. The fallback content of noscript and
// its like is markup to those who see it.
func rawTextEnd(b []byte, start int, element atom.Atom) int {
	switch element {
	case atom.Plaintext:
		return len(b)
	case atom.Script:
		return scriptEnd(b, start)
	case atom.Style, atom.Title, atom.Textarea, atom.Iframe, atom.Xmp:
		i := indexFrom(b, start, '<')
		for i < len(b) && !isTag(b[i:], "</", element) {
			i = indexFrom(b, i+1, '<')
		}
		return i
	}
	return start
}

// scriptEnd returns where a script's end tag starts. Within a comment, the script
// may write another, whose end tag does not count.
func scriptEnd(b []byte, i int) int {
	inComment, inWritten := false, false
	for ; i < len(b); i++ {
		if !inComment {
			i = indexFrom(b, i, '<')
		}
		switch rest := b[i:]; {
		case len(rest) == 0:
		case rest[0] != '<':
			if bytes.HasPrefix(rest, []byte("-->")) {
				inComment, inWritten = false, false
			}
		case isTag(rest, "</", atom.Script) && !inWritten:
			return i
		case isTag(rest, "</", atom.Script):
			inWritten = false
		case inComment:
			inWritten = inWritten || isTag(rest, "<", atom.Script)
		default:
			inComment = bytes.HasPrefix(rest, []byte("<!--"))
		}
	}
	return len(b)
}

// isTag reports whether b starts with an opening, "<" or "</", and then an element's whole name.
func isTag(b []byte, opening string, element atom.Atom) bool {
	name := element.String()
	end := len(opening) + len(name)
	return end < len(b) && string(b[:len(opening)]) == opening && equalFold(b[len(opening):end], name) && !inName(b[end])
}
