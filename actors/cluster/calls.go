package cluster

import "sync"

// calls holds the requests that await replies. Proto.Actor's futures would not
// do: they cannot be failed early, and a reply can race with their timeout.
type calls struct {
	mu      sync.Mutex
	last    uint64
	pending map[uint64]call
}

type call struct {
	owner, address string
	// replies gets the one reply, or is closed if none will come.
	replies chan envelope
}

// begin returns a call's number. The caller ends it.
func (c *calls) begin(owner, address string) (uint64, <-chan envelope) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pending == nil {
		c.pending = map[uint64]call{}
	}
	c.last++
	c.pending[c.last] = call{owner, address, make(chan envelope, 1)}
	return c.last, c.pending[c.last].replies
}

func (c *calls) end(number uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.pending, number)
}

func (c *calls) answer(letter envelope) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if call, ok := c.pending[letter.Call]; ok && call.owner == letter.From {
		delete(c.pending, letter.Call)
		call.replies <- letter
	}
}

// fail ends the calls to an address.
func (c *calls) fail(address string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for number, call := range c.pending {
		if call.address == address {
			delete(c.pending, number)
			close(call.replies)
		}
	}
}
