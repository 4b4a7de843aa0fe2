package wire

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"
	"golang.org/x/net/proxy"

	"sitewarc/archive/record"
)

// ProxyFromEnv returns a Transport.Proxy that follows HTTP_PROXY, HTTPS_PROXY,
// ALL_PROXY and NO_PROXY, in either case. Loopback hosts are reached directly.
// If [CheckProxyEnv] fails, so does every request.
func ProxyFromEnv(getenv func(string) string) func(*url.URL) (*url.URL, error) {
	if err := CheckProxyEnv(getenv); err != nil {
		return func(*url.URL) (*url.URL, error) { return nil, err }
	}
	get := func(name string) string { return cmp.Or(getenv(name), getenv(strings.ToLower(name))) }
	config := httpproxy.Config{
		HTTPProxy:  cmp.Or(get("HTTP_PROXY"), get("ALL_PROXY")),
		HTTPSProxy: cmp.Or(get("HTTPS_PROXY"), get("ALL_PROXY")),
		NoProxy:    get("NO_PROXY"),
	}
	return config.ProxyFunc()
}

// CheckProxyEnv refuses a proxy variable that names no usable proxy, which would
// otherwise mean none. The error does not quote it, since it may hold a password.
func CheckProxyEnv(getenv func(string) string) error {
	for _, name := range []string{"HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy"} {
		if value := getenv(name); value != "" && !isProxyURL(value) {
			return fmt.Errorf("%s is not a proxy's URL: write it as http://, https:// or socks5://user:password@host:port, "+
				"and in a password write %% as %%25, / as %%2F, ? as %%3F and # as %%23", name)
		}
	}
	return nil
}

func isProxyURL(text string) bool {
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	u, err := url.Parse(text)
	return err == nil && slices.Contains([]string{"http", "https", "socks5", "socks5h"}, u.Scheme) && u.Hostname() != "" &&
		!strings.Contains(u.Path+u.RawQuery+u.Fragment, "@")
}

func isSOCKS(proxy *url.URL) bool { return strings.HasPrefix(proxy.Scheme, "socks5") }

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
		c, err = t.secure(ctx, c, via, "http/1.1")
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
