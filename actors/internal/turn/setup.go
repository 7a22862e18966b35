package turn

import (
	"slices"
	"time"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/messages"
)

// This file has the host set a turn up. What it returns holds code and keys, which no log can
// keep, so it is asked again after a load. The log has what the turn's requests were made with.

// setups are the agents that the host has prepared for the running turn.
type setups struct {
	agents []*Agent
	// work is the Prepare in flight, or zero, and name its agent's.
	work Work
	name string
	// againAt is when a held turn is next prepared, in Unix milliseconds, or zero.
	againAt int64
}

// agent returns an agent as the running turn uses it.
func (m *Machine) agent(name string) (*Agent, *messages.Error) {
	plain, missing := m.catalog.Agent(name)
	for _, prepared := range m.setups.agents {
		if missing == nil && prepared.Name == plain.Name {
			return prepared, nil
		}
	}
	return plain, missing
}

// choose returns the agent and the model of the next step, before any fallback.
func (m *Machine) choose() (*Agent, *Model, *messages.Error) {
	agent, model, refusal := m.catalog.Choose(m.state.Choice)
	if refusal != nil || len(m.setups.agents) == 0 {
		return agent, model, refusal
	}
	agent, _ = m.agent(agent.Name)
	if agent.Imposed != nil {
		model = agent.Imposed
	}
	if refusal := m.checkPriced(model); refusal != nil {
		return nil, nil, refusal
	}
	return agent, model, agent.CheckModel(model)
}

// prepares reports whether the running turn, or else the next, has more to it than its plain agent.
func (m *Machine) prepares() bool {
	if turn := m.state.Turn; turn != nil {
		return m.catalog.Prepares || turn.Declared != 0
	}
	return m.catalog.Prepares || m.state.Declared != 0
}

// unprepared returns the agent that the turn is to act under next, if the host has yet to prepare it.
func (m *Machine) unprepared() *Agent {
	turn := m.state.Turn
	if turn == nil || !m.prepares() || (turn.Stopping != nil && !m.isAbandoningJob()) || turn.Answered() {
		return nil
	}
	agent, _ := m.agent(m.actingAgent())
	if slices.Contains(m.setups.agents, agent) {
		return nil
	}
	return agent
}

// prepare asks the host for an agent, unless it is being asked.
func (m *Machine) prepare(agent *Agent) {
	if m.setups.work != 0 || m.draining {
		return
	}
	subject := m.subject(agent)
	// After a load the host is shown the state that it saw before, so that it can decide the same.
	if agent.Name == m.state.Settings.Agent {
		subject.Value = ledger.ValueOf(m.ledger.Log(), m.state.Turn.FirstValue)
	}
	declared, err := ledger.DeclaredAt(m.ledger.Log(), m.state.Turn.Declared)
	m.ledger.Check(err)
	m.setups.work, m.setups.name, m.setups.againAt = m.newWork(), agent.Name, 0
	m.emit(Prepare{Work: m.setups.work, Subject: subject, Declared: declared})
}

// dropSetupThatLacksATool is for a turn that only waits. Its next approval then finds the tool, if that is back by then.
func (m *Machine) dropSetupThatLacksATool() {
	lacksTool := func(call ledger.Call) bool { return call.Status == ledger.AwaitingApproval && m.toolOf(call) == nil }
	if len(m.setups.agents) > 0 && m.state.Parked() && len(m.runs) == 0 && slices.ContainsFunc(m.state.Turn.Calls, lacksTool) {
		m.setups.agents = nil
	}
}

// prepareAgainLater is for a turn that is held, since the host may yet offer the tool that it lacks.
func (m *Machine) prepareAgainLater() {
	const pause = 10 * time.Second
	if m.catalog.Prepares && m.state.Turn != nil && m.state.Turn.HasOpenCalls() {
		m.setups.agents, m.setups.againAt = nil, m.deadlineIn(pause)
	}
}

func (m *Machine) abortPrepare() {
	if m.setups.work != 0 {
		m.abort(m.setups.work)
		m.setups.work = 0
	}
}

func (done Prepared) applyTo(m *Machine) {
	if done.Work != m.setups.work {
		return
	}
	m.setups.work = 0
	if done.Err != nil {
		m.passOverJobs(done.Err)
	}
	switch needed := m.unprepared(); {
	case done.Err == nil:
		m.setups.agents = append(m.setups.agents, done.Agent)
		m.ledger.LeaveOut(done.Agent.LeftOut)
	case needed == nil || needed.Name != m.setups.name:
		// The session has moved to another agent meanwhile.
	case m.state.Parked():
		// Only a command or a poll needed it. A wait that has lasted for days does not end for that.
		m.refusePostponed(done.Err)
	case m.state.Hold != nil && m.state.Turn.HasOpenCalls():
		m.refusePostponed(done.Err)
		m.prepareAgainLater()
	default:
		m.fail(done.Err)
	}
}

func (m *Machine) subject(agent *Agent) ledger.Subject {
	return ledger.Subject{Agent: agent.Name, Labels: m.state.Description.Labels, Value: ledger.ValueOf(m.ledger.Log(), m.state.Value)}
}
