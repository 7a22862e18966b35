package actors

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/quire/quire/actors/internal/link"
	"github.com/quire/quire/actors/internal/turn"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence"
)

// life is a node under one lease. When the lease is lost everything under it
// stops, and the node starts another life as a new owner.
type life struct {
	*Node
	owner string
	// ctx ends with the life. Every model call and tool runs under it.
	ctx context.Context
	end context.CancelFunc

	born    time.Time
	expires atomic.Int64 // when the lease may lapse, as a duration since born

	supervisor atomic.Pointer[actor.PID]
	member     link.Member    // nil outside a cluster
	sessions   link.Sessions  // the member, or else the life itself
	emptied    chan struct{}  // closed once the supervisor has stopped, after all of its sessions
	calls      sync.WaitGroup // the life's own goroutines, and those of model calls
	memory     atomic.Int64   // held by loaded sessions, in bytes
}

// newActorSystem silences Proto.Actor, whose logs hold whole messages. Our actors log their own failures.
func newActorSystem() *actor.ActorSystem {
	system := actor.NewActorSystem(
		actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return slog.New(slog.DiscardHandler) }),
		actor.WithDeadLetterThrottleInterval(time.Microsecond), // its goroutine would outlive the node by this long
	)
	// Its registry of actors is 32,768 maps, which come to hold 12 MB. One bucket of 32 is plenty.
	registry := system.ProcessRegistry.LocalPIDs
	for _, bucket := range registry.LocalPIDs[1:] {
		bucket.IterCb(registry.LocalPIDs[0].Set)
	}
	registry.LocalPIDs = slices.Clone(registry.LocalPIDs[:1])
	return system
}

// private marks our messages, so that a host's ActorSystem never logs one as a dead letter.
type private struct{}

func (private) IgnoreDeadLetterLogging() {}

// firstLife begins the node's first life, and leaves nothing running if it cannot.
func (n *Node) firstLife(ctx context.Context) (*life, error) {
	c := n.config
	if c.Cluster == nil {
		return n.beginLife(ctx)
	}
	if err := c.Cluster.Open(link.Node{System: n.system, Store: c.Store, Logger: c.Logger, LeaseTime: c.LeaseTime}); err != nil {
		return nil, err
	}
	l, err := n.beginLife(ctx)
	if err != nil {
		c.Cluster.Close()
	}
	return l, err
}

func (n *Node) beginLife(ctx context.Context) (*life, error) {
	l := &life{Node: n, owner: rand.Text(), born: time.Now(), emptied: make(chan struct{})}
	l.ctx, l.end = context.WithCancel(n.deadline)
	l.sessions = l
	first := l.renew(ctx)
	if first.err != nil {
		l.end()
		return nil, first.err
	}
	if l.expires.Store(first.expires); l.leased() {
		l.calls.Go(l.keepLease)
	}
	started := make(chan struct{})
	if n.config.Cluster != nil {
		member, err := n.config.Cluster.Join(ctx, link.Life{Owner: l.owner, Context: l.ctx, Alive: l.alive, Local: l, Started: started})
		if err != nil {
			l.end()
			l.resign()
			return nil, err
		}
		l.member, l.sessions = member, member
	}
	l.supervisor.Store(l.system.Root.SpawnPrefix(actor.PropsFromProducer(func() actor.Actor { return newSupervisor(l) }), "quire-node"))
	n.life.Store(l)
	close(started)
	return l, nil
}

// run returns once the life has ended and nothing of it is left.
func (l *life) run() {
	if !l.config.ResumeOnDemand {
		l.calls.Go(l.adoptOrphans)
	}
	select {
	case <-l.ctx.Done():
	case <-l.stopping.Done():
		if l.member != nil {
			if err := l.member.Leave(l.ctx); err != nil {
				l.config.Logger.Warn("the cluster was not told that this node is leaving", "error", err)
			}
		}
	}
	l.tell(drain{})
	defer context.AfterFunc(l.ctx, func() { l.tell(drain{}) })()
	<-l.emptied
	l.end()
	l.resign()
	if l.member != nil {
		l.member.Close()
	}
}

func (l *life) tell(message actor.IgnoreDeadLetterLogging) {
	l.system.Root.Send(l.supervisor.Load(), message)
}

