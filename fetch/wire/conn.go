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
	idleTimer *time.Timer   // starts the read of [conn.watchIdle]
	idleRead  <-chan error  // gives its result

	relay       bool          // it leads to a proxy that takes whole URLs
	relayHeader record.Fields // for that proxy alone
}

func newConn(c net.Conn, silence time.Duration) *conn {
	wrapped := &conn{Conn: c, silence: silence}
	wrapped.r = bufio.NewReaderSize(wrapped, 32<<10)
	return wrapped
}

func (c *conn) reused() bool { return !c.idleSince.IsZero() }

// watchIdle starts a read that ends when the server closes the connection. A request on
// such a one would be lost, and would have used up a turn of the rate limit. The read
// starts only after a moment, as a busy client takes the connection again before that.
func (c *conn) watchIdle() {
	const moment = 20 * time.Millisecond
	c.idleSince, c.deadline = time.Now(), time.Time{}
	_ = c.SetReadDeadline(time.Time{}) // a closed connection fails the read itself
	ended := make(chan error, 1)
	c.idleRead = ended
	c.idleTimer = time.AfterFunc(moment, func() {
		_, err := c.Conn.Read(make([]byte, 1))
		ended <- err
	})
}

// wasClosed ends that read, and reports whether the server has closed the connection or
// sent what nobody asked for.
func (c *conn) wasClosed() bool {
	if c.idleTimer.Stop() {
		return false
	}
	_ = c.SetReadDeadline(time.Unix(1, 0))
	return !errors.Is(<-c.idleRead, os.ErrDeadlineExceeded)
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
	c.watchIdle()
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
