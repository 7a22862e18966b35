package cluster

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	protocluster "github.com/asynkron/protoactor-go/cluster"

	"github.com/quire/quire/actors/internal/link"
	"github.com/quire/quire/persistence/pgstore"
)

const (
	// sessionKind is the kind of virtual actor that a session is.
	sessionKind = "session"
	// hostPrefix and an owner name the actor through which that life's sessions are reached.
	hostPrefix = "quire-host/"
	// maxCached is how many sessions' places a node remembers.
	maxCached = 100_000
)

func pidOf(m pgstore.Member) *actor.PID { return actor.NewPID(m.Address, hostPrefix+m.Owner) }

func ownerOf(pid *actor.PID) string { return strings.TrimPrefix(pid.Id, hostPrefix) }

// lookup is the IdentityLookup. A session is with the member that has claimed
// it, or else is activated by the first command to reach the member that it is
// placed on. An answer is only a hint: the wrong node is refused its claim.
type lookup struct {
	engine *engine
	cached atomic.Int64
	// failure is why Get last found nothing, which it has no way to say.
	failure atomic.Pointer[error]

	mu sync.Mutex
	// avoided holds the members that could not be reached, and since when.
	avoided map[string]time.Time
}

var _ protocluster.IdentityLookup = (*lookup)(nil)

// Setup implements protocluster.IdentityLookup.
func (l *lookup) Setup(*protocluster.Cluster, []string, bool) {}

// Shutdown implements protocluster.IdentityLookup.
func (*lookup) Shutdown() {}

// Get implements protocluster.IdentityLookup.
func (l *lookup) Get(identity *protocluster.ClusterIdentity) *actor.PID {
	ctx, cancel := context.WithTimeout(l.engine.ctx, l.engine.LeaseTime)
	defer cancel()
	member, err := l.memberFor(ctx, identity.Identity)
	if err != nil {
		l.failure.Store(&err)
		return nil
	}
	return pidOf(member)
}

// RemovePid implements protocluster.IdentityLookup.
func (l *lookup) RemovePid(identity *protocluster.ClusterIdentity, pid *actor.PID) {
	l.engine.cluster.PidCache.RemoveByValue(identity.Identity, identity.Kind, pid)
}

func (l *lookup) memberFor(ctx context.Context, session string) (member pgstore.Member, err error) {
	holder, err := l.engine.db.Holder(ctx, session)
	var found bool
	switch {
	case err != nil:
		return member, fmt.Errorf("the store failed: %w", err)
	case holder != "":
		if member, found = l.engine.membership.find(ctx, holder); !found {
			err = errors.New("a process outside the cluster has it")
		}
	default:
		if member, found = place(session, l.engine.membership.view.Load().members, l.reachable); !found {
			err = errors.New("every node is leaving or out of reach")
		}
	}
	return member, err
}

// place chooses by rendezvous hashing: nodes that see the same members agree
// without talking, and a member that comes or goes changes only its own share.
func place(session string, members []pgstore.Member, usable func(pgstore.Member) bool) (best pgstore.Member, found bool) {
	var highest uint64
	for _, m := range members {
		sum := sha256.Sum256([]byte(m.Owner + "\x00" + session))
		if score := binary.BigEndian.Uint64(sum[:]); score >= highest && !m.Leaving && usable(m) {
			best, highest, found = m, score, true
		}
	}
	return best, found
}

// unreachable keeps new sessions off the member at an address for the length
// of a lease, by when a dead one has gone.
func (l *lookup) unreachable(address string, cause error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.avoided, func(_ string, since time.Time) bool { return time.Since(since) >= l.engine.LeaseTime })
	for _, m := range l.engine.membership.view.Load().members {
		if _, known := l.avoided[m.Owner]; m.Address == address && !known && !m.Leaving {
			l.avoided[m.Owner] = time.Now()
			l.engine.Logger.Warn("a node is out of reach", "address", address, "error", cause)
		}
	}
}

func (l *lookup) reachable(m pgstore.Member) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	since, avoided := l.avoided[m.Owner]
	return !avoided || m.Address == l.engine.System.Address() || time.Since(since) >= l.engine.LeaseTime
}

// locate returns a session's host, from the cluster's cache if it can.
func (l *lookup) locate(ctx context.Context, session string) (*actor.PID, error) {
	c := l.engine.cluster
	if pid, ok := c.PidCache.Get(session, sessionKind); ok {
		return pid, nil
	}
	found := make(chan *actor.PID, 1)
	go func() { found <- c.Get(session, sessionKind) }() // Get takes no context
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case pid := <-found:
		if pid == nil {
			return nil, link.ErrElsewhere.Errorf("no node can be asked for session %q: %v", session, *l.failure.Load())
		}
		if l.cached.Add(1) == maxCached {
			l.forgetAll(l.engine.membership.view.Load())
		}
		c.PidCache.Set(session, sessionKind, pid)
		return pid, nil
	}
}

func (l *lookup) forget(session string, pid *actor.PID) {
	l.RemovePid(protocluster.NewClusterIdentity(session, sessionKind), pid)
}

// forgetAll empties the cache, so that sessions which are not loaded are placed afresh.
func (l *lookup) forgetAll(v *view) {
	l.cached.Store(0)
	for _, m := range topologyOf(v.members) {
		l.engine.cluster.PidCache.RemoveByMember(m)
	}
}
