package mediawiki

import (
	"bytes"
	"encoding/json"
	"errors"
)

// withoutNotices returns the API's JSON in a reply, without the warnings that PHP has
// printed before or after it. It returns the whole reply if it finds no such JSON.
func withoutNotices(body []byte) []byte {
	for rest := body; ; {
		start := bytes.Index(rest, []byte(`{"`))
		if start < 0 {
			break
		}
		rest = rest[start:]
		var e envelope
		decoder := json.NewDecoder(bytes.NewReader(rest))
		err := decoder.Decode(&e)
		if err == nil && (e.Error != nil || e.hasResult()) {
			return rest[:decoder.InputOffset()]
		}
		// All that was read is skipped, since a part of a broken reply must not pass for a whole one.
		read := decoder.InputOffset()
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			read = syntax.Offset - 1
		}
		if read <= 0 {
			return body
		}
		rest = rest[read:]
	}
	if bytes.HasSuffix(body, []byte("\n[]")) { // how old wikis say that a list is empty
		return []byte("[]")
	}
	return body
}
