package main

import (
	"context"
	"slices"
	"strings"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/messages"
)

type withdrawCommand struct {
	ID string `arg:"" optional:"" help:"The id that inspect shows, needed if there are several."`
}

// Run takes the input back. It runs no turn.
func (c *withdrawCommand) Run(ctx context.Context, a *app) error {
	ids, err := a.pendingInputs(ctx)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(ids, func(id string) bool { return id == c.ID || c.ID == "" && len(ids) == 1 })
	switch {
	case len(ids) == 0:
		return messages.ErrConflict.Errorf("session %q has no timer and no queued input", a.Session)
	case at < 0:
		return usagef("give one of these ids, which `quire inspect` describes: %s", strings.Join(ids, ", "))
	}
	if err := a.edit(ctx, a.Session, messages.Cancel{Command: ids[at]}); err != nil {
		return err
	}
	return a.done(changed{Session: a.Session}, "withdrew %s from session %s", ids[at], a.Session)
}

// pendingInputs returns the ids of the session's timers and queued inputs.
func (a *app) pendingInputs(ctx context.Context) (ids []string, _ error) {
	reader, err := a.readSession(ctx)
	if err != nil {
		return nil, err
	}
	defer reader.stop()
	session := reader.Session(a.Session)
	status, err := session.Status(ctx)
	if err != nil {
		return nil, err
	}
	for _, timer := range status.Timers {
		ids = append(ids, timer.Command)
	}
	queue, err := readQueue(ctx, session, status)
	for _, input := range queue {
		ids = append(ids, input.Command)
	}
	return ids, err
}

// queuedInput waits for its turn.
type queuedInput struct {
	Command string `json:"command"`
	Preview string `json:"preview"`
}

// readQueue finds in a session's events the inputs that its status only counts.
func readQueue(ctx context.Context, session *actors.Session, status actors.Status) (queue []queuedInput, _ error) {
	if status.Queued == 0 {
		return nil, nil
	}
	for event, err := range session.EventsSoFar(ctx, "") {
		if err != nil {
			return nil, err
		}
		switch event.Kind {
		case messages.EventQueued:
			queue = append(queue, queuedInput{event.Command, oneLine(event.Text, previewWidth)})
		case messages.EventTurnStarted, messages.EventSteered, messages.EventWithdrawn:
			queue = slices.DeleteFunc(queue, func(input queuedInput) bool { return input.Command == event.Command })
		}
	}
	return queue, nil
}
