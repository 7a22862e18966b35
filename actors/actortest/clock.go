package actortest

import (
	"sync"
	"time"
)

// clock is an actors.Clock that moves only when told to.
type clock struct {
	mu     sync.Mutex
	now    time.Time
	timers map[*func()]time.Time
}

func newClock() *clock {
	return &clock{now: time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC), timers: map[*func()]time.Time{}}
}

func (c *clock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.now
}

func (c *clock) At(t time.Time, f func()) func() bool {
	c.mu.Lock()
	c.timers[&f] = t
	c.mu.Unlock()
	c.advance(0)
	return func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		_, pending := c.timers[&f]
		delete(c.timers, &f)
		return pending
	}
}

func (c *clock) advance(d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.now = c.now.Add(d)
	for f, due := range c.timers {
		if !due.After(c.now) {
			delete(c.timers, f)
			go (*f)()
		}
	}
}
