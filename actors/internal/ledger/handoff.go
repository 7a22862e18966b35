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

// followHandoffs is for a move from one row of a log to another. It undoes the hand-offs that are left behind, and
// makes those that are reached again. It passes over one whose agent the host has replaced since.
func (l *Ledger) followHandoffs(log arena.View, from, to arena.ID) {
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
		if choice.Agent == h.To.Agent {
			choice = h.From
		}
	}
	for _, h := range slices.Backward(reached) {
		if choice.Agent == h.From.Agent {
			choice = h.To
		}
	}
	if choice != l.state.Choice {
		l.Configure(choice, false)
	}
}

func (l *Ledger) appendHandoff(list []handoff, log arena.View, row arena.ID) []handoff {
	if log.At(row).Type != arena.Tool {
		return list
	}
	extras, err := arena.Decode[resultExtras](log, row)
	l.Check(err)
	if extras.Handoff == nil {
		return list
	}
	return append(list, *extras.Handoff)
}
