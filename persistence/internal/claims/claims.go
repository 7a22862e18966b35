// Package claims decides who may write in a store that only one process can
// write to. Its leases end only by resignation.
package claims

import (
	"sync"
	"time"

	"github.com/quire/quire/persistence"
	"github.com/quire/quire/persistence/internal/rules"
)

// Table holds leases and claims. It is safe for concurrent use.
type Table struct {
	mu     sync.RWMutex
	live   map[string]bool // by owner; false once resigned
	claims map[string]holder
	epoch  uint64
}

type holder struct {
	owner string
	epoch uint64
}

// New returns an empty table.
func New() *Table {
	// Starting from the clock keeps a claim from before a reopening from matching a new one.
	return &Table{live: map[string]bool{}, claims: map[string]holder{}, epoch: uint64(time.Now().UnixNano())}
}

// Renew starts an owner's lease, unless it has resigned.
func (t *Table) Renew(owner string) (time.Duration, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if live, known := t.live[owner]; known && !live {
		return 0, rules.NoLease(owner)
	}
	t.live[owner] = true
	return persistence.Forever, nil
}

// Resign ends an owner's lease, and returns the sessions that it held.
func (t *Table) Resign(owner string) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.live[owner] = false
	var sessions []string
	for session, h := range t.claims {
		if h.owner == owner {
			delete(t.claims, session)
			sessions = append(sessions, session)
		}
	}
	return sessions
}

// Claim makes owner the session's writer.
func (t *Table) Claim(session, owner string) (persistence.Claim, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.live[owner] {
		return persistence.Claim{}, rules.NoLease(owner)
	}
	if h, held := t.claims[session]; held && h.owner != owner {
		return persistence.Claim{}, rules.Held(session)
	}
	t.epoch++
	t.claims[session] = holder{owner, t.epoch}
	return persistence.Claim{Session: session, Owner: owner, Epoch: t.epoch}, nil
}

// Check refuses a claim that is not current.
func (t *Table) Check(claim persistence.Claim) error {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if !t.current(claim) {
		return rules.StaleClaim(claim)
	}
	return nil
}

// Release ends a claim, if it is current.
func (t *Table) Release(claim persistence.Claim) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.current(claim) {
		delete(t.claims, claim.Session)
	}
}

// Held reports whether the session is claimed.
func (t *Table) Held(session string) bool {
	t.mu.RLock()
	defer t.mu.RUnlock()
	_, held := t.claims[session]
	return held
}

func (t *Table) current(claim persistence.Claim) bool {
	h, held := t.claims[claim.Session]
	return held && h == holder{claim.Owner, claim.Epoch}
}
