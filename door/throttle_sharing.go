package door

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
)

// ShareRateLimits makes those of the adapters that are under one rate limit
// wait together, as the calls of one adapter always do. They are those with the
// same base URL, model, key and headers. An adapter's key is known only once it
// has been used, so an adapter joins the others after its first attempt.
//
// Call it before the adapters are used.
func ShareRateLimits(adapters ...*Adapter) {
	shared := &throttles{byScope: map[limitScope]*throttle{}}
	for _, a := range adapters {
		a.throttling.peers = shared
	}
}

// limitScope is what providers set a limit for: one model, for one account.
type limitScope struct {
	baseURL, model string
	account        [sha256.Size]byte // a hash, so that no key is kept
}

// throttles is those of the adapters that share rate limits.
type throttles struct {
	mu      sync.Mutex
	byScope map[limitScope]*throttle
}

// throttling is an adapter's throttle: its own, until it has joined its peers.
type throttling struct {
	own    throttle
	peers  *throttles
	joined atomic.Pointer[throttle]

	mu sync.Mutex
	// byKey has those of the keys that calls bring, by their hashes.
	byKey map[[sha256.Size]byte]*throttle
}

// maxKeys is how many keys' limits an adapter remembers. Past it, it learns them afresh.
const maxKeys = 10_000

// of returns the throttle for a [Call.Key].
func (t *throttling) of(key string) *throttle {
	if key == "" {
		return t.current()
	}
	account := sha256.Sum256([]byte(key))
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byKey[account] == nil {
		if t.byKey == nil || len(t.byKey) >= maxKeys {
			t.byKey = map[[sha256.Size]byte]*throttle{}
		}
		t.byKey[account] = new(throttle)
	}
	return t.byKey[account]
}

func (t *throttling) current() *throttle {
	if joined := t.joined.Load(); joined != nil {
		return joined
	}
	return &t.own
}

// joinPeers moves an attempt that the provider has answered to the throttle of the adapter's peers.
func (x *exchange) joinPeers(key string) {
	x.adapter.throttling.join(&x.adapter.model, key)
	if shared := x.adapter.throttling.current(); shared != x.throttle {
		x.throttle.finish(&x.ticket, false, x.now())
		x.throttle = shared
		shared.adopt(&x.ticket, x.now())
	}
}

// join finds the adapter's peers by the first key that it used. A key that rotates stays with its account.
func (t *throttling) join(m *Model, key string) {
	if t.peers == nil || t.joined.Load() != nil {
		return
	}
	scope := limitScope{strings.TrimRight(m.BaseURL, "/"), m.Name, sha256.Sum256(fmt.Appendf(nil, "%q %q", key, m.Headers))}
	t.peers.mu.Lock()
	defer t.peers.mu.Unlock()
	if t.joined.Load() != nil {
		return
	}
	if t.peers.byScope[scope] == nil {
		t.peers.byScope[scope] = &t.own
	}
	t.joined.Store(t.peers.byScope[scope])
}
