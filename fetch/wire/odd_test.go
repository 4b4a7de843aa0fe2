package wire_test

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"sitewarc/fetch/wire"
)

// startTLS starts a server that echoes protocol, method, target and body, and returns a transport that trusts it.
func startTLS(t *testing.T, config *tls.Config, refuseHTTP1 int) (string, *wire.Transport) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ProtoMajor == 1 && refuseHTTP1 != 0 {
			w.WriteHeader(refuseHTTP1)
		}
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%s %s %s %s", r.Proto, r.Method, r.RequestURI, body)
	}))
	server.TLS, server.EnableHTTP2, server.Config.ErrorLog = config, len(config.NextProtos) > 0, log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	transport := &wire.Transport{TLS: &tls.Config{RootCAs: server.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs}}
	t.Cleanup(transport.CloseIdle)
	return server.URL, transport
}

func TestOldTLS(t *testing.T) {
	url, transport := startTLS(t, &tls.Config{MaxVersion: tls.VersionTLS12, CipherSuites: []uint16{tls.TLS_RSA_WITH_AES_128_CBC_SHA}}, 0)
	if _, _, err := get(t, transport, url); err != nil {
		t.Errorf("RSA key exchange: %v", err)
	}
	url, transport = startTLS(t, &tls.Config{MinVersion: tls.VersionTLS10, MaxVersion: tls.VersionTLS10}, 0)
	if _, _, err := get(t, transport, url); !wire.NeedsInsecure(err) {
		t.Errorf("TLS 1.0 by default: %v", err)
	}
	transport.TLS.InsecureSkipVerify = true
	if _, _, err := get(t, transport, url); err != nil {
		t.Errorf("TLS 1.0 when insecure: %v", err)
	}
}

func TestHTTP2IsUsedOnlyWhereItIsNeeded(t *testing.T) {
	for status, want := range map[int]string{0: "HTTP/1.1", 403: "HTTP/2.0", 426: "HTTP/2.0", 505: "HTTP/2.0"} {
		url, transport := startTLS(t, &tls.Config{NextProtos: []string{"h2", "http/1.1"}}, status)
		if _, body, err := get(t, transport, url+`//a/"%e9|?q=%`); err != nil || body != want+` GET //a/"%e9|?q=% ` {
			t.Errorf("after %d: %q, %v", status, body, err)
		}
		resp, err := transport.Do(t.Context(), wire.Request{Method: "POST", URL: url, Body: []byte("a=1"), Timeout: time.Minute})
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(resp.Body)
		resp.Body.Close()
		if string(body) != want+" POST / a=1" || !strings.HasSuffix(string(resp.Request), "Content-Length: 3\r\n\r\na=1") {
			t.Errorf("after %d, %q gives %q", status, resp.Request, body)
		}
	}
}

func TestAReplyWithNoHeadGetsOurs(t *testing.T) {
	const page = "\n<html>\r\n\r\nold"
	address, _ := serve(t, func(c net.Conn, r *bufio.Reader) { readHead(r); fmt.Fprint(c, page) })
	resp, body, err := get(t, &wire.Transport{}, "http://"+address)
	if err != nil || body != page || resp.Head.Status != http.StatusOK || resp.Head.Fields.Get(wire.FieldOwnHead) == "" {
		t.Errorf("got %+v, %q, %v", resp, body, err)
	}
}

func TestOnlyAFewMissingBytesAreAccepted(t *testing.T) {
	for length, want := range map[int]error{103: nil, 200: io.ErrUnexpectedEOF} {
		address, _ := serve(t, func(c net.Conn, r *bufio.Reader) {
			readHead(r)
			fmt.Fprintf(c, "HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%100s", length, "")
		})
		resp, err := new(wire.Transport).Do(t.Context(), wire.Request{URL: "http://" + address, Timeout: time.Minute, AcceptShort: true})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := io.ReadAll(resp.Body); !errors.Is(err, want) {
			t.Errorf("100 of %d bytes: %v", length, err)
		}
	}
}

func TestADrippedHeadEnds(t *testing.T) {
	address, _ := serve(t, func(c net.Conn, _ *bufio.Reader) {
		for _, err := fmt.Fprint(c, "HTTP/1.1 200 OK\r\nX: "); err == nil; _, err = fmt.Fprint(c, "x") {
			time.Sleep(10 * time.Millisecond)
		}
	})
	_, err := new(wire.Transport).Do(t.Context(), wire.Request{URL: "http://" + address, Timeout: 100 * time.Millisecond})
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error(err)
	}
}

func TestABadProxyVariableIsRefusedWithoutItsPassword(t *testing.T) {
	for value, usable := range map[string]bool{
		"http://u:50%25off@proxy:3128/": true, "proxy:3128": true, "socks5h://[::1]:9050": true,
		"http://u:50%off@proxy:3128": false, "http://u:50/off@proxy": false, "u:50#off@proxy:3128": false, "socks4://proxy": false,
	} {
		getenv := func(name string) string { return map[string]string{"https_proxy": value}[name] }
		via, err := wire.ProxyFromEnv(getenv)(&url.URL{Scheme: "https", Host: "site.example"})
		if (via != nil) != usable || (err == nil) != usable || err != nil && strings.Contains(err.Error(), "off") {
			t.Errorf("%s gives %v, %v", value, via, err)
		}
	}
}

func TestNoNameIsLookedUpBehindAProxy(t *testing.T) {
	var asked atomic.Int32
	proxy, _ := serve(t, func(c net.Conn, r *bufio.Reader) {
		asked.Add(1)
		readHead(r)
		fmt.Fprint(c, "HTTP/1.1 204 OK\r\nConnection: close\r\n\r\n")
	})
	transport := &wire.Transport{
		Proxy: func(*url.URL) (*url.URL, error) { return &url.URL{Scheme: "http", Host: proxy}, nil },
		Resolve: func(_ context.Context, host string) ([]netip.Addr, error) {
			t.Errorf("%s was looked up", host)
			return nil, errors.ErrUnsupported
		},
	}
	for host, want := range map[string]error{"cdn.example": nil, "10.1.2.3": wire.ErrNotPublic, "nas.local": wire.ErrNotPublic, "nas": wire.ErrNotPublic} {
		resp, err := transport.Do(t.Context(), wire.Request{URL: "http://" + host, Timeout: time.Minute, PublicOnly: true})
		if !errors.Is(err, want) {
			t.Errorf("%s: %v", host, err)
		} else if err == nil {
			resp.Body.Close()
		}
	}
	if asked.Load() != 1 {
		t.Errorf("the proxy got %d requests", asked.Load())
	}
}
