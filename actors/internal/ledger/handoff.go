package ledger

import (
	"slices"

	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// A hand-off belongs to the branch. It is kept in its call's result, so that forks have it too.

type handoff struct {
	From Choice `cbor:"1,keyasint"`
	To   Choice `cbor:"2,keyasint"`
}

// resultExtras are the keys that the log adds to a Tool row.
type resultExtras struct {
	Handoff *handoff `cbor:"21,keyasint,omitempty"`
}

type storedResult struct {
	messages.Tool
	resultExtras
}

// HandOff adds the result of a call of the last reply, and makes the choice that the call asks for.
func (l *Ledger) HandOff(ordinal int, row messages.Tool, to Choice) {
	row.Header, row.CallID = l.newHeader(), l.state.Turn.Calls[ordinal].ID
	extras := resultExtras{Handoff: &handoff{From: l.state.Choice, To: to}}
	put(l, kindOf(row, l.aboutCall(arena.Tool, ordinal)), storedResult{row, extras})
	l.Configure(to, false)
}

// ChoiceAfterMove is for a move from one row of a log to another. It returns the choice
// without the hand-offs that are left behind, and with those that are reached again.
func (l *Ledger) ChoiceAfterMove(log arena.View, from, to arena.ID) Choice {
	var left, reached []handoff // newest first
	for from != to {
		if from > to {
			left, from = l.appendHandoff(left, log, from), log.At(from).Parent
		} else {
			reached, to = l.appendHandoff(reached, log, to), log.At(to).Parent
		}
	}
	choice := l.state.Choice
	for _, h := range left {
		choice = handoff{From: h.To, To: h.From}.applyTo(choice)
	}
	for _, h := range slices.Backward(reached) {
		choice = h.applyTo(choice)
	}
	return choice
}

// applyTo leaves an agent or a model that the host has chosen since.
func (h handoff) applyTo(choice Choice) Choice {
	if choice.Agent != h.From.Agent {
		return choice
	}
	if choice.Model != h.From.Model {
		h.To.Model = choice.Model
	}
	return h.To
}

func (l *Ledger) appendHandoff(list []handoff, log arena.View, row arena.ID) []handoff {
	h, err := handoffAt(log, row)
	l.Check(err)
	if h == nil {
		return list
	}
	return append(list, *h)
}

// handoffAt returns nil for an entry that is not the result of a hand-off.
func handoffAt(log arena.View, entry arena.ID) (*handoff, error) {
	if log.At(entry).Type != arena.Tool {
		return nil, nil
	}
	extras, err := arena.Decode[resultExtras](log, entry)
	return extras.Handoff, err
}

// Handoffs has the choice that each hand-off of a log made, by the row of its result.
type Handoffs map[arena.ID]Choice

// HandoffsIn returns those of every branch.
func HandoffsIn(log arena.View) (Handoffs, error) {
	found := Handoffs{}
	for r := range log.After(0) {
		h, err := handoffAt(log, r.ID)
		if err != nil {
			return nil, err
		}
		if h != nil {
			found[r.ID] = h.To
		}
	}
	return found, nil
}

// Before returns the choice of the newest hand-off on the way to a row, if there is one.
func (h Handoffs) Before(log arena.View, row arena.ID) (choice Choice, found bool) {
	for ; row != 0 && len(h) > 0 && !found; row = log.At(row).Parent {
		choice, found = h[row]
	}
	return choice, found
}
