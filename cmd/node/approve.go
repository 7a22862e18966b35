package main

import (
	"context"
	"slices"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/messages"
)

type approveCommand struct {
	Call      string `arg:"" optional:"" help:"The call's id, needed if several wait."`
	Arguments string `placeholder:"JSON" help:"Arguments to run the call with, in place of the model's."`
	schemaFlag
}

// Run allows the call.
func (c *approveCommand) Run(ctx context.Context, a *app) error {
	return a.decide(ctx, messages.Decide{CallID: c.Call, Allow: true, Arguments: c.Arguments})
}

type denyCommand struct {
	Call   string `arg:"" optional:"" help:"The call's id, needed if several wait."`
	Reason string `placeholder:"TEXT" help:"What the model is told."`
	schemaFlag
}

// Run refuses the call.
func (c *denyCommand) Run(ctx context.Context, a *app) error {
	return a.decide(ctx, messages.Decide{CallID: c.Call, Reason: c.Reason})
}

func (a *app) decide(ctx context.Context, decision messages.Decide) error {
	return a.report(func() (result messages.Result, err error) {
		status, err := a.peekExisting(ctx)
		if err != nil {
			return result, err
		}
		call, err := chooseCall(status, status.Approvals, decision.CallID, "approval")
		if err != nil {
			return result, err
		}
		decision.CallID = call.ID
		return a.once(ctx, status, func(c *conversation, interrupt context.Context) (messages.Result, error) {
			if err := c.checkRunnable(ctx, call); decision.Allow && err != nil {
				return result, err
			}
			c.unasked = withoutCall(c.unasked, call.ID)
			return c.answer(ctx, interrupt, status, decision)
		})
	})
}

// chooseCall returns the call of an id, or for no id the only call. What they wait for is named in errors.
func chooseCall(status actors.Status, calls []messages.ToolCall, id, waitsFor string) (none messages.ToolCall, _ error) {
	open := stillWaiting(status, calls)
	at := slices.IndexFunc(open, func(call messages.ToolCall) bool { return call.ID == id || id == "" && len(open) == 1 })
	switch {
	case len(calls) == 0:
		return none, messages.ErrConflict.Errorf("no call of session %q awaits %s", status.Session, waitsFor)
	case len(open) == 0:
		return none, messages.ErrConflict.Errorf("the time for %s has passed in session %q: `quire chat` or `quire run` goes on without it", waitsFor, status.Session)
	case at < 0:
		return none, usagef("give the id of one of these calls: %s", describeCalls(open))
	}
	return open[at], nil
}

func withoutCall(calls []messages.ToolCall, id string) []messages.ToolCall {
	return slices.DeleteFunc(calls, func(call messages.ToolCall) bool { return call.ID == id })
}

// answer ends a call's wait with a command, and follows the session until it comes to rest.
func (c *conversation) answer(ctx, interrupt context.Context, status actors.Status, command messages.Command) (messages.Result, error) {
	if err := c.configure(ctx, status); err != nil {
		return messages.Result{}, err
	}
	if _, err := c.session.Do(ctx, command); err != nil {
		return messages.Result{}, err
	}
	return c.follow(ctx, interrupt, "")
}
