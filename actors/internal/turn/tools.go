package turn

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// RunTool asks for a tool to be run, and for a [ToolDone]. Its intent is in the log.
type RunTool struct {
	Work  Work
	Agent string
	Call  messages.ToolCall
	// Key is the same for every run of this call, and for no other call.
	Key string
	// Window is that of the model that will read the result, in tokens.
	Window int
	// For a subagent: its session, its place in the tree, and the last row before the call.
	Child   string
	Lineage Lineage
	Context arena.ID
	// Model and System are the session's own choices, which a subagent of the same agent keeps.
	Model, System string
	// Abandon asks for the subagent to be cancelled instead, and for what it used.
	Abandon bool
}

// ToolDone is the result of a [RunTool].
type ToolDone struct {
	Work Work
	// Row needs no header and no call id.
	Row   messages.Tool
	Usage messages.Usage
}

// maxRuns is how often an idempotent tool is started for one call.
const maxRuns = 3

// What the model is told about a call that gave no result of its own.
const (
	outcomeUnknown = "Interrupted: the process stopped while this call was running. Outcome unknown: it may or may not have taken effect, and it was not run again."
	cutShort       = "Not run: the reply reached its output limit, so the arguments may be incomplete. Try again with less output."
)

func (d ToolDone) feed(m *Machine) {
	ordinal, ok := m.tools[d.Work]
	if !ok {
		return
	}
	delete(m.tools, d.Work)
	m.spend(d.Usage, 0)
	if c := &m.turn.calls[ordinal]; c.arguments() != c.Arguments {
		d.Row.Summary = "[Approved with edited arguments: " + c.arguments() + "]\n" + d.Row.Summary
	}
	m.result(ordinal, d.Row)
}

func (m *Machine) result(ordinal int, row messages.Tool) {
	c := &m.turn.calls[ordinal]
	row.CallID, row.ProcessID = c.ID, c.child
	m.addRow(row, m.callKind(arena.Tool, ordinal))
}

func (m *Machine) refuseCall(ordinal int, reason string) {
	m.result(ordinal, messages.Tool{Summary: reason, IsError: true})
}

func (m *Machine) callKind(t arena.Type, ordinal int) arena.Kind {
	return arena.Kind{Type: t, Ref: m.turn.answer, Ordinal: uint16(ordinal)}
}

func (m *Machine) running(ordinal int) (Work, bool) {
	for work, running := range m.tools {
		if running == ordinal {
			return work, true
		}
	}
	return 0, false
}

func (m *Machine) abortTool(work Work) {
	delete(m.tools, work)
	m.emit(Abort{work})
}

// dispatch moves each open call on as far as it can, and reports whether all now have results.
func (m *Machine) dispatch() bool {
	agent, refusal := m.catalog.agent(m.settings.Agent)
	if refusal != nil {
		m.fail(refusal)
		return true
	}
	t := m.turn
	for ordinal := range t.calls {
		if _, running := m.running(ordinal); !running && !t.calls[ordinal].done && m.err == nil {
			m.dispatchCall(agent, ordinal)
		}
	}
	if !slices.ContainsFunc(t.calls, func(c call) bool { return !c.done && !c.deferred() }) {
		m.runSubtaskCalls()
	}
	return !t.open()
}

func (m *Machine) dispatchCall(agent *Agent, ordinal int) {
	c := &m.turn.calls[ordinal]
	tool := agent.Tools[c.Name]
	switch {
	case c.awaitsApproval():
	case c.child != "" && (tool == nil || tool.Role != Subagent):
		m.run(ordinal, true) // its tool is gone, and nothing else would stop it
	case c.intents > 0 && (tool == nil || c.child == "" && (!tool.Idempotent || c.intents >= maxRuns)):
		m.refuseCall(ordinal, outcomeUnknown)
	case m.turn.stop == messages.StopLength:
		m.refuseCall(ordinal, cutShort)
	case m.turn.stop == messages.StopRefusal:
		m.refuseCall(ordinal, "Not run: the reply ended in a refusal.")
	case tool == nil:
		m.refuseCall(ordinal, fmt.Sprintf("There is no tool %q. The tools are: %s.", c.Name, strings.Join(slices.Sorted(maps.Keys(agent.Tools)), ", ")))
	case c.decision != nil && !c.decision.Allow:
		m.refuseCall(ordinal, strings.TrimSpace("Not run: the call was denied. "+c.decision.Reason))
	case len(m.tools) >= agent.MaxParallel:
	default:
		m.vet(agent, tool, ordinal)
	}
}

