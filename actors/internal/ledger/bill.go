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
	// IsRefused says that the host has failed to take it, so it waits for [Billing].RetryAt.
	IsRefused bool
}

// Billing says when the debts that were refused are sent again.
type Billing struct {
	// Failures counts the tries in a row that have failed, and RetryAt is the time of the next, in Unix milliseconds.
	Failures int   `cbor:"1,keyasint,omitempty"`
	RetryAt  int64 `cbor:"2,keyasint,omitempty"`
}

// billed is the content of a Billed entry. The host was sent the debts from From to the entry's Ref, and took all but Refused.
type billed struct {
	Billing
	// From is zero for the oldest debt.
	From    arena.ID   `cbor:"3,keyasint,omitempty"`
	Refused []arena.ID `cbor:"4,keyasint,omitempty"`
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

// Billed records that the host has taken a run of debts, but for those that it refused.
func (l *Ledger) Billed(first, last arena.ID, refused []arena.ID, rest Billing) {
	if first == l.state.Debts[0].Entry {
		first = 0
	}
	put(l, arena.Kind{Type: arena.Billed, Ref: last}, billed{Billing: rest, From: first, Refused: refused})
}

// EndBillingPause makes the debts that were refused due again.
func (l *Ledger) EndBillingPause() {
	put(l, arena.Kind{Type: arena.Billed}, Billing{Failures: l.state.Billing.Failures})
}

// DueDebts returns the oldest run of debts that wait for no pause.
func (s *State) DueDebts() []Debt {
	start := 0
	for start < len(s.Debts) && s.Debts[start].IsRefused {
		start++
	}
	end := start
	for end < len(s.Debts) && !s.Debts[end].IsRefused {
		end++
	}
	return s.Debts[start:end]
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

func keepBilling(s *State, log arena.View, r arena.Record) error {
	const emptyMap = 1 // the size of the usual entry, which a replay need not decode
	var content billed
	if len(log.Content(r.ID)) > emptyMap {
		decoded, err := arena.Decode[billed](log, r.ID)
		if err != nil {
			return err
		}
		content = decoded
	}
	left := s.Debts[:0]
	for _, debt := range s.Debts {
		wasSent := content.From <= debt.Entry && debt.Entry <= r.Ref
		if wasSent && !slices.Contains(content.Refused, debt.Entry) {
			continue
		}
		debt.IsRefused = (debt.IsRefused || wasSent) && content.RetryAt != 0
		left = append(left, debt)
	}
	s.Debts, s.Billing = left, content.Billing
	if len(left) == 0 {
		s.Billing = Billing{}
	}
	return nil
}

func (o Owing) describe() string {
	return o.Model.Provider + "/" + o.Model.Model + " " + describeUsage(o.Usage)
}

func billedDetail(log arena.View, r arena.Record) (string, error) {
	rest, err := arena.Decode[billed](log, r.ID)
	var w words
	w.addIf(rest.From != 0, "from=#%d", rest.From)
	w.addIf(r.Ref != 0, "up-to=#%d", r.Ref)
	w.addIf(len(rest.Refused) > 0, "refused=%d", rest.Refused)
	w.addTime("retry", rest.RetryAt)
	return w.String(), err
}
