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
	key       string        // in the pool
	silence   time.Duration // 0 for no limit
	deadline  time.Time     // for all reads together, unless zero
	idleSince time.Time     // zero until it has served a request

	relay       bool          // it leads to a proxy that takes whole URLs
	relayHeader record.Fields // for that proxy alone
}

func newConn(c net.Conn, silence time.Duration) *conn {
	wrapped := &conn{Conn: c, silence: silence}
	wrapped.r = bufio.NewReaderSize(wrapped, 32<<10)
	return wrapped
}

func (c *conn) reused() bool { return !c.idleSince.IsZero() }

// wasClosed reports whether the server has closed a connection that lay idle. A request
// on it would be lost, and would have used up a turn of the rate limit. One that was in
// use a moment ago is not worth the wait.
func (c *conn) wasClosed() bool {
	const moment, wait = 20 * time.Millisecond, 200 * time.Microsecond
	if time.Since(c.idleSince) < moment {
		return false
	}
	c.deadline = time.Now().Add(wait)
	_, err := c.r.Peek(1)
	c.deadline = time.Time{}
	return !errors.Is(err, os.ErrDeadlineExceeded)
}

func (c *conn) Read(p []byte) (int, error) {
	deadline := c.silenceDeadline()
	slow := !c.deadline.IsZero() && c.deadline.Before(deadline)
	if slow {
		deadline = c.deadline
	}
	_ = c.SetReadDeadline(deadline) // a closed connection fails the read itself
	n, err := c.Conn.Read(p)
	switch {
	case !errors.Is(err, os.ErrDeadlineExceeded):
	case slow:
		err = fmt.Errorf("the reply comes too slowly: %w", os.ErrDeadlineExceeded)
	default:
		err = silenceError(c.silence)
	}
	return n, err
}

func (c *conn) Write(p []byte) (written int, _ error) {
	for part := range slices.Chunk(p, 64<<10) {
		_ = c.SetWriteDeadline(c.silenceDeadline())
		n, err := c.Conn.Write(part)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

func (c *conn) silenceDeadline() time.Time {
	if c.silence == 0 {
		return time.Time{}
	}
	return time.Now().Add(c.silence)
}

func silenceError(d time.Duration) error {
	return fmt.Errorf("no data for %v: %w", d, os.ErrDeadlineExceeded)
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
	c.idleSince, c.deadline = time.Now(), time.Time{}
	p.conns = append(p.conns, c)
	p.trim(maxIdle)
}

// take returns the open connection with a key that was used last, or nil.
func (p *pool) take(key string) *conn {
	for {
		c := p.takeLast(key)
		if c == nil || !c.wasClosed() {
			return c
		}
		_ = c.Close()
	}
}

func (p *pool) takeLast(key string) *conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.trim(maxIdle)
	for i, c := range slices.Backward(p.conns) {
		if c.key == key {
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
