package wire

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	"sitewarc/archive/record"
)

// conn is a connection on which each read and write has a fresh deadline.
type conn struct {
	net.Conn
	r         *bufio.Reader
	origin    string
	silence   time.Duration
	idleSince time.Time // zero until it has served a request

	relay       bool          // it leads to a proxy that takes whole URLs
	relayHeader record.Fields // for that proxy alone
}

func newConn(c net.Conn, silence time.Duration) *conn {
	wrapped := &conn{Conn: c, silence: silence}
	wrapped.r = bufio.NewReaderSize(wrapped, 32<<10)
	return wrapped
}

func (c *conn) Read(p []byte) (int, error) {
	_ = c.SetReadDeadline(time.Now().Add(c.silence)) // a closed connection fails the read itself
	n, err := c.Conn.Read(p)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = fmt.Errorf("no data for %v: %w", c.silence, os.ErrDeadlineExceeded)
	}
	return n, err
}

func (c *conn) Write(p []byte) (int, error) {
	_ = c.SetWriteDeadline(time.Now().Add(c.silence))
	return c.Conn.Write(p)
}

const (
	maxIdle     = 128
	maxIdleTime = 90 * time.Second
)

// pool holds idle connections, the longest idle first.
type pool struct {
	mu    sync.Mutex
	conns []*conn
}

func (p *pool) put(c *conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	c.idleSince = time.Now()
	p.conns = append(p.conns, c)
	p.trim(maxIdle)
}

// take returns the connection to origin that was used last, or nil.
func (p *pool) take(origin string) *conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.trim(maxIdle)
	for i, c := range slices.Backward(p.conns) {
		if c.origin == origin {
			p.conns = slices.Delete(p.conns, i, i+1)
			return c
		}
	}
	return nil
}

func (p *pool) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.trim(0)
}

func (p *pool) trim(keep int) {
	for len(p.conns) > keep || (len(p.conns) > 0 && time.Since(p.conns[0].idleSince) > maxIdleTime) {
		_ = p.conns[0].Close()
		p.conns = slices.Delete(p.conns, 0, 1)
	}
}
