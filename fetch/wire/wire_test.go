package wire_test

import (
	"bufio"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"sitewarc/archive/record"
	"sitewarc/fetch/wire"
)

// serve handles each connection to a loopback port, and counts them.
func serve(t *testing.T, handle func(net.Conn, *bufio.Reader)) (address string, accepted *atomic.Int32) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	accepted = new(atomic.Int32)
	go func() {
		for c, err := listener.Accept(); err == nil; c, err = listener.Accept() {
			accepted.Add(1)
			go func() {
				defer c.Close()
				handle(c, bufio.NewReader(c))
			}()
		}
	}()
	return listener.Addr().String(), accepted
}

func readHead(r *bufio.Reader) (head string) {
	for !strings.HasSuffix(head, "\r\n\r\n") {
		line, err := r.ReadString('\n')
		if err != nil {
			return ""
		}
		head += line
	}
	return head
}

func get(t *testing.T, transport *wire.Transport, url string) (*wire.Response, string, error) {
	resp, err := transport.Do(t.Context(), wire.Request{URL: url, Header: record.Fields{{Name: "x-b", Value: "1"}}, Timeout: time.Minute})
	if err != nil {
		return nil, "", err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return resp, string(body), err
}

func TestAnExchangeIsShownAsItCrossedTheWire(t *testing.T) {
	const head = "HTTP/1.1 200 Document follows\r\nx-z: 1\r\nX-A: 2\r\nx-z: 3\r\nTransfer-Encoding: chunked\r\n\r\n"
	address, accepted := serve(t, func(c net.Conn, r *bufio.Reader) {
		for request := readHead(r); request != ""; request = readHead(r) {
			fmt.Fprintf(c, "HTTP/1.1 103 Early Hints\r\n\r\n%s%x\r\n%s\r\n0\r\nTrailer: 1\r\n\r\n", head, len(request), request)
		}
	})
	transport := &wire.Transport{}
	defer transport.CloseIdle()
	for range 3 {
		resp, echoed, err := get(t, transport, "http://u:p@"+address+`/a//./"%e9|%?q=%`)
		want := `GET /a//./"%e9|%?q=% HTTP/1.1` + "\r\nHost: " + address + "\r\nx-b: 1\r\n\r\n"
		if err != nil || echoed != want || string(resp.Request) != want || string(resp.Head.Bytes()) != head {
			t.Fatalf("sent %q, got %+v, %v", echoed, resp, err)
		}
	}
	if accepted.Load() != 1 {
		t.Errorf("%d connections", accepted.Load())
	}
}

func TestFraming(t *testing.T) {
	for reply, want := range map[string]error{
		"HTTP/1.0 200\nServer: old\n\nbody":                                     nil,
		"\r\nHTTP/1.1 200 OK\nTransfer-Encoding: chunked\n\n4\nbody\n0\n\n":     nil,
		"HTTP/1.1 200 OK\r\nContent-Length: 4\r\nContent-Length: 4\r\n\r\nbody": nil,
		"HTTP/1.1 200 OK\r\nContent-Length: 2\r\nContent-Length: 9\r\n\r\nbody": nil,
		"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nbody":                      io.ErrUnexpectedEOF,
		"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nbody\r\n":    io.ErrUnexpectedEOF,
		"HTTP/1.1 200 OK\r\nContent-Le":                                         io.ErrUnexpectedEOF,
		"HTTP/1.1 200 OK\r\nX: " + strings.Repeat("x", 1<<20):                   record.ErrHeaderTooLarge,
		"HTTP/1.1 OK\r\n": record.ErrNotHTTP,
		"body":            nil,
	} {
		address, _ := serve(t, func(c net.Conn, r *bufio.Reader) { readHead(r); fmt.Fprint(c, reply) })
		if _, body, err := get(t, &wire.Transport{}, "http://"+address); !errors.Is(err, want) || (want == nil && body != "body") {
			t.Errorf("%.80q gives %q, %v; want %v", reply, body, err, want)
		}
	}
}

func TestProxies(t *testing.T) {
	origin := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "reached ", r.Host, r.Header.Get("Proxy-Authorization"))
	}))
	defer origin.Close()
	relay := func(c net.Conn, r *bufio.Reader) { // to our own server, whatever was asked
		if upstream, err := net.Dial("tcp", origin.Listener.Addr().String()); err == nil {
			defer upstream.Close()
			go func() { _, _ = io.Copy(c, upstream) }()
			_, _ = io.Copy(upstream, r)
		}
	}
	httpProxy, _ := serve(t, func(c net.Conn, r *bufio.Reader) {
		switch request := readHead(r); {
		case !strings.Contains(request, "Proxy-Authorization: Basic dTpw\r\n"):
			fmt.Fprint(c, "HTTP/1.1 407 No\r\n\r\n")
		case strings.HasPrefix(request, "CONNECT example.com:443 "):
			fmt.Fprint(c, "HTTP/1.1 200 OK\r\n\r\n")
			relay(c, r)
		case strings.HasPrefix(request, "GET http://example.com/ "):
			fmt.Fprint(c, "HTTP/1.1 200 OK\r\n\r\nreached example.com")
		}
	})
	socksProxy, _ := serve(t, func(c net.Conn, r *bufio.Reader) {
		_, _ = r.Discard(3)
		fmt.Fprint(c, "\x05\x00")
		_, _ = r.Discard(5 + len("example.com") + 2)
		fmt.Fprint(c, "\x05\x00\x00\x01\x00\x00\x00\x00\x00\x00")
		relay(c, r)
	})
	trusting, _ := origin.Client().Transport.(*http.Transport)
	for _, test := range []struct{ variable, proxy, url string }{
		{"http_proxy", "http://u:p@" + httpProxy, "http://example.com/"},
		{"HTTPS_PROXY", "http://u:p@" + httpProxy, "https://example.com/"},
		{"ALL_PROXY", "socks5://" + socksProxy, "https://example.com/"},
	} {
		proxy := wire.ProxyFromEnv(func(name string) string { return map[string]string{test.variable: test.proxy}[name] })
		transport := &wire.Transport{TLS: &tls.Config{RootCAs: trusting.TLSClientConfig.RootCAs}, Proxy: func(u *url.URL) (*url.URL, error) {
			if via, err := proxy(u); via != nil {
				return via, err
			}
			return nil, errors.New("would dial a real host")
		}}
		resp, body, err := get(t, transport, test.url)
		if transport.CloseIdle(); err != nil || body != "reached example.com" || strings.Contains(string(resp.Request), "Proxy") {
			t.Errorf("%v: %q, %v", test, body, err)
		}
	}
	if _, _, err := get(t, &wire.Transport{}, origin.URL); err == nil {
		t.Error("an unknown certificate was accepted")
	}
}
