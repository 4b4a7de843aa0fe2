package live

import (
	"bytes"
	"io"
	"mime"
	"regexp"
	"strconv"
	"strings"

	"sitewarc/archive/capture"
	"sitewarc/archive/record"
	"sitewarc/archive/weburl"
)

const jsonString = `"((?:[^"\\]|\\.)*)"`

// In each of these, the first group is a field's name and the last its value.
var (
	// Every string matches, with or without a value, so that no match begins inside one.
	jsonField     = regexp.MustCompile(jsonString + `(?:\s*:\s*(?:\[\s*)?("(?:[^"\\]|\\.)+"|\d+))?`)
	xmlField      = regexp.MustCompile(`<([\w:.-]+)(?:\s[^<>]*[^<>/])?>([^<]+)`)
	multipartName = regexp.MustCompile(`(?i)[; ]name="?([^"\r\n;]+)`)
)

// maxDecodedBody is the most that is decoded of a compressed body, to look for secrets.
const maxDecodedBody = 1 << 20

// requestBody returns a request's body as it may be stored, and makes the header describe that.
func (r *Redactor) requestBody(header *record.Fields, body []byte) []byte {
	plain := body
	if codings := (&record.HTTPHead{Fields: *header}).Codings(); len(codings) > 0 {
		plain = readDecoded(record.Decode(bytes.NewReader(body), codings, int64(len(body))))
	}
	redacted := redactBody(header.Get("Content-Type"), plain, func(secret string) {
		if r.proxied {
			r.sentSecret = true
			r.learn(secret)
		}
	})
	if bytes.Equal(redacted, plain) {
		return body
	}
	header.Del("Content-Encoding")
	header.Set("Content-Length", strconv.Itoa(len(redacted)))
	return redacted
}

// readDecoded returns all that a decoder gives, or nil if it fails or gives too much.
func readDecoded(decoder io.ReadCloser, err error) []byte {
	if err != nil {
		return nil
	}
	defer decoder.Close()
	body, err := io.ReadAll(io.LimitReader(decoder, maxDecodedBody+1))
	if err != nil || len(body) > maxDecodedBody {
		return nil
	}
	return body
}

// redactBody returns a form, JSON or XML with [Redacted] for the values of its password
// and token fields, and passes each of those to found.
func redactBody(contentType string, body []byte, found func(secret string)) []byte {
	mediaType, params, _ := mime.ParseMediaType(contentType)
	switch start := bytes.TrimSpace(body); {
	case params["boundary"] != "":
		return redactParts(body, []byte("\r\n--"+params["boundary"]), found)
	case bytes.HasPrefix(start, []byte("{")), bytes.HasPrefix(start, []byte("[")): // often sent as text/plain
		return redactFields(jsonField, body, `"`+Redacted+`"`, found)
	case bytes.HasPrefix(start, []byte("<")):
		return redactFields(xmlField, body, Redacted, found)
	case mediaType != "application/x-www-form-urlencoded" && mediaType != "text/plain" && mediaType != "":
		return body
	}
	return []byte(weburl.ReplacePairs(string(body), func(name, value string) string {
		if !weburl.IsSecretName(name) {
			return value
		}
		found(weburl.Unescape(strings.ReplaceAll(value, "+", " ")))
		return Redacted
	}))
}

func redactFields(field *regexp.Regexp, body []byte, replacement string, found func(string)) []byte {
	return field.ReplaceAllFunc(body, func(match []byte) []byte {
		m := field.FindSubmatch(match)
		name, value := m[1], m[len(m)-1]
		if len(bytes.TrimSpace(value)) == 0 || !weburl.IsSecretName(string(name)) {
			return match
		}
		found(strings.Trim(string(value), `"`))
		return append(bytes.Clone(match[:len(match)-len(value)]), replacement...)
	})
}

func redactParts(body, boundary []byte, found func(string)) []byte {
	parts := bytes.Split(body, boundary)
	for i, part := range parts {
		head, value, _ := bytes.Cut(part, []byte("\r\n\r\n"))
		if m := multipartName.FindSubmatch(head); m != nil && len(value) > 0 && weburl.IsSecretName(string(m[1])) {
			found(string(value))
			parts[i] = append(bytes.Clone(head), "\r\n\r\n"+Redacted...)
		}
	}
	return bytes.Join(parts, boundary)
}

// fieldRedactedBody marks the one kind of response whose payload is not as it was received.
const fieldRedactedBody = "X-Sitewarc-Redacted"

// loginReply redacts the tokens in the JSON that answers a request with a password or token in its body.
func (r *Redactor) loginReply(x *Exchange, builder capture.Builder) error {
	if r == nil || !r.sentSecret || !strings.HasSuffix(record.MediaType(x.Head.Fields.Get("Content-Type")), "json") {
		return nil
	}
	body := readDecoded(x.Payload.Decoded(x.Head))
	redacted := redactFields(jsonField, body, `"`+Redacted+`"`, func(string) {})
	if bytes.Equal(redacted, body) {
		return nil
	}
	_ = x.Payload.Close()
	x.Payload = builder.NewPayload()
	x.Head.Fields.Del("Content-Encoding")
	x.Head.Fields.Add(fieldRedactedBody, "the values of password and token fields in the body")
	_, err := x.Payload.Write(redacted)
	return err
}
