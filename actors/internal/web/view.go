package web

import (
	"strings"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence"
)

// This file is the end user's view. Each function builds a new value from the fields that
// are shown, and never blanks a copy, so that a new field or kind is hidden until it is listed.

// IsInConversation reports whether an end user sees a row. A summary is hidden, as it is written for the model and may restate its instructions.
func IsInConversation(row messages.Message) bool {
	switch row := row.(type) {
	case messages.User:
		// Other input, such as a subagent's report of its failure, is nobody's side of the conversation.
		return row.Trust == nil || row.Trust.Level == messages.TrustUser
	case messages.Assistant:
		return true
	case messages.Tool:
		return messages.ProviderVisible(row)
	}
	return false
}

// viewRow returns nil for a row that is hidden.
func (g Grant) viewRow(row messages.Message) messages.Message {
	if !IsInConversation(row) {
		return nil
	}
	switch row := row.(type) {
	case messages.User:
		return messages.User{Header: viewHeader(row.Header), MessageID: row.MessageID, Content: row.Content, Attachments: each(row.Attachments, viewAttachment)}
	case messages.Assistant:
		shown := messages.Assistant{
			Header: viewHeader(row.Header), Content: row.Content, ToolCalls: each(row.ToolCalls, viewCall), Stop: row.Stop, Citations: row.Citations,
		}
		if g.Reasoning {
			shown.Reasoning = row.Reasoning
		}
		return shown
	case messages.Tool:
		return viewToolResult(row)
	}
	return nil
}

// IsDenial reports whether a result, in any view, is that of a call that was denied.
func IsDenial(row messages.Tool) bool {
	return row.IsError && strings.HasPrefix(row.Summary, ledger.DeniedResult)
}

func viewToolResult(row messages.Tool) messages.Tool {
	shown := messages.Tool{Header: viewHeader(row.Header), CallID: row.CallID, IsError: row.IsError}
	if IsDenial(row) { // the reason may be staff's
		shown.Summary = ledger.DeniedResult
		return shown
	}
	if row.IsError { // the text of an error names hosts, paths and limits
		shown.Summary = "The call failed, or was not allowed."
		return shown
	}
	if ledger.QuotesHistory(row) { // which has hidden rows too
		return shown
	}
	shown.Summary, shown.Attachments = row.Summary, each(row.Attachments, viewAttachment)
	if whole := row.Output; whole != nil && whole.Retrievable {
		shown.Output = &messages.OutputRef{
			ID: whole.ID, Kind: whole.Kind, Size: whole.Size, MediaType: whole.MediaType, Truncated: whole.Truncated, Retrievable: true,
		}
	}
	return shown
}

func viewHeader(h messages.Header) messages.Header {
	return messages.Header{ID: h.ID, CreatedAt: h.CreatedAt, Pinned: h.Pinned, Dropped: h.Dropped, TurnError: viewError(h.TurnError)}
}

func viewCall(call messages.ToolCall) messages.ToolCall {
	return messages.ToolCall{ID: call.ID, Name: call.Name, Arguments: call.Arguments}
}

func viewAttachment(file messages.Attachment) messages.Attachment {
	shown := messages.Attachment{
		Kind: file.Kind, MediaType: file.MediaType, Filename: file.Filename, Size: file.Size, Width: file.Width, Height: file.Height,
	}
	if file.Destination == messages.BlobDestination { // any other is an address of the host's
		shown.ID, shown.Destination = file.ID, file.Destination
	}
	return shown
}

// viewEvent returns an event without a kind for one that is hidden.
func (g Grant) viewEvent(event messages.Event) messages.Event {
	shown := messages.Event{Kind: event.Kind, Cursor: event.Cursor, Time: event.Time, Turn: event.Turn, Row: event.Row}
	switch event.Kind {
	case messages.EventText:
		shown.Text = event.Text
	case messages.EventReasoning, messages.EventState:
		if (event.Kind == messages.EventReasoning && !g.Reasoning) || (event.Kind == messages.EventState && !g.ReadState) {
			return messages.Event{}
		}
		shown.Text = event.Text
	case messages.EventMessage:
		if shown.Message = g.viewRow(event.Message); shown.Message == nil {
			return messages.Event{}
		}
	case messages.EventQueued, messages.EventScheduled, messages.EventTurnStarted, messages.EventSteered, messages.EventWithdrawn:
		// Not the text: only its row, which comes later, says whether it is the user's.
		shown.Command, shown.Deadline = event.Command, event.Deadline
	case messages.EventApproval, messages.EventWaiting, messages.EventWaitEnded, messages.EventDecided, messages.EventToolStarted, messages.EventPending:
		shown.Call, shown.Deadline, shown.Error = new(viewCall(*event.Call)), event.Deadline, viewError(event.Error)
	case messages.EventProgress, messages.EventArguments:
		shown.Call, shown.Text, shown.Progress = new(viewCall(*event.Call)), event.Text, event.Progress
	case messages.EventTurnEnded:
		shown.Result = new(viewResult(*event.Result))
	case messages.EventLeftOut:
		if shown.Omission = viewOmission(*event.Omission); shown.Omission == nil {
			return messages.Event{}
		}
	case messages.EventHeld, messages.EventInterrupted:
		shown.Error = viewError(event.Error)
	case messages.EventDiscard, messages.EventResumed, messages.EventDescribed, messages.EventChanged, messages.EventCompacting, messages.EventResync:
	default:
		return messages.Event{}
	}
	return shown
}

