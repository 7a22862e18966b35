// Package link is the seam between a node and package cluster, which keeps
// gRPC and PostgreSQL out of programs that run a single node.
package link

import (
	"context"
	"log/slog"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/quire/quire/actors/internal/feed"
	"github.com/quire/quire/actors/internal/turn"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence"
)

// Cluster makes a node a member of a cluster.
type Cluster interface {
	// Join is called for each life of the node, once its lease is live and the
	// member of the life before has been closed.
	Join(ctx context.Context, life Life) (Member, error)
}

// Life is a node under one lease.
type Life struct {
	Owner  string
	Store  persistence.Store
	Logger *slog.Logger
	// Local acts on this node, whoever should have the session.
	Local Sessions
}

// Sessions is what one node asks of the node that has a session.
type Sessions interface {
	// Deliver loads the session if need be, and returns once the command is durable.
	Deliver(ctx context.Context, session string, command turn.Command) (messages.Receipt, error)
	// Wait returns the result of the turn that answers a command.
	Wait(ctx context.Context, session, command string) (messages.Result, error)
	// Poll is [feed.Hub.Poll]. It never loads the session.
	Poll(ctx context.Context, session string, from turn.Position) (feed.Progress, error)
}

// Member is a node's place in a cluster, for one life. As Sessions it finds or
// places the session, and asks that node, which may be this one.
type Member interface {
	Sessions
	// System is where the life's actors run.
	System() *actor.ActorSystem
	// Adopts reports whether it falls to this node to resume an orphaned session.
	Adopts(session string) bool
	// Leave stops sessions from being placed here. The node then drains.
	Leave(ctx context.Context) error
	// Close is called once the life's sessions have stopped.
	Close()
}

// ErrElsewhere is wrapped by the error of a request that should be routed
// again: another node has the session, or this one is leaving or has lost its
// lease. The node repeats such a request for as long as a failover takes.
const ErrElsewhere messages.ErrorKind = "elsewhere"
