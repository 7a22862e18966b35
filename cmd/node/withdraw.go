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
	status, err := a.peekExisting(ctx)
	if err != nil {
		return err
	}
	ids := pendingInputs(status)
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

// pendingInputs returns the ids of a session's timers and queued inputs, each once.
func pendingInputs(status actors.Status) (ids []string) {
	for _, timer := range status.Timers {
		ids = append(ids, timer.Command)
	}
	for _, input := range status.Queue {
		if !slices.Contains(ids, input.Command) { // a timer that repeats is in both lists once it has fired
			ids = append(ids, input.Command)
		}
	}
	return ids
}
