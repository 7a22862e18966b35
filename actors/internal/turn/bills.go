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
	// enoughDoublings takes the first pause past the longest.
	enoughDoublings = 12
)

// billing is a [SendBills] in flight, with the entries of its first and last debt.
type billing struct {
	work        Work
	first, last arena.ID
}

func (used ModelUsed) applyTo(m *Machine) { m.owe(ledger.Owing(used)) }

func (m *Machine) owe(owing ledger.Owing) {
	// A call that reports after its session was deleted must not create another.
	if m.catalog.Bills && owing.Usage != (messages.Usage{}) && m.ledger.Log().Len() > 0 {
		m.ledger.Owe(owing)
	}
}

// sendBills also runs in a node that is stopping, which then leaves nothing unbilled. A debt that was refused holds up no other.
func (m *Machine) sendBills() {
	if m.isDue(m.state.Billing.RetryAt) {
		m.ledger.EndBillingPause()
	}
	due := m.state.DueDebts()
	if len(due) == 0 || m.billing.work != 0 {
		return
	}
	if !m.catalog.Bills {
		m.leaveForAnotherNode()
		return
	}
	due = due[:min(len(due), maxBillsAtOnce)]
	m.billing = billing{work: m.newWork(), first: due[0].Entry, last: due[len(due)-1].Entry}
	m.emit(SendBills{Work: m.billing.work, Root: m.root(), Bills: m.billsFor(due)})
}

func (m *Machine) billsFor(debts []ledger.Debt) (bills []ledger.Bill) {
	for _, debt := range debts {
		bills = append(bills, m.ledger.BillFor(debt))
	}
	return bills
}

// leaveForAnotherNode treats all debts as refused, so that a node that takes bills is woken for them.
func (m *Machine) leaveForAnotherNode() {
	var entries []arena.ID
	for _, debt := range m.state.Debts {
		entries = append(entries, debt.Entry)
	}
	m.recordBills(entries[0], entries[len(entries)-1], entries)
}

func (done BillsTaken) applyTo(m *Machine) {
	if sent := m.billing; sent.work == done.Work {
		m.billing = billing{}
		m.recordBills(sent.first, sent.last, done.Refused)
	}
}

func (m *Machine) recordBills(first, last arena.ID, refused []arena.ID) {
	rest := m.state.Billing
	switch {
	case rest.RetryAt != 0: // the pause for earlier debts serves for these too
	case len(refused) == 0:
		rest = ledger.Billing{}
	default:
		pause := min(firstBillPause<<min(rest.Failures, enoughDoublings), longestBillPause)
		rest = ledger.Billing{Failures: rest.Failures + 1, RetryAt: m.deadlineIn(pause)}
	}
	m.ledger.Billed(first, last, refused, rest)
}

// awaitsBills reports whether a deletion has to wait for the host's billing. Only the host can write a charge off, by taking it.
func (m *Machine) awaitsBills() bool { return m.catalog.Bills && len(m.state.Debts) > 0 }
