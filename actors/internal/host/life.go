package host

import (
	"context"
	"errors"
	"log/slog"
	"sync"

	"github.com/quire/quire/actors/internal/link"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence"
)

// life is a node under one lease. When the lease is lost everything under it
// stops, and the node starts another life as a new owner.
type life struct {
	lease  *lease
	logger *slog.Logger
	// ctx ends with the life. Every model call and tool runs under it.
	ctx      context.Context
	end      context.CancelFunc
	stopping context.Context
	// goroutines has the life's own, and those of model calls. Those of tools may outlive it.
	goroutines sync.WaitGroup

	supervisor *supervisorRef
	member     link.Member   // nil outside a cluster
	sessions   link.Sessions // the member, or else the local sessions
	// These are nil if sessions are resumed on demand, and the last two also if the store has no index.
	orphans    *orphanFinder
	waker      *waker
	janitor    *janitor
	blobGuards blobGuards
}

func (n *Node) beginLife(ctx context.Context) (*life, error) {
	c := n.config
	held, err := takeLease(ctx, c.Store, c.LeaseTime, n.logger)
	if err != nil {
		return nil, err
	}
	l := &life{lease: held, logger: n.logger, stopping: n.stopping, supervisor: &supervisorRef{system: c.System, stopped: make(chan struct{})}}
	l.ctx, l.end = context.WithCancel(n.deadline)
	if held.canLapse() {
		l.goroutines.Go(func() { n.keepLease(l) })
	}

	local := &localSessions{
		ctx: l.ctx, logger: n.logger, supervisor: l.supervisor, feeds: n.feeds, store: c.Store, index: n.index, finder: n.finder, router: n, blobGuards: &l.blobGuards,
		catalog: c.Catalog, clock: c.Clock, unserved: n.unserved(), owner: held.owner, resumeOnDemand: c.ResumeOnDemand,
	}
	l.sessions = local
	started := make(chan struct{})
	if c.Cluster != nil {
		l.member, err = c.Cluster.Join(ctx, link.Life{Owner: held.owner, Context: l.ctx, Alive: l.isAlive, Local: local, Started: started})
		if err != nil {
			l.finish()
			return nil, err
		}
		l.sessions = l.member
	}
	if !c.ResumeOnDemand {
		l.orphans = &orphanFinder{store: c.Store, lease: held, member: l.member, local: local, logger: n.logger}
	}
	if !c.ResumeOnDemand && n.index != nil {
		l.waker = &waker{finder: n.finder, lease: held, member: l.member, local: local, clock: c.Clock, logger: n.logger, pokes: make(chan struct{}, 1)}
		l.janitor = &janitor{finder: n.finder, member: l.member, router: n, clock: c.Clock, logger: n.logger, retention: c.Retention}
	}
	l.supervisor.spawn(n.newSupervisor(l))
	n.life.Store(l)
	close(started)
	return l, nil
}

// newSupervisor gives each kind of actor what it needs of the node and of the life.
func (n *Node) newSupervisor(l *life) *supervisor {
	c := n.config
	sessions := &sessionEnv{
		ctx: l.ctx, lease: l.lease, store: c.Store, health: n.health, storeTimeout: c.Limits.StoreTimeout,
		catalog: c.Catalog, feeds: n.feeds, clock: c.Clock, telemetry: c.Telemetry, unserved: n.unserved(),
		index: n.index, finder: n.finder, router: n, supervisor: l.supervisor, waker: l.waker, blobGuards: &l.blobGuards,
		goroutines: &l.goroutines, resumeOnDemand: c.ResumeOnDemand,
		calls: &callEnv{
			stopping: n.stopping, lease: l.lease, store: c.Store, clock: c.Clock, telemetry: c.Telemetry,
			storeTimeout: c.Limits.StoreTimeout, router: n, goroutines: &l.goroutines, bills: c.Catalog.Turn.Bills,
		},
		tools: &toolEnv{
			lease: l.lease, store: c.Store, storeTimeout: c.Limits.StoreTimeout, clock: c.Clock, telemetry: c.Telemetry, router: n,
		},
	}
	return &supervisor{
		self: l.supervisor, sessionEnv: sessions, isAlive: l.isAlive, unserved: n.unserved(),
		limits: c.Limits, memory: n.memory, clock: c.Clock, telemetry: c.Telemetry,
		loaded: map[string]*slot{}, leaving: map[string]*slot{}, cooling: map[string]*cooling{},
	}
}

func (n *Node) keepLease(l *life) {
	err := l.lease.keep(l.ctx)
	l.end()
	if errors.Is(err, persistence.ErrFenced) && n.stopping.Err() == nil {
		n.config.Telemetry.LeaseLoss.Inc()
		n.logger.Warn("the node lost its lease and stops its sessions", "error", err)
	}
}

// isAlive reports whether no other node can have taken over.
func (l *life) isAlive() bool { return l.ctx.Err() == nil && l.lease.isHeld() }

// run returns once the life has ended and nothing of it is left.
func (l *life) run() {
	serving, stopServing := context.WithCancel(l.ctx)
	if l.orphans != nil {
		l.goroutines.Go(func() { l.orphans.run(serving) })
	}
	if l.waker != nil {
		l.goroutines.Go(func() { l.waker.run(serving) })
		l.goroutines.Go(func() { l.janitor.run(serving) })
	}
	select {
	case <-l.ctx.Done():
	case <-l.stopping.Done():
		l.leaveCluster()
	}
	stopServing()
	l.supervisor.tell(drain{})
	// Sessions that are still draining when the life ends must hear of it.
	defer context.AfterFunc(l.ctx, func() { l.supervisor.tell(drain{}) })()
	<-l.supervisor.stopped
	l.finish()
	if l.member != nil {
		l.member.Close()
	}
}

func (l *life) leaveCluster() {
	if l.member == nil {
		return
	}
	if err := l.member.Leave(l.ctx); err != nil {
		l.logger.Warn("the cluster was not told that this node is leaving", "error", err)
	}
}

func (l *life) finish() {
	l.end()
	l.goroutines.Wait()
	l.lease.resign()
}

// unserved explains why a node takes no command.
type unserved struct {
	stopping  context.Context
	inCluster bool
}

func (n *Node) unserved() unserved {
	return unserved{stopping: n.stopping, inCluster: n.config.Cluster != nil}
}

func (u unserved) refusal() *messages.Error {
	switch {
	case u.stopping.Err() == nil:
		return link.ErrElsewhere.Errorf("the node has no lease from its store")
	case u.inCluster:
		return link.ErrElsewhere.Errorf("the node is leaving the cluster")
	}
	return errShutDown()
}

func errShutDown() *messages.Error { return messages.ErrClosed.Errorf("the node has shut down") }
