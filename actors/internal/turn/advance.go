package turn

import (
	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// advance does the one next thing that the state calls for, and reports whether there may be more.
func (m *Machine) advance() (more bool) {
	turn := m.state.Turn
	if m.state.Idle() {
		return false
	}
	if turn != nil && turn.Stopping != nil {
		return m.windUp()
	}
	if m.isInterrupted() {
		m.interruptWaits()
	}
	if m.state.Parked() {
		return false
	}
	if agent := m.unprepared(); agent != nil && !m.isOverdue() {
		if m.setups.againAt <= m.ledger.Now() {
			m.prepare(agent)
		}
		return false
	}
	if missing := m.missing(); missing != nil {
		m.hold(missing)
		m.prepareAgainLater()
		return false
	}
	switch {
	case m.isOverdue():
		m.ledger.Stop(m.timeLimit().outcome())
	case m.request != nil:
		return false
	case m.canFinish():
		m.finish()
	case m.draining:
		return false
	case m.state.Hold != nil:
		m.ledger.Resume()
	case turn == nil:
		m.ledger.Take(m.state.Queue[0])
		m.announceTurn()
	case turn.HasOpenCalls():
		m.dispatch()
		return !turn.HasOpenCalls() || m.isInterrupted() || (!m.state.Parked() && m.missing() != nil)
	case m.nextSteering() != 0:
		m.ledger.Take(m.nextSteering())
	default:
		m.askModel()
	}
	return true
}

func (m *Machine) announceTurn() {
	name := m.state.Choice.Agent
	if agent, missing := m.catalog.Agent(name); missing == nil {
		name = agent.Name
	}
	m.emit(Began{Agent: name, Trace: m.state.Turn.Request.Trace})
}

// nextSteering returns the oldest queued input that may join the turn now, or zero.
func (m *Machine) nextSteering() arena.ID {
	// A summary's plan counts rows from the end of the branch, so none may join until it is done.
	if m.state.Turn.Request.Compact || m.summary != nil {
		return 0
	}
	log := m.ledger.Log()
	for _, entry := range m.state.Queue {
		if log.At(entry).Has(arena.Joins) && m.canAffordStep() {
			return entry
		}
	}
	return 0
}

// missing says what the node lacks of all that the session needs for its next move.
func (m *Machine) missing() *messages.Error {
	turn := m.state.Turn
	switch {
	case m.request != nil || len(m.runs) > 0 || m.question != nil:
		return nil
	case turn != nil && turn.Answered():
		return nil
	case turn != nil && turn.HasOpenCalls():
		return m.missingForCalls()
	}
	if _, _, refusal := m.catalog.Choose(m.state.Choice); refusal != nil {
		return messages.ErrConflict.Errorf("%s: the session waits until it is configured again", refusal.Message)
	}
	return nil
}

// missingForCalls says what keeps all of the open calls from moving on.
func (m *Machine) missingForCalls() (missing *messages.Error) {
	agent, missing := m.callingAgent()
	if missing != nil {
		return missing
	}
	for _, call := range m.state.Turn.Calls {
		switch {
		case call.Status == ledger.Approved && agent.Tools[call.Name] == nil:
			missing = missingTool(agent, call.Name)
		case call.Status != ledger.Done && !call.IsWaiting() && !call.IsSubtask():
			return nil
		}
	}
	return missing
}

// callingAgent returns the agent that made the calls of the last reply.
func (m *Machine) callingAgent() (*Agent, *messages.Error) {
	agent, refusal := m.agent(m.state.Turn.CalledUnder.Agent)
	if refusal != nil {
		return nil, messages.ErrConflict.Errorf("%s: its calls wait until the session is configured with another", refusal.Message)
	}
	return agent, nil
}

func missingTool(agent *Agent, tool string) *messages.Error {
	return messages.ErrConflict.Errorf("agent %q has no tool %q on this node: the call waits until the tool is back", agent.Name, tool)
}

// hold records why the session cannot go on, unless the log already says so.
func (m *Machine) hold(cause *messages.Error) {
	if m.state.Hold == nil || *m.state.Hold != *cause {
		m.ledger.Hold(cause)
	}
}

func (m *Machine) canFinish() bool {
	turn := m.state.Turn
	return turn != nil && turn.Answered() && m.nextSteering() == 0
}

// finish ends a turn whose last reply leaves nothing to do.
func (m *Machine) finish() {
	switch stop := m.state.Turn.Stop; stop {
	case messages.StopRefusal:
		m.end(ledger.Outcome{Stop: stop, Error: messages.ErrRefusal.Errorf("the model refused to answer")})
	case messages.StopLength:
		m.end(ledger.Outcome{Stop: stop})
	default:
		m.end(ledger.Outcome{Stop: messages.StopDone})
	}
}

func (m *Machine) cancel() {
	m.ledger.Stop(ledger.Outcome{Stop: messages.StopCancelled, Error: messages.ErrCancelled.Errorf("the turn was cancelled")})
}

func (m *Machine) fail(err error) {
	m.ledger.Stop(ledger.Outcome{Stop: messages.StopError, Error: classify(err)})
}

// windUp ends a stopping turn, once its request has said what it used and each of its calls has a result.
func (m *Machine) windUp() (ended bool) {
	if !m.isAbandoningJob() { // which needs the turn's tools
		m.abortPrepare()
	}
	m.abortRequest()
	m.abandonCalls()
	if m.request != nil || m.state.Turn.HasOpenCalls() {
		return false
	}
	m.end(*m.state.Turn.Stopping)
	return true
}

func (m *Machine) end(outcome ledger.Outcome) {
	m.abortPrepare()
	m.summary, m.setups = nil, setups{}
	m.emit(Ended{m.ledger.End(outcome)})
}
