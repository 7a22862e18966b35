package signin

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/quire/quire/door"
)

const (
	// FetchTimeout ends the context of a [Source].
	FetchTimeout = time.Minute
	// renewAhead is how long before its end a credential is replaced, while it goes on serving.
	renewAhead = 2 * time.Minute
	// leastLife is what a credential must have left to be worth sending.
	leastLife = 10 * time.Second
)

// Lease is a credential with its end, which is zero if it has none.
type Lease struct {
	door.Credential
	Expires time.Time
}

func (l *Lease) lasts(d time.Duration) bool {
	// Round drops the monotonic clock, which stands still while a machine sleeps.
	return l != nil && (l.Expires.IsZero() || time.Until(l.Expires.Round(0)) > d)
}

// Source asks a cloud's library for a credential. If the last one was refused, it should not answer from a cache.
type Source func(ctx context.Context, refused bool) (Lease, error)

// Cached shares one credential between all calls, until it nears its end or is refused. One fetch runs at a time.
func Cached(source Source) door.Credentials { return (&cache{source: source}).get }

type cache struct {
	source  Source
	held    atomic.Pointer[Lease]
	refused atomic.Bool
	flight  singleflight.Group
}

func (c *cache) get(ctx context.Context) (door.Credential, error) {
	held := c.held.Load()
	if held.lasts(renewAhead) {
		return held.Credential, nil
	}
	fetched := c.flight.DoChan("", func() (any, error) { return c.fetch() })
	if held.lasts(leastLife) {
		return held.Credential, nil
	}
	select {
	case result := <-fetched:
		return result.Val.(door.Credential), result.Err
	case <-ctx.Done():
		return door.Credential{}, ctx.Err()
	}
}

// fetch serves many calls, so it has the context of none.
func (c *cache) fetch() (_ door.Credential, err error) {
	if held := c.held.Load(); held.lasts(renewAhead) {
		return held.Credential, nil // another fetch has just ended
	}
	defer func() {
		if cause := recover(); cause != nil { // on this goroutine it would end the process
			err = fmt.Errorf("the source of credentials panicked: %v", cause)
		}
	}()
	ctx, cancel := context.WithTimeout(context.Background(), FetchTimeout)
	defer cancel()
	lease, err := c.source(ctx, c.refused.Swap(false))
	if err != nil {
		return door.Credential{}, err
	}
	lease.Refused = func() {
		// Many calls may learn of one refusal, and the later ones must not discard its successor.
		if c.held.Load() == &lease {
			c.refused.Store(true)
			c.held.CompareAndSwap(&lease, nil)
		}
	}
	c.held.Store(&lease)
	return lease.Credential, nil
}
