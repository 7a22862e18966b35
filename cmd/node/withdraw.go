package main

import (
	"context"
	"slices"
	"strings"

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
	status, err := reader.Session(a.Session).Status(ctx)
	if err != nil {
		return nil, err
	}
	for _, timer := range status.Timers {
		ids = append(ids, timer.Command)
	}
	for _, input := range status.Queue {
		ids = append(ids, input.Command)
	}
	return ids, nil
}
