package ledger

import (
	"slices"

	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// Turn is the state of a turn that has begun and not ended.
type Turn struct {
	Request Request
	// Answers has the entries of the commands that the turn answers: its own, and those that have joined it.
	Answers []arena.ID
	// Spent includes the subagents that have finished. Its time is counted up to Clock.
	Spent Spending
	Clock int64
	// Subagents is how many have been started in the turn's tree.
	Subagents int

	// FirstValue is the Value entry that held when the agent of the latest step took the turn up.
	FirstValue arena.ID
	// Declared is the session's as the turn began.
	Declared arena.ID

	// Inputs counts the turn's user rows.
	Inputs uint16
	// Unread says that there are rows which the model has yet to reply to, or that it has paused.
	Unread bool
	// Answer is the last reply, or the summary of a compaction turn. Stop and Usage are that reply's.
	Answer arena.ID
	Stop   messages.Stop
	Usage  messages.Usage
	// Calls are those of the last reply, which was asked for under CalledUnder.
	Calls       []Call
	CalledUnder Choice

	Remedies Remedies
	// Stopping is how the turn will end, once it has been told to end early.
	Stopping *Outcome
	// Resumes counts the restarts since the turn last got any further.
	Resumes int

	failures failures
}

// HasOpenCalls reports whether a call of the last reply lacks its result.
func (t *Turn) HasOpenCalls() bool {
	return slices.ContainsFunc(t.Calls, func(c Call) bool { return c.Status != Done })
}

// Answered reports whether the model has replied to everything, and has left nothing to do.
func (t *Turn) Answered() bool { return t.Answer != 0 && !t.Unread && !t.HasOpenCalls() }

// parked reports whether all that is left of the step is to wait. A stopping turn waits only for its children.
func (t *Turn) parked() bool { return t.isLeftWith(Call.IsWaiting) }

// paused is [Turn.parked] as a reader sees it, for whom a poll is a part of its call's wait.
func (t *Turn) paused() bool {
	return t.isLeftWith(func(call Call) bool { return call.IsWaiting() || call.Status == Polling })
}

func (t *Turn) isLeftWith(isWaiting func(Call) bool) bool {
	waiting := false
	for _, call := range t.Calls {
		switch {
		case call.Status == Done:
		case call.Status == AwaitingChild || (isWaiting(call) && t.Stopping == nil):
			waiting = true
		case !call.IsSubtask():
			return false
		}
	}
	return waiting
}

func applyInput(s *State, _ arena.View, _ arena.Record) error {
	t := s.Turn
	t.Inputs++
	t.Unread, t.Resumes, t.failures = true, 0, nil
	return nil
}

func applyReply(s *State, log arena.View, r arena.Record) error {
	reply, err := arena.Decode[replyFacts](log, r.ID)
	s.Lessons.Calibration = s.Lessons.Calibration.observe(reply.Estimate, reply.Usage.Input)

	t := s.Turn
	t.Answer, t.Stop, t.Usage = r.ID, reply.Stop, reply.Usage
	t.Unread, t.Resumes = reply.Stop == messages.StopPaused, 0
	if reply.Stop != messages.StopCancelled { // or else it is only the start of a reply
		t.Spent = t.Spent.Add(Spending{Steps: 1, Usage: reply.Usage})
	}
	t.Remedies = Remedies{Fallback: t.Remedies.Fallback, SummaryFailed: t.Remedies.SummaryFailed, PlainSummaries: t.Remedies.PlainSummaries}

	// A Configure that came while the model was writing has changed Choice, but not Settings.
	t.CalledUnder = s.Settings.Choice
	t.Calls = make([]Call, len(reply.ToolCalls))
	for i, call := range reply.ToolCalls {
		t.Calls[i] = Call{ToolCall: call, Status: Proposed}
	}
	return err
}

func applySummary(s *State, _ arena.View, r arena.Record) error {
	s.Lessons.Calibration.Offset = 0 // it may have been in what was summarised
	t := s.Turn
	t.Resumes = 0
	t.Remedies.Overflow = nil
	t.Remedies.Compactions++
	if t.Request.Compact {
		t.Answer, t.Stop = r.ID, messages.StopDone
	}
	return nil
}

func applyRemedies(s *State, log arena.View, r arena.Record) (err error) {
	s.Turn.Remedies, err = arena.Decode[Remedies](log, r.ID)
	return err
}

func applyStop(s *State, log arena.View, r arena.Record) (err error) {
	s.Hold = nil // a turn needs no agent to stop
	s.Turn.Stopping, err = arena.Decode[*Outcome](log, r.ID)
	return err
}
