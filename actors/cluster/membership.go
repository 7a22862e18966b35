package cluster

import (
	"context"
	"net"
	"slices"
	"sync/atomic"
	"time"

	protocluster "github.com/asynkron/protoactor-go/cluster"

	"github.com/quire/quire/persistence/pgstore"
)

// refreshEvery is how often a node reads who the members are.
const refreshEvery = 250 * time.Millisecond

// view is the members at one moment.
type view struct {
	members []pgstore.Member
	// current ends when the members change.
	current context.Context
	outdate context.CancelFunc
}

func newView(members []pgstore.Member) *view {
	v := &view{members: members}
	v.current, v.outdate = context.WithCancel(context.Background())
	return v
}

func (v *view) find(owner string) (pgstore.Member, bool) {
	i := slices.IndexFunc(v.members, func(m pgstore.Member) bool { return m.Owner == owner })
	if i < 0 {
		return pgstore.Member{}, false
	}
	return v.members[i], true
}

// membership is the ClusterProvider. The members are the announced owners whose leases are live.
type membership struct {
	engine *engine
	view   atomic.Pointer[view]
	// reading has room for one. Its holder reads and publishes, so views come in order.
	reading chan struct{}
	readAt  time.Time // when the last good read began
}

var _ protocluster.ClusterProvider = (*membership)(nil)

func newMembership(e *engine) *membership {
	m := &membership{engine: e, reading: make(chan struct{}, 1)}
	m.view.Store(newView(nil))
	return m
}

// StartClient implements protocluster.ClusterProvider.
func (m *membership) StartClient(*protocluster.Cluster) error {
	e := m.engine
	e.running.Go(func() {
		for ticks := time.Tick(refreshEvery); ; {
			select {
			case <-e.ctx.Done():
				return
			case <-ticks:
				// The last view stands through an outage, which the node reports when it loses its lease.
				_ = m.refresh(e.ctx)
			}
		}
	})
	return nil
}

// StartMember implements protocluster.ClusterProvider.
func (m *membership) StartMember(c *protocluster.Cluster) error { return m.StartClient(c) }

// Shutdown implements protocluster.ClusterProvider. The provider stops with its engine.
func (*membership) Shutdown(bool) error { return nil }

// refresh makes the view at least as new as the call. Callers that wait together share a read.
func (m *membership) refresh(ctx context.Context) error {
	asked := time.Now()
	ctx, cancel := context.WithTimeout(ctx, m.engine.LeaseTime)
	defer cancel()
	select {
	case m.reading <- struct{}{}:
		defer func() { <-m.reading }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if m.readAt.After(asked) {
		return nil
	}
	began := time.Now()
	members, err := m.engine.db.Members(ctx)
	if err != nil {
		return err
	}
	if m.readAt = began; !slices.Equal(members, m.view.Load().members) {
		m.publish(members)
	}
	return nil
}

func (m *membership) publish(members []pgstore.Member) {
	old := m.view.Swap(newView(members))
	m.engine.lookup.forgetAll(old)
	// This ends the connection to each member that has gone, and so the calls that wait for it.
	m.engine.cluster.MemberList.UpdateClusterTopology(topologyOf(members))
	old.outdate()
	m.engine.Logger.Debug("the cluster's members changed", "members", len(members))
}

func topologyOf(members []pgstore.Member) protocluster.Members {
	topology := make(protocluster.Members, 0, len(members))
	for _, member := range members {
		if host, port, err := splitAddress(member.Address); err == nil {
			topology = append(topology, &protocluster.Member{Id: member.Owner, Host: bracketed(host), Port: int32(port)})
		}
	}
	return topology
}

// find returns a member, even one that has joined since the last refresh.
func (m *membership) find(ctx context.Context, owner string) (pgstore.Member, bool) {
	if member, ok := m.view.Load().find(owner); ok || m.refresh(ctx) != nil {
		return member, ok
	}
	return m.view.Load().find(owner)
}

// bracketed returns a host as Proto.Actor needs it, which joins it to a port with a bare colon.
func bracketed(host string) string {
	joined := net.JoinHostPort(host, "")
	return joined[:len(joined)-1]
}