// resign lets others take over at once. If the store is out of reach, the lease lapses by itself.
func (l *life) resign() {
	l.calls.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), min(l.config.LeaseTime/6, time.Second))
	defer cancel()
	if err := l.config.Store.Resign(ctx, l.owner); err != nil {
		l.config.Logger.Debug("the lease was left to lapse", "error", err)
	}
}

func (l *life) leased() bool { return l.expires.Load() != math.MaxInt64 }

// alive reports whether no other node can have taken over yet. It reads the
// clock itself, so it holds even just after the process was frozen.
func (l *life) alive() bool {
	return l.ctx.Err() == nil && int64(time.Since(l.born)) < l.expires.Load()
}

// renewal is the outcome of asking for the lease.
type renewal struct {
	expires int64 // as in life, and zero after an error
	err     error
}

func (l *life) renew(ctx context.Context) renewal {
	asked := time.Since(l.born)
	granted, err := l.config.Store.Renew(ctx, l.owner, l.config.LeaseTime)
	switch {
	case err != nil:
		return renewal{err: err}
	case granted == persistence.Forever:
		return renewal{expires: math.MaxInt64}
	}
	// The store's count began after we asked, and a tenth is left for stopping.
	return renewal{expires: int64(asked + granted - granted/10)}
}

// keepLease renews the lease until the life ends, and ends the life on time if
// it cannot. A slow renewal may yet succeed, so the next starts beside it.
func (l *life) keepLease() {
	const atOnce = 3
	renewals, ticks := make(chan renewal, atOnce), time.Tick(max(l.config.LeaseTime/6, 1))
	var err error
	for asking := 0; l.alive() && !errors.Is(err, persistence.ErrFenced); {
		select {
		case <-ticks:
			if asking < atOnce {
				asking++
				l.calls.Go(func() { renewals <- l.renew(l.ctx) })
			}
		case r := <-renewals:
			if asking, err = asking-1, r.err; l.alive() {
				l.expires.Store(max(l.expires.Load(), r.expires))
			}
		case <-time.After(time.Duration(l.expires.Load()) - time.Since(l.born)):
		case <-l.ctx.Done():
		}
	}
	l.end()
	if l.stopping.Err() == nil && l.supervisor.Load() != nil {
		l.telemetry.LeaseLoss.Inc()
		l.config.Logger.Warn("the node lost its lease and stops its sessions", "error", cmp.Or(err, errors.New("no renewal came in time")))
	}
}

// notServing says why the node takes no command now.
func (n *Node) notServing() *messages.Error {
	switch {
	case n.stopping.Err() == nil:
		return link.ErrElsewhere.Errorf("the node has no lease from its store")
	case n.config.Cluster != nil:
		return link.ErrElsewhere.Errorf("the node is leaving the cluster")
	}
	return messages.ErrClosed.Errorf("the node has shut down")
}

// adoptOrphans wakes the unfinished sessions that no live node has: those of an
// earlier process, and on a shared store those of any node that dies later.
func (l *life) adoptOrphans() {
	for failing := false; ; {
		found, err := l.wakeOrphans()
		if err != nil && !failing && l.ctx.Err() == nil {
			l.config.Logger.Warn("cannot look for unfinished sessions", "error", err)
		}
		failing = err != nil
		if !found && err == nil && !l.leased() || !pause(l.ctx, min(l.config.LeaseTime/10, time.Second)) || l.stopping.Err() != nil {
			return
		}
	}
}

func (l *life) wakeOrphans() (found bool, err error) {
	const loaders = 16
	slots := make(chan struct{}, loaders)
	var waking sync.WaitGroup
	defer waking.Wait()
	for query := (persistence.Query{Orphaned: true}); ; {
		page, err := l.config.Store.List(l.ctx, query)
		for _, info := range page {
			if found = true; l.member == nil || l.member.Adopts(info.ID) {
				slots <- struct{}{}
				waking.Go(func() {
					// A session that cannot load logs why, and is found again by the next pass.
					_, _ = l.Deliver(l.ctx, info.ID, turn.Command{})
					<-slots
				})
			}
		}
		if err != nil || len(page) < persistence.MaxPage {
			return found, err
		}
		query.After = page[len(page)-1].ID
	}
}
