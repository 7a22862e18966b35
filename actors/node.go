// Package actors runs agent sessions. It is what an embedder imports: start a
// [Node], and talk to its sessions by id.
//
// Each session is an actor that alone owns its log. A command is acknowledged
// once it is durable, and a turn that a crash interrupts goes on when a node
// next starts on the same store.
package actors

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/quire/quire/actors/internal/feed"
	"github.com/quire/quire/actors/internal/telemetry"
	"github.com/quire/quire/actors/internal/turn"
	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence"
)

// Node runs sessions. Its methods, and those of its sessions, are safe for concurrent use.
type Node struct {
	config         Config
	catalog        *catalog
	feeds          *feed.Hub
	telemetry      *telemetry.Recorder
	system         *actor.ActorSystem
	gateway        *actor.PID
	gatewayStopped chan struct{}

	life     atomic.Pointer[life]
	stopping context.Context // ends when Shutdown is called
	stop     context.CancelFunc
	deadline context.Context // ends when a Shutdown runs out of time
	expire   context.CancelFunc
	closed   chan struct{}
}

// Start checks the configuration, starts a node, and resumes the turns that an
// earlier one left unfinished. The context bounds only the start.
func Start(ctx context.Context, config Config) (*Node, error) {
	config, err := config.withDefaults()
	if err != nil {
		return nil, err
	}
	n := &Node{config: config, telemetry: telemetry.New(config.TracerProvider, config.TraceContent), system: config.ActorSystem, closed: make(chan struct{})}
	if n.catalog, err = newCatalog(config); err != nil {
		return nil, err
	}
	n.stopping, n.stop = context.WithCancel(context.Background())
	n.deadline, n.expire = context.WithCancel(context.Background())
	n.feeds = &feed.Hub{Read: n.read, Closed: n.closed}
	if config.Cluster != nil {
		n.feeds.Remote = func(ctx context.Context, session string, from turn.Position) (feed.Progress, error) {
			return n.life.Load().sessions.Poll(ctx, session, from)
		}
	}
	if n.system == nil {
		n.system = newActorSystem()
	}
	if config.ReadOnly {
		context.AfterFunc(n.stopping, func() { close(n.closed) })
		return n, nil
	}
	first, err := n.firstLife(ctx)
	if err != nil {
		return nil, fmt.Errorf("actors: start: %w", err)
	}
	if config.ActorSystem != nil {
		n.gatewayStopped = make(chan struct{})
		n.gateway = n.system.Root.SpawnPrefix(actor.PropsFromProducer(func() actor.Actor { return newGateway(n) }), "quire")
	}
	go n.run(first)
	return n, nil
}

// run sees the node through each of its lives, and then closes it.
func (n *Node) run(l *life) {
	for l != nil {
		l.run()
		l = n.nextLife()
	}
	if n.config.Cluster != nil {
		n.config.Cluster.Close()
	}
	n.catalog.close()
	close(n.closed)
	if n.gateway != nil {
		n.system.Root.Poison(n.gateway)
	}
}

// nextLife takes a new lease as soon as the store allows, unless the node is stopping.
func (n *Node) nextLife() *life {
	for n.stopping.Err() == nil {
		ctx, cancel := context.WithTimeout(n.stopping, n.config.LeaseTime)
		l, err := n.beginLife(ctx)
		cancel()
		if err == nil {
			n.config.Logger.Info("the node has a lease again")
			return l
		}
		n.config.Logger.Debug("no lease yet", "error", err)
		pause(n.stopping, n.config.LeaseTime/12)
	}
	return nil
}

// pause waits in real time, and reports whether it was left to.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// Shutdown stops the node. It refuses new commands, lets the model calls and
// tools that are running finish and stores their results, and starts no more.
// Unfinished turns go on from there on the next node.
//
// If ctx ends first, that work is cancelled as a crash would leave it, and
// Shutdown returns the context's error. Either way the node has stopped.
func (n *Node) Shutdown(ctx context.Context) error {
	defer context.AfterFunc(ctx, n.expire)()
	n.stop()
	<-n.closed
	if n.gateway != nil {
		<-n.gatewayStopped
	}
	if n.deadline.Err() != nil {
		return ctx.Err()
	}
	return nil
}

// Ready returns nil if the node takes commands and its store answers.
func (n *Node) Ready(ctx context.Context) error {
	if l := n.life.Load(); n.stopping.Err() != nil || l != nil && !l.alive() {
		return public(n.notServing())
	}
	_, err := n.config.Store.ListBlobs(ctx, "ready")
	return storeError(err)
}

// Sessions returns a page of the store's sessions, in the order of their ids,
// from after the given id. It loads none of them. A page holds at most
// [persistence.MaxPage], and one shorter than limit is the last.
func (n *Node) Sessions(ctx context.Context, after string, limit int) ([]persistence.Info, error) {
	page, err := n.config.Store.List(ctx, persistence.Query{After: after, Limit: limit})
	return page, storeError(err)
}

// Metrics returns the node's own Prometheus registry.
func (n *Node) Metrics() prometheus.Gatherer { return n.telemetry.Registry }

// read serves the feeds.
func (n *Node) read(ctx context.Context, session string, after arena.ID) ([]byte, error) {
	log, err := n.config.Store.Read(ctx, session, after)
	switch {
	case errors.Is(err, persistence.ErrNotFound):
		return nil, nil
	case err == nil && log.Frames == nil:
		return []byte{}, nil
	}
	return log.Frames, storeError(err)
}

// storeError gives a store's error its kind.
func storeError(err error) error {
	var known *messages.Error
	switch {
	case err == nil || errors.Is(err, context.Canceled) || errors.As(err, &known):
		return err
	case errors.Is(err, persistence.ErrNotFound):
		return messages.ErrNotFound.Errorf("%v", err)
	case errors.Is(err, persistence.ErrDamaged):
		return messages.ErrDamaged.Errorf("%v", err)
	}
	return messages.ErrUnavailable.Errorf("the store failed: %v", err)
}
