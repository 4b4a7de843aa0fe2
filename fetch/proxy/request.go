package proxy

import (
	"bufio"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"sitewarc/archive/record"
)

// maxRequestBody bounds an upload, which is held in memory to be redacted.
const maxRequestBody = 64 << 20

// Request is what a client asks of a server, without the fields that were meant for the proxy.
type Request struct {
	Method, URL string
	Header      record.Fields
	Body        []byte

	closes bool // the client wants the connection closed after the reply
}

// IsRead reports whether the request is a GET or a HEAD, which a capture can answer.
func (r *Request) IsRead() bool { return r.Method == http.MethodGet || r.Method == http.MethodHead }

// IsWebSocket reports whether the request opens one.
func (r *Request) IsWebSocket() bool { return isWebSocket(r.Header) }

func isWebSocket(header record.Fields) bool {
	return strings.EqualFold(header.Get("Upgrade"), "websocket")
}

// requestError is a request that is refused, after which its connection is of no use.
type requestError struct {
	status int
	text   string
}

func (e *requestError) Error() string { return e.text }

func readRequest(c *client) (*Request, error) {
	lines, err := readHead(c.r)
	if err != nil {
		return nil, err
	}
	words := strings.Fields(lines[0])
	if len(words) != 3 || !strings.HasPrefix(words[2], "HTTP/1.") {
		return nil, &requestError{http.StatusBadRequest, "this is no HTTP/1 request"}
	}
	req := &Request{Method: words[0], URL: words[1]}
	for _, line := range lines[1:] {
		name, value, _ := strings.Cut(line, ":")
		req.Header.Add(name, strings.Trim(value, " \t"))
	}
	req.closes = words[2] == "HTTP/1.0" || httpguts.HeaderValuesContainsToken(req.Header.Values("Connection"), "close")
	req.Body, err = readBody(c, req.Header)
	return req, err
}

// readHead returns the lines up to the next blank one, of which there is at least one.
func readHead(r *bufio.Reader) ([]string, error) {
	var lines []string
	var line []byte
	for size := 0; size < record.MaxHeaderSize; {
		part, more, err := r.ReadLine()
		if err != nil {
			return nil, err
		}
		line, size = append(line, part...), size+len(part)+1
		switch {
		case more:
		case len(line) > 0:
			lines, line = append(lines, string(line)), line[:0]
		case lines != nil:
			return lines, nil
		}
	}
	return nil, &requestError{http.StatusRequestHeaderFieldsTooLarge, record.ErrHeaderTooLarge.Error()}
}

func readBody(c *client, header record.Fields) ([]byte, error) {
	tooLarge := &requestError{http.StatusRequestEntityTooLarge, "the request's body is over the limit of 64 MiB"}
	chunked, announced := header.Get("Transfer-Encoding") != "", header.Get("Content-Length")
	length, err := strconv.ParseUint(announced, 10, 63)
	switch {
	case chunked:
	case announced == "":
		return nil, nil
	case err != nil:
		return nil, &requestError{http.StatusBadRequest, "the request's Content-Length is no number"}
	case length > maxRequestBody:
		return nil, tooLarge
	}
	if header.Get("Expect") != "" {
		_, _ = io.WriteString(c, "HTTP/1.1 100 Continue\r\n\r\n") // the read fails too
	}
	if !chunked {
		body := make([]byte, length)
		_, err := io.ReadFull(c, body)
		return body, err
	}
	body, err := io.ReadAll(io.LimitReader(record.Unchunk(c.r), maxRequestBody+1))
	if len(body) > maxRequestBody {
		return nil, tooLarge
	}
	for trailer := []byte("?"); err == nil && len(trailer) > 0; {
		trailer, _, err = c.r.ReadLine()
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return body, err
}

// isHopByHop reports whether a field is about one connection, and so is not passed on.
func isHopByHop(field record.Field) bool {
	return slices.ContainsFunc([]string{"Connection", "Proxy-Connection", "Keep-Alive", "Transfer-Encoding", "Trailer", "Upgrade"}, field.Is)
}

// forwardable returns the fields of a request that go on to the server. It asks for no
// coding that replay tools cannot undo, such as one that needs a dictionary.
func forwardable(header record.Fields) record.Fields {
	webSocket := isWebSocket(header)
	header = slices.DeleteFunc(header, func(field record.Field) bool {
		return isHopByHop(field) || slices.ContainsFunc([]string{"Host", "Proxy-Authorization", "TE", "Expect", "HTTP2-Settings"}, field.Is)
	})
	if webSocket {
		header.Add("Connection", "Upgrade")
		header.Add("Upgrade", "websocket")
	}
	if accepted := header.Get("Accept-Encoding"); accepted != "" {
		codings := slices.DeleteFunc(strings.Split(accepted, ","), func(coding string) bool {
			return slices.Contains([]string{"zstd", "dcb", "dcz", "sdch"}, strings.TrimSpace(coding))
		})
		header.Set("Accept-Encoding", strings.TrimSpace(strings.Join(codings, ",")))
	}
	return header
}

// DropConditions removes the fields by which a client's cache would get a 304 in place of the content.
func (r *Request) DropConditions() {
	if r.IsRead() {
		r.Header.Del("If-None-Match")
		r.Header.Del("If-Modified-Since")
	}
}

// DropRange removes the fields by which a client would get only a part of the content.
func (r *Request) DropRange() {
	r.Header.Del("Range")
	r.Header.Del("If-Range")
}
