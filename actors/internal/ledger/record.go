package ledger

import (
	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// This file has one method for each thing that can happen to a session. Those
// that add rows are in rows.go, and those about waits, timers, trees and upkeep in the files of those names.

func (l *Ledger) putCommand(kind arena.Kind, request Request) {
	kind.Ref = hashID(request.ID)
	put(l, kind, request)
}

func (l *Ledger) putWaiting(t arena.Type, request Request, manner Manner) {
	kind := arena.Kind{Type: t}
	if manner != Follows {
		kind.Flags, kind.Ordinal = arena.Joins, uint16(manner-Steers)
	}
	l.putCommand(kind, request)
}

// Receipt records a command that asks for no turn, so that a repeat of it is known.
func (l *Ledger) Receipt(c Command) {
	l.putCommand(arena.Kind{Type: arena.Receipt}, Request{ID: c.ID, Digest: c.Digest})
}

// Begin starts a turn, with its input if it has one.
func (l *Ledger) Begin(request Request) {
	input := request.Input
	request.Input = nil
	l.putCommand(arena.Kind{Type: arena.Begin}, request)
	if input != nil {
		l.AddRow(*input)
	}
}

// Enqueue makes a request wait for a turn.
func (l *Ledger) Enqueue(request Request, manner Manner) { l.putWaiting(arena.Queued, request, manner) }

// Take moves a queued request into the running turn, or if there is none, into a turn of its own.
func (l *Ledger) Take(queued arena.ID) {
	request, err := arena.Decode[Request](l.Log(), queued)
	l.Check(err)
	l.mark(arena.Kind{Type: arena.Taken, Flags: flagIf(arena.Joins, l.state.Turn != nil), Ref: queued})
	if request.Input != nil {
		l.AddRow(*request.Input)
	}
}

// Stop tells the turn to end early. The first reason stands.
func (l *Ledger) Stop(outcome Outcome) {
	if l.state.Turn.Stopping == nil {
		put(l, arena.Kind{Type: arena.Stopping}, outcome)
	}
}

// End ends the turn, and returns its result without the text.
func (l *Ledger) End(outcome Outcome) messages.Result {
	t := l.state.Turn
	spent := l.state.TurnSpentAt(l.now)
	end := ending{Session: l.state.Spent.Add(spent), Calibration: l.state.Lessons.Calibration}
	if task := &l.state.Task; task.IsOpen() && !task.includes(t.Request.ID) {
		end.TaskEnd = task.End
	}
	replySaysAll := outcome.Stop == messages.StopDone && spent.Steps == 1 && spent.Usage == t.Usage && !t.Request.Compact
	if !replySaysAll {
		end.Outcome, end.Turn = outcome, spent
	}
	put(l, arena.Kind{Type: arena.End, Flags: flagIf(arena.Failed, outcome.Error != nil && t.Inputs > 0), Ref: t.Answer}, end)
	return messages.Result{Session: l.session, Stop: outcome.Stop, Steps: spent.Steps, Usage: spent.Usage, Error: outcome.Error}
}

// Hold records why the session cannot go on.
func (l *Ledger) Hold(cause *messages.Error) { put(l, arena.Kind{Type: arena.Held}, cause) }

// Resume records that the session goes on, after a load or a hold.
func (l *Ledger) Resume() { l.mark(arena.Kind{Type: arena.Resumed}) }

// Configure records a choice for the steps to come. With takeOver it holds for the open calls too.
func (l *Ledger) Configure(choice Choice, takeOver bool) {
	put(l, arena.Kind{Type: arena.Configured}, configured{Choice: choice, TakesOver: takeOver})
}

// Learn replaces what is known of the model.
func (l *Ledger) Learn(lessons Lessons) { rewrite(l, arena.Kind{Type: arena.Learned}, lessons) }

// LeaveOut records what a request has lacked, unless the log already says so.
func (l *Ledger) LeaveOut(omissions []messages.Omission) {
	if len(omissions) == 0 {
		return
	}
	known := make(map[messages.Omission]bool, len(l.state.LeftOut))
	for _, omission := range l.state.LeftOut {
		known[omission] = true
	}
	for _, omission := range omissions {
		if !known[omission] {
			known[omission] = true
			put(l, arena.Kind{Type: arena.LeftOut}, omission)
		}
	}
}

// Try replaces what the turn has done about failures.
func (l *Ledger) Try(remedies Remedies) { put(l, arena.Kind{Type: arena.Tried}, remedies) }

// Rebind voids the reasoning that is bound to earlier requests.
func (l *Ledger) Rebind() { l.mark(arena.Kind{Type: arena.Rebind, Flags: arena.Rebinds}) }

// RenewBudget starts the session's budget afresh.
func (l *Ledger) RenewBudget() { put(l, arena.Kind{Type: arena.Renewed}, l.state.Spent) }

// Spend counts usage of the running turn that no row holds.
func (l *Ledger) Spend(usage messages.Usage) { l.spend(usage, 0) }

// SpendLate counts usage that belongs to no running turn: a request's that came in late, or a background subagent's.
func (l *Ledger) SpendLate(usage messages.Usage) { l.spend(usage, arena.Late) }

func (l *Ledger) spend(usage messages.Usage, flags arena.Flags) {
	if usage != (messages.Usage{}) {
		put(l, arena.Kind{Type: arena.Spent, Flags: flags}, usage)
	}
}

func (l *Ledger) aboutCall(t arena.Type, ordinal int) arena.Kind {
	return arena.Kind{Type: t, Ref: l.state.Turn.Answer, Ordinal: uint16(ordinal)}
}

// Decide records the answer to a request for approval.
func (l *Ledger) Decide(ordinal int, decision Decision) {
	put(l, l.aboutCall(arena.Decided, ordinal), decision)
}

// Intend records that a call is about to run, and for a subagent, in which session.
func (l *Ledger) Intend(ordinal int, child string) {
	put(l, l.aboutCall(arena.Intent, ordinal), intent{Child: child})
}

// OpenSubtask opens a subtask after the last row.
func (l *Ledger) OpenSubtask(name string) {
	put(l, arena.Kind{Type: arena.Subtask, Ref: l.Log().Leaf()}, subtask{Name: name})
}

// CloseSubtask closes the innermost subtask, and returns its name and the last row before it.
func (l *Ledger) CloseSubtask() (name string, after arena.ID) {
	entry := l.state.Subtasks[len(l.state.Subtasks)-1]
	opened, err := arena.Decode[subtask](l.Log(), entry)
	l.Check(err)
	l.mark(arena.Kind{Type: arena.Subtask})
	return opened.Name, l.Log().At(entry).Ref
}

// Select makes a row the last of the transcript. Zero selects none.
func (l *Ledger) Select(row arena.ID) {
	l.mark(arena.Kind{Type: arena.Select, Ref: row})
	l.restoreValue()
}

// Pin pins or unpins a row.
func (l *Ledger) Pin(row arena.ID, pinned bool) {
	l.mark(arena.Kind{Type: arena.Pin, Flags: flagIf(arena.Pinned, pinned), Ref: row})
}

// Edit replaces a row.
func (l *Ledger) Edit(row arena.ID, edited messages.Message) {
	replace(l, arena.Kind{Type: arena.Edit, Flags: arena.Rebinds, Ref: row}, edited, row, arena.View.Message)
}

// Drop takes a row out of the context.
func (l *Ledger) Drop(row arena.ID) {
	l.mark(arena.Kind{Type: arena.Drop, Flags: arena.Rebinds, Ref: row})
}

func flagIf(flag arena.Flags, on bool) arena.Flags {
	if on {
		return flag
	}
	return 0
}
