package turn

import (
	"cmp"
	"math"
	"time"

	"github.com/quire/quire/messages"
)

// exceeded returns how a turn ends if the spending since a start leaves no room for another step.
func (b Budget) exceeded(scope string, spent, start Spending) *outcome {
	tokens := spent.Usage.Input + spent.Usage.Output - start.Usage.Input - start.Usage.Output
	switch {
	case b.Steps > 0 && spent.Steps-start.Steps >= b.Steps:
		return &outcome{messages.StopStepLimit, messages.ErrBudget.Errorf("the %s reached its limit of %d steps", scope, b.Steps)}
	case b.Tokens > 0 && tokens >= b.Tokens:
		return &outcome{messages.StopTokenLimit, messages.ErrBudget.Errorf("the %s used %d tokens, and its limit is %d", scope, tokens, b.Tokens)}
	case b.Cost > 0 && spent.Usage.Cost-start.Usage.Cost >= b.Cost:
		return &outcome{messages.StopCostLimit, messages.ErrBudget.Errorf("the %s reached its limit on cost, %g", scope, b.Cost)}
	}
	return nil
}

// exhausted returns how the turn ends if it may not call the model again.
func (m *Machine) exhausted(agent *Agent) *outcome {
	spent := m.turn.spent
	return cmp.Or(agent.Turn.exceeded("turn", spent, Spending{}), agent.Session.exceeded("session", m.spent.add(spent), m.renewed))
}

// overBudget stops the turn, and says so, if it may not call the model again.
func (m *Machine) overBudget(agent *Agent) bool {
	o := m.exhausted(agent)
	if o != nil {
		m.stop(*o)
	}
	return o != nil
}

// Deadline returns when the machine needs a [Tick], in Unix milliseconds, or zero.
func (m *Machine) Deadline() int64 {
	deadline, _, _ := m.deadline()
	return deadline
}

func (m *Machine) deadline() (at int64, scope string, limit time.Duration) {
	t := m.turn
	if t == nil || t.stopping != nil || t.parked() {
		return 0, "", 0
	}
	agent, err := m.catalog.agent(m.settings.Agent)
	if err != nil || agent.Turn.Time == 0 && agent.Session.Time == 0 {
		return 0, "", 0
	}
	left := int64(math.MaxInt64)
	if agent.Turn.Time > 0 {
		left, scope, limit = agent.Turn.Time.Milliseconds(), "turn", agent.Turn.Time
	}
	if rest := agent.Session.Time.Milliseconds() - m.spent.Millis + m.renewed.Millis; agent.Session.Time > 0 && rest < left {
		left, scope, limit = rest, "session", agent.Session.Time
	}
	return t.clock + left - t.spent.Millis, scope, limit
}

// overdue stops a turn that is out of time and has yet to be answered, and says so.
func (m *Machine) overdue() bool {
	at, scope, limit := m.deadline()
	if t := m.turn; at == 0 || m.now < at || t.answer != 0 && !t.unread && !t.open() {
		return false
	}
	m.stop(outcome{messages.StopTimeLimit, messages.ErrBudget.Errorf("the %s reached its time limit of %v", scope, limit)})
	return true
}
