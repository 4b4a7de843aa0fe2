package polite

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"time"

	"sitewarc/archive/parallel"
)

const longestBackoff = 10 * time.Minute

// Attempt tells a source where it stands in a series of tries.
type Attempt struct {
	Number   int   // from 1
	Last     bool  // a transient error now is a failure
	Previous error // of the attempt before
}

// Retry calls try until it returns anything but a [Transient], with growing
// waits between attempts. An outage costs none. When they run out, the error is
// a [Failure], or a [HostDown] if nothing has ever worked on that host.
func (c *Client) Retry(ctx context.Context, try func(Attempt) error) (attempts int, err error) {
	at := Attempt{}
	outages := 0
	for {
		at.Number++
		at.Last = at.Number > c.Retries
		err := try(at)
		t, ok := errors.AsType[*Transient](err)
		if !ok {
			return at.Number, err
		}
		if _, final := errors.AsType[*Failure](err); final {
			return at.Number, err
		}
		if t.host != nil && t.outages != outages {
			outages, at.Number, at.Last = t.outages, 1, c.Retries == 0 // the earlier ones were lost to an outage
		}
		at.Previous = err

		outage, waitErr := c.afterAttempt(ctx, t, at)
		switch {
		case waitErr != nil:
			return at.Number, waitErr
		case outage:
			at.Number = 0
		case at.Last:
			return at.Number, &Failure{err}
		}
	}
}

// afterAttempt checks for an outage, and waits until the next attempt is due.
func (c *Client) afterAttempt(ctx context.Context, t *Transient, at Attempt) (outage bool, err error) {
	wait := c.RetryDelay(at.Number)
	if t.host == nil {
		if at.Last {
			return false, nil
		}
		return false, parallel.Sleep(ctx, wait)
	}
	if outage, err := c.waitOutOutage(ctx, t, false); outage || err != nil {
		return outage, err
	}
	if !at.Last {
		return false, parallel.Sleep(ctx, wait)
	}
	// Let other requests show whether the host is well.
	if err := parallel.Sleep(ctx, time.Second/2); err != nil {
		return false, err
	}
	if outage, err := c.waitOutOutage(ctx, t, true); outage || err != nil {
		return outage, err
	}
	return false, t.host.checkEverWorked(t)
}

// RetryDelay returns Backoff^(attempt-1) seconds, give or take a quarter.
func (c *Client) RetryDelay(attempt int) time.Duration {
	seconds := min(math.Pow(c.Backoff, float64(attempt-1)), longestBackoff.Seconds())
	return time.Duration(seconds * (0.75 + rand.Float64()/2) * float64(time.Second))
}
