package actors

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"go.opentelemetry.io/otel/trace"

	"github.com/quire/quire/actors/internal/host"
	"github.com/quire/quire/actors/internal/link"
	"github.com/quire/quire/door"
	"github.com/quire/quire/persistence"
)

// Config describes a node. Only Store and Agents are required.
type Config struct {
	// Store keeps the sessions. The node does not close it.
	Store persistence.Store
	// Agents are the configurations that sessions run under. A session uses
	// the first, unless a [messages.Configure] names another.
	Agents []Agent
	// Models are further models that a [messages.Configure] can switch any session
	// to, beside the Model and Fallbacks of that session's agent.
	Models []door.Model
	Limits Limits

	// Prepare is called before each turn of each session, a subagent's too, and returns what
	// to add to the agent for that turn. [InvocationOf] gives it the session and its labels.
	//
	// Keys and code are never stored, so it is called again when a turn goes on after its
	// session was unloaded, and after a [Handoff]. An error fails the turn, except that
	// a [messages.ErrUnavailable] is first tried again for a minute.
	Prepare func(ctx context.Context) (Setup, error)
	// Bill is told what each request to a model has used. Each charge comes
	// again until Bill returns nil. One can also come again after a crash:
	// store it under its ID, and it counts exactly once.
	//
	// A subagent's usage is charged to the subagent's session alone. A deletion waits until
	// Bill has taken the session's charges. To write a charge off, return nil for it.
	Bill func(ctx context.Context, charge Charge) error

	// Logger gets the node's log, which holds no keys and none of a conversation. Nil discards it.
	Logger *slog.Logger
	// TracerProvider gets a span for each turn, model attempt and tool call.
	TracerProvider trace.TracerProvider
	// TraceContent puts the arguments and results of tool calls in their spans.
	TraceContent bool

	// ActorSystem is your program's own Proto.Actor system, if the node is to run in it. See [Node.PID].
	ActorSystem *actor.ActorSystem
	// Cluster, from package cluster, makes the node one of many.
	Cluster Cluster
	// LeaseTime is how long other nodes wait before they take over from a
	// silent one, on a store that several can share. The default is 3 s in a
	// cluster and 10 s otherwise.
	LeaseTime time.Duration
	// Clock replaces real time for timestamps, budgets, timeouts, timers, retries and unloading.
	Clock Clock
	// Retention deletes each session once nothing has happened in it for so long, and it waits for
	// nothing. Zero keeps sessions for ever.
	Retention time.Duration

	// ResumeOnDemand suits a short-lived program that serves one session. By default a node
	// resumes every unfinished turn in the store, and acts on every timer and deadline that is
	// due. With this set, it leaves each session alone until that session is next used.
	//
	// Such a node may have no agents. It can then import, fork and delete sessions,
	// and leaves any turn for a node that has the agent.
	ResumeOnDemand bool
	// ReadOnly makes a node that takes no commands and needs no agents, to
	// read a store that another process may be writing. Its event streams have
	// only what was stored when they began.
	ReadOnly bool
}

// Cluster is a node's membership of a cluster. Only package cluster makes one.
type Cluster = link.Cluster

// Clock is a source of time, for [Config.Clock].
type Clock interface {
	Now() time.Time
	// At calls f on a goroutine of its own once it is time t, unless stop is called first.
	At(t time.Time, f func()) (stop func() bool)
}

type realClock struct{}

func (realClock) Now() time.Time { return time.Now() }

func (realClock) At(t time.Time, f func()) func() bool { return time.AfterFunc(time.Until(t), f).Stop }

// Limits bound what a node holds. A zero field takes its default.
type Limits struct {
	// LoadedSessions is how many sessions may be in memory: 10,000. Idle ones
	// make way for others; if none is idle, a command fails with [messages.ErrFull].
	LoadedSessions int
	// MemoryBytes is the budget for loaded sessions and large requests: 1 GiB. Idle
	// sessions make way first. Then work waits, or fails with [messages.ErrFull].
	MemoryBytes int64
	// IdleTime is how long an idle session stays loaded: 5 minutes.
	IdleTime time.Duration
	// QueuedInputs is how many inputs may wait in one session: 64. Together they may have about 64 MiB.
	QueuedInputs int
	// LogBytes is the size at which a session's log takes no more input: 1 GiB. It may be up to 2 GiB.
	LogBytes int
	// CallsPerProvider is how many model calls may go to one provider at one URL at once: 1,024.
	CallsPerProvider int
	// StoreTimeout is the deadline for one append or load: 30 s.
	StoreTimeout time.Duration
}

func (c Config) withDefaults() (Config, error) {
	l := &c.Limits
	switch {
	case c.Store == nil:
		return c, errors.New("actors: Config.Store is nil")
	case len(c.Agents) == 0 && !c.ReadOnly && !c.ResumeOnDemand:
		return c, errors.New("actors: Config.Agents is empty")
	case c.Cluster != nil && (c.ActorSystem != nil || c.ReadOnly):
		return c, errors.New("actors: a node of a cluster runs its own ActorSystem, and cannot be read-only")
	case min(l.LoadedSessions, l.QueuedInputs, l.LogBytes, l.CallsPerProvider) < 0, l.MemoryBytes < 0, min(l.IdleTime, l.StoreTimeout, c.LeaseTime) < 0:
		return c, errors.New("actors: a limit is negative")
	case c.Retention < 0:
		return c, errors.New("actors: Config.Retention is negative")
	case c.Retention > 0 && (c.ResumeOnDemand || c.ReadOnly):
		return c, errors.New("actors: Config.Retention cannot go with ResumeOnDemand or ReadOnly")
	case c.Retention > 0 && persistence.IndexOf(c.Store) == nil:
		return c, host.ErrNoIndex("actors: Config.Retention")
	case c.Bill != nil && persistence.IndexOf(c.Store) == nil:
		return c, host.ErrNoIndex("actors: Config.Bill")
	case int64(l.LogBytes) > 2<<30:
		return c, errors.New("actors: Limits.LogBytes is over 2 GiB")
	}
	l.LoadedSessions = cmp.Or(l.LoadedSessions, 10_000)
	l.MemoryBytes = cmp.Or(l.MemoryBytes, 1<<30)
	l.IdleTime = cmp.Or(l.IdleTime, 5*time.Minute)
	l.QueuedInputs = cmp.Or(l.QueuedInputs, 64)
	l.LogBytes = cmp.Or(l.LogBytes, 1<<30)
	l.CallsPerProvider = cmp.Or(l.CallsPerProvider, 1024)
	l.StoreTimeout = cmp.Or(l.StoreTimeout, 30*time.Second)
	if c.Cluster != nil {
		c.LeaseTime = cmp.Or(c.LeaseTime, 3*time.Second)
	}
	c.LeaseTime = cmp.Or(c.LeaseTime, 10*time.Second)
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	if c.Clock == nil {
		c.Clock = realClock{}
	}
	return c, nil
}
