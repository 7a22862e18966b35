package turn

import (
	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/messages"
)

// Guards are the host's code and may be slow, so the machine never waits for one. It sends a command back
// to be guarded, and takes results and replies that have been. What a guard stops never gets this far.

// errUnguarded stands for the answer that sends a command back.
var errUnguarded = messages.ErrBlocked.Errorf("the command has not been guarded")

// checkGuarded refuses a command that the guards of its agent have yet to see.
func (m *Machine) checkGuarded(kind *ledger.CommandKind, c ledger.Command) *messages.Error {
	if !m.catalog.HasGuards || !kind.Has(ledger.Guarded) || m.onlyChooses(c) {
		return nil
	}
	agent, missing := m.guardingAgent(c)
	switch _, isReport := c.Body.(ledger.Report); {
	case missing != nil && isReport:
		return messages.ErrUnavailable.Errorf("%s", missing.Message) // so that it is sent again
	case missing != nil:
		return missing
	case c.GuardedBy != agent.Name:
		return errUnguarded
	}
	return nil
}

// onlyChooses reports whether a command is a Configure without new text of a user's. That needs
// no guard, and so no agent. A client may declare the same tools with every message.
func (m *Machine) onlyChooses(c ledger.Command) bool {
	change, ok := c.Body.(messages.Configure)
	return ok && textOr(change.Title, "") == "" && (len(change.Tools) == 0 || m.ledger.HasDeclared(change.Tools))
}

// guardingAgent returns the agent that will read what a command brings.
func (m *Machine) guardingAgent(c ledger.Command) (*Agent, *messages.Error) {
	name := m.state.Choice.Agent
	switch body := c.Body.(type) {
	case messages.Decide, messages.Resolve:
		if m.state.Turn != nil && m.state.Turn.HasOpenCalls() {
			return m.callingAgent()
		}
	case ledger.Report:
		if child := m.state.Child(body.Result.Session); child != nil {
			if agent, missing := m.catalog.Agent(child.Agent); missing == nil {
				return agent, nil
			}
		}
	case ledger.Delegate:
		name = body.Choice.Agent
	case messages.Configure:
		name = textOr(body.Agent, name)
	}
	return m.catalog.Agent(name)
}

// sendBack is the answer to a command that is unguarded.
func (m *Machine) sendBack(c *Command) Answer {
	agent, _ := m.guardingAgent(c.Command)
	unguarded := &Unguarded{Subject: m.subject(agent)}
	switch body := c.Body.(type) {
	case ledger.Delegate:
		unguarded.Subject.Labels = body.Labels // the session is yet to be given them
	case messages.Configure:
		unguarded.Subject.Labels = merged(m.state.Description.Labels, body.Labels)
	case ledger.Report:
		if child := m.state.Child(body.Result.Session); child != nil {
			unguarded.Call.Name = child.Tool
		}
	case messages.Resolve:
		if ordinal := m.findCall(body.CallID, m.takesResult); ordinal >= 0 {
			unguarded.Call = m.state.Turn.Calls[ordinal].ToRun()
		}
	}
	return Answer{Token: c.Token, Unguarded: unguarded}
}

// maxCorrections is how often a guard may send one reply back.
const maxCorrections = 3

func (m *Machine) correct(correction string) {
	tried := m.state.Turn.Remedies
	tried.Corrections++
	m.ledger.Try(tried)
	m.instruct("Your last reply was not delivered. Write it again, with this correction: " + correction)
}
