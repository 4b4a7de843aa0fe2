package viewer

import "unicode/utf8"

// The size of a snippet, in bytes.
const (
	snippetLead   = 90 // before its first match
	snippetLength = 300
)

// snippet returns the part of a line around its first match, with all the
// matches in it marked.
func snippet(m Match) (spans []span) {
	at := 0
	if len(m.Ranges) > 0 && len(m.Line) > snippetLength {
		at = runeStart(m.Line, max(m.Ranges[0][0]-snippetLead, 0))
	}
	if at > 0 {
		spans = appendSpan(spans, "…", false)
	}
	end := runeStart(m.Line, min(at+snippetLength, len(m.Line)))
	for _, r := range m.Ranges {
		from, to := min(r[0], end), min(r[1], end)
		spans = appendSpan(appendSpan(spans, m.Line[at:from], false), m.Line[from:to], true)
		at = to
	}
	return appendSpan(spans, clipEnd(m.Line[at:], end-at), false)
}

// clipEnd shortens text to about size bytes, and shows that it did.
func clipEnd(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return text[:runeStart(text, size)] + "…"
}

// runeStart moves an offset back to the start of its character.
func runeStart(text string, i int) int {
	for i > 0 && i < len(text) && !utf8.RuneStart(text[i]) {
		i--
	}
	return i
}
