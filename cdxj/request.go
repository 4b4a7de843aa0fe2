package cdxj

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"math"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	methodParameter = "__wb_method="
	maxRequestBody  = 4096 // characters, as in pywb
)

// Request is what tells the reply to a request other than GET from the other
// captures of its URL. The zero value stands for a GET.
type Request struct {
	Method string
	Body   string // spelled as a query
}

// RequestOf describes a request as pywb does when it indexes or replays one. Only
// the body of a POST or a PUT counts.
func RequestOf(method, contentType string, body []byte) Request {
	method = strings.ToUpper(method)
	switch {
	case method == http.MethodGet || method == "":
		return Request{}
	case method != http.MethodPost && method != http.MethodPut || len(body) == 0:
		return Request{Method: method}
	}
	query := bodyQuery(contentType, body)
	characters := 0
	for i := range query {
		characters++
		if characters > maxRequestBody {
			return Request{method, query[:i]}
		}
	}
	return Request{method, query}
}

// URL returns the URL whose [Key] is that of the reply to this request at target.
func (r Request) URL(target string) string {
	if r.Method == "" {
		return target
	}
	separator := "?"
	if strings.Contains(target, "?") {
		separator = "&"
	}
	target += separator + methodParameter + r.Method
	if r.Body != "" {
		target += "&" + r.Body
	}
	return target
}

// HasMethod reports whether a key, or a URL from [Request.URL], is that of a request
// other than GET.
func HasMethod(key string) bool { return strings.Contains(key, methodParameter) }

func bodyQuery(contentType string, body []byte) string {
	is := func(prefix string) bool { return strings.HasPrefix(contentType, prefix) }
	switch {
	case is("application/x-www-form-urlencoded") && utf8.Valid(body):
		return unescapeForm(string(body))
	case is("multipart/"):
		if query, err := multipartQuery(contentType, body); err == nil {
			return query
		}
	case is("application/json") || is("text/plain"):
		if query, ok := jsonQuery(body); ok || is("application/json") {
			return query
		}
	}
	return "__wb_post_data=" + base64.StdEncoding.EncodeToString(body[:min(len(body), maxRequestBody)])
}

var escapeRun = regexp.MustCompile(`(%[[:xdigit:]]{2})+`)

// unescapeForm leaves a stray "%", and gives U+FFFD for each byte that is not UTF-8.
func unescapeForm(form string) string {
	return escapeRun.ReplaceAllStringFunc(strings.ReplaceAll(form, "+", " "), func(run string) string {
		text, _ := url.PathUnescape(run) // the pattern has passed it
		return string([]rune(text))
	})
}

func multipartQuery(contentType string, body []byte) (string, error) {
	_, parameters, err := mime.ParseMediaType(contentType)
	if err != nil {
		return "", err
	}
	var pairs []string
	for parts := multipart.NewReader(bytes.NewReader(body), parameters["boundary"]); ; {
		part, err := parts.NextRawPart()
		if errors.Is(err, io.EOF) {
			return strings.Join(pairs, "&"), nil
		} else if err != nil {
			return "", err
		}
		value, err := io.ReadAll(io.LimitReader(part, maxRequestBody))
		if err != nil {
			return "", err
		}
		pairs = append(pairs, url.QueryEscape(part.FormName())+"="+url.QueryEscape(string(value)))
	}
}

// jsonQuery names each leaf after the nearest key above it, and numbers repeats.
func jsonQuery(body []byte) (query string, ok bool) {
	if !json.Valid(body) {
		return "", false
	}
	leaves := jsonLeaves{tokens: json.NewDecoder(bytes.NewReader(body)), uses: map[string]int{}}
	leaves.tokens.UseNumber()
	leaves.add("")
	return strings.TrimPrefix(leaves.query.String(), "&"), true
}

type jsonLeaves struct {
	tokens *json.Decoder // of valid JSON, so it cannot fail
	uses   map[string]int
	query  strings.Builder
}

// add takes the next value, in document order.
func (j *jsonLeaves) add(name string) {
	token, _ := j.tokens.Token()
	if bracket, nested := token.(json.Delim); nested {
		for j.tokens.More() {
			if bracket == '{' {
				key, _ := j.tokens.Token()
				name, _ = key.(string)
			}
			j.add(name)
		}
		_, _ = j.tokens.Token()
		return
	}
	if name == "" || j.query.Len() > maxRequestBody {
		return
	}
	j.uses[name]++
	if j.uses[name] > 1 {
		name += "." + strconv.Itoa(j.uses[name]) + "_"
	}
	j.query.WriteString("&" + url.QueryEscape(name) + "=" + url.QueryEscape(leafText(token)))
}

// leafText spells a value as Python does, and a whole number without a fraction.
func leafText(token json.Token) string {
	switch value := token.(type) {
	case string:
		return value
	case bool:
		return strconv.FormatBool(value)
	case json.Number:
		n, err := value.Float64()
		switch {
		case err != nil || !strings.ContainsAny(value.String(), ".eE"):
			return value.String()
		case n == math.Trunc(n):
			return strconv.FormatFloat(cmp.Or(n, 0), 'f', 0, 64)
		case math.Abs(n) < 1e-4:
			return strconv.FormatFloat(n, 'e', -1, 64)
		}
		return strconv.FormatFloat(n, 'f', -1, 64)
	}
	return "null"
}
