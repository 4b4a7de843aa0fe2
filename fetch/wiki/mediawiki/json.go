package mediawiki

import (
	"bytes"
	"errors"
	"reflect"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// lenient takes JSON as any version of MediaWiki writes it.
var lenient = json.JoinOptions(
	json.MatchCaseInsensitiveNames(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true),
	json.WithUnmarshalers(json.JoinUnmarshalers(json.UnmarshalFromFunc(numberAsString), json.UnmarshalFromFunc(emptyArrayAsObject))),
)

func unmarshal(data []byte, v any) error { return json.Unmarshal(data, v, lenient) }

// numberAsString is for old wikis, which write a string as a number when it looks like one.
func numberAsString(decoder *jsontext.Decoder, s *string) error {
	if decoder.PeekKind() != '0' {
		return json.SkipFunc
	}
	number, err := decoder.ReadValue()
	*s = string(number)
	return err
}

// emptyArrayAsObject is for old wikis, which write an empty object as [].
func emptyArrayAsObject(decoder *jsontext.Decoder, pointer any) error {
	kind := reflect.TypeOf(pointer).Elem().Kind()
	if decoder.PeekKind() != '[' || kind != reflect.Struct && kind != reflect.Map {
		return json.SkipFunc
	}
	return json.UnmarshalDecode(decoder, &[0]struct{}{})
}

// flag is true if its field is there at all.
type flag bool

func (f *flag) UnmarshalJSON(data []byte) error {
	*f = string(data) != "false"
	return nil
}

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
		value, err := jsontext.NewDecoder(bytes.NewBuffer(rest), lenient).ReadValue()
		if err == nil && unmarshal(value, &e) == nil && (e.Error != nil || e.hasResult()) {
			return value
		}
		// All that was read is skipped, since a part of a broken reply must not pass for a whole one.
		read := len(value)
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			read = int(syntax.ByteOffset)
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
