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
	budget := MaxHeaderSize
	line, err := readHeadLine(r, &budget)
	for err == nil && line == "" {
		line, err = readHeadLine(r, &budget)
	}
	if line == "" {
		return nil, err
	}
	head, ok := parseStatusLine(line)
	if !ok {
		return nil, fmt.Errorf("%w in %.40q", ErrNotHTTP, line)
	}
	for err == nil {
		if line, err = readHeadLine(r, &budget); line == "" {
			break
		}
		head.addLine(line)
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return head, err
}

func readHeadLine(r *bufio.Reader, budget *int) (string, error) {
	var long []byte
	for {
		part, err := r.ReadSlice('\n')
		if *budget -= len(part); *budget < 0 {
			return "", ErrHeaderTooLarge
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			long = append(long, part...)
			continue
		}
		if long != nil {
			part = append(long, part...)
		}
		return string(bytes.TrimRight(part, "\r\n")), err
	}
}

func parseStatusLine(line string) (*HTTPHead, bool) {
	proto, rest, _ := strings.Cut(line, " ")
	code, reason, _ := strings.Cut(strings.TrimLeft(rest, " "), " ")
	status, err := strconv.Atoi(code)
	if !strings.HasPrefix(strings.ToUpper(proto), "HTTP/") || err != nil || status < 100 || status > 999 {
		return nil, false
	}
	return &HTTPHead{Proto: proto, Status: status, Reason: reason, Fields: make(Fields, 0, 16)}, true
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
	b := fmt.Appendf(make([]byte, 0, 512), "%s %d %s\r\n", h.Proto, h.Status, oneLine(h.Reason))
	for _, field := range h.Fields {
		b = append(b, oneLine(field.Name)...)
		b = append(b, ": "...)
		b = append(b, oneLine(field.Value)...)
		b = append(b, "\r\n"...)
	}
	return append(b, "\r\n"...)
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
