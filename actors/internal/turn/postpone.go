package turn

import (
	"slices"

	"github.com/quire/quire/messages"
)

// This file holds back the commands that cannot be judged until some work has ended. They are not yet acknowledged, so a crash may lose them.

const maxPostponed = 1024

// mustWait reports whether a command needs the turn's tools, or the state that a tool has been lent.
func (m *Machine) mustWait(c *Command) bool {
	switch body := c.Body.(type) {
	case messages.Decide:
		return body.Allow && m.unprepared() != nil
	case messages.Resolve:
		return m.unprepared() != nil
	case messages.SetState:
		return m.lender.borrower != 0
	}
	return false
}

func (m *Machine) postpone(c *Command) {
	if len(m.postponed) >= maxPostponed {
		m.emit(Answer{Token: c.Token, Refusal: messages.ErrFull.Errorf("session %q already has %d commands waiting", m.session, maxPostponed)})
		return
	}
	m.postponed = append(m.postponed, c)
}

// takePostponed carries out the oldest command that need wait no longer, and reports whether there was one.
func (m *Machine) takePostponed() bool {
	at := slices.IndexFunc(m.postponed, func(c *Command) bool { return !m.mustWait(c) })
	if at < 0 {
		if agent := m.unprepared(); agent != nil && len(m.postponed) > 0 {
			m.prepare(agent)
		}
		return false
	}
	c := m.postponed[at]
	m.postponed = slices.Delete(m.postponed, at, at+1)
	c.applyTo(m)
	return true
}

func (m *Machine) refusePostponed(refusal *messages.Error) {
	for _, c := range m.postponed {
		m.emit(Answer{Token: c.Token, Refusal: refusal})
	}
	m.postponed = nil
}
