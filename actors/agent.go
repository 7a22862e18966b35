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
	Name string
	// System is the system prompt.
	System string
	Model  door.Model
	// Fallbacks take over in order, for the rest of a turn, when a provider fails and retries do not help.
	Fallbacks []door.Model
	Tools     []Tool
	// ToolSearch treats every tool as [Tool.HeldBack], those of a [Setup] too, unless it is [Tool.AlwaysOffered].
	ToolSearch bool

	// NeedsApproval reports whether a call must wait for a [messages.Decide] before it
	// runs. It is asked only about calls with valid arguments, and must not block.
	NeedsApproval func(call messages.ToolCall) bool
	// NeedsApprovalContext is NeedsApproval for a policy that reads the session's
	// labels or state, by [InvocationOf] or [ReadState]. Set only one of the two.
	NeedsApprovalContext func(ctx context.Context, call messages.ToolCall) bool
	// ApprovalTimeout denies a call that nobody has answered in that time. Zero waits for ever.
	ApprovalTimeout time.Duration
	// AroundTool wraps every run of a tool, for policy and audit. To refuse a call, it
	// returns an error without calling run. The model is told of any error that it returns.
	//
	// For a subagent or a deferred tool, run only starts the work, and does not wait for its
	// result. Neither AroundTool nor NeedsApproval sees the calls of [SubtaskTools], which run no code.
	AroundTool func(ctx context.Context, call messages.ToolCall, run func(context.Context) error) error

	// GuardInput checks what is sent to the session: each message, the names of its files, the
	// content of its text files, a title, declared tools, and any other text that a command brings
	// for a row. If it blocks one of these, the command fails and nothing of it is stored.
	GuardInput Guard
	// GuardResult checks the whole result of each tool call, with its error, its files and its
	// reports of progress. That includes the answers of subagents and the results of deferred
	// tools. If it blocks one, the model is told that the result is withheld.
	GuardResult Guard
	// GuardReply checks each part of a model's reply, and [Invocation.Part] says which part it
	// has. If it blocks the text or a call, the turn fails. If it blocks a summary, only that compaction fails.
	// A guarded reply is not streamed, and keeps its reasoning and sources only if every part passes unchanged.
	GuardReply Guard

	// TurnBudget bounds each turn. Its Steps default to 50; for no bound, set them to math.MaxInt.
	TurnBudget Budget
	// SessionBudget bounds all turns together, until a [messages.Configure] renews it.
	SessionBudget Budget

	// CompactAt says when the older history is replaced by a summary, which is called compaction.
	// It is a share of the room that the system prompt and the tools leave in the model's window:
	// 0.7 by default. Above 1, only an overflow or a [messages.CompactNow] compacts.
	CompactAt float64
	// KeepRecent is the share of the window in which a compaction keeps the newest rows word for word: 0.2.
	KeepRecent float64
	// MaxToolOutput is how many bytes of a tool's result the model sees. A longer one is stored
	// whole as a blob. The default is 32 KiB, or about a quarter of the window if that is less.
	MaxToolOutput int
	// MaxParallelTools is how many of a reply's calls run at once: 16.
	MaxParallelTools int
	// MaxDepth is how deep subagents may nest below this agent: 3. MaxSubagents is how many may
	// start in one of its turns, at all depths together: 32. A turn that begins with the
	// report of a background subagent shares the limit of the turn before it.
	MaxDepth, MaxSubagents int
}

// Budget bounds work. A zero field is no bound. Steps, Tokens and Cost are
// checked before each model call, so the calls in flight may pass them.
type Budget struct {
	// Steps counts the replies of the session's own model.
	Steps int
	// Tokens counts input and output. Subagents spend from it too, at any depth.
	Tokens int64
	// Cost counts those tokens in money, and so needs the [door.Prices] of every model that spends from it.
	Cost float64
	// Time counts the work of subagents too. It does not count outages, the pauses between
	// polls, or the waits for an approval or a result from outside.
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
