package turn

import (
	"cmp"
	"slices"
	"time"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// This file begins and ends the waits of calls. A wait is one entry, and a command or its deadline ends it.

// What the model is told of a wait that got no answer.
const (
	approvalOverdue   = "Nobody decided on it in time."
	resultOverdue     = "No result came in time. The call may still take effect."
	subagentOverdue   = "The subagent did not finish in time, and was stopped."
	subagentCancelled = "Cancelled: the subagent was stopped."

	approvalInterrupted = "The user sent a message instead of deciding."
	resultInterrupted   = "The user sent a message, so the result is no longer waited for. The call may still take effect."
	subagentInterrupted = "The user sent a message, so the subagent was stopped."
)

// question is a [Question] with the place of its call.
type question struct {
	Question
	ordinal int
	tool    *Tool
}

// Question returns what the machine must know before it can go on, or nil. The
// policy is the host's code, so the driver runs it and gives its [Verdict] as the next input.
func (m *Machine) Question() *Question {
	if m.question == nil {
		return nil
	}
	return &m.question.Question
}

func (v Verdict) applyTo(m *Machine) {
	switch asked := m.question; {
	case asked == nil || asked.Call.ID != v.CallID:
	case v.NeedsApproval:
		m.ledger.Await(asked.ordinal, ledger.AwaitingApproval, m.deadlineIn(asked.Agent.ApprovalTimeout))
	default:
		m.startCall(asked.Agent, asked.ordinal, asked.tool)
	}
}

func (m handler) Decide(c ledger.Command, decide messages.Decide) *messages.Error {
	ordinal := m.findCall(decide.CallID, func(call ledger.Call) bool { return call.Status == ledger.AwaitingApproval })
	if ordinal < 0 {
		return messages.ErrConflict.Errorf("no call %q awaits approval: it may have been decided already", decide.CallID)
	}
	refusal := cmp.Or(checkText("the arguments", decide.Arguments), checkText("the reason", decide.Reason))
	if refusal == nil && decide.Allow {
		refusal = m.checkApproval(m.state.Turn.Calls[ordinal].Name, decide.Arguments)
	}
	if refusal != nil {
		return refusal
	}
	m.ledger.Receipt(c)
	m.ledger.Decide(ordinal, ledger.Decision{Allow: decide.Allow, Arguments: decide.Arguments, Reason: decide.Reason})
	return nil
}

// checkApproval refuses an approval that could not be acted on, so that it is not used up.
func (m *Machine) checkApproval(toolName, editedArguments string) *messages.Error {
	agent, missing := m.callingAgent()
	if missing != nil {
		return missing
	}
	tool := agent.Tools[toolName]
	if tool == nil {
		return missingTool(agent, toolName)
	}
	if editedArguments == "" {
		return nil
	}
	if err := tool.Check(editedArguments); err != nil {
		return messages.ErrInvalid.Errorf("%v", err)
	}
	return nil
}

// findCall returns the ordinal of the call of an id, if it is as wanted, or else -1.
func (m *Machine) findCall(id string, isWanted func(ledger.Call) bool) int {
	if m.state.Turn == nil {
		return -1
	}
	return slices.IndexFunc(m.state.Turn.Calls, func(call ledger.Call) bool { return call.ID == id && isWanted(call) })
}

// deadlineIn returns the time after a timeout in Unix milliseconds, or zero for none.
func (m *Machine) deadlineIn(timeout time.Duration) int64 {
	if timeout == 0 {
		return 0
	}
	return m.ledger.Now() + max(timeout.Milliseconds(), 1)
}

// awaitResult is for a deferred call whose tool has done its part.
func (m *Machine) awaitResult(ordinal int, tool *Tool) {
	if m.state.Turn.Calls[ordinal].EarlyResult != 0 {
		m.takeEarlyResult(ordinal)
		return
	}
	m.ledger.Await(ordinal, ledger.AwaitingResult, m.deadlineIn(tool.WaitTimeout))
}

func (m *Machine) takeEarlyResult(ordinal int) {
	row, err := arena.Decode[messages.Tool](m.ledger.Log(), m.state.Turn.Calls[ordinal].EarlyResult)
	m.ledger.Check(err)
	m.addToolsResult(ordinal, row)
}

func (m handler) Resolve(c ledger.Command, resolve messages.Resolve) *messages.Error {
	ordinal := m.findCall(resolve.CallID, m.takesResult)
	if ordinal < 0 {
		return ledger.RefuseResult(resolve.CallID)
	}
	call, row := m.state.Turn.Calls[ordinal], c.Result
	if tool := m.toolOf(call); tool == nil || tool.IsUntrusted {
		row.Trust = untrustedFrom(call.Name)
	}
	m.ledger.Receipt(c)
	if call.Status == ledger.Started {
		m.ledger.ResolveEarly(ordinal, row)
	} else {
		m.addToolsResult(ordinal, row)
	}
	return nil
}

// takesResult reports whether a call waits for a result from outside, or will once its tool has returned.
func (m *Machine) takesResult(call ledger.Call) bool {
	if call.Status != ledger.Started || call.EarlyResult != 0 {
		return call.Status == ledger.AwaitingResult
	}
	tool := m.toolOf(call)
	return tool != nil && tool.IsDeferred
}

// toolOf returns the tool of a call of the last reply, or nil if the node no longer has it.
func (m *Machine) toolOf(call ledger.Call) *Tool {
	agent, missing := m.callingAgent()
	if missing != nil {
		return nil
	}
	return agent.Tools[call.Name]
}

func (m *Machine) endOverdueWaits() {
	for _, child := range m.state.Children {
		if m.isDue(child.Until) {
			m.abandon(child.Session, subagentOverdue)
		}
	}
	if m.state.Turn == nil {
		return
	}
	for ordinal, call := range m.state.Turn.Calls {
		if m.isDue(call.Until) {
			m.endWait(ordinal, approvalOverdue, resultOverdue)
		}
	}
}

// endWait denies a call that awaits approval, and fails one that awaits a result or a poll.
func (m *Machine) endWait(ordinal int, denial, failure string) {
	switch m.state.Turn.Calls[ordinal].Status {
	case ledger.AwaitingApproval:
		m.ledger.Decide(ordinal, ledger.Decision{Reason: denial})
	case ledger.AwaitingResult:
		m.refuseCall(ordinal, failure)
	case ledger.AwaitingPoll:
		m.ledger.AbandonJob(ordinal, failure)
	}
}

// isInterrupted reports whether a message has come that will not queue behind a wait, and the turn has one to end.
func (m *Machine) isInterrupted() bool {
	interrupts := func(entry arena.ID) bool { return ledger.MannerOf(m.ledger.Log().At(entry)) == ledger.Interrupts }
	if m.state.Turn == nil || !slices.ContainsFunc(m.state.Queue, interrupts) {
		return false
	}
	return slices.ContainsFunc(m.state.Turn.Calls, func(call ledger.Call) bool {
		if call.Status == ledger.AwaitingChild {
			return m.state.Child(call.Child).AbandonedFor == ""
		}
		return call.IsWaiting()
	})
}

func (m *Machine) interruptWaits() {
	for ordinal, call := range m.state.Turn.Calls {
		m.endWait(ordinal, approvalInterrupted, resultInterrupted)
		if call.Status == ledger.AwaitingChild {
			m.abandon(call.Child, subagentInterrupted)
		}
	}
}
