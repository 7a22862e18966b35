package ledger

import (
	"cmp"
	"slices"

	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

func keepSelect(s *State, _ arena.View, _ arena.Record) error {
	s.Subtasks = nil
	return nil
}

// keepFork leaves behind all that belonged to the session that was forked, but for its settings and its value.
func keepFork(s *State, log arena.View, r arena.Record) error {
	content, err := arena.Decode[forked](log, r.ID)
	if content.Ancestors == nil { // in format 1 the log begins with its source's, so the state has the rest
		content.Ancestors = withAncestor(s.Ancestors, AncestorName(content.From, PositionAt(log, r.ID).Birth))
	}
	clear(s.commands)
	*s = State{
		Choice: s.Choice, Settings: s.Settings, Lessons: s.Lessons, Value: s.Value, Active: r.Time,
		Ancestors: content.Ancestors, forkOf: content.From, commands: s.commands, latest: s.latest,
	}
	return err
}

func keepChoice(s *State, log arena.View, r arena.Record) error {
	content, err := arena.Decode[configured](log, r.ID)
	s.Choice, s.ChosenAt = content.Choice, r.ID
	if s.Turn == nil {
		return err
	}
	s.Turn.Remedies = Remedies{} // they answered the failures of another choice
	if content.TakesOver {
		s.Turn.CalledUnder = content.Choice
	}
	return err
}

func keepLessons(s *State, log arena.View, r arena.Record) (err error) {
	s.Lessons, err = arena.Decode[Lessons](log, r.ID)
	return err
}

func keepOmission(s *State, log arena.View, r arena.Record) error {
	omission, err := arena.Decode[messages.Omission](log, r.ID)
	s.LeftOut = append(s.LeftOut, omission)
	return err
}

func keepRenewal(s *State, log arena.View, r arena.Record) (err error) {
	s.Renewed, err = arena.Decode[Spending](log, r.ID)
	return err
}

func keepSubtask(s *State, _ arena.View, r arena.Record) error {
	switch {
	case r.Ref != 0:
		s.Subtasks = append(s.Subtasks, r.ID)
	case len(s.Subtasks) > 0:
		s.Subtasks = s.Subtasks[:len(s.Subtasks)-1]
	}
	return nil
}

func keepQueued(s *State, _ arena.View, r arena.Record) error {
	s.Queue = append(s.Queue, r.ID)
	return nil
}

func keepTaken(s *State, _ arena.View, r arena.Record) error {
	s.Queue = slices.DeleteFunc(s.Queue, func(entry arena.ID) bool { return entry == r.Ref })
	return nil
}

func applyBegin(s *State, log arena.View, r arena.Record) error {
	return s.beginTurn(log, r.ID, r.Time)
}

func applyTaken(s *State, log arena.View, r arena.Record) error {
	if r.Has(arena.Joins) && s.Turn != nil {
		s.Turn.Answers = append(s.Turn.Answers, r.Ref)
		return nil
	}
	return s.beginTurn(log, r.Ref, r.Time)
}

func (s *State) beginTurn(log arena.View, entry arena.ID, now int64) error {
	request, err := arena.Decode[Request](log, entry)
	request.Input = nil // it follows as a row
	s.Turn = &Turn{Request: request, Answers: []arena.ID{entry}, Clock: now, FirstValue: s.Value, Declared: s.Declared}
	return err
}

func applySpent(s *State, log arena.View, r arena.Record) error {
	usage, err := arena.Decode[messages.Usage](log, r.ID)
	spender := &s.Spent
	if s.Turn != nil && !r.Has(arena.Late) {
		spender = &s.Turn.Spent
	}
	spender.Usage = spender.Usage.Add(usage)
	return err
}

func applyHold(s *State, log arena.View, r arena.Record) (err error) {
	s.Hold, err = arena.Decode[*messages.Error](log, r.ID)
	return err
}

func applyResume(s *State, _ arena.View, _ arena.Record) error {
	s.Hold = nil
	// In format 1 a parent was resumed at each restart for as long as its subagent waited.
	hadChild := func(c Call) bool { return c.Status == Started && c.Child != "" }
	if t := s.Turn; t != nil && !slices.ContainsFunc(t.Calls, hadChild) {
		t.Resumes++
	}
	return nil
}

func applyEnd(s *State, log arena.View, r arena.Record) error {
	end, err := arena.Decode[ending](log, r.ID)
	s.Turn, s.Hold = nil, nil
	s.Spent, s.LastError, s.LastEnd = end.Session, end.Error, r.ID
	s.Task.End = cmp.Or(end.TaskEnd, r.ID)
	s.Lessons.Calibration = end.Calibration
	return err
}
