package main

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence"
)

// streams reports whether a command of one turn shows the reply as it comes. A
// pipe gets only the last reply, because a retry cannot take text back from it.
// An answer that has yet to be checked is not shown either.
func (a *app) streams() bool { return a.stdout.terminal && !a.JSON && a.schema == nil }

// once runs a command of one turn. The first Ctrl-C cancels the turn, and the second leaves it to be resumed.
func (a *app) once(ctx context.Context, status actors.Status, act func(c *conversation, interrupt context.Context) (messages.Result, error)) (messages.Result, error) {
	c, err := a.converse(ctx, status, a.streams())
	if err != nil {
		return messages.Result{}, err
	}
	defer c.stop()
	if isTerminal(a.stdin) && a.stderr.terminal {
		c.keyboard = newKeyboard(a.stdin)
	}
	interrupt := a.nextInterrupt()
	context.AfterFunc(interrupt, func() { a.onInterrupt.Store(nil) })
	result, err := act(c, interrupt)
	if err != nil || a.schema == nil {
		return result, err
	}
	return c.correct(ctx, interrupt, result)
}

// report prints how a command of one turn ended. With --json that is one object, even if no turn began.
func (a *app) report(act func() (messages.Result, error)) error {
	result, err := act()
	switch {
	case isWrongUsage(err):
		return err
	case err != nil:
		result = messages.Result{Session: a.Session, Stop: messages.StopError, Error: classify(err)}
	case result.Error != nil:
		err = result.Error
	}
	var printErr error
	switch {
	case a.JSON:
		printErr = printJSON(a.stdout, result)
	case !a.streams() && err == nil && result.Text != "":
		_, printErr = io.WriteString(a.stdout, strings.TrimSuffix(result.Text, "\n")+"\n")
	}
	return errors.Join(err, printErr)
}

// classify gives a kind to the errors that come from outside a session.
func classify(err error) *messages.Error {
	if known, ok := errors.AsType[*messages.Error](err); ok {
		return known
	}
	kind := messages.ErrInvalid
	switch {
	case errors.Is(err, context.Canceled):
		kind, err = messages.ErrCancelled, errInterrupted
	case errors.Is(err, persistence.ErrDamaged):
		kind = messages.ErrDamaged
	case errors.As(err, &storeError{}):
		kind = messages.ErrUnavailable
	}
	return kind.Errorf("%v", err)
}
