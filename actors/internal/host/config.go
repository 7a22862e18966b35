package host

import (
	"context"
	"encoding/json"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/quire/quire/actors/internal/blobs"
	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/actors/internal/link"
	"github.com/quire/quire/actors/internal/prompt"
	"github.com/quire/quire/actors/internal/telemetry"
	"github.com/quire/quire/actors/internal/turn"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence"
)

// Config describes a node. Package actors has checked it, and filled in every default.
type Config struct {
	// Context is what the context of every tool and model call derives from. It must never end.
	Context   context.Context
	Store     persistence.Store
	Catalog   *Catalog
	Limits    Limits
	Telemetry *telemetry.Recorder
	Clock     Clock
	// System is nil for one of the node's own, and Cluster is nil for a single node.
	System    *actor.ActorSystem
	Cluster   link.Cluster
	LeaseTime time.Duration
	// Retention is zero to keep sessions for ever.
	Retention time.Duration

	ResumeOnDemand, ReadOnly bool
}

// Limits are those of actors.Limits that concern the actors.
type Limits struct {
	LoadedSessions         int
	MemoryBytes            int64
	IdleTime, StoreTimeout time.Duration
}

// Clock is actors.Clock.
type Clock interface {
	Now() time.Time
	At(t time.Time, f func()) (stop func() bool)
}

// Catalog is a [turn.Catalog], with the code that its names stand for.
type Catalog struct {
	Turn   turn.Catalog
	Models map[*turn.Model]*prompt.Model
	// Prepare returns an agent as the turn of the context's [Invocation] is to use it. It and Bill may be nil.
	Prepare func(ctx context.Context, agent *turn.Agent, declared []messages.ToolSpec) (*turn.Agent, error)
	Bill    func(ctx context.Context, root string, bill ledger.Bill) error
}

// Agent is the side of an agent that runs the host's code.
type Agent struct {
	Tools                               map[string]Tool
	NeedsApproval                       func(ctx context.Context, call messages.ToolCall) bool
	AroundTool                          func(ctx context.Context, call messages.ToolCall, run func(context.Context) error) error
	GuardInput, GuardResult, GuardReply Guard
	// MaxToolOutput is zero for a limit that follows the model's window.
	MaxToolOutput int
	// Key replaces the key of KeyedModel, for one turn.
	Key        string
	KeyedModel *turn.Model
}

// IsAgentCode implements [turn.Code].
func (*Agent) IsAgentCode() {}

// CodeOf returns the host's side of an agent.
func CodeOf(agent *turn.Agent) *Agent { return agent.Code.(*Agent) }

// Tool is what a tool's actor needs of it.
type Tool struct {
	// Run is nil for a subagent, and for a tool that has no code.
	Run     func(ctx context.Context, arguments json.RawMessage, out *blobs.Output) error
	Timeout time.Duration
	// ComesLater says that a run which succeeds has only begun what gives the result.
	ComesLater bool
	Untrusted  bool
	Pinned     bool
	// Poll is nil unless the tool is polled, and Cancel may be even then.
	Poll   func(ctx context.Context, note string, out *blobs.Output) error
	Cancel func(ctx context.Context, note string) error
}

// leastAllowance returns the size up to which a result is shown whole, whatever the agent and the model.
func (c *Catalog) leastAllowance() int {
	least := leastDefaultAllowance
	for _, agent := range c.Turn.Agents {
		least = min(least, CodeOf(agent).allowance(0).Limit)
	}
	return least
}

// agent returns the agent of a name that the machine has given, or nil if the node has none.
func (c *Catalog) agent(name string) *Agent {
	agent, missing := c.Turn.Agent(name)
	if missing != nil {
		return nil
	}
	return CodeOf(agent)
}
