package chat

import (
	"context"
	"errors"
	"slices"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/internal/web"
	"github.com/quire/quire/messages"
)

// maxLooks is how often a view is read before a session is found too busy.
const maxLooks = 100

// View is the end of a conversation, and the status, at one moment.
type View struct {
	Status actors.Status
	// Rows are oldest first.
	Rows []messages.Message
}

// status is that of an idle session for one that does not exist yet.
func (c *Chat) status() (actors.Status, error) {
	status, err := c.Status()
	if errors.Is(err, messages.ErrNotFound) {
		return actors.Status{}, nil
	}
	return status, err
}

// Look reads the conversation back to the newest user's message that is wanted, and that message. With nil it reads all.
func (c *Chat) Look(isWanted func(messages.User) bool) (View, error) {
	status, err := c.status()
	for range maxLooks {
		if err != nil || status.Cursor == "" {
			return View{}, err
		}
		view := View{Status: status}
		for row, err := range c.Conversation() {
			if err != nil {
				return View{}, err
			}
			view.Rows = append(view.Rows, row)
			if input, ok := row.(messages.User); ok && isWanted != nil && isWanted(input) {
				break
			}
		}
		slices.Reverse(view.Rows)
		// The events go on from the status's cursor, so the rows must be neither behind it nor ahead.
		if status, err = c.status(); err == nil && status.Cursor == view.Status.Cursor {
			return view, nil
		}
	}
	return View{}, web.Errorf(messages.ErrUnavailable, "the session changes too fast to be read: try again")
}

// Latest is for a [Chat.Look] at the last message and what follows it.
func Latest(messages.User) bool { return true }

// Find returns the view that begins with a message, once that has left the queue.
func (c *Chat) Find(ctx context.Context, messageID string) (View, error) {
	isWanted := func(row messages.User) bool { return web.MessageID(row) == messageID }
	for {
		view, err := c.Look(isWanted)
		if input, ok := view.Input(); err != nil || (ok && isWanted(input)) {
			return view, err
		}
		if view.Status.Queued == 0 {
			return view, web.Errorf(messages.ErrConflict, "the message was withdrawn, or left behind by a rewind: send it under a new id")
		}
		if view.Status.Held != nil {
			return view, view.Status.Held
		}
		if view.IsPaused() {
			// The user has written instead of answering. If they may not cancel, the message waits.
			if _, err := c.Allow(web.Cancel); err == nil {
				if _, err := c.Do(messages.Cancel{Command: view.Status.Command}); err != nil {
					return view, err
				}
			}
		}
		if err := c.awaitChange(ctx, view.Status.Cursor); err != nil {
			return view, err
		}
	}
}

func (c *Chat) awaitChange(ctx context.Context, after messages.Cursor) error {
	for event, err := range c.Events(ctx, after) {
		if err != nil {
			return err
		}
		if web.MayChangePause(event) || event.Kind == messages.EventTurnEnded || event.Kind == messages.EventWithdrawn || event.Kind == messages.EventHeld {
			return nil
		}
	}
	return ctx.Err()
}

// Input returns the message that the view begins with, if it does with one.
func (v View) Input() (input messages.User, ok bool) {
	if len(v.Rows) > 0 {
		input, ok = v.Rows[0].(messages.User)
	}
	return input, ok
}

// IsRunning reports whether a turn has begun and not ended.
func (v View) IsRunning() bool { return v.Status.Command != "" }

// IsPaused reports whether that turn can go on only once a call is answered.
func (v View) IsPaused() bool { return web.IsPaused(v.Status) }

// Known returns how many rows a client has: those up to the latest message, or to a later reply that it knows a call of.
func (v View) Known(calls map[string]bool) int {
	knowsCall := func(call messages.ToolCall) bool { return calls[call.ID] }
	for at, row := range slices.Backward(v.Rows) {
		_, isInput := row.(messages.User)
		if reply, _ := row.(messages.Assistant); isInput || slices.ContainsFunc(reply.ToolCalls, knowsCall) {
			return at + 1
		}
	}
	return 0
}

// Awaits reports whether a call waits for an approval or a result.
func (v View) Awaits(id string) bool {
	return slices.ContainsFunc(slices.Concat(v.Status.Approvals, v.Status.Waiting), func(call messages.ToolCall) bool { return call.ID == id })
}

// HasCall reports whether one of the view's replies has a call.
func (v View) HasCall(id string) bool {
	return slices.ContainsFunc(v.Rows, func(row messages.Message) bool {
		reply, _ := row.(messages.Assistant)
		return slices.ContainsFunc(reply.ToolCalls, func(call messages.ToolCall) bool { return call.ID == id })
	})
}

// FirstRound cuts off the next message of the user's and all that follows it, if there is one. What is left is over.
func (v View) FirstRound() View {
	for at, row := range v.Rows {
		if _, isInput := row.(messages.User); isInput && at > 0 {
			return View{Rows: v.Rows[:at]}
		}
	}
	return v
}
