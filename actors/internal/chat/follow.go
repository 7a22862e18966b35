package chat

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/quire/quire/actors/internal/web"
	"github.com/quire/quire/messages"
)

// follower takes one client from a view to the end of its answer.
type follower struct {
	chat   *Chat
	client Client
	draft  draft

	// rows are those that the client has, and ids theirs.
	rows []messages.Message
	ids  map[string]bool
	// unannounced are the calls that the client was sent, and has not been told that the server runs.
	unannounced []messages.ToolCall
	mayWait     bool // a call has waited, so that the end of any other may pause the turn
	state       json.RawMessage
	leftOut     map[string]bool
}

// Follow sends a client the rows of a view past those that it knows, and then the running turn, until that ends or pauses.
// It leaves no part open. The ending has the error of the turn, or that which kept it from being followed.
func (c *Chat) Follow(ctx context.Context, client Client, view View, known int) Ending {
	f := follower{
		chat: c, client: client, draft: draft{client: client, sent: map[Part]*strings.Builder{}},
		ids: map[string]bool{}, leftOut: map[string]bool{},
	}
	for _, row := range view.Rows[:known] {
		f.rows, f.ids[row.Head().ID] = append(f.rows, row), true
	}
	ending, err := f.follow(ctx, view)
	f.draft.close()
	if err != nil {
		return Ending{Error: c.Explain(err)}
	}
	return *ending
}

func (f *follower) follow(ctx context.Context, view View) (*Ending, error) {
	if ending, err := f.catchUp(view); ending != nil || err != nil {
		return ending, err
	}
	for event, err := range f.chat.Events(ctx, view.Status.Cursor) {
		if err != nil {
			return nil, err
		}
		if ending, err := f.event(event); ending != nil || err != nil {
			return ending, err
		}
	}
	return nil, cmp.Or(ctx.Err(), error(messages.ErrClosed))
}

// catchUp sends what is new in a view, and returns the ending if there is no more to follow.
func (f *follower) catchUp(view View) (*Ending, error) {
	for _, row := range view.Rows {
		if err := f.row(row); err != nil {
			return nil, err
		}
	}
	f.setState(view.Status.StateValue)
	for _, omission := range view.Status.LeftOut {
		f.omit(omission)
	}
	f.mayWait = len(view.Status.Approvals)+len(view.Status.Waiting) > 0
	for _, call := range slices.Clone(f.unannounced) {
		if !view.Awaits(call.ID) {
			f.announce(call.ID)
		}
	}

	switch {
	case view.IsPaused():
		return &Ending{Pause: view.Pause()}, nil
	case view.Status.Held != nil:
		return &Ending{Error: view.Status.Held}, nil
	case view.IsRunning():
		return nil, nil
	case len(view.Rows) == 0:
		return &Ending{}, nil
	}
	last := view.Rows[len(view.Rows)-1]
	reply, _ := last.(messages.Assistant)
	return &Ending{IsOver: true, Error: last.Head().TurnError, IsCut: reply.Stop == messages.StopLength}, nil
}

func (f *follower) event(event messages.Event) (*Ending, error) {
	switch event.Kind {
	case messages.EventText:
		f.draft.add(Part{Kind: messages.PartText, Row: event.Row}, event.Text)
	case messages.EventReasoning:
		f.draft.add(Part{Kind: messages.PartReasoning, Row: event.Row}, event.Text)
	case messages.EventArguments:
		f.draft.add(callPart(event.Row, *event.Call), event.Text)
	case messages.EventDiscard:
		return nil, f.draft.discard()
	case messages.EventToolStarted:
		f.announce(event.Call.ID)
	case messages.EventMessage:
		if err := f.row(event.Message); err != nil {
			return nil, err
		}
	case messages.EventApproval, messages.EventWaiting:
		f.mayWait = true
	case messages.EventProgress:
		f.client.Notice(Notice{Name: "progress", ToolCallID: event.Call.ID, Text: event.Text, Done: event.Progress.Done, Total: event.Progress.Total})
	case messages.EventState:
		f.setState(json.RawMessage(event.Text))
	case messages.EventLeftOut:
		f.omit(*event.Omission)
	case messages.EventHeld:
		return &Ending{Error: event.Error}, nil
	case messages.EventTurnEnded:
		return &Ending{IsOver: true, Error: event.Result.Error, IsCut: event.Result.Stop == messages.StopLength}, nil
	case messages.EventResync:
		return nil, web.Errorf(messages.ErrConflict, "the session was replaced: load it again")
	}
	if f.mayWait && web.MayChangePause(event) {
		return f.checkPause()
	}
	return nil, nil
}

// checkPause ends the answer if nothing runs but calls that wait. The events may be behind, so the rest comes from a view.
func (f *follower) checkPause() (*Ending, error) {
	status, err := f.chat.status()
	if err != nil || !web.IsPaused(status) {
		return nil, err
	}
	view, err := f.chat.Look(func(row messages.User) bool { return f.ids[row.ID] })
	if err != nil || !view.IsPaused() {
		return nil, err
	}
	return f.catchUp(view)
}

func (f *follower) row(row messages.Message) error {
	if f.ids[row.Head().ID] || !web.IsInConversation(row) {
		return nil
	}
	switch row := row.(type) {
	case messages.Assistant:
		if err := f.draft.complete(row); err != nil {
			return err
		}
		f.unannounced = append(f.unannounced, row.ToolCalls...)
	case messages.Tool:
		f.announce(row.CallID)
	}
	f.rows, f.ids[row.Head().ID] = append(f.rows, row), true
	return f.client.Row(row)
}

func (f *follower) announce(callID string) {
	if at := slices.IndexFunc(f.unannounced, func(call messages.ToolCall) bool { return call.ID == callID }); at >= 0 {
		f.client.Run(f.unannounced[at])
		f.unannounced = slices.Delete(f.unannounced, at, at+1)
	}
}

func (f *follower) setState(state json.RawMessage) {
	if len(state) > 0 && !bytes.Equal(state, f.state) {
		f.state = state
		f.client.State(state)
	}
}

// omit tells of a file of this answer's own rows. The status also lists those of all earlier turns.
func (f *follower) omit(omission messages.Omission) {
	hasFile := func(row messages.Message) bool {
		return slices.ContainsFunc(messages.Attachments(row), func(file messages.Attachment) bool { return file.Filename == omission.Name })
	}
	if omission.Kind == messages.OmittedAttachment && !f.leftOut[omission.Name] && slices.ContainsFunc(f.rows, hasFile) {
		f.leftOut[omission.Name] = true
		f.client.Notice(Notice{Name: "left-out", Filename: omission.Name, Text: omission.Reason})
	}
}