func viewResult(result messages.Result) messages.Result {
	shown := messages.Result{Session: result.Session, Stop: result.Stop, Steps: result.Steps, Error: viewError(result.Error)}
	if result.Steps > 0 { // or else it is a compaction's summary
		shown.Text = result.Text
	}
	return shown
}

// viewOmission tells a user only of a file that the model did not get.
func viewOmission(omission messages.Omission) *messages.Omission {
	if omission.Kind != messages.OmittedAttachment {
		return nil
	}
	return &messages.Omission{Kind: omission.Kind, Name: omission.Name, Reason: "the model cannot take this file"}
}

func (g Grant) viewStatus(status actors.Status) actors.Status {
	shown := actors.Status{
		Session: status.Session, State: status.State, Command: status.Command, Queued: status.Queued,
		Held: viewError(status.Held), LastError: viewError(status.LastError),
		Approvals: each(status.Approvals, viewCall), Waiting: each(status.Waiting, viewCall), Deadlines: status.Deadlines,
		Title: status.Title, Parent: status.Parent, Steps: status.Steps, Cursor: status.Cursor,
	}
	if g.ReadState {
		shown.StateValue, shown.StateVersion = status.StateValue, status.StateVersion
	}
	shown.Edited = each(status.Edited, viewCall)
	for _, input := range status.Queue {
		shown.Queue = append(shown.Queue, messages.Queued{Command: input.Command, Steer: input.Steer, Compact: input.Compact})
	}
	for _, timer := range status.Timers {
		shown.Timers = append(shown.Timers, messages.Timer{Command: timer.Command, At: timer.At, Cron: timer.Cron, Zone: timer.Zone})
	}
	for _, omission := range status.LeftOut {
		if file := viewOmission(omission); file != nil {
			shown.LeftOut = append(shown.LeftOut, *file)
		}
	}
	return shown
}

func viewListing(listing actors.Listing) actors.Listing {
	return actors.Listing{
		Info:  persistence.Info{ID: listing.ID, Updated: listing.Updated, Unfinished: listing.Unfinished},
		State: listing.State, Title: listing.Title, Labels: map[string]string{}, Parent: listing.Parent, Steps: listing.Steps, ActiveAt: listing.ActiveAt,
	}
}

// shownErrors has the kinds that an end user can act on, each with the text that stands for its own.
var shownErrors = map[messages.ErrorKind]string{
	messages.ErrInvalid:     "the request is not valid for this session",
	messages.ErrNotFound:    "there is no such session, row, command or file",
	messages.ErrConflict:    "the session's present state does not allow this, or the id was used for something else",
	messages.ErrTooLarge:    "a message, a file or the session is over a limit on size",
	messages.ErrFull:        "too much is waiting: try again later",
	messages.ErrRefusal:     "this was refused",
	messages.ErrCancelled:   "the turn was cancelled",
	messages.ErrBudget:      "the turn or the session has reached a limit",
	messages.ErrOverflow:    "the conversation is too long for the model",
	messages.ErrUnavailable: "the service is not available: try again later",
	messages.ErrClosed:      "the server is stopping: try again",
	messages.ErrUnsupported: "this server cannot do that",
}

func viewError(failure *messages.Error) *messages.Error {
	if failure == nil {
		return nil
	}
	kind := failure.Kind
	switch kind {
	case messages.ErrBlocked: // a guard's reason is written for them
		return &messages.Error{Kind: kind, Message: failure.Message}
	case messages.ErrRateLimit, messages.ErrOverloaded, messages.ErrTransport, messages.ErrTooNew:
		kind = messages.ErrUnavailable
	}
	if text, isShown := shownErrors[kind]; isShown {
		return &messages.Error{Kind: kind, Message: text}
	}
	return errInternal.Errorf("the server failed")
}

func each[T any](items []T, view func(T) T) (shown []T) {
	for _, item := range items {
		shown = append(shown, view(item))
	}
	return shown
}