// vet starts a call if its arguments and the policy allow.
func (m *Machine) vet(agent *Agent, tool *Tool, ordinal int) {
	c := &m.turn.calls[ordinal]
	if err := tool.Check(c.arguments()); err != nil {
		m.refuseCall(ordinal, "Not run: "+err.Error())
		return
	}
	switch {
	case tool.Role == OpenSubtask || tool.Role == CloseSubtask:
	case !c.asked && c.intents == 0 && agent.NeedsApproval(c.ToolCall):
		// The wait may outlast the process, so the turn goes on from only what the log holds.
		put(m, m.callKind(arena.Asked, ordinal), m.calibration)
		m.attempt = attempt{}
	default:
		started := intent{}
		if tool.Role == Subagent {
			started.Child = childID(m.lineage().Root, m.callKey(ordinal))
		}
		put(m, m.callKind(arena.Intent, ordinal), started)
		m.run(ordinal, false)
	}
}

func (m *Machine) callKey(ordinal int) string {
	return m.derive(m.turn.answer, m.Log().At(m.turn.answer).Time, ordinal)
}

// lineage returns the place of this turn's subagents.
func (m *Machine) lineage() Lineage {
	own := m.turn.request.Lineage
	if own.Root == "" {
		own.Root = m.session
	}
	return Lineage{own.Root, own.Depth + 1}
}

// childID begins with the root's id, so that a tree lists together.
func childID(root, key string) string {
	const maxPrefix = 160
	return strings.ToValidUTF8(root[:min(len(root), maxPrefix)], "") + "~" + key[:16]
}

func (m *Machine) run(ordinal int, abandon bool) {
	c := &m.turn.calls[ordinal]
	work := m.newWork()
	m.tools[work] = ordinal
	if abandon {
		m.attempt.abandoning = append(m.attempt.abandoning, work)
	}
	m.emit(RunTool{
		Work: work, Agent: m.settings.Agent, Key: m.callKey(ordinal), Window: m.settings.Used.Window,
		Call:  messages.ToolCall{ID: c.ID, Name: c.Name, Arguments: c.arguments()},
		Child: c.child, Lineage: m.lineage(), Context: m.Log().At(m.turn.answer).Parent, Abandon: abandon,
		Model: m.settings.Model, System: m.settings.System,
	})
}

// abandonCalls answers the open calls of a stopping turn at once, whatever their
// tools go on to do. Only subagents are waited for, so that none outlives the
// turn and their usage counts.
func (m *Machine) abandonCalls() {
	t := m.turn
	for ordinal := range t.calls {
		c := &t.calls[ordinal]
		work, running := m.running(ordinal)
		if c.done || running && slices.Contains(m.attempt.abandoning, work) {
			continue
		}
		if running {
			m.abortTool(work)
		}
		switch {
		case c.child != "" && m.draining:
		case c.child != "":
			m.run(ordinal, true)
		case c.intents > 0:
			m.refuseCall(ordinal, "Cancelled while running: "+t.stopping.Error.Message+". It may or may not have taken effect.")
		default:
			m.refuseCall(ordinal, "Cancelled before it ran: "+t.stopping.Error.Message+".")
		}
	}
}

func (m *Machine) decide(id string, d messages.Decide) *messages.Error {
	ordinal := -1
	if m.turn != nil {
		ordinal = slices.IndexFunc(m.turn.calls, func(c call) bool { return c.ID == d.CallID })
	}
	if ordinal < 0 || !m.turn.calls[ordinal].awaitsApproval() {
		return messages.ErrConflict.Errorf("no call %q awaits approval: it may have been decided already", d.CallID)
	}
	agent, refusal := m.catalog.agent(m.settings.Agent)
	if refusal = firstOf(refusal, checkText("the arguments", d.Arguments), checkText("the reason", d.Reason)); refusal != nil {
		return refusal
	}
	if tool := agent.Tools[m.turn.calls[ordinal].Name]; tool != nil && d.Allow && d.Arguments != "" {
		if err := tool.Check(d.Arguments); err != nil {
			return messages.ErrInvalid.Errorf("%v", err)
		}
	}
	m.receipt(id)
	put(m, m.callKind(arena.Decided, ordinal), decision{d.Allow, d.Arguments, d.Reason})
	return nil
}
