package page

import (
	"bytes"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/css"

	"sitewarc/archive/media"
)

// findInCSS calls found with the place of each url(), @import and image-set
// string in a style sheet or a style attribute.
func findInCSS(sheet []byte, charset Charset, found func(span, media.Use)) {
	if !bytes.ContainsAny(sheet, "(@") {
		return
	}
	// The lexer writes a byte past its input unless there is no room for one.
	lexer := css.NewLexer(parse.NewInputBytes(slices.Clip(charset.hideTrailBackslashes(sheet))))
	var (
		at       span
		rule     []byte // the at-keyword of the prelude being read
		imported bool   // the last token was @import
		setDepth int    // parentheses open since image-set(
	)
	report := func(at span) {
		if at, ok := unquote(sheet, at.trim(sheet)).target(sheet); ok && imported {
			found(at, media.AsStyle)
		} else if ok {
			found(at, 0)
		}
	}
	for kind, text := lexer.Next(); kind != css.ErrorToken; kind, text = lexer.Next() {
		at = span{at.end, at.end + len(text)}
		switch kind {
		case css.WhitespaceToken, css.CommentToken:
			continue
		case css.AtKeywordToken:
			rule = text
		case css.SemicolonToken, css.LeftBraceToken, css.RightBraceToken:
			rule, setDepth = nil, 0
		case css.FunctionToken, css.LeftParenthesisToken:
			if setDepth > 0 || equalFold(text, "image-set(") || equalFold(text, "-webkit-image-set(") {
				setDepth++
			}
		case css.RightParenthesisToken:
			setDepth = max(setDepth-1, 0)
		case css.StringToken:
			if imported || setDepth == 1 {
				report(at)
			}
		case css.URLToken, css.BadURLToken: // browsers of old loaded url(a b.gif)
			if !equalFold(rule, "@namespace") {
				report(span{bytes.IndexByte(text, '(') + 1, len(bytes.TrimSuffix(text, []byte(")")))}.shift(at.start))
			}
		}
		imported = equalFold(text, "@import")
	}
}

// unescapeCSS undoes backslash escapes in UTF-8 text.
func unescapeCSS(b []byte) []byte {
	var out []byte
	for {
		before, after, escaped := bytes.Cut(b, []byte(`\`))
		out = append(out, before...)
		if !escaped || len(after) == 0 {
			return out
		}
		n := skip(after[:min(len(after), 6)], 0, isHex)
		if n == 0 {
			out, b = append(out, after[0]), after[1:] // URL parsing drops an escaped line break
			continue
		}
		code, _ := strconv.ParseInt(string(after[:n]), 16, 32) // at most six hex digits
		out, b = utf8.AppendRune(out, rune(code)), after[n:]
		if len(b) > 0 && isSpace(b[0]) {
			b = b[1:]
		}
	}
}

func isHex(c byte) bool { return '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'f' }
