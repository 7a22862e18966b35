package mcptools

import (
	"context"
	"errors"
	"reflect"
	"sync"
	"time"
)

// This file keeps a client's list of tools up to date. Only a turn sets off an attempt, so an idle node asks nothing.

const (
	// firstPatience is how long turns wait for an identity's first listing, and laterPatience for any other.
	// Both count from the start of the attempt, so a server that hangs does not cost each turn that time.
	firstPatience, laterPatience = 20 * time.Second, 2 * time.Second
	// A failed attempt is followed by a pause of pauseFactor times its length, up to longestPause.
	pauseFactor, longestPause = 5, time.Minute
	// maxListingAge is for HTTP servers, which may have no way to announce a change.
	maxListingAge = time.Minute
)

// roster is what a client knows of its server's tools. It outlasts connections and outages.
type roster struct {
	mu sync.Mutex
	// source is the connection that gave the listing. It is nil until there is one.
	source   *connection
	listing  listing
	listedAt time.Time
	offers   []offer

	// failure is that of the last attempt, and notBefore the time of the next.
	failure   error
	notBefore time.Time
	running   *attempt
}

// attempt is one try at listing the tools. Turns share it.
type attempt struct {
	done      chan struct{}
	waitUntil time.Time
}

// publish makes a listing the one that later turns get.
func (c *client) publish(source *connection, listed listing) {
	r := &c.roster
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.source == nil || !reflect.DeepEqual(listed, r.listing) {
		r.listing, r.offers = listed, c.offers(listed)
	}
	r.source, r.listedAt, r.failure = source, time.Now(), nil
}

// fail records an attempt that began at a time, and came to nothing.
func (r *roster) fail(began time.Time, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.failure, r.notBefore = err, time.Now().Add(min(pauseFactor*time.Since(began), longestPause))
}

var errStarting = errors.New("it is still starting")

// known returns the latest listing's tools, or why there has been none.
func (r *roster) known() ([]offer, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.source != nil:
		return r.offers, nil
	case r.failure != nil:
		return nil, r.failure
	}
	return nil, errStarting
}

// isDue reports whether the tools should be listed now. The caller holds the lock.
func (r *roster) isDue() bool {
	switch n := r.source; {
	case r.failure != nil:
		return time.Now().After(r.notBefore)
	case n == nil:
		return true
	default:
		return n.tap.toolsChanged.Load() || n.isLost() || (n.overHTTP && time.Since(r.listedAt) > maxListingAge)
	}
}

// current returns the tools for a turn, having waited a little for a new listing if one is due.
func (c *client) current(ctx context.Context) ([]offer, error) {
	// An attempt that was already running may have missed the latest change, so there can be a second.
	for range 2 {
		running := c.refreshIfDue()
		if running == nil || !running.await(ctx) {
			break
		}
	}
	return c.roster.known()
}

// await reports whether the attempt ended in time.
func (a *attempt) await(ctx context.Context) bool {
	select {
	case <-a.done:
		return true
	case <-time.After(time.Until(a.waitUntil)):
	case <-ctx.Done():
	}
	return false
}

// refreshIfDue returns the attempt that is running, or nil if none is called for.
func (c *client) refreshIfDue() *attempt {
	r := &c.roster
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.running != nil || !r.isDue() {
		return r.running
	}
	began, patience := time.Now(), laterPatience
	if r.source == nil && r.failure == nil {
		patience = firstPatience
	}
	running := &attempt{done: make(chan struct{}), waitUntil: began.Add(patience)}
	r.running = running
	go func() {
		defer close(running.done)
		if err := c.refresh(); err != nil {
			r.fail(began, err)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.running = nil
	}()
	return running
}

// refresh connects if need be, and lists the tools.
func (c *client) refresh() error {
	reached, err := c.relist()
	if status, ok := errors.AsType[*statusError](err); ok && status.refused() && !status.rateLimited() {
		reached, err = c.relist() // it may have forgotten the session, which is then replaced
	}
	if err == nil {
		return nil
	}
	err = errors.New(c.server.redact(err.Error()))
	if reached && c.ctx.Err() == nil {
		c.log.Warn("an MCP server did not list its tools again, so they stay as they were", "error", err)
	}
	return err
}

// relist also reports whether it had a connection to ask on.
func (c *client) relist() (reached bool, _ error) {
	n, release, err := c.acquire(c.ctx)
	if err != nil {
		return false, err
	}
	defer release()
	ctx, cancel := context.WithTimeout(n.ctx, c.startTimeout)
	defer cancel()
	if link, ok := n.tap.Connection.(*remote); ok && n.announcesChanges() {
		link.listen(n.ctx)
	}
	n.tap.toolsChanged.Store(false) // first, so that a change during the listing is not lost
	listed, err := n.list(ctx)
	if err != nil {
		n.doubt(err)
		return true, err
	}
	c.publish(n, listed)
	return true, nil
}
