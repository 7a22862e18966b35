package ledger

import (
	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// entryKind is all that this package knows about one type of entry. A nil function has nothing to do.
type entryKind struct {
	name string
	// isCommand says that the content is a [Request], and Ref the hash of its id.
	isCommand bool
	// isRewritten says that each entry replaces the last whole. isUpkeep says that it does not count as activity.
	isRewritten, isUpkeep bool
	// keep makes the changes that outlast a turn. A replay calls it for every entry, so it should decode little.
	keep change
	// apply makes the changes that the turn's End sums up. A replay calls it only from the last End on.
	apply change
	// event returns what subscribers are told.
	event func(log arena.View, r arena.Record) (messages.Event, error)
	// detail returns what [Describe] says after the name.
	detail func(log arena.View, r arena.Record) (string, error)
}

// change is what an entry does to the state.
type change func(s *State, log arena.View, r arena.Record) error

// entryKinds is the one table of entry types. A test holds it to those that the arena knows.
var entryKinds = [128]entryKind{
	arena.System:    {name: "system", event: rowEvent, detail: rowDetail},
	arena.User:      {name: "user", apply: inTurn(applyInput), event: rowEvent, detail: rowDetail},
	arena.Assistant: {name: "assistant", apply: inTurn(applyReply), event: rowEvent, detail: rowDetail},
	arena.Tool:      {name: "tool", apply: toCall(applyResult), event: rowEvent, detail: rowDetail},
	arena.Compact:   {name: "compact", apply: inTurn(applySummary), event: rowEvent, detail: rowDetail},
	arena.Fold:      {name: "fold", event: rowEvent, detail: rowDetail},

	arena.Select:  {name: "select", keep: keepSelect, event: plainEvent(messages.EventChanged), detail: refDetail},
	arena.Pin:     {name: "pin", event: plainEvent(messages.EventChanged), detail: refDetail},
	arena.Edit:    {name: "edit", event: plainEvent(messages.EventChanged), detail: editDetail},
	arena.Drop:    {name: "drop", event: plainEvent(messages.EventChanged), detail: refDetail},
	arena.Rebind:  {name: "rebind"},
	arena.Omitted: {name: "omitted"},
	arena.Value:   {name: "value", keep: keepValue, event: valueEvent, detail: detailOf(value.describe)},

	arena.Born:       {name: "born"},
	arena.Forked:     {name: "forked", keep: keepFork, detail: detailOf(forked.describe)},
	arena.Configured: {name: "configured", keep: keepChoice, detail: detailOf(configured.describe)},
	arena.Settings:   {name: "settings", isRewritten: true, keep: keepSettings, detail: detailOf(Settings.describe)},
	arena.Learned:    {name: "learned", isRewritten: true, keep: keepLessons, detail: detailOf(Lessons.describe)},
	arena.LeftOut:    {name: "left_out", keep: keepOmission, event: omissionEvent, detail: detailOf(describeOmission)},
	arena.Declared:   {name: "declared", keep: keepDeclared, detail: declaredDetail},
	arena.Renewed:    {name: "renewed", keep: keepRenewal, detail: detailOf(Spending.describe)},
	arena.Subtask:    {name: "subtask", keep: keepSubtask, detail: subtaskDetail},

	arena.Receipt:   {name: "receipt", isCommand: true, detail: detailOf(Request.describe)},
	arena.Begin:     {name: "begin", isCommand: true, keep: keepLineage, apply: applyBegin, event: beginEvent, detail: detailOf(Request.describe)},
	arena.Queued:    {name: "queued", isCommand: true, keep: keepQueued, event: queuedEvent, detail: detailOf(Request.describe)},
	arena.Taken:     {name: "taken", keep: keepTaken, apply: applyTaken, event: takenEvent, detail: refDetail},
	arena.Timed:     {name: "timed", isCommand: true, keep: keepTimer, event: timedEvent, detail: detailOf(Request.describe)},
	arena.Fired:     {name: "fired", keep: keepFiring, event: firedEvent, detail: firedDetail},
	arena.Withdrawn: {name: "withdrawn", keep: keepWithdrawal, apply: applyWithdrawal, event: withdrawnEvent, detail: refDetail},

	arena.Asked:    {name: "asked", apply: toCall(applyAsked), event: waitEvent, detail: callDetail},
	arena.Waits:    {name: "waits", apply: toCall(applyWait), event: waitEvent, detail: callDetail},
	arena.Resolved: {name: "resolved", apply: toCall(applyEarlyResult), detail: callDetail},
	arena.Decided:  {name: "decided", apply: toCall(applyDecision), event: decidedEvent, detail: callDetail},
	arena.Intent:   {name: "intent", apply: toCall(applyIntent), event: intentEvent, detail: callDetail},

	arena.Posted:    {name: "posted", keep: keepLetter, detail: letterDetail},
	arena.Delivered: {name: "delivered", isUpkeep: true, keep: keepDelivery, detail: refDetail},
	arena.Assigned:  {name: "assigned", isRewritten: true, keep: keepAssignment, detail: detailOf(Assignment.describe)},
	arena.Reserved:  {name: "reserved", isCommand: true, keep: keepReservation, detail: detailOf(Request.describe)},
	arena.Spawned:   {name: "spawned", keep: keepSpawn, detail: detailOf(Spawn.describe)},
	arena.Charged:   {name: "charged", keep: keepCharge, detail: detailOf(Charge.describe)},
	arena.Relayed:   {name: "relayed", keep: keepRelay, event: relayedEvent, detail: detailOf(relayed.describe)},
	arena.Returned:  {name: "returned", keep: keepReturn, detail: detailOf(returned.describe)},

	arena.Described: {name: "described", isRewritten: true, keep: keepDescription, event: plainEvent(messages.EventDescribed), detail: detailOf(Description.describe)},
	arena.Uploading: {name: "uploading", isUpkeep: true, keep: keepSweep, detail: detailOf(uploading.describe)},
	arena.Erasing:   {name: "erasing", keep: keepErasure, detail: detailOf(Erasure.describe)},

	arena.Owed:   {name: "owed", isUpkeep: true, keep: keepDebt, detail: detailOf(Owing.describe)},
	arena.Billed: {name: "billed", isUpkeep: true, keep: keepBilling, detail: billedDetail},

	arena.Spent:    {name: "spent", apply: applySpent, detail: detailOf(describeUsage)},
	arena.Tried:    {name: "tried", apply: inTurn(applyRemedies), detail: detailOf(Remedies.describe)},
	arena.Held:     {name: "held", isUpkeep: true, apply: applyHold, event: heldEvent, detail: detailOf(describeError)},
	arena.Resumed:  {name: "resumed", apply: applyResume, event: plainEvent(messages.EventResumed)},
	arena.Stopping: {name: "stopping", apply: inTurn(applyStop), detail: detailOf(Outcome.describe)},
	arena.End:      {name: "end", apply: applyEnd, event: endEvent, detail: endDetail},
}

// Name returns the name of a type of entry. That of a row is its kind in JSON.
func Name(t arena.Type) string { return entryKinds[t].name }

// inTurn passes over an entry outside a turn, such as an imported row.
func inTurn(apply change) change {
	return func(s *State, log arena.View, r arena.Record) error {
		if s.Turn == nil {
			return nil
		}
		return apply(s, log, r)
	}
}

// toCall finds the call that an entry is about, by its Ref and Ordinal.
func toCall(apply func(t *Turn, call *Call, log arena.View, r arena.Record) error) change {
	return inTurn(func(s *State, log arena.View, r arena.Record) error {
		t := s.Turn
		if r.Ref != t.Answer || int(r.Ordinal) >= len(t.Calls) {
			return messages.ErrDamaged.Errorf("entry %d is about a call that the turn does not have", r.ID)
		}
		return apply(t, &t.Calls[r.Ordinal], log, r)
	})
}
