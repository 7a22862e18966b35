package turn

import (
	"time"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/messages"
)

// This file removes what is stored: a whole session, and uploads that no message took.

// uploadLife is how long after a session's latest upload those that no message has taken are kept, at least.
const uploadLife = 24 * time.Hour

// LatestSweep is how far ahead a sweep is planned. The extra hour lets a burst of uploads make one entry.
const LatestSweep = uploadLife + time.Hour

// Delete erases even a session that has no log, and so is not found, because files may have been attached to it.
func (m handler) Delete(_ ledger.Command, deletion messages.Delete) *messages.Error {
	erasure := m.state.Erasure
	switch {
	case m.ledger.Log().Len() == 0:
		m.erase()
		return m.notFound()
	case deletion.Descendants && !m.catalog.CanWake:
		return messages.ErrUnsupported.Errorf("deleting descendants needs a store with an index, such as filestore or pgstore")
	case erasure == nil && !deletion.Force && m.hasWork():
		return messages.ErrConflict.Errorf("a turn is running in session %q or in a subagent of it: wait for it, cancel it, or delete by force", m.session)
	case erasure == nil && !deletion.Force && len(m.state.Debts) > 0 && !m.catalog.Bills:
		return messages.ErrConflict.Errorf("session %q has usage to bill, and this node takes no bills: use one that does, or delete by force", m.session)
	case erasure == nil && m.catalog.Bills && m.state.Billing.RetryAt != 0:
		m.ledger.EndBillingPause() // so that the deletion does not sit out a long pause
		m.ledger.Erase(ledger.Erasure{Descendants: deletion.Descendants})
	case erasure == nil && !deletion.Descendants && m.isQuiet():
		m.erase() // with no entry, so that a full disk can be cleared
	case erasure == nil || (deletion.Descendants && !erasure.Descendants):
		m.ledger.Erase(ledger.Erasure{Descendants: deletion.Descendants})
	}
	return nil
}

func (m handler) Expire(_ ledger.Command, expire ledger.Expire) *messages.Error {
	if m.isQuiet() && len(m.state.Timers) == 0 && len(m.state.Debts) == 0 && m.state.Active < expire.Since {
		m.erase()
	}
	return nil
}

func (m *Machine) hasWork() bool { return !m.state.Idle() || len(m.state.Children) > 0 }

// isQuiet reports whether the session has no work, and nobody waits to hear from it.
func (m *Machine) isQuiet() bool {
	return !m.hasWork() && len(m.state.Outbox) == 0 && !m.awaitsBills()
}

// isClosing reports whether the session is to stop all that it does, and take up nothing more.
func (m *Machine) isClosing() bool {
	task := &m.state.Task
	return m.state.Erasure != nil || (task.IsAbandoned && task.IsOpen())
}

func (m *Machine) stopEverything() {
	for _, entry := range m.state.Pending() {
		m.ledger.Withdraw(entry)
	}
	if m.state.Turn != nil {
		m.cancel()
	}
	for _, child := range m.state.Children {
		m.abandon(child.Session, subagentCancelled)
	}
}

// continueErasure deletes the descendants before the session, by which a deletion that was cut off finds them again.
func (m *Machine) continueErasure() {
	switch erasure := m.state.Erasure; {
	case erasure == nil || !m.isQuiet() || m.draining || m.erased || m.upkeep != 0:
	case erasure.Descendants && !m.descendantsErased:
		m.upkeep = m.newWork()
		m.emit(EraseDescendants{Work: m.upkeep, Names: ledger.AncestorNames(m.session, m.ledger.Log()), Ancestors: m.state.Ancestors})
	default:
		m.erase()
	}
}

func (m *Machine) erase() {
	m.erased = true
	m.emit(Erase{Unbilled: m.billsFor(m.state.Debts)})
}

func (m handler) Upload(_ ledger.Command, upload ledger.Upload) *messages.Error {
	if m.ledger.Log().Len() == 0 && !upload.IsStored {
		return nil // the file may yet be refused, and must then leave no session behind
	}
	if m.state.SweepAt < m.deadlineIn(uploadLife) {
		m.ledger.PlanSweep(m.deadlineIn(LatestSweep))
	}
	return nil
}

// sweepUploads waits until the session is idle, when no tool is storing blobs that no entry names yet.
func (m *Machine) sweepUploads() {
	if !m.isDue(m.state.SweepAt) || !m.state.Idle() || m.state.Erasure != nil || m.draining || m.erased {
		return
	}
	if ledger.HoldsOnlyUploads(m.ledger.Log()) {
		m.erase()
		return
	}
	named, err := ledger.NamedBlobs(m.ledger.Log())
	m.ledger.Check(err)
	m.ledger.PlanSweep(0)
	m.sweeps = true
	m.emit(SweepBlobs{Keep: named})
}

func (SweepFailed) applyTo(m *Machine) {
	if m.state.SweepAt == 0 {
		m.ledger.PlanSweep(m.deadlineIn(time.Hour))
	}
}

func (done DescendantsErased) applyTo(m *Machine) {
	if m.upkeep == done.Work {
		m.upkeep, m.descendantsErased = 0, true
	}
}
