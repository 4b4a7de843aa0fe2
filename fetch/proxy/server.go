// Package proxy is an HTTP and HTTPS proxy that sees each exchange in the clear. A [Server]
// passes its clients' requests to a handler, with certificates from an [Authority]. A
// [Recording] is the handler that forwards them and stores the exchanges in a site.
//
// The server speaks HTTP/1.1 itself, because net/http loses the order and case of
// header fields, and refuses the badly escaped URLs that old sites link to.
package proxy

import (
	"bufio"
	"context"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"sitewarc/archive/parallel"
	"sitewarc/archive/record"
	"sitewarc/archive/weburl"
	"sitewarc/fetch/wire"
)

// idleTimeout is how long a client may take to send a request.
const idleTimeout = 5 * time.Minute

// Server accepts a proxy's clients.
type Server struct {
	Authority *Authority
	// Handle answers one request. The reply is complete when it returns.
	Handle func(context.Context, *Request, *Reply)
	// Login, if set, is what clients must give as Proxy-Authorization.
	Login *url.Userinfo
	// Distrusted, if set, is told of each host for which a client refused our certificate.
	Distrusted func(host string)
}

// Serve serves until ctx ends, closes the listener, and returns when every handler has.
func (s *Server) Serve(ctx context.Context, listener net.Listener) {
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	var clients sync.WaitGroup
	defer clients.Wait()
	for ctx.Err() == nil {
		conn, err := listener.Accept()
		if err != nil {
			_ = parallel.Sleep(ctx, time.Second/10) // such as too many open files, which passes
			continue
		}
		clients.Go(func() {
			defer conn.Close()
			defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
			s.serveClient(ctx, newClient(conn), "")
		})
	}
}

// client is a connection from a client, whose reads go through a buffer.
type client struct {
	net.Conn
	r *bufio.Reader
	w *bufio.Writer
}

func newClient(conn net.Conn) *client {
	return &client{conn, bufio.NewReader(conn), bufio.NewWriterSize(conn, 32<<10)}
}

func (c *client) Read(p []byte) (int, error) { return c.r.Read(p) }

// serveClient answers one request after another. Origin is "" unless c is a tunnel to one.
func (s *Server) serveClient(ctx context.Context, c *client, origin string) {
	for ctx.Err() == nil {
		_ = c.SetReadDeadline(time.Now().Add(idleTimeout))
		req, err := readRequest(c)
		if refusal, ok := errors.AsType[*requestError](err); ok {
			reply := &Reply{client: c, closes: true}
			reply.Refuse(refusal.status, refusal.text)
			reply.finish()
		}
		if err != nil {
			return
		}
		reply := &Reply{client: c, toHead: req.Method == http.MethodHead, closes: req.closes}
		switch relative := strings.HasPrefix(req.URL, "/"); {
		case origin == "" && !s.admits(req):
			reply.send(http.StatusProxyAuthRequired, record.Fields{{Name: "Proxy-Authenticate", Value: `Basic realm="sitewarc"`}}, "")
		case origin == "" && req.Method == http.MethodConnect:
			s.tunnel(ctx, c, req.URL)
			return
		case origin == "" && relative:
			s.describe(req, reply)
		default:
			if relative {
				req.URL = origin + req.URL
			}
			req.URL = withoutUser(req.URL)
			req.Header = forwardable(req.Header)
			s.Handle(ctx, req, reply)
		}
		if !reply.finish() {
			return
		}
	}
}

func withoutUser(url string) string {
	u, ok := weburl.Split(weburl.TargetURI(url))
	if !ok {
		return url // wire refuses it
	}
	u.User = ""
	return u.String()
}

func (s *Server) admits(req *Request) bool {
	return s.Login == nil || subtle.ConstantTimeCompare([]byte(req.Header.Get("Proxy-Authorization")), []byte(wire.BasicAuth(s.Login))) == 1
}

// tunnel serves the requests inside a CONNECT, with or without TLS.
func (s *Server) tunnel(ctx context.Context, c *client, address string) {
	if _, err := io.WriteString(c, "HTTP/1.1 200 Connection established\r\n\r\n"); err != nil {
		return
	}
	const tlsHandshake = 0x16
	if start, err := c.r.Peek(1); err != nil || start[0] != tlsHandshake {
		s.serveClient(ctx, c, "http://"+address) // as browsers open a WebSocket
		return
	}
	host := (&url.URL{Host: address}).Hostname()
	secured := tls.Server(c, &tls.Config{
		NextProtos:     []string{"http/1.1"},
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return s.Authority.certificate(host) },
	})
	defer secured.Close()
	err := secured.HandshakeContext(ctx)
	if err == nil {
		s.serveClient(ctx, newClient(secured), "https://"+address)
	} else if alert, ok := errors.AsType[*net.OpError](err); ok && s.Distrusted != nil && strings.HasSuffix(alert.Op, " error") {
		s.Distrusted(host)
	}
}

// describe answers a client that takes the proxy for a web server.
func (s *Server) describe(req *Request, reply *Reply) {
	if req.URL == "/"+certificateName {
		reply.send(http.StatusOK, record.Fields{{Name: "Content-Type", Value: "application/x-x509-ca-cert"}}, string(s.Authority.PEM()))
		return
	}
	reply.Refuse(http.StatusBadRequest, "this is a proxy: name it as your HTTP and HTTPS proxy. Its certificate is at /"+certificateName)
}
