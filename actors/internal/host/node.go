package host

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/quire/quire/actors/internal/blobs"
	"github.com/quire/quire/actors/internal/feed"
	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/actors/internal/link"
	"github.com/quire/quire/arena"
	"github.com/quire/quire/persistence"
)

// Node runs sessions, under one lease after another, until it is shut down.
type Node struct {
	config Config
	logger *slog.Logger
	index  persistence.Index // nil if the store has none
	feeds  *feed.Hub
	finder *finder
	memory *memory
	health *storeHealth
	life   atomic.Pointer[life] // nil in a node that only reads

	stopping context.Context // ends when Shutdown is called
	stop     context.CancelFunc
	deadline context.Context // ends when a Shutdown runs out of time
	expire   context.CancelFunc
	closed   chan struct{}
}

// New returns a node that has yet to be started.
func New(config Config) *Node {
	if config.System == nil {
		config.System = newActorSystem()
	}
	n := &Node{
		config: config, logger: config.Telemetry.Logger, closed: make(chan struct{}),
		index:  persistence.IndexOf(config.Store),
		memory: newMemory(config.Limits.MemoryBytes, config.Telemetry),
		health: &storeHealth{store: config.Store},
	}
	n.stopping, n.stop = context.WithCancel(context.Background())
	n.deadline, n.expire = context.WithCancel(config.Context)
	n.feeds = &feed.Hub{Read: n.readFrames, Admit: n.admitReader, Head: n.head, Closed: n.closed, Now: config.Clock.Now}
	n.finder = &finder{index: n.index, feeds: n.feeds, logger: n.logger, unreadable: map[string]time.Time{}}
	if config.Cluster != nil {
		n.feeds.Remote = func(ctx context.Context, session string, from ledger.Position) (feed.Progress, error) {
			return n.life.Load().sessions.Poll(ctx, session, from)
		}
	}
	return n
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

// Start takes the first lease. If it fails, it leaves nothing running.
func (n *Node) Start(ctx context.Context) error {
	c := n.config
	if c.ReadOnly {
		context.AfterFunc(n.stopping, func() { close(n.closed) })
		return nil
	}
	if c.Cluster != nil {
		if err := c.Cluster.Open(link.Node{System: c.System, Store: c.Store, Logger: n.logger, LeaseTime: c.LeaseTime}); err != nil {
			return err
		}
	}
	first, err := n.beginLife(ctx)
	if err != nil {
		n.leaveCluster()
		return err
	}
	go n.run(first)
	return nil
}

// run sees the node through each of its lives, and then closes it.
func (n *Node) run(l *life) {
	for l != nil {
		l.run()
		l = n.nextLife()
	}
	n.leaveCluster()
	close(n.closed)
}

func (n *Node) leaveCluster() {
	if n.config.Cluster != nil {
		n.config.Cluster.Close()
	}
}

// nextLife takes a new lease as soon as the store allows. It returns nil if the node is stopping.
func (n *Node) nextLife() *life {
	for n.stopping.Err() == nil {
		ctx, cancel := context.WithTimeout(n.stopping, n.config.LeaseTime)
		l, err := n.beginLife(ctx)
		cancel()
		if err == nil {
			n.logger.Info("the node has a lease again")
			return l
		}
		n.logger.Debug("no lease yet", "error", err)
		_ = sleep(n.stopping, n.config.LeaseTime/12)
	}
	return nil
}

// sleep waits in real time. It returns the context's error if that ends first.
func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Shutdown is actors.Node.Shutdown.
func (n *Node) Shutdown(ctx context.Context) error {
	defer context.AfterFunc(ctx, n.expire)()
	n.stop()
	<-n.closed
	if n.deadline.Err() != nil {
		return ctx.Err()
	}
	return nil
}

// Deadline returns a context that ends when a Shutdown runs out of time.
func (n *Node) Deadline() context.Context { return n.deadline }

// Ready returns nil if the node takes commands and its store takes writes.
func (n *Node) Ready(ctx context.Context) error {
	l := n.life.Load()
	switch {
	case n.stopping.Err() != nil:
		return settled(n.unserved().refusal())
	case l == nil:
		return n.health.checkReads(ctx)
	case !l.lease.isHeld():
		return settled(n.unserved().refusal())
	}
	return n.health.checkWrites(ctx, l.lease.owner)
}

// Files returns a session's blobs.
func (n *Node) Files(session string) blobs.Files {
	return blobs.Files{Store: n.config.Store, Session: session, Clock: n.config.Clock}
}

// Feeds returns the node's feeds, through which logs and events are read.
func (n *Node) Feeds() *feed.Hub { return n.feeds }

// readFrames is [feed.Hub.Read].
func (n *Node) readFrames(ctx context.Context, session string, after arena.ID) ([]byte, error) {
	var log persistence.Log
	err := guard(n.logger, session, func() (err error) {
		log, err = n.config.Store.Read(ctx, session, after)
		return err
	})
	switch {
	case errors.Is(err, persistence.ErrNotFound):
		return nil, nil
	case err == nil && log.Frames == nil:
		return []byte{}, nil
	}
	return log.Frames, link.StoreError(err)
}

// admitReader is [feed.Hub.Admit].
func (n *Node) admitReader(ctx context.Context, session string) (release func(), err error) {
	size, err := storedSize(ctx, n.index, session)
	if err != nil {
		return nil, err
	}
	return n.Borrow(ctx, size)
}

// Borrow counts memory that a request holds for a while against the node's budget. It
// waits for room, and fails with [messages.ErrFull] if none comes in time.
func (n *Node) Borrow(ctx context.Context, size int64) (release func(), err error) {
	return n.memory.borrow(ctx, size, func() {
		if l := n.life.Load(); l != nil {
			l.supervisor.tell(sweep{})
		}
	})
}
