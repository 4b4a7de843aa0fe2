package wire

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"
	"golang.org/x/net/proxy"

	"sitewarc/archive/record"
	"sitewarc/archive/weburl"
)

// DialError is a failure to connect, which no one URL can be blamed for.
type DialError struct{ Err error }

func (e *DialError) Error() string { return e.Err.Error() }
func (e *DialError) Unwrap() error { return e.Err }

// ProxyFromEnv returns a Transport.Proxy that follows HTTP_PROXY, HTTPS_PROXY,
// ALL_PROXY and NO_PROXY, in either case. Loopback hosts are reached directly.
func ProxyFromEnv(getenv func(string) string) func(*url.URL) (*url.URL, error) {
	get := func(name string) string { return cmp.Or(getenv(name), getenv(strings.ToLower(name))) }
	config := httpproxy.Config{
		HTTPProxy:  cmp.Or(get("HTTP_PROXY"), get("ALL_PROXY")),
		HTTPSProxy: cmp.Or(get("HTTPS_PROXY"), get("ALL_PROXY")),
		NoProxy:    get("NO_PROXY"),
	}
	return config.ProxyFunc()
}

// BasicAuth returns the value of an Authorization field for a URL's user info.
func BasicAuth(user *url.Userinfo) string {
	password, _ := user.Password()
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password))
}

func (t *Transport) dial(ctx context.Context, target weburl.URL, req Request) (*conn, error) {
	ctx, cancel := context.WithTimeout(ctx, req.Timeout)
	defer cancel()
	origin := &url.URL{Scheme: target.Scheme, Host: target.Authority()}
	hosts := []string{origin.Hostname()}
	var via *url.URL
	var err error
	if t.Proxy != nil {
		via, err = t.Proxy(origin)
	}
	if err == nil && req.PublicOnly {
		hosts, err = t.publicAddresses(ctx, origin.Hostname())
	}
	if err != nil {
		return nil, err
	}
	if via != nil && !isSOCKS(via) && origin.Scheme == "http" {
		return t.dialRelay(ctx, via, req.Timeout)
	}

	var c net.Conn
	for i, host := range hosts {
		// An address that stays silent must leave time for the next.
		limit := req.Timeout / time.Duration(min(len(hosts)-i, 4))
		if c, err = t.reach(ctx, via, net.JoinHostPort(host, port(origin)), limit); err == nil {
			c, err = t.secure(ctx, c, origin)
			break
		}
	}
	if err != nil {
		return nil, err
	}
	return newConn(c, req.Timeout), nil
}

// reach opens a stream of bytes to an address, through a proxy unless via is nil.
func (t *Transport) reach(ctx context.Context, via *url.URL, address string, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	switch {
	case via == nil:
		return t.DialContext(ctx, "tcp", address)
	case isSOCKS(via):
		return t.dialSOCKS(ctx, via, address)
	}
	return t.dialTunnel(ctx, via, address, timeout)
}

func isSOCKS(proxy *url.URL) bool { return strings.HasPrefix(proxy.Scheme, "socks5") }

// DialContext opens a plain connection, through no proxy.
func (t *Transport) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	if t.Dial != nil {
		return t.Dial(ctx, network, address)
	}
	return new(net.Dialer).DialContext(ctx, network, address)
}

// secure starts TLS on c if u's scheme asks for it, and closes c on failure.
func (t *Transport) secure(ctx context.Context, c net.Conn, u *url.URL) (net.Conn, error) {
	if u.Scheme != "https" {
		return c, nil
	}
	config := cmp.Or(t.TLS, &tls.Config{}).Clone()
	config.ServerName = u.Hostname()
	config.NextProtos = []string{"http/1.1"}
	secured := tls.Client(c, config)
	if err := secured.HandshakeContext(ctx); err != nil {
		_ = c.Close()
		return nil, err
	}
	return secured, nil
}

// forward is the Transport as x/net/proxy wants it, which uses only DialContext.
type forward struct {
	proxy.Dialer
	proxy.ContextDialer
}

func (t *Transport) dialSOCKS(ctx context.Context, via *url.URL, address string) (net.Conn, error) {
	socks, err := proxy.FromURL(via, forward{ContextDialer: t})
	if err != nil {
		return nil, err
	}
	dialer, _ := socks.(proxy.ContextDialer) // the SOCKS dialer is one
	return dialer.DialContext(ctx, "tcp", address)
}

func (t *Transport) dialRelay(ctx context.Context, via *url.URL, timeout time.Duration) (*conn, error) {
	c, err := t.DialContext(ctx, "tcp", net.JoinHostPort(via.Hostname(), port(via)))
	if err == nil {
		c, err = t.secure(ctx, c, via)
	}
	if err != nil {
		return nil, fmt.Errorf("proxy %s: %w", via.Host, err)
	}
	relay := newConn(c, timeout)
	relay.relay = true
	if via.User != nil {
		relay.relayHeader.Add("Proxy-Authorization", BasicAuth(via.User))
	}
	return relay, nil
}

func (t *Transport) dialTunnel(ctx context.Context, via *url.URL, address string, timeout time.Duration) (net.Conn, error) {
	relay, err := t.dialRelay(ctx, via, timeout)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = relay.Close() })()
	request := requestHead("CONNECT", address, address, relay.relayHeader)
	var head *record.HTTPHead
	if _, err = relay.Write(request); err == nil {
		head, err = record.ReadHTTPHead(bufio.NewReader(relay)) // TLS servers wait for the client to speak
	}
	if err == nil && head.Status != http.StatusOK {
		err = fmt.Errorf("HTTP %d to CONNECT", head.Status)
	}
	if err != nil {
		_ = relay.Close()
		return nil, fmt.Errorf("proxy %s: %w", via.Host, err)
	}
	return relay.Conn, nil
}

func port(u *url.URL) string {
	if u.Scheme == "https" {
		return cmp.Or(u.Port(), "443")
	}
	return cmp.Or(u.Port(), "80")
}
