package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence"
)

type runCommand struct {
	Prompt string   `arg:"" help:"What to send, or - to read it from standard input."`
	Attach []string `sep:"none" placeholder:"FILE" help:"Image or PDF to send with the prompt. Repeatable."`
}

// Run sends the prompt, after any turn that an earlier process left unfinished.
func (r *runCommand) Run(ctx context.Context, a *app) error {
	madeUp := a.nameSession()
	return a.report(func() (result messages.Result, err error) {
		var send messages.Send
		if send.Text, err = r.text(ctx, a.stdin); err != nil {
			return result, err
		}
		status, err := a.peek(ctx, a.Session)
		if err != nil {
			return result, err
		}
		return a.once(ctx, status, func(c *conversation, interrupt context.Context) (messages.Result, error) {
			if c.keyboard == nil && status.State == actors.AwaitingApproval {
				return awaiting(status), nil // before the prompt is stored, so that the command can be repeated
			}
			for _, name := range r.Attach {
				file, err := attachFile(ctx, c.session, name)
				if err != nil {
					return result, err
				}
				if file.Kind != "image" && file.MediaType != "application/pdf" {
					a.log.Warn("the file is no image or PDF, so the model gets only its name; to send text, use run -", "file", name)
				}
				send.Attachments = append(send.Attachments, file)
			}
			if err := c.configure(ctx, status); err != nil {
				return result, err
			}
			if madeUp && !a.JSON {
				c.view.note(dim, "session %s", a.Session)
			}
			return c.turn(ctx, interrupt, send)
		})
	})
}

func (r *runCommand) text(ctx context.Context, stdin io.Reader) (string, error) {
	text := r.Prompt
	if text == "-" {
		read, err := unlessDone(ctx, func() ([]byte, error) {
			return io.ReadAll(io.LimitReader(transform.NewReader(stdin, unicode.BOMOverride(transform.Nop)), messages.MaxTextSize+1))
		})
		if err != nil {
			return "", fmt.Errorf("read the prompt: %w", err)
		}
		if len(read) > messages.MaxTextSize {
			return "", messages.ErrTooLarge.Errorf("the prompt is over the limit of %d bytes", messages.MaxTextSize)
		}
		text = string(read)
	}
	if strings.TrimSpace(text) == "" && len(r.Attach) == 0 {
		return "", usagef("the prompt is empty")
	}
	return text, nil
}

// unlessDone lets a signal end a command that waits for input.
func unlessDone[T any](ctx context.Context, read func() (T, error)) (none T, _ error) {
	var value T
	failure := make(chan error, 1)
	go func() {
		var err error
		value, err = read()
		failure <- err
	}()
	select {
	case err := <-failure:
		return value, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

func attachFile(ctx context.Context, session *actors.Session, name string) (messages.Attachment, error) {
	file, err := os.Open(name)
	if err != nil {
		return messages.Attachment{}, err
	}
	defer file.Close()
	return session.Attach(ctx, filepath.Base(name), file)
}

type compactCommand struct{}

// Run compacts, and prints the summary.
func (*compactCommand) Run(ctx context.Context, a *app) error {
	return a.report(func() (messages.Result, error) {
		status, err := a.peekExisting(ctx)
		if err == nil {
			err = checkIdle(status)
		}
		if err != nil {
			return messages.Result{}, err
		}
		return a.once(ctx, status, func(c *conversation, interrupt context.Context) (messages.Result, error) {
			if err := c.configure(ctx, status); err != nil {
				return messages.Result{}, err
			}
			result, err := c.turn(ctx, interrupt, messages.CompactNow{})
			if result.Error == nil && err == nil && result.Text == "" {
				c.view.note(plain, "there is nothing to compact")
			} else if result.Error == nil && err == nil && a.streams() {
				a.stdout.printf(plain, "%s\n", result.Text) // a summary does not stream
			}
			return result, err
		})
	})
}

// checkIdle keeps a command from resuming a turn without the tools that it began with.
func checkIdle(status actors.Status) error {
	switch status.State {
	case actors.AwaitingApproval:
		return awaiting(status).Error
	case actors.Running:
		return messages.ErrConflict.Errorf("session %q is in mid-turn: if its process is gone, `quire chat` or `quire run` resumes it", status.Session)
	}
	return nil
}

type approveCommand struct {
	Call      string `arg:"" optional:"" help:"The call's id, needed if several wait."`
	Arguments string `placeholder:"JSON" help:"Arguments to run the call with, in place of the model's."`
}

// Run allows the call.
func (c *approveCommand) Run(ctx context.Context, a *app) error {
	return a.decide(ctx, messages.Decide{CallID: c.Call, Allow: true, Arguments: c.Arguments})
}

type denyCommand struct {
	Call   string `arg:"" optional:"" help:"The call's id, needed if several wait."`
	Reason string `placeholder:"TEXT" help:"What the model is told."`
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
		at := slices.IndexFunc(status.Approvals, func(call messages.ToolCall) bool {
			return call.ID == decision.CallID || decision.CallID == "" && len(status.Approvals) == 1
		})
		switch {
		case len(status.Approvals) == 0:
			return result, messages.ErrConflict.Errorf("no call of session %q awaits approval", a.Session)
		case at < 0:
			return result, usagef("give the id of one of these calls: %s", describeCalls(status.Approvals))
		}
		call := status.Approvals[at]
		decision.CallID = call.ID
		return a.once(ctx, status, func(c *conversation, interrupt context.Context) (messages.Result, error) {
			if err := c.checkRunnable(call); decision.Allow && err != nil {
				return result, err
			}
			if err := c.configure(ctx, status); err != nil {
				return result, err
			}
			if _, err := c.session.Do(ctx, decision); err != nil {
				return result, err
			}
			c.unasked = slices.Delete(c.unasked, at, at+1)
			return c.follow(ctx, interrupt, "")
		})
	})
}

// streams reports whether a command of one turn shows the reply as it comes. A
// pipe gets only the last reply, because a retry cannot take text back from it.
func (a *app) streams() bool { return a.stdout.terminal && !a.JSON }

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
	return act(c, interrupt)
}

// report prints how a command of one turn ended. With --json that is one object, even if no turn began.
func (a *app) report(act func() (messages.Result, error)) error {
	result, err := act()
	switch {
	case errors.As(err, &usageError{}):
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
