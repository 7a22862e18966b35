package actors

import (
	"context"
	"encoding/json"
	"maps"
	"time"

	"github.com/quire/quire/actors/internal/host"
	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/messages"
)

// State says what a session is doing. It has nothing to do with the data that [ReadState] reads.
type State string

// The states.
const (
	// Idle says that the session has no turn. It may have timers, or subagents at work in the background.
	Idle State = "idle"
	// Running says that it has a turn or queued input.
	Running State = "running"
	// Held says that it has work that it cannot go on with. [Status.Held] says why.
	Held State = "held"
	// AwaitingApproval says that nothing of its own is running, and
	// that one of its calls, or of a subagent's, waits for a [messages.Decide].
	AwaitingApproval State = "awaiting_approval"
	// AwaitingResult is the same for a [messages.Resolve]. A session that waits for both is AwaitingApproval.
	AwaitingResult State = "awaiting_result"
	// Unreadable is only in a [Listing]: the session's log is damaged, or too new for this node.
	Unreadable State = host.PhaseUnreadable
)

// Status describes a session at one moment.
type Status struct {
	Session string `json:"session"`
	State   State  `json:"state"`
	// Command is the id of the command whose turn is running or waiting, for [Session.Wait].
	Command string `json:"command,omitempty"`
	// Held is why the session cannot go on: its node lacks an agent, a model or a tool that it needs.
	Held *messages.Error `json:"held,omitempty"`
	// LastError is why the latest turn failed, until another begins.
	LastError *messages.Error `json:"lastError,omitempty"`
	// LeftOut lists the files and tools that had to be left out of a request to the model, oldest first.
	LeftOut []messages.Omission `json:"leftOut,omitempty"`
	// Queued is the number of inputs that wait for a turn, and Queue has them, oldest first.
	Queued int               `json:"queued"`
	Queue  []messages.Queued `json:"queue,omitempty"`
	// Approvals are the calls that wait for a [messages.Decide], and Waiting those that wait
	// for a [messages.Resolve]. Those of subagents are among them, and can be answered here.
	Approvals []messages.ToolCall `json:"approvals,omitempty"`
	Waiting   []messages.ToolCall `json:"waiting,omitempty"`
	// Edited are the unfinished calls whose arguments were replaced by an approval. They have the new arguments.
	Edited []messages.ToolCall `json:"edited,omitempty"`
	// Deadlines says when each call in Approvals or Waiting times out, by the call's id. A call without a timeout is absent.
	Deadlines map[string]time.Time `json:"deadlines,omitempty"`
	// Timers are the inputs that wait for their time, soonest first.
	Timers []messages.Timer `json:"timers,omitempty"`
	// Subagents are the sessions of the children that have yet to report.
	Subagents []string `json:"subagents,omitempty"`

	// StateValue is the JSON that [ReadState] decodes, and StateVersion is its version,
	// for [messages.SetState.IfVersion]. Both are zero until the state is first set.
	StateValue   json.RawMessage `json:"stateValue,omitempty"`
	StateVersion uint32          `json:"stateVersion,omitempty"`

	Title  string            `json:"title,omitempty"`
	Labels map[string]string `json:"labels,omitempty"`
	Agent  string            `json:"agent,omitempty"`
	// Root and Parent are set for a subagent's session. Root is the session at the top of its tree.
	Root   string `json:"root,omitempty"`
	Parent string `json:"parent,omitempty"`
	// ForkOf is the session that this one was forked from.
	ForkOf string `json:"forkOf,omitempty"`
	// System is the session's own system prompt, if it was given one.
	System string `json:"system,omitempty"`
	// Model, BaseURL and ContextWindow are those of the latest step.
	Model         messages.Origin `json:"model,omitzero"`
	BaseURL       string          `json:"baseUrl,omitempty"`
	ContextWindow int             `json:"contextWindow,omitempty"`
	// Steps and Usage are those of all turns.
	Steps int            `json:"steps"`
	Usage messages.Usage `json:"usage"`
	// Cursor makes [Session.Events] yield only what has happened since this status.
	Cursor messages.Cursor `json:"cursor"`
}

// Status returns the session's status. It does not load the session.
func (s *Session) Status(ctx context.Context) (Status, error) {
	if err := s.checkID(); err != nil {
		return Status{}, err
	}
	known, err := s.node.host.Status(ctx, s.id)
	if err != nil {
		return Status{}, err
	}
	status := Status{
		Session: s.id, State: State(known.Phase), Command: known.Command, Queued: known.Queued,
		Held: known.Hold, LastError: known.LastError, LeftOut: known.LeftOut,
		Queue: known.Queue, Edited: known.Edited, Timers: known.Timers, Subagents: known.Subagents,
		Title: known.Description.Title, Labels: maps.Clone(known.Description.Labels),
		Root: known.Root, Parent: known.Parent, ForkOf: known.ForkOf,
		Agent: known.Choice.Agent, System: known.Choice.System,
		Model: known.Used.Origin, BaseURL: known.Used.BaseURL, ContextWindow: known.Used.Window,
		Steps: known.Spent.Steps, Usage: known.Spent.Usage,
		Cursor: ledger.Position{Birth: known.Birth, Entry: known.Len}.Cursor(),
	}
	if known.ValueAt != 0 {
		status.StateValue, status.StateVersion = json.RawMessage(known.Value), uint32(known.ValueAt)
	}
	for _, wait := range known.Waits {
		status.addWait(wait)
	}
	return status, nil
}

func (s *Status) addWait(wait ledger.Wait) {
	if wait.For == ledger.AwaitingApproval {
		s.Approvals = append(s.Approvals, wait.Call)
	} else {
		s.Waiting = append(s.Waiting, wait.Call)
	}
	if wait.Until == 0 {
		return
	}
	if s.Deadlines == nil {
		s.Deadlines = map[string]time.Time{}
	}
	s.Deadlines[wait.Call.ID] = ledger.TimeOf(wait.Until)
}
