package actors

import (
	"context"
	"fmt"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/quire/quire/actors/internal/host"
	"github.com/quire/quire/actors/internal/link"
	"github.com/quire/quire/actors/internal/telemetry"
	"github.com/quire/quire/persistence"
)

// Node runs sessions. Its methods, and those of its sessions, are safe for concurrent use.
type Node struct {
	host      *host.Node
	catalog   *catalog
	store     persistence.Store
	telemetry *telemetry.Recorder
	clock     Clock
	readOnly  bool
	gateway   *gateway // nil without an ActorSystem of the host's
}

// Start checks the configuration, starts a node, and resumes the turns that an
// earlier one left unfinished. The context bounds only the start.
func Start(ctx context.Context, config Config) (*Node, error) {
	config, err := config.withDefaults()
	if err != nil {
		return nil, err
	}
	n := &Node{store: config.Store, clock: config.Clock, readOnly: config.ReadOnly}
	n.telemetry = telemetry.New(config.Logger, config.TracerProvider, config.TraceContent)
	if n.catalog, err = newCatalog(config, n.telemetry.Logger); err != nil {
		return nil, fmt.Errorf("actors: %w", err)
	}
	limits := config.Limits
	n.host = host.New(host.Config{
		Context: context.WithValue(context.Background(), nodeKey{}, n),
		Store:   config.Store, Catalog: &n.catalog.Catalog, Telemetry: n.telemetry, Clock: config.Clock,
		System: config.ActorSystem, Cluster: config.Cluster, LeaseTime: config.LeaseTime,
		ResumeOnDemand: config.ResumeOnDemand, ReadOnly: config.ReadOnly, Retention: config.Retention,
		Limits: host.Limits{
			LoadedSessions: limits.LoadedSessions, MemoryBytes: limits.MemoryBytes,
			IdleTime: limits.IdleTime, StoreTimeout: limits.StoreTimeout,
		},
	})
	if err := n.host.Start(ctx); err != nil {
		return nil, fmt.Errorf("actors: start: %w", err)
	}
	if config.ActorSystem != nil && !config.ReadOnly {
		n.gateway = startGateway(n, config.ActorSystem)
	}
	return n, nil
}

// Shutdown stops the node. It refuses new commands, lets the requests to models
// and the tools that are running finish and stores their results, and starts no
// more. Unfinished turns go on from there on the next node.
//
// If ctx ends first, that work is cancelled as a crash would leave it, and
// Shutdown returns the context's error. Either way the node has stopped.
func (n *Node) Shutdown(ctx context.Context) error {
	err := n.host.Shutdown(ctx)
	n.catalog.models.Close()
	if n.gateway != nil {
		n.gateway.stop()
	}
	return err
}

// Ready returns nil if the node takes commands and its store takes writes.
func (n *Node) Ready(ctx context.Context) error { return n.host.Ready(ctx) }

// Sessions returns up to limit of the store's sessions whose ids come after the given
// one, in the order of their ids. It loads none of them. A page holds at most
// [persistence.MaxPage], and one that is shorter than limit is the last.
//
// It works on any store. To filter sessions, or to see their states and titles, use [Node.Find].
func (n *Node) Sessions(ctx context.Context, after string, limit int) ([]persistence.Info, error) {
	page, err := n.store.List(ctx, persistence.Query{After: after, Limit: limit})
	return page, link.StoreError(err)
}

// Metrics returns the node's Prometheus metrics, which are in no global registry.
func (n *Node) Metrics() prometheus.Gatherer { return n.telemetry.Registry }
