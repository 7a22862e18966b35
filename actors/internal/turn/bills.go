package turn

import (
	"time"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// This file hands each model call's usage to the host. A subagent bills its own, so its parent does not.

const (
	maxBillsAtOnce = 100
	// The pause after a bill that failed doubles between these two. The session may be unloaded meanwhile.
	firstBillPause, longestBillPause = time.Second, time.Hour
)

// billing is a [SendBills] in flight.
type billing struct {
	work  Work
	count int
}

func (used ModelUsed) applyTo(m *Machine) { m.owe(ledger.Owing(used)) }

func (m *Machine) owe(owing ledger.Owing) {
	// A call that reports after its session was deleted must not create another.
	if m.catalog.Bills && owing.Usage != (messages.Usage{}) && m.ledger.Log().Len() > 0 {
		m.ledger.Owe(owing)
	}
}

// sendBills also runs in a node that is stopping, which then leaves nothing unbilled.
func (m *Machine) sendBills() {
	debts := m.state.Debts
	if len(debts) == 0 || m.billing.work != 0 || m.state.Billing.RetryAt > m.ledger.Now() {
		return
	}
	if !m.catalog.Bills {
		m.billLater(0) // on a node that takes bills
		return
	}
	if failed := m.state.Billing; failed.RetryAt != 0 {
		m.ledger.Billed(0, ledger.Billing{Failures: failed.Failures}) // the pause is over
	}
	send := SendBills{Work: m.newWork(), Root: m.root()}
	for _, debt := range debts[:min(len(debts), maxBillsAtOnce)] {
		send.Bills = append(send.Bills, m.ledger.BillFor(debt))
	}
	m.billing = billing{work: send.Work, count: len(send.Bills)}
	m.emit(send)
}

func (done BillsTaken) applyTo(m *Machine) {
	sent := m.billing
	if sent.work != done.Work {
		return
	}
	m.billing = billing{}
	var upTo arena.ID
	if done.Count > 0 {
		upTo = m.state.Debts[done.Count-1].Entry
	}
	if done.Count < sent.count {
		m.billLater(upTo)
	} else {
		m.ledger.Billed(upTo, ledger.Billing{})
	}
}

func (m *Machine) billLater(takenUpTo arena.ID) {
	const enoughDoublings = 12
	failures := m.state.Billing.Failures
	pause := min(firstBillPause<<min(failures, enoughDoublings), longestBillPause)
	m.ledger.Billed(takenUpTo, ledger.Billing{Failures: failures + 1, RetryAt: m.deadlineIn(pause)})
}
