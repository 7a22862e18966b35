package turn

import (
	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// Summary is a session's state, for those who only read its log.
type Summary struct {
	Settings        Settings
	Running, Parked bool
	Command         string
	LastError       *messages.Error
	Queued          int
	Approvals       []messages.ToolCall
	Spent           Spending
	calibration     calibration
}

// Summarise replays a log.
func Summarise(log arena.View) (Summary, error) {
	var s state
	err := s.read(log)
	summary := Summary{Settings: s.settings, Queued: len(s.queue), Spent: s.spent, LastError: s.lastError, calibration: s.calibration}
	if t := s.turn; t != nil {
		summary.Command, summary.LastError = t.request.ID, nil
		summary.Running, summary.Parked, summary.Spent = true, t.parked(), s.spent.add(t.spent)
		for _, c := range t.calls {
			if c.awaitsApproval() {
				summary.Approvals = append(summary.Approvals, c.ToolCall)
			}
		}
	}
	return summary, err
}

// Tokens converts a raw estimate by what the provider has reported.
func (s Summary) Tokens(estimate int) int { return s.calibration.scale(estimate) }

// Inherited returns the last entry that a fork took from its parent, or zero if that is not after the given one.
func Inherited(log arena.View, after arena.ID) arena.ID {
	for entry := log.Len(); entry > after; entry-- {
		if log.At(entry).Type == arena.Forked {
			return entry
		}
	}
	return 0
}

// Watch looks for the end of the turn that answers one command, reading each entry once.
type Watch struct {
	command, seen arena.ID
	started       bool
}

// NewWatch finds a command. The search is from the end, so a recent one costs little.
func NewWatch(log arena.View, id string) (*Watch, error) {
	hash := hashID(id)
	for entry := log.Len(); entry != 0 && log.At(entry).Type != arena.Forked; entry-- {
		if r := log.At(entry); isCommand(r.Type) && r.Ref == hash && hasID(log, entry, id) {
			if r.Type != arena.Begin && r.Type != arena.Queued {
				return nil, messages.ErrInvalid.Errorf("command %q started no turn", id)
			}
			return &Watch{command: entry, seen: entry, started: r.Type == arena.Begin}, nil
		}
	}
	return nil, messages.ErrNotFound.Errorf("the session has no command %q", id)
}

// End returns the turn's End entry, or zero if the log does not hold it yet.
func (w *Watch) End(log arena.View) arena.ID {
	for r := range log.After(min(w.seen, log.Len())) {
		w.seen = r.ID
		w.started = w.started || r.Type == arena.Taken && r.Ref == w.command
		if w.started && r.Type == arena.End {
			return r.ID
		}
	}
	return 0
}

// ResultOf decodes an End entry.
func ResultOf(session string, log arena.View, entry arena.ID) (messages.Result, error) {
	end, err := arena.Decode[ending](log, entry)
	result := messages.Result{Session: session, Stop: end.Stop, Steps: end.Turn.Steps, Usage: end.Turn.Usage, Error: end.Error}
	if answer := log.At(entry).Ref; err == nil && answer != 0 && answer < entry {
		// Key 4 is an assistant row's content, and a Compact row's summary.
		type answerFacts struct {
			Text  string         `cbor:"4,keyasint"`
			Usage messages.Usage `cbor:"8,keyasint"`
		}
		var row answerFacts
		row, err = arena.Decode[answerFacts](log, answer)
		result.Text = row.Text
		if end.Stop == "" {
			result.Stop, result.Steps, result.Usage = messages.StopDone, 1, row.Usage
		}
	}
	return result, err
}

// EventOf returns the event of an entry, with an empty kind if it has none.
func EventOf(session string, log arena.View, r arena.Record) (event messages.Event, err error) {
	switch {
	case r.Type.IsRow():
		event.Kind = messages.EventMessage
		event.Message, err = log.Message(r.ID)
	case r.Type == arena.Begin || r.Type == arena.Queued || r.Type == arena.Taken:
		return requestEvent(log, r)
	case r.Type == arena.Asked || r.Type == arena.Decided || r.Type == arena.Intent:
		return callEvent(log, r)
	case r.Type == arena.Resumed:
		event.Kind = messages.EventResumed
	case r.Type == arena.End:
		event.Kind, event.Result = messages.EventTurnEnded, new(messages.Result)
		*event.Result, err = ResultOf(session, log, r.ID)
	case r.Type == arena.Pin || r.Type == arena.Edit || r.Type == arena.Drop || r.Type == arena.Select:
		event.Kind = messages.EventChanged
	}
	return event, err
}

func requestEvent(log arena.View, r arena.Record) (messages.Event, error) {
	entry, kind := r.ID, messages.EventTurnStarted
	switch {
	case r.Type == arena.Queued:
		kind = messages.EventQueued
	case r.Type == arena.Taken && r.Has(arena.Joins):
		entry, kind = r.Ref, messages.EventSteered
	case r.Type == arena.Taken:
		entry = r.Ref
	}
	request, err := arena.Decode[Request](log, entry)
	event := messages.Event{Kind: kind, Command: request.ID}
	if kind == messages.EventQueued && request.Input != nil {
		event.Text = request.Input.Content
	}
	return event, err
}

func callEvent(log arena.View, r arena.Record) (messages.Event, error) {
	reply, err := arena.Decode[replyFacts](log, r.Ref)
	if err != nil || int(r.Ordinal) >= len(reply.ToolCalls) {
		return messages.Event{}, err
	}
	c := call{ToolCall: reply.ToolCalls[r.Ordinal]}
	for entry := r.Ref + 1; entry <= r.ID && err == nil; entry++ {
		if about := log.At(entry); (about.Type == arena.Decided || about.Type == arena.Intent) && about.Ref == r.Ref && about.Ordinal == r.Ordinal {
			err = c.apply(log, about)
		}
	}
	event := messages.Event{Kind: messages.EventApproval, Call: &messages.ToolCall{ID: c.ID, Name: c.Name, Arguments: c.arguments()}}
	switch r.Type {
	case arena.Intent:
		event.Kind, event.Child = messages.EventToolStarted, c.child
	case arena.Decided:
		event.Kind = messages.EventDecided
		if c.decision != nil && !c.decision.Allow {
			event.Error = &messages.Error{Kind: messages.ErrRefusal, Message: c.decision.Reason}
		}
	}
	return event, err
}
