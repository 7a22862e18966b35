package turn

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"unicode/utf8"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/messages"
)

// This file changes the host's state. One tool at a time is lent it, from its first change
// to its result. So each change is made to the latest state, and runs only once.

type lender struct {
	borrower Work
	waiting  []Work
}

func (want WantValue) applyTo(m *Machine) {
	if slices.ContainsFunc(m.runs, func(running run) bool { return running.work == want.Work }) {
		m.lender.waiting = append(m.lender.waiting, want.Work)
	}
}

func (m *Machine) lendValue() {
	if l := &m.lender; l.borrower == 0 && len(l.waiting) > 0 {
		l.borrower, l.waiting = l.waiting[0], l.waiting[1:]
		m.emit(LendValue{Work: l.borrower, Value: ledger.ValueOf(m.ledger.Log(), m.state.Value)})
	}
}

// forget is for a run that has ended.
func (l *lender) forget(work Work) {
	if l.borrower == work {
		l.borrower = 0
	}
	l.waiting = slices.DeleteFunc(l.waiting, func(waiter Work) bool { return waiter == work })
}

func (m handler) SetState(c ledger.Command, set messages.SetState) *messages.Error {
	if refusal := cmp.Or(CheckValue(set.Value), m.checkRoom(len(set.Value))); refusal != nil {
		return refusal
	}
	if set.IfVersion != nil && *set.IfVersion != uint32(m.state.Value) {
		return messages.ErrConflict.Errorf("the state has changed: its version is %d, not %d", m.state.Value, *set.IfVersion)
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, set.Value) // it has been checked
	m.ledger.Receipt(c)
	m.ledger.SetValue(compact.String())
	return nil
}

// CheckValue refuses what cannot be a session's state.
func CheckValue(value json.RawMessage) *messages.Error {
	switch {
	case len(value) > messages.MaxStateSize:
		return messages.ErrTooLarge.Errorf("the state has %d bytes, over the limit of %d", len(value), messages.MaxStateSize)
	case !utf8.Valid(value) || !isObject(value):
		return messages.ErrInvalid.Errorf("the state is not a JSON object")
	}
	return nil
}
