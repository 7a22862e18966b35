package ledger

import (
	"slices"
	"time"

	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// This file has the usage that the host's billing has yet to take. Like the outbox, it is handed over until that is acknowledged.

// Owing is the content of an Owed entry: what one model call of the session's own has used.
type Owing struct {
	Usage messages.Usage  `cbor:"1,keyasint"`
	Model messages.Origin `cbor:"2,keyasint"`
	Agent string          `cbor:"3,keyasint,omitempty"`
}

// UsedSince returns what a total has gained since it was smaller.
func UsedSince(before, now messages.Usage) messages.Usage {
	return messages.Usage{
		Input: now.Input - before.Input, Output: now.Output - before.Output,
		CacheRead: now.CacheRead - before.CacheRead, CacheWrite: now.CacheWrite - before.CacheWrite,
		Reasoning: now.Reasoning - before.Reasoning, Cost: now.Cost - before.Cost, Searches: now.Searches - before.Searches,
	}
}

// Debt is an Owed entry that has not been billed, with the labels that the session had then.
type Debt struct {
	Entry  arena.ID
	Labels map[string]string
}

// Billing is the content of a Billed entry, whose Ref is the last Owed entry that the host has taken.
type Billing struct {
	// Failures counts the tries in a row that have failed, and RetryAt is the time of the next, in Unix milliseconds.
	Failures int   `cbor:"1,keyasint,omitempty"`
	RetryAt  int64 `cbor:"2,keyasint,omitempty"`
}

// Bill is a debt as the host is given it.
type Bill struct {
	Owing
	Debt
	// ID is the same at every delivery, and for no other debt of any session.
	ID   string
	Time time.Time
}

// Owe records usage that is to be billed.
func (l *Ledger) Owe(owing Owing) { put(l, arena.Kind{Type: arena.Owed}, owing) }

// Billed records that the host has taken the debts up to an entry, which may be zero, and what is to become of the rest.
func (l *Ledger) Billed(upTo arena.ID, rest Billing) {
	put(l, arena.Kind{Type: arena.Billed, Ref: upTo}, rest)
}

// BillFor returns the bill for a debt.
func (l *Ledger) BillFor(debt Debt) Bill {
	owing, err := arena.Decode[Owing](l.Log(), debt.Entry)
	l.Check(err)
	r := l.Log().At(debt.Entry)
	return Bill{Owing: owing, Debt: debt, ID: l.keyOf(r, 0), Time: TimeOf(r.Time)}
}

func keepDebt(s *State, _ arena.View, r arena.Record) error {
	s.Debts = append(s.Debts, Debt{Entry: r.ID, Labels: s.Description.Labels})
	return nil
}

func keepBilling(s *State, log arena.View, r arena.Record) (err error) {
	s.Debts = slices.DeleteFunc(s.Debts, func(debt Debt) bool { return debt.Entry <= r.Ref })
	s.Billing = Billing{}
	if len(s.Debts) > 0 {
		s.Billing, err = arena.Decode[Billing](log, r.ID)
	}
	return err
}

func (o Owing) describe() string {
	return o.Model.Provider + "/" + o.Model.Model + " " + describeUsage(o.Usage)
}

func billedDetail(log arena.View, r arena.Record) (string, error) {
	rest, err := arena.Decode[Billing](log, r.ID)
	var w words
	w.addIf(r.Ref != 0, "up-to=#%d", r.Ref)
	w.addTime("retry", rest.RetryAt)
	return w.String(), err
}
