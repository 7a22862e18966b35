package ledger

import (
	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// State is what a log adds up to. It changes only by reading entries.
type State struct {
	// Choice is what the next step will use, and ChosenAt the last Configured entry.
	Choice   Choice
	ChosenAt arena.ID
	// Settings are those of the latest step.
	Settings Settings
	Lessons  Lessons
	// LeftOut has all that any request has lacked, once each.
	LeftOut []messages.Omission
	// Root is the root of the tree, if the session is a subagent's.
	Root        string
	Description Description
	// Declared is the entry that has the session's own tools, or zero.
	Declared arena.ID
	// Value is the entry that has the host's state, or zero.
	Value arena.ID
	// Ancestors name the sessions that this one descends from, as a fork or a subagent, oldest first.
	Ancestors []string

	// Turn is the turn that has begun and not ended, if any.
	Turn *Turn
	// Queue has the Queued and Timed entries that wait for a turn, oldest first.
	Queue  []arena.ID
	Timers []Timer
	// Hold is why the session cannot go on with its turn or its queue, if it cannot.
	Hold *messages.Error
	// Subtasks has the entries that opened those which are still open, outermost first.
	Subtasks []arena.ID

	Task     Task
	Children []Child
	Outbox   []Letter
	Debts    []Debt
	Billing  Billing

	// Erasure is set once the session is being deleted.
	Erasure *Erasure
	// SweepAt is when to remove the uploads that no message has taken, or zero. Active is when
	// anything but upkeep last happened. Both are in Unix milliseconds.
	SweepAt, Active int64

	// Spent is by the turns that have ended, and Renewed what it was when the budget last started afresh.
	Spent, Renewed Spending
	// LastEnd is the End entry of the last turn that ended, and LastError its error.
	LastEnd   arena.ID
	LastError *messages.Error

	read     arena.ID // the last entry that was read
	hasBegun bool     // a turn of the session's own has begun
	commands commandIndex
	forkOf   string
	// sources has the Settings entry that holds each source, by its digest.
	sources map[uint64]arena.ID
	// latest has the last entry of each type that is rewritten whole.
	latest map[arena.Type]arena.ID
}

// Replay returns the state of a log, for those who only read it.
func Replay(log arena.View) (*State, error) {
	s := new(State)
	return s, s.catchUp(log)
}

// Idle reports whether the session has no turn, running or queued.
func (s *State) Idle() bool { return s.Turn == nil && len(s.Queue) == 0 }

// Parked reports whether nothing can happen in the turn until a command or a deadline ends a wait.
func (s *State) Parked() bool { return s.Turn != nil && s.Turn.parked() }

// ClockRuns reports whether the time that passes now counts against a budget.
func (s *State) ClockRuns() bool { return s.Turn != nil && s.Hold == nil && !s.Turn.parked() }

// Window returns the size of request that the model in use takes, in its own tokens.
func (s *State) Window() int {
	if s.Lessons.Window > 0 {
		return s.Lessons.Window
	}
	return s.Settings.Used.Window
}

// Total returns what the session has spent, its running turn included.
func (s *State) Total() Spending {
	if s.Turn == nil {
		return s.Spent
	}
	return s.Spent.Add(s.Turn.Spent)
}

// TurnSpentAt returns what the running turn has spent by a time.
func (s *State) TurnSpentAt(now int64) Spending {
	spent := s.Turn.Spent
	if s.ClockRuns() {
		spent.Millis += max(now-s.Turn.Clock, 0)
	}
	return spent
}

// catchUp reads the entries that are new.
func (s *State) catchUp(log arena.View) error {
	summedUp := lastSummary(log, s.read)
	for r := range log.After(s.read) {
		if err := s.readEntry(log, r, r.ID < summedUp); err != nil {
			return err
		}
	}
	s.read = log.Len()
	return nil
}

// lastSummary returns the last entry after the given one that makes the details of earlier turns needless, or zero.
func lastSummary(log arena.View, after arena.ID) arena.ID {
	for entry := log.Len(); entry > after; entry-- {
		if t := log.At(entry).Type; t == arena.End || t == arena.Forked {
			return entry
		}
	}
	return 0
}

func (s *State) readEntry(log arena.View, r arena.Record, summedUp bool) error {
	kind := &entryKinds[r.Type]
	if kind.isCommand {
		s.commands.add(r)
	}
	if kind.isRewritten && s.latest != nil {
		s.latest[r.Type] = r.ID
	}
	if !kind.isUpkeep {
		s.Active = r.Time
	}
	if s.Turn != nil {
		s.passTime(r)
	}
	if kind.keep != nil {
		if err := kind.keep(s, log, r); err != nil {
			return err
		}
	}
	if kind.apply == nil || summedUp {
		return nil
	}
	return kind.apply(s, log, r)
}

// passTime counts the time up to an entry, under the state that held until then.
func (s *State) passTime(r arena.Record) {
	// Before a Resumed entry, no node ran the turn.
	if r.Type != arena.Resumed {
		s.Turn.Spent = s.TurnSpentAt(r.Time)
	}
	s.Turn.Clock = r.Time
}
