package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/messages"
)

// decide sends a decision on the first unasked call. If its edited arguments do not fit, the call is asked about again.
func (c *conversation) decide(ctx context.Context, decision messages.Decide) error {
	_, err := c.session.Do(ctx, decision)
	if errors.Is(err, messages.ErrInvalid) {
		c.view.note(red, "%v", err)
		return nil
	}
	c.unasked = c.unasked[1:]
	if !errors.Is(err, messages.ErrConflict) {
		return err
	}
	// Either someone else has decided, or its time is up, or the call still waits because this process lacks its tool.
	status, statusErr := c.session.Status(ctx)
	if slices.ContainsFunc(status.Approvals, func(call messages.ToolCall) bool { return call.ID == decision.CallID }) {
		return err
	}
	c.view.note(yellow, "too late: that call no longer waits")
	return statusErr
}

// askPending puts the calls that wait for approval to the user. If there is nobody to
// ask, or a call waits for a result, it returns a result once all else in the turn has come to rest.
func (c *conversation) askPending(ctx, interrupt context.Context) (messages.Result, error) {
	for c.keyboard != nil && len(c.unasked) > 0 && interrupt.Err() == nil {
		decision, err := c.askApproval(ctx, interrupt, c.unasked[0])
		switch {
		case errors.Is(err, errNoMoreInput):
			c.keyboard = nil
		case err == nil:
			if err := c.decide(ctx, decision); err != nil {
				return messages.Result{}, err
			}
		case interrupt.Err() == nil:
			return messages.Result{}, err
		}
	}
	if len(c.unasked)+len(c.unresolved) == 0 || interrupt.Err() != nil {
		return messages.Result{}, nil
	}
	status, err := c.session.Status(ctx)
	if err != nil || !needsAnswer(status) {
		return messages.Result{}, err
	}
	if c.keyboard != nil && status.State == actors.AwaitingApproval {
		return messages.Result{}, nil // its event is still to come
	}
	return awaiting(status), nil
}

func describeCalls(calls []messages.ToolCall) string {
	var described []string
	for _, call := range calls {
		described = append(described, fmt.Sprintf("%s (id %s)", describeCall(call), call.ID))
	}
	return strings.Join(described, ", ")
}

// checkRunnable keeps an approval from being spent on a tool that this process was not given.
func (c *conversation) checkRunnable(ctx context.Context, call messages.ToolCall) error {
	if !c.offers(ctx, call.Name) {
		return messages.ErrInvalid.Errorf("there is no tool %q to run: give it again, with --config, --mcp, --mcp-config, --deferred-tools or --reminders", call.Name)
	}
	return nil
}

func (c *conversation) askApproval(ctx, interrupt context.Context, call messages.ToolCall) (messages.Decide, error) {
	c.view.note(yellow, "? %s", describeCall(call))
	for {
		c.app.stderr.printf(bold, "Allow? [y]es, [n]o [REASON], [e]dit JSON: ")
		line, err := c.keyboard.read(ctx, interrupt)
		if errors.Is(err, errLineCut) {
			c.view.note(red, "%v", err)
			continue
		}
		if err != nil {
			c.app.stderr.printf(plain, "\n")
			return messages.Decide{}, err
		}
		word, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		decision := messages.Decide{CallID: call.ID}
		switch word = strings.ToLower(word); {
		case word == "n" || word == "no":
			decision.Reason = rest
			return decision, nil
		case (word == "y" || word == "yes") && rest == "", (word == "e" || word == "edit") && rest != "":
			if err := c.checkRunnable(ctx, call); err != nil {
				c.view.note(red, "%v", err)
				continue
			}
			decision.Allow, decision.Arguments = true, rest
			return decision, nil
		}
	}
}
