package record

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// MaxHeaderSize bounds a WARC or HTTP header block.
const MaxHeaderSize = 1 << 20

// Errors of ReadHTTPHead.
var (
	ErrHeaderTooLarge = errors.New("header block is over the limit of 1 MiB")
	ErrNotHTTP        = errors.New("no HTTP status line")
)

// HTTPHead is the status line and header of an HTTP response.
type HTTPHead struct {
	Proto  string // such as "HTTP/1.1"
	Status int
	Reason string
	Fields Fields
}

// ReadHTTPHead reads up to and including the blank line that ends a response's
// head. It takes what old servers sent: blank lines first, bare LF, folded lines,
// no reason phrase; a line that is no field is dropped. If the input ends first,
// it returns the head so far, when there is one, with io.ErrUnexpectedEOF.
func ReadHTTPHead(r *bufio.Reader) (*HTTPHead, error) {
	text, line, err := appendLine(make([]byte, 0, 2048), r)
	for err == nil && len(line) == 0 {
		text, line, err = appendLine(text, r)
	}
	if len(line) == 0 {
		return nil, err
	}
	head, ok := parseStatusLine(string(line))
	if !ok {
		return nil, fmt.Errorf("%w in %.40q", ErrNotHTTP, string(line))
	}
	start, end, count := len(text), len(text), 0
	for ; err == nil; count++ {
		if text, line, err = appendLine(text, r); len(line) == 0 {
			break
		}
		end = len(text)
	}
	head.Fields = make(Fields, 0, count)
	for line := range strings.Lines(string(text[start:end])) { // one string for all the fields
		head.addLine(strings.TrimRight(line, "\r\n"))
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return head, err
}

// appendLine reads a line onto the end of text, which may grow to [MaxHeaderSize]. It also
// returns the line without its ending.
func appendLine(text []byte, r *bufio.Reader) (_, line []byte, _ error) {
	for start := len(text); ; {
		part, err := r.ReadSlice('\n')
		if text = append(text, part...); len(text) > MaxHeaderSize {
			return text, nil, ErrHeaderTooLarge
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return text, bytes.TrimRight(text[start:], "\r\n"), err
		}
	}
}

func parseStatusLine(line string) (*HTTPHead, bool) {
	proto, rest, _ := strings.Cut(line, " ")
	code, reason, _ := strings.Cut(strings.TrimLeft(rest, " "), " ")
	status, err := strconv.Atoi(code)
	if !strings.HasPrefix(strings.ToUpper(proto), "HTTP/") || err != nil || status < 100 || status > 999 {
		return nil, false
	}
	return &HTTPHead{Proto: proto, Status: status, Reason: reason}, true
}

func (h *HTTPHead) addLine(line string) {
	if last := len(h.Fields) - 1; last >= 0 && (line[0] == ' ' || line[0] == '\t') {
		h.Fields[last].Value += " " + strings.Trim(line, " \t")
	} else if name, value, ok := strings.Cut(line, ":"); ok {
		h.Fields.Add(strings.Trim(name, " \t"), strings.Trim(value, " \t"))
	}
}

// Bytes returns the head as HTTP/1 sends it, closing blank line included.
func (h *HTTPHead) Bytes() []byte {
	return h.Fields.appendTo(fmt.Appendf(make([]byte, 0, 512), "%s %d %s\r\n", h.Proto, h.Status, oneLine(h.Reason)))
}

// Codings lists the content and transfer codings that the head declares, in the
// order they were applied: lower case, without "chunked", "identity" or empty values.
func (h *HTTPHead) Codings() []string {
	var codings []string
	for _, value := range slices.Concat(h.Fields.Values("Content-Encoding"), h.Fields.Values("Transfer-Encoding")) {
		for coding := range strings.SplitSeq(strings.ToLower(value), ",") {
			switch coding = strings.TrimSpace(coding); coding {
			case "", "chunked", "identity":
			case "x-gzip":
				codings = append(codings, "gzip")
			default:
				codings = append(codings, coding)
			}
		}
	}
	return codings
}

// MediaType returns a Content-Type value in lower case, without parameters.
func MediaType(contentType string) string {
	contentType = strings.TrimSpace(contentType)
	if end := strings.IndexAny(contentType, ";, \t"); end >= 0 {
		contentType = contentType[:end]
	}
	return strings.ToLower(contentType)
}

// IsRedirect reports whether a status sends a browser elsewhere.
func IsRedirect(status int) bool { return status/100 == 3 && status != http.StatusNotModified }

// Successful reports whether a status, 0 for a resource, comes with the whole
// of what was asked for.
func Successful(status int) bool {
	return status == 0 || status/100 == 2 && status != http.StatusPartialContent
}
