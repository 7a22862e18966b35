package main

import (
	"context"
	"errors"
	"strings"

	"github.com/quire/quire/messages"
)

type configureCommand struct {
	Title       *string  `env:"-" placeholder:"TEXT" help:"The title; '' removes it."`
	Label       []string `env:"-" sep:"none" placeholder:"KEY:VALUE" help:"A label to set; KEY: removes it. Repeatable."`
	RenewBudget bool     `env:"-" help:"Start the session's budget afresh."`
}

// Run describes the session, and creates it if need be. It runs no turn.
func (c *configureCommand) Run(ctx context.Context, a *app) error {
	if err := a.needSession(); err != nil {
		return err
	}
	if c.Title == nil && len(c.Label) == 0 && !c.RenewBudget {
		return usagef("give --title, --label or --renew-budget")
	}
	// With labels, even none, the command needs no agent.
	change := messages.Configure{Title: c.Title, Labels: map[string]string{}, RenewBudget: c.RenewBudget}
	for _, label := range c.Label {
		key, value, isPair := strings.Cut(label, ":")
		if !isPair {
			return usagef("--label takes KEY:VALUE, or KEY: to remove one")
		}
		change.Labels[key] = value
	}
	status, err := a.peek(ctx, a.Session)
	if err != nil {
		return err
	}
	if err := a.edit(ctx, a.Session, change); errors.Is(err, messages.ErrInvalid) {
		return usageError{err}
	} else if err != nil {
		return err
	}
	if status.Session == "" {
		return a.done(changed{Session: a.Session}, "created session %s", a.Session)
	}
	return a.done(changed{Session: a.Session}, "configured session %s", a.Session)
}
