package turn

import (
	"slices"
	"strings"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/messages"
)

// handler has one method for each kind of command, each in the file of its subject.
type handler struct{ *Machine }

// delayedAnswer is an answer that waits until its sender can see what the command has led to.
type delayedAnswer struct {
	Answer
	forStop, forParent, forErasure bool
}

func (c *Command) applyTo(m *Machine) {
	m.keepAppointments() // a deadline that has passed stands, even if its tick is late
	if m.mustWait(c) {
		m.postpone(c)
		return
	}
	answer := delayedAnswer{Answer: Answer{Token: c.Token}}
	answer.Receipt, answer.Refusal = m.receive(c.Command)
	if answer.Refusal == errUnguarded {
		m.emit(m.sendBack(c))
		return
	}

	_, deletes := c.Body.(messages.Delete)
	_, relays := c.Body.(ledger.Relay)
	// Whoever cancels a request may count on the turn having ended, and whoever
	// answers a subagent's call through its root, on the root no longer showing it.
	answer.forStop = m.request != nil && m.state.Turn.Stopping != nil
	answer.forParent = answer.Refusal == nil && (relays || c.Via != "")
	answer.forErasure = answer.Refusal == nil && deletes && !m.erased
	if answer.forStop || answer.forParent || answer.forErasure {
		m.delayed = append(m.delayed, answer)
		return
	}
	m.emit(answer.Answer)
}

func (m *Machine) releaseAnswers() {
	if m.question != nil {
		return // the step is not over
	}
	stillDelayed := m.delayed[:0]
	for _, answer := range m.delayed {
		isStopping := m.request != nil && m.request.aborted
		if (answer.forStop && isStopping) || (answer.forParent && m.owesParentALetter()) || (answer.forErasure && !m.erased) {
			stillDelayed = append(stillDelayed, answer)
		} else {
			m.emit(answer.Answer)
		}
	}
	m.delayed = stillDelayed
}

// receive carries a command out, unless the log shows that it has been.
func (m *Machine) receive(c ledger.Command) (messages.Receipt, *messages.Error) {
	kind, refusal := ledger.KindOf(c.Body)
	if refusal != nil {
		return messages.Receipt{}, refusal
	}
	if c.Via != "" && c.Via != m.state.Root && !slices.Contains(m.state.Task.Lineage.Path, c.Via) {
		return messages.Receipt{}, messages.ErrConflict.Errorf("session %q has no such call", c.Via)
	}
	if kind.Has(ledger.Unrecorded) {
		return messages.Receipt{}, m.carryOut(kind, c)
	}
	entry, digest := m.ledger.Find(c.ID)
	receipt := messages.Receipt{ID: c.ID, Duplicate: entry != 0}
	if receipt.Duplicate {
		refusal = m.repeat(c, digest)
	} else {
		refusal = m.carryOut(kind, c)
		entry, _ = m.ledger.Find(c.ID)
	}
	if refusal != nil {
		return messages.Receipt{}, refusal
	}
	if entry != 0 {
		receipt.Cursor = ledger.PositionAt(m.ledger.Log(), entry-1).Cursor()
	}
	return receipt, nil
}

// repeat takes a command whose id the log already has.
func (m *Machine) repeat(c ledger.Command, stored ledger.Digest) *messages.Error {
	if stored.Contradicts(c.Digest) {
		return messages.ErrConflict.Errorf("the id %q was already used for another command: give each its own", c.ID)
	}
	m.reassign(c.Body) // an Abandon shares its id with the Delegate that it stops
	return nil
}

func (m *Machine) carryOut(kind *ledger.CommandKind, c ledger.Command) *messages.Error {
	exists := m.ledger.Log().Len() > 0
	switch {
	case kind.Has(ledger.Drives) && c.FromOutside && m.state.Root != "":
		return ledger.RefuseOutsider(m.session)
	case kind.Has(ledger.NeedsSession) && !exists:
		return m.notFound()
	case kind.Has(ledger.Drives|ledger.NeedsNewSession) && c.FromOutside && !exists && !isAddressable(m.session):
		return messages.ErrInvalid.Errorf(`a new session's id cannot be blank, "." or "..", which a browser cannot show or put in a path`)
	case m.state.Erasure != nil && !kind.Has(ledger.WhileErasing):
		return beingDeleted(m.session)
	case c.Problem != nil:
		return c.Problem
	case kind.Has(ledger.NeedsNewSession) && exists:
		return m.alreadyExists()
	case kind.Has(ledger.NeedsIdle) && !m.state.Idle():
		return messages.ErrConflict.Errorf("a turn is running in session %q: wait for it, or cancel it", m.session)
	}
	if refusal := m.checkGuarded(kind, c); refusal != nil {
		return refusal
	}
	return kind.Handle(handler{m}, c)
}

func isAddressable(session string) bool {
	return strings.TrimSpace(session) != "" && session != "." && session != ".."
}

func beingDeleted(session string) *messages.Error {
	return messages.ErrConflict.Errorf("session %q is being deleted", session)
}

func (m *Machine) alreadyExists() *messages.Error {
	return messages.ErrConflict.Errorf("session %q already exists", m.session)
}

func (m *Machine) notFound() *messages.Error {
	return messages.ErrNotFound.Errorf("there is no session %q", m.session)
}

// checkRoom refuses what would take the log past its limit.
func (m *Machine) checkRoom(size int) *messages.Error {
	if m.ledger.Log().Size()+size > m.catalog.MaxLogSize {
		return messages.ErrTooLarge.Errorf("the session's log would pass its limit of %d bytes", m.catalog.MaxLogSize)
	}
	return nil
}

func checkText(what, text string) *messages.Error {
	if len(text) > messages.MaxTextSize {
		return messages.ErrTooLarge.Errorf("%s has %d bytes, over the limit of %d", what, len(text), messages.MaxTextSize)
	}
	return nil
}

// Wake has done its job by loading the session.
func (handler) Wake(ledger.Command, ledger.Wake) *messages.Error { return nil }
