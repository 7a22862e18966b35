package actors

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/quire/quire/actors/internal/host"
	"github.com/quire/quire/actors/internal/turn"
	"github.com/quire/quire/door"
	"github.com/quire/quire/messages"
)

// Agent is a model with its instructions, tools and limits. Only Model is required.
type Agent struct {
	// Name is stored with the sessions that use the agent. The default is "default".
	Name   string
	System string
	Model  door.Model
	// Fallbacks take over in order, for the rest of a turn, when a provider fails for good.
	Fallbacks []door.Model
	Tools     []Tool
	// ToolSearch holds back all of the tools, those of a [Setup] too, unless they are AlwaysOffered. See [Tool].HeldBack.
	ToolSearch bool

	// NeedsApproval pauses a call, durably, until a [messages.Decide] answers it.
	// It is given only valid calls, and must not block.
	NeedsApproval func(call messages.ToolCall) bool
	// NeedsApprovalContext is the same for a policy that reads the session's labels or state. Set only one of the two.
	NeedsApprovalContext func(ctx context.Context, call messages.ToolCall) bool
	// ApprovalTimeout denies a call that nobody has answered in that time. Zero waits for ever.
	ApprovalTimeout time.Duration
	// AroundTool wraps every run of a tool, for policy and audit. Its error is
	// what the model is told; it refuses a call by not calling run. Neither it
	// nor NeedsApproval sees the calls of [SubtaskTools], which run no code.
	// For a subagent or a deferred tool, run only starts the work, and does not wait for its result.
	AroundTool func(ctx context.Context, call messages.ToolCall, run func(context.Context) error) error

	// GuardInput sees each message, the names of its files and those that are text, a title, declared tools,
	// and any other text that a command brings for a row. A command that it blocks fails, and nothing of it is stored.
	GuardInput Guard
	// GuardResult sees each result whole, with its error, its files and its reports of progress.
	// Those of subagents and from outside are among them. The model is told of one that it blocks.
	GuardResult Guard
	// GuardReply sees each [Invocation].Part of a reply, which is then not streamed. A reply
	// that it blocks fails the turn. Unless it passes every part, its reasoning and sources are left out.
	GuardReply Guard

	// TurnBudget bounds each turn, by default to 50 steps; math.MaxInt lifts that.
	TurnBudget Budget
	// SessionBudget bounds all turns together, until a [messages.Configure] renews it.
	SessionBudget Budget

	// CompactAt is how much of the window beside the system prompt and the tools the history
	// may fill before it is compacted: 0.7. Above 1, only an overflow or a command compacts.
	CompactAt float64
	// KeepRecent is the share of the window that a compaction leaves as it is: 0.2.
	KeepRecent float64
	// MaxToolOutput is how many bytes of a result the model sees; the whole goes
	// to a blob. The default is 32 KiB, or about a quarter of the window if that is less.
	MaxToolOutput int
	// MaxParallelTools is how many of a reply's calls run at once: 16.
	MaxParallelTools int
	// MaxDepth and MaxSubagents bound the tree of subagents under one turn of this agent, and
	// under the turns that the reports of its background subagents begin: 3 and 32.
	MaxDepth, MaxSubagents int
}

// Budget bounds work. A zero field is no bound. Steps, Tokens and Cost are
// checked before each model call, so the calls in flight may pass them.
type Budget struct {
	Steps int
	// Tokens counts input and output. Subagents spend from it too, at any depth.
	Tokens int64
	// Cost is counted in the same way, and needs the prices of every model that spends from it.
	Cost float64
	// Time counts the work of subagents too. It leaves out outages, and waits for an approval or a result from outside.
	Time time.Duration
}

func (a Agent) check() error {
	if a.NeedsApproval != nil && a.NeedsApprovalContext != nil {
		return errors.New("set NeedsApproval or NeedsApprovalContext, not both")
	}
	for _, b := range []Budget{a.TurnBudget, a.SessionBudget} {
		if b.Steps < 0 || b.Tokens < 0 || b.Cost < 0 || b.Time < 0 {
			return errors.New("a budget is negative")
		}
	}
	if min(a.CompactAt, a.KeepRecent) < 0 || min(a.MaxToolOutput, a.MaxParallelTools, a.MaxDepth, a.MaxSubagents) < 0 || a.ApprovalTimeout < 0 {
		return errors.New("a limit is negative")
	}
	return nil
}

// code returns what the actors need of the agent, but without tools.
func (a Agent) code() *host.Agent {
	if a.NeedsApproval != nil {
		a.NeedsApprovalContext = func(_ context.Context, call messages.ToolCall) bool { return a.NeedsApproval(call) }
	}
	return &host.Agent{
		Tools: map[string]host.Tool{}, NeedsApproval: a.NeedsApprovalContext, AroundTool: a.AroundTool, MaxToolOutput: a.MaxToolOutput,
		GuardInput: host.Guard(a.GuardInput), GuardResult: host.Guard(a.GuardResult), GuardReply: host.Guard(a.GuardReply),
	}
}

// rules returns what the turn machine needs of the agent, with every default filled in, but without tools or models.
func (a Agent) rules() *turn.Agent {
	a.TurnBudget.Steps = cmp.Or(a.TurnBudget.Steps, 50)
	code := a.code()
	return &turn.Agent{
		Name: a.Name, Code: code, Tools: map[string]*turn.Tool{}, HasPolicy: code.NeedsApproval != nil, ApprovalTimeout: a.ApprovalTimeout,
		HoldsBack: a.ToolSearch, Turn: turn.Budget(a.TurnBudget), Session: turn.Budget(a.SessionBudget),
		CompactAt: cmp.Or(a.CompactAt, 0.7), KeepRecent: cmp.Or(a.KeepRecent, 0.2), MaxParallel: cmp.Or(a.MaxParallelTools, 16),
		MaxDepth: cmp.Or(a.MaxDepth, 3), MaxSubagents: cmp.Or(a.MaxSubagents, 32),
	}
}
