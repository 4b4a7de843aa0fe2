package wire

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"net"
	"net/url"
	"time"
)

// DialError is a failure to connect, which no one URL can be blamed for.
type DialError struct{ Err error }

func (e *DialError) Error() string { return e.Err.Error() }
func (e *DialError) Unwrap() error { return e.Err }

// BasicAuth returns the value of an Authorization field for a URL's user info.
func BasicAuth(user *url.Userinfo) string {
	password, _ := user.Password()
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password))
}

// dial connects to a request's origin, or to the proxy that relays it. Protocol is
// what a TLS server is asked to speak.
func (t *Transport) dial(ctx context.Context, req outgoing, protocol string) (_ *conn, err error) {
	defer func() {
		if err != nil && !errors.Is(err, ErrNotPublic) {
			err = &DialError{err}
		}
	}()
	ctx, cancel := context.WithTimeout(ctx, req.Timeout)
	defer cancel()
	origin := &url.URL{Scheme: req.target.Scheme, Host: req.target.Authority()}
	hosts := []string{origin.Hostname()}
	var via *url.URL
	if t.Proxy != nil {
		via, err = t.Proxy(origin)
	}
	switch {
	case err != nil, !req.PublicOnly:
	case via != nil:
		err = checkPublicName(origin.Hostname())
	default:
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
			c, err = t.secure(ctx, c, origin, protocol)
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

// DialContext opens a plain connection, through no proxy.
func (t *Transport) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	if t.Dial != nil {
		return t.Dial(ctx, network, address)
	}
	return new(net.Dialer).DialContext(ctx, network, address)
}

func port(u *url.URL) string {
	if u.Scheme == "https" {
		return cmp.Or(u.Port(), "443")
	}
	return cmp.Or(u.Port(), "80")
}
