package ledger

import (
	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// EventOf returns the event of an entry, with an empty kind if it has none.
func EventOf(session string, log arena.View, r arena.Record) (messages.Event, error) {
	eventOf := entryKinds[r.Type].event
	if eventOf == nil {
		return messages.Event{}, nil
	}
	event, err := eventOf(log, r)
	if event.Result != nil {
		event.Result.Session = session
	}
	return event, err
}

func plainEvent(kind messages.EventKind) func(arena.View, arena.Record) (messages.Event, error) {
	return func(arena.View, arena.Record) (messages.Event, error) { return messages.Event{Kind: kind}, nil }
}

func rowEvent(log arena.View, r arena.Record) (messages.Event, error) {
	row, err := log.Message(r.ID)
	return messages.Event{Kind: messages.EventMessage, Message: row}, err
}

func beginEvent(log arena.View, r arena.Record) (messages.Event, error) {
	command, err := arena.Decode[commandFacts](log, r.ID)
	return messages.Event{Kind: messages.EventTurnStarted, Command: command.ID}, err
}

func queuedEvent(log arena.View, r arena.Record) (messages.Event, error) {
	request, err := arena.Decode[Request](log, r.ID)
	event := messages.Event{Kind: messages.EventQueued, Command: request.ID}
	if request.Input != nil {
		event.Text = request.Input.Content
	}
	return event, err
}

func takenEvent(log arena.View, r arena.Record) (messages.Event, error) {
	event, err := beginEvent(log, log.At(r.Ref))
	if r.Has(arena.Joins) {
		event.Kind = messages.EventSteered
	}
	return event, err
}

func timedEvent(log arena.View, r arena.Record) (messages.Event, error) {
	event, err := queuedEvent(log, r)
	if err != nil {
		return event, err
	}
	timer, err := arena.Decode[timerFacts](log, r.ID)
	event.Kind, event.Deadline = messages.EventScheduled, TimeOf(timer.At)
	return event, err
}

func firedEvent(log arena.View, r arena.Record) (messages.Event, error) {
	return queuedEvent(log, log.At(r.Ref))
}

func withdrawnEvent(log arena.View, r arena.Record) (messages.Event, error) {
	event, err := beginEvent(log, log.At(r.Ref))
	event.Kind = messages.EventWithdrawn
	return event, err
}

func waitEvent(log arena.View, r arena.Record) (messages.Event, error) {
	if r.Type == arena.Waits {
		// Polls are many, and tell of nothing new unless they bring a note.
		content, err := arena.Decode[waiting](log, r.ID)
		isRoutine := content.For == Polling || content.For == Abandoning || (content.For == AwaitingPoll && content.Note == "")
		if err != nil || isRoutine {
			return messages.Event{}, err
		}
	}
	call, err := callAt(log, r)
	return Wait{Call: call.ToRun(), For: call.Status, Until: call.Until, Session: call.Child}.event(), err
}

func (w Wait) event() messages.Event {
	event := messages.Event{Call: &w.Call, Child: w.Session, Deadline: TimeOf(w.Until)}
	switch w.For {
	case AwaitingApproval:
		event.Kind = messages.EventApproval
	case AwaitingResult:
		event.Kind = messages.EventWaiting
	case AwaitingChild, AwaitingPoll:
		event.Kind = messages.EventPending
	}
	return event
}

func relayedEvent(log arena.View, r arena.Record) (messages.Event, error) {
	content, err := arena.Decode[relayed](log, r.ID)
	if content.HasEnded {
		return messages.Event{Kind: messages.EventWaitEnded, Call: &content.Wait.Call, Child: content.Wait.Session}, err
	}
	return content.Wait.event(), err
}

func decidedEvent(log arena.View, r arena.Record) (messages.Event, error) {
	call, err := callAt(log, r)
	event := messages.Event{Kind: messages.EventDecided, Call: new(call.ToRun())}
	if call.Status == Denied {
		event.Error = &messages.Error{Kind: messages.ErrRefusal, Message: call.Decision.Reason}
	}
	return event, err
}

func intentEvent(log arena.View, r arena.Record) (messages.Event, error) {
	call, err := callAt(log, r)
	return messages.Event{Kind: messages.EventToolStarted, Call: new(call.ToRun()), Child: call.Child}, err
}

// callAt returns the call that an entry is about, as it stood after that entry.
func callAt(log arena.View, about arena.Record) (Call, error) {
	reply, err := arena.Decode[replyFacts](log, about.Ref)
	if err != nil {
		return Call{}, err
	}
	if int(about.Ordinal) >= len(reply.ToolCalls) {
		return Call{}, messages.ErrDamaged.Errorf("entry %d is about a call that its reply does not have", about.ID)
	}
	call := Call{ToolCall: reply.ToolCalls[about.Ordinal], Status: Proposed}
	for entry := about.Ref + 1; entry <= about.ID && err == nil; entry++ {
		switch r := log.At(entry); {
		case r.Ref != about.Ref || r.Ordinal != about.Ordinal:
		case r.Type == arena.Asked:
			err = applyAsked(nil, &call, log, r)
		case r.Type == arena.Waits:
			err = applyWait(nil, &call, log, r)
		case r.Type == arena.Decided:
			err = applyDecision(nil, &call, log, r)
		case r.Type == arena.Intent:
			err = applyIntent(nil, &call, log, r)
		}
	}
	return call, err
}

func heldEvent(log arena.View, r arena.Record) (messages.Event, error) {
	cause, err := arena.Decode[*messages.Error](log, r.ID)
	return messages.Event{Kind: messages.EventHeld, Error: cause}, err
}

func omissionEvent(log arena.View, r arena.Record) (messages.Event, error) {
	omission, err := arena.Decode[*messages.Omission](log, r.ID)
	return messages.Event{Kind: messages.EventLeftOut, Omission: omission}, err
}

func endEvent(log arena.View, r arena.Record) (messages.Event, error) {
	result, err := ResultOf("", log, r.ID)
	return messages.Event{Kind: messages.EventTurnEnded, Result: &result}, err
}
