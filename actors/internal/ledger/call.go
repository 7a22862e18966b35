package ledger

import (
	"bytes"
	"encoding/json"
	"hash/fnv"

	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// CallStatus says how far a tool call has got.
//
//	Proposed ─▶ AwaitingApproval ─▶ Denied
//	    │              │
//	    │           Approved
//	    ▼              ▼
//	    Started ─▶ AwaitingResult or AwaitingChild ─▶ Done
//
// A polled tool's call goes from Started to AwaitingPoll, and between that and Polling until it is Done or Abandoning.
// The waits are optional, and a tool without code is never Started.
// A call that is refused or cancelled goes to Done from any status.
type CallStatus string

// The statuses. Those of waits and polls are stored, in Waits entries.
const (
	Proposed         CallStatus = "proposed"
	AwaitingApproval CallStatus = "awaiting approval"
	Approved         CallStatus = "approved"
	Denied           CallStatus = "denied"
	Started          CallStatus = "started" // its intent is stored, so it may have taken effect
	AwaitingResult   CallStatus = "awaiting result"
	AwaitingChild    CallStatus = "awaiting child"
	AwaitingPoll     CallStatus = "awaiting poll"
	Polling          CallStatus = "polling"
	Abandoning       CallStatus = "abandoning" // its tool is to cancel its job
	Done             CallStatus = "done"
)

// DeniedResult begins the result of a call that was denied. The reason follows it.
const DeniedResult = "Not run: the call was denied."

// The names of the subtask tools, which no other tool may have.
const (
	OpenSubtask  = "open_subtask"
	CloseSubtask = "close_subtask"
)

// Call is one tool call of a turn's last reply.
type Call struct {
	messages.ToolCall
	Status CallStatus
	// Decision is the answer to its request for approval, if it had one.
	Decision Decision
	// Starts counts its intents, and Child is the session that it has started, if any.
	Starts int
	Child  string
	// Until is the deadline of its wait in Unix milliseconds, or zero.
	Until int64
	// EarlyResult is the Resolved entry of a result that came while its tool was running.
	EarlyResult arena.ID
	Job         Job
}

// ToRun returns the call with the arguments that it runs with, which an approval may have edited.
func (c Call) ToRun() messages.ToolCall {
	call := c.ToolCall
	if c.Decision.Arguments != "" {
		call.Arguments = c.Decision.Arguments
	}
	return call
}

// IsSubtask reports whether the call opens or closes a subtask. Such a call waits
// for the rest of its step, since a fold holds only whole steps.
func (c Call) IsSubtask() bool { return c.Name == OpenSubtask || c.Name == CloseSubtask }

// IsWaiting reports whether only a command or a deadline can move the call on.
func (c Call) IsWaiting() bool {
	return c.needsAnswer() || c.Status == AwaitingChild || c.Status == AwaitingPoll
}

func (c Call) needsAnswer() bool { return c.Status == AwaitingApproval || c.Status == AwaitingResult }

// applyAsked reads how format 1 says that a call awaits approval.
func applyAsked(_ *Turn, call *Call, _ arena.View, _ arena.Record) error {
	call.Status = AwaitingApproval
	return nil
}

func applyDecision(_ *Turn, call *Call, log arena.View, r arena.Record) (err error) {
	call.Decision, err = arena.Decode[Decision](log, r.ID)
	call.Status, call.Until = Denied, 0
	if call.Decision.Allow {
		call.Status = Approved
	}
	return err
}

func applyIntent(_ *Turn, call *Call, log arena.View, r arena.Record) error {
	started, err := arena.Decode[intent](log, r.ID)
	call.Status, call.Child = Started, started.Child
	call.Starts++
	return err
}

func applyResult(t *Turn, call *Call, _ arena.View, r arena.Record) error {
	call.Status = Done
	t.Resumes = 0
	// A refusal ends the turn, so the results of its calls ask for no reply.
	t.Unread = t.Unread || t.Stop != messages.StopRefusal
	if r.Has(arena.Failed) {
		t.countFailure(call.ToolCall)
	} else {
		t.failures = nil
	}
	return nil
}

// failures has the calls that have failed since the last input or success, by the hash of their name and arguments.
type failures map[uint64]failure

// failure counts the steps in which one call has failed.
type failure struct {
	steps    int
	lastStep arena.ID
}

func (t *Turn) countFailure(call messages.ToolCall) {
	if t.failures == nil {
		t.failures = failures{}
	}
	t.failures[hashCall(call)] = failure{steps: t.EarlierFailures(call) + 1, lastStep: t.Answer}
}

// EarlierFailures returns in how many earlier steps the same call has failed, with no input or success since.
func (t *Turn) EarlierFailures(call messages.ToolCall) int {
	if len(t.failures) == 0 {
		return 0
	}
	known := t.failures[hashCall(call)]
	if known.lastStep == t.Answer {
		return known.steps - 1
	}
	return known.steps
}

// MostFailures returns in how many steps the most repeated call has failed, with no input or success since.
func (t *Turn) MostFailures() (most int) {
	for _, known := range t.failures {
		most = max(most, known.steps)
	}
	return most
}

// hashCall is the same for calls that differ only in their ids or in white space.
func hashCall(call messages.ToolCall) uint64 {
	text := bytes.NewBufferString(call.Name + " ")
	if json.Compact(text, []byte(call.Arguments)) != nil {
		text.WriteString(call.Arguments)
	}
	hash := fnv.New64a()
	hash.Write(text.Bytes())
	return hash.Sum64()
}
