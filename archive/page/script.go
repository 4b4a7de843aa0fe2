package page

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"

	"sitewarc/archive/media"
	"sitewarc/archive/record"
)

// scriptUse says what a script does with a URL, and so what that is relative to.
type scriptUse uint8

const (
	asModule scriptUse = iota + 1 // relative to the script, or a name in the page's import map
	asAsset                       // relative to the script
	asWorker                      // relative to the page that runs the script
)

func isScriptFile(url, contentType string) bool {
	return media.IsScript(record.MediaType(contentType)) || media.IsScript(media.TypeOfURL(url))
}

func (p *Page) findInScriptFile() {
	findInScript(p.body, func(url string, as scriptUse) {
		if as == asModule {
			url = importMap(nil).resolve(url)
		}
		if as != asWorker {
			p.addScripted(Link{URL: url, Kind: Requisite, From: FromScript})
		} else if p.budget.takeLink() {
			p.workers = append(p.workers, url)
		}
	})
}

// findInScript calls found with each URL that a script is sure to mean as one.
func findInScript(script []byte, found func(url string, as scriptUse)) {
	mentions := func(word string) bool { return bytes.Contains(script, []byte(word)) }
	if !mentions("import") && !mentions("export") && !mentions("Worker") {
		return
	}
	for l := range literals(script) {
		isArgument := l.precedes(")") || l.precedes(",")
		switch {
		case l.follows("import"), l.follows("from"), l.follows("import", "(") && isArgument:
			found(l.text, asModule)
		case l.follows("new", "URL", "(") && l.precedes(",", "import", ".", "meta", ".", "url"),
			l.call == "importScripts" && (l.follows("(") || l.follows(",")) && isArgument:
			found(l.text, asAsset)
		case isArgument && (l.follows("new", "Worker", "(") || l.follows("new", "SharedWorker", "(") ||
			l.follows("serviceWorker", ".", "register", "(")):
			found(l.text, asWorker)
		}
	}
}

// findInHandler calls found with each string in an event handler that it navigates
// to, or that looks like a URL. Parts of a URL that the handler puts together are none.
func findInHandler(handler []byte, found func(Link)) {
	if !bytes.ContainsAny(handler, "'\"`") {
		return
	}
	for l := range literals(handler) {
		if l.follows("+") || l.follows("+=") || l.precedes("+") || strings.HasPrefix(l.text, "#") {
			continue
		}
		navigates := l.follows("location", "=") || l.follows("location", ".", "href", "=") ||
			l.follows("location", ".", "assign", "(") || l.follows("location", ".", "replace", "(") ||
			l.follows("window", ".", "open", "(")
		switch {
		case isPlainURL(l.text) && isPicture(l.text) && looksLikeURL(l.text):
			found(Link{URL: l.text, Kind: Requisite, From: FromHandler})
		case navigates, isPlainURL(l.text) && looksLikeURL(l.text):
			found(Link{URL: l.text, Kind: Navigation, From: FromHandler})
		}
	}
}

// looksLikeURL reports whether s starts as a URL does, or ends in the name of a page or file.
func looksLikeURL(s string) bool {
	if urlOpening.MatchString(s) {
		return true
	}
	extension := media.Extension(s)
	return len(extension) < len(s) && (media.TypeOfURL(s) != "" || pageExtension.MatchString(extension))
}

var (
	urlOpening    = regexp.MustCompile(`^(https?://|//|\.{0,2}/)\w`)
	pageExtension = regexp.MustCompile(`^\.([sxp]html?|php\d?|aspx?|jsp|cfm|cgi)$`)
)

// A literal is a string in a script, with the tokens around it.
type literal struct {
	text          string
	before, after []scriptToken
	call          string // the token before the last opening parenthesis
}

type scriptToken struct {
	kind js.TokenType
	text []byte
}

func (t scriptToken) is(text string) bool { return string(t.text) == text }

func (l literal) follows(texts ...string) bool {
	return slices.EqualFunc(l.before[len(l.before)-len(texts):], texts, scriptToken.is)
}

func (l literal) precedes(texts ...string) bool {
	return slices.EqualFunc(l.after[:len(texts)], texts, scriptToken.is)
}

// literals yields the strings of a script, and its templates that have no substitutions.
// Each is valid until the next.
func literals(script []byte) iter.Seq[literal] {
	const reach = 6 // tokens on either side
	return func(yield func(literal) bool) {
		var window [2*reach + 1]scriptToken
		var call []byte
		next := func(t scriptToken) bool {
			copy(window[:], window[1:])
			window[2*reach] = t
			switch middle := window[reach]; middle.kind {
			case js.OpenParenToken:
				call = window[reach-1].text
			case js.CloseParenToken:
				call = nil
			case js.StringToken, js.TemplateToken:
				if n := len(middle.text); n > len(`""`) && n <= maxLiteral {
					return yield(literal{unescapeScript(middle.text[1 : n-1]), window[:reach], window[reach+1:], string(call)})
				}
			}
			return true
		}
		for t := range scriptTokens(script) {
			if !next(t) {
				return
			}
		}
		for range reach {
			if !next(scriptToken{}) {
				return
			}
		}
	}
}

const maxLiteral = 4096 // longer strings are data

// scriptTokens yields a script's tokens, without white space and comments.
func scriptTokens(script []byte) iter.Seq[scriptToken] {
	return func(yield func(scriptToken) bool) {
		// The lexer writes a byte past its input unless there is no room for one.
		lexer := js.NewLexer(parse.NewInputBytes(slices.Clip(script)))
		previous := js.SemicolonToken
		// The lexer reads the whole script again to describe each error.
		for errorsLeft := 20; errorsLeft > 0; {
			kind, text := lexer.Next()
			if (kind == js.DivToken || kind == js.DivEqToken) && !endsOperand(previous) {
				kind, text = lexer.RegExp()
			}
			switch kind {
			case js.WhitespaceToken, js.LineTerminatorToken, js.CommentToken, js.CommentLineTerminatorToken:
			case js.ErrorToken:
				if errors.Is(lexer.Err(), io.EOF) {
					return
				}
				errorsLeft--
			default:
				previous = kind
				if !yield(scriptToken{kind, text}) {
					return
				}
			}
		}
	}
}

// endsOperand reports whether a slash after a token divides, rather than opens a regular expression.
func endsOperand(kind js.TokenType) bool {
	switch kind {
	case js.CloseParenToken, js.CloseBracketToken, js.StringToken, js.TemplateToken, js.TemplateEndToken, js.RegExpToken,
		js.IncrToken, js.DecrToken, js.ThisToken, js.PrivateIdentifierToken:
		return true
	}
	return js.IsIdentifier(kind) || js.IsNumeric(kind)
}

// unescapeScript undoes the backslash escapes in a string.
func unescapeScript(b []byte) string {
	var out strings.Builder
	for rest := string(b); ; {
		i := strings.IndexByte(rest, '\\')
		if i < 0 || i == len(rest)-1 {
			return out.String() + rest
		}
		out.WriteString(rest[:i])
		if r, _, tail, err := strconv.UnquoteChar(rest[i:], 0); err == nil {
			out.WriteRune(r)
			rest = tail
		} else { // such as \/ and \'
			out.WriteByte(rest[i+1])
			rest = rest[i+2:]
		}
	}
}
