package turn

import (
	"slices"
	"strings"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/messages"
)

// This file takes each call of a reply from its proposal to its start. Results are in results.go.

// run is a call whose tool is running.
type run struct {
	work      Work
	ordinal   int
	isHurried bool
}

// maxStarts is how often an idempotent tool is started for one call.
const maxStarts = 3

// What the model is told about a call that gave no result of its own.
const (
	outcomeUnknown = "Interrupted: the process stopped while this call was running. " +
		"Outcome unknown: it may or may not have taken effect, and it was not run again."
	cutShort = "Not run: the reply reached its output limit, so the arguments may be incomplete. Try again with less output."
)

// runOf returns the run of a call, with zero work if it has none.
func (m *Machine) runOf(ordinal int) run {
	for _, running := range m.runs {
		if running.ordinal == ordinal {
			return running
		}
	}
	return run{}
}

// dispatch moves each open call on as far as it can, in the order that the model made them.
func (m *Machine) dispatch() {
	agent, missing := m.callingAgent()
	if missing != nil {
		return
	}
	turn := m.state.Turn
	for ordinal, call := range turn.Calls {
		switch call.Status {
		case ledger.Proposed, ledger.Approved:
			m.dispatchNew(agent, ordinal)
		case ledger.Denied:
			m.refuseCall(ordinal, strings.TrimSpace(ledger.DeniedResult+" "+call.Decision.Reason))
		case ledger.Started:
			if m.runOf(ordinal).work == 0 {
				m.dispatchInterrupted(agent, ordinal)
			}
		case ledger.Polling, ledger.Abandoning:
			m.dispatchJob(ordinal)
		}
		if m.question != nil || m.ledger.Err() != nil {
			return
		}
	}
	if !slices.ContainsFunc(turn.Calls, func(call ledger.Call) bool { return call.Status != ledger.Done && !call.IsSubtask() }) {
		m.runSubtaskCalls()
	}
}

// dispatchNew deals with a call that has never been started.
func (m *Machine) dispatchNew(agent *Agent, ordinal int) {
	turn := m.state.Turn
	call := turn.Calls[ordinal]
	tool := agent.Tools[call.Name]
	switch {
	case turn.Stop == messages.StopLength:
		m.refuseCall(ordinal, cutShort)
	case turn.Stop == messages.StopRefusal:
		m.refuseCall(ordinal, "Not run: the reply ended in a refusal.")
	case tool == nil && call.Status == ledger.Approved:
		// The approval is kept until the tool is back.
	case tool == nil || (call.Status == ledger.Proposed && !m.mayCall(agent, call.Name)):
		m.refuseCall(ordinal, m.noSuchTool(agent, call.Name))
	case m.isSecondHandoff(agent, ordinal):
		m.refuseCall(ordinal, "Not run: a reply can hand off only once.")
	case len(m.runs) < agent.MaxParallel || tool.HasNoCode:
		m.startIfAllowed(agent, ordinal, tool)
	}
}

// startIfAllowed starts a call whose arguments are valid, unless the policy has yet to see it.
func (m *Machine) startIfAllowed(agent *Agent, ordinal int, tool *Tool) {
	call := m.state.Turn.Calls[ordinal]
	switch invalid := tool.Check(call.ToRun().Arguments); {
	case invalid != nil:
		m.refuseCall(ordinal, "Not run: "+invalid.Error())
	case call.IsSubtask():
		// It waits for the rest of its step.
	case call.Status == ledger.Proposed && agent.HasPolicy:
		m.question = &question{Question: Question{Agent: agent, Subject: m.subject(agent), Call: call.ToolCall}, ordinal: ordinal, tool: tool}
	default:
		m.startCall(agent, ordinal, tool)
	}
}

// dispatchInterrupted deals with a call that an earlier activation started.
func (m *Machine) dispatchInterrupted(agent *Agent, ordinal int) {
	call := m.state.Turn.Calls[ordinal]
	tool := agent.Tools[call.Name]
	hasChild := call.Child != ""
	isSubagent := tool != nil && tool.Subagent != nil
	mayRunAgain := tool != nil && !isSubagent && tool.Idempotent && call.Starts < maxStarts
	switch {
	case call.EarlyResult != 0:
		m.takeEarlyResult(ordinal)
	case hasChild && !isSubagent:
		m.abandonStarted(ordinal, subagentCancelled) // its tool is gone, and nothing else would stop it
	case !hasChild && !mayRunAgain:
		m.refuseCall(ordinal, outcomeUnknown)
	case len(m.runs) < agent.MaxParallel:
		m.startCall(agent, ordinal, tool)
	}
}

// startCall records a call's intent, and asks for its tool to be run.
func (m *Machine) startCall(agent *Agent, ordinal int, tool *Tool) {
	if tool.HasNoCode {
		m.awaitResult(ordinal, tool)
		return
	}
	start := m.newRun(agent, ordinal)
	child := ""
	if tool.Subagent != nil {
		lineage := m.state.Task.Lineage
		start.Root, start.Reserve = m.root(), ledger.Reserve{Depth: lineage.Depth + 1, Path: lineage.Path}
		child = ledger.ChildID(start.Root, start.Key)
	}
	m.ledger.Intend(ordinal, child)
	m.runs = append(m.runs, run{work: start.Work, ordinal: ordinal})
	m.emit(start)
}

func (m *Machine) newRun(agent *Agent, ordinal int) RunTool {
	return RunTool{
		Work: m.newWork(), Agent: agent, Subject: m.subject(agent), Call: m.state.Turn.Calls[ordinal].ToRun(),
		Key: m.ledger.CallKey(ordinal), Window: m.state.Window(),
	}
}

// endRun forgets a run, and returns it with zero work if there was none.
func (m *Machine) endRun(work Work) run {
	at := slices.IndexFunc(m.runs, func(running run) bool { return running.work == work })
	if at < 0 {
		return run{}
	}
	ended := m.runs[at]
	m.lender.forget(work)
	m.runs = slices.Delete(m.runs, at, at+1)
	return ended
}

func (m *Machine) abortRun(work Work) (started bool) {
	m.endRun(work)
	return m.abort(work)
}

// abandonCalls answers the open calls of a stopping turn at once, whatever their
// tools go on to do. Only subagents and polled work are waited for, so that none
// outlives the turn, and the usage of subagents counts.
func (m *Machine) abandonCalls() {
	turn := m.state.Turn
	reason := turn.Stopping.Error.Message
	for ordinal, call := range turn.Calls {
		if m.windUpJob(ordinal, reason) {
			continue
		}
		running := m.runOf(ordinal)
		starts := call.Starts
		if running.work != 0 {
			if started := m.abortRun(running.work); !started {
				starts--
			}
		}
		switch {
		case call.Status == ledger.Done:
		case call.Status == ledger.AwaitingChild:
			m.abandon(call.Child, subagentCancelled)
		case call.EarlyResult != 0:
			m.takeEarlyResult(ordinal)
		case call.Child != "" && (running.work == 0 || call.Starts > 1):
			m.abandonStarted(ordinal, subagentCancelled)
		case call.Status == ledger.AwaitingResult:
			m.addResult(ordinal, errorResult("Cancelled while its result was awaited: "+reason+". It may or may not have taken effect."))
		case starts > 0 && call.Child == "":
			m.addResult(ordinal, errorResult("Cancelled while running: "+reason+". It may or may not have taken effect."))
		default:
			m.addResult(ordinal, errorResult("Cancelled before it ran: "+reason+"."))
		}
	}
}
