package polite

import (
	"fmt"
	"time"
)

// An error from a source is one of the types below, or else it is local, such as
// a full disk: that stops the run, and costs no item an attempt.

// Failure is an error of one item that another attempt would not mend.
type Failure struct{ Err error }

// Failf returns a [Failure]. Status reports group failures by the text before
// the first colon, so details go after it.
func Failf(format string, args ...any) error { return &Failure{fmt.Errorf(format, args...)} }

func (e *Failure) Error() string { return e.Err.Error() }
func (e *Failure) Unwrap() error { return e.Err }

// Transient is an error that another attempt may mend.
type Transient struct {
	Err error

	// Set when the request failed in a way that an outage would explain.
	host    *host
	request Request
	sent    time.Time
	outages int // how many the host had had when it was sent

	throttled   bool // by a 429 or a refused connection, which the host's pause answers
	unavailable bool // by a 503
}

// Retryf returns a [Transient].
func Retryf(format string, args ...any) error { return &Transient{Err: fmt.Errorf(format, args...)} }

func (e *Transient) Error() string { return e.Err.Error() }
func (e *Transient) Unwrap() error { return e.Err }

// HostDown says that a host never answered, or stayed away too long.
type HostDown struct {
	Host string
	Err  error
}

func (e *HostDown) Error() string { return fmt.Sprintf("%s is not answering: %v", e.Host, e.Err) }
func (e *HostDown) Unwrap() error { return e.Err }

// StatusError is a status that reports a problem of the server itself.
type StatusError struct{ Status int }

func (e *StatusError) Error() string { return fmt.Sprintf("HTTP %d", e.Status) }
