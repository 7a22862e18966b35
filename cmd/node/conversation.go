package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence"
)

// conversation is a node that serves one session, and shows its turns.
type conversation struct {
	*host
	app     *app
	session *actors.Session
	view    *view
	// agent is the one of --config that the session is to have, if that has any.
	agent string
	// keyboard is nil if nobody can be asked for an approval.
	keyboard *keyboard
	// cursor lies after what was shown, and unasked are the calls before it that wait for approval.
	cursor  messages.Cursor
	unasked []messages.ToolCall
	// unresolved are the calls before the cursor that wait for a result.
	unresolved []messages.ToolCall
	// queued counts the inputs from before this process that have no turn yet.
	queued int
}

// nameSession makes up an id if none was given, and reports whether it did.
func (a *app) nameSession() bool {
	if a.Session != "" {
		return false
	}
	a.Session = time.Now().Format("20060102-150405-") + strings.ToLower(rand.Text()[:4])
	return true
}

func (a *app) needSession() error {
	if a.Session == "" {
		return usagef("give --session; `quire sessions` lists them")
	}
	return nil
}

// peek reads a session's status, and takes no lock. For a session that does not exist, that is the zero Status.
func (a *app) peek(ctx context.Context, id string) (actors.Status, error) {
	reader, err := a.startReader(ctx)
	if errors.Is(err, persistence.ErrNotFound) {
		return actors.Status{}, nil
	} else if err != nil {
		return actors.Status{}, err
	}
	defer reader.stop()
	status, err := reader.Session(id).Status(ctx)
	if errors.Is(err, messages.ErrNotFound) {
		return actors.Status{}, nil
	}
	return status, err
}

// peekExisting is peek for the session that a command cannot do without.
func (a *app) peekExisting(ctx context.Context) (actors.Status, error) {
	if err := a.needSession(); err != nil {
		return actors.Status{}, err
	}
	status, err := a.peek(ctx, a.Session)
	if err == nil && status.Session == "" {
		err = messages.ErrNotFound.Errorf("there is no session %q", a.Session)
	}
	return status, err
}

// converse starts a node for a session of this status. The session is not yet loaded, so nothing of it runs.
func (a *app) converse(ctx context.Context, status actors.Status, streaming bool) (*conversation, error) {
	node, err := a.describe(ctx, status)
	if err != nil {
		return nil, err
	}
	store, err := openStore(ctx, a.location(), readWrite)
	if err != nil {
		return nil, err
	}
	c := &conversation{app: a, view: &view{notes: a.stderr}, cursor: status.Cursor, queued: status.Queued}
	c.unasked, c.unresolved = stillWaiting(status, status.Approvals), stillWaiting(status, status.Waiting)
	if streaming {
		c.view.reply = a.stdout
	}
	if !a.config.agents.IsZero() {
		c.agent = node.agents[0].base.Name
	} else if status.Agent != "" && status.Agent != "default" {
		c.view.note(yellow, "no --config describes this session's agent %q, so it has only the prompt, tools and approvals of the flags", status.Agent)
	}
	for _, agent := range node.agents {
		// A tool that was being asked about stays guarded, even if the flag is not given again.
		agent.asked = status.Approvals
	}
	c.host, err = a.start(ctx, store, node, func(config *actors.Config) error {
		config.ResumeOnDemand = true
		return nil
	})
	if err != nil {
		return nil, err
	}
	c.session = c.Session(a.Session)
	return c, nil
}

// configure makes the flags win over the session's settings. It also resumes an unfinished turn, and fires what is due.
func (c *conversation) configure(ctx context.Context, status actors.Status) error {
	a := c.app
	newSystem := a.System != nil && *a.System != status.System
	newModel := status.Model.Model != "" && (cmp.Or(a.Provider, status.Model.Provider) != status.Model.Provider || cmp.Or(a.Model, status.Model.Model) != status.Model.Model)
	// A new session takes its agent by name, so that the order of the file does not matter to it later.
	newAgent := c.agent != "" && c.agent != status.Agent && (a.Agent != "" || status.Steps == 0)
	if !newSystem && !newModel && !newAgent && !hasWorkDue(status) {
		return nil
	}
	// The empty name stands for the agent's model, in case another client chose one for the session.
	change := messages.Configure{System: a.System, Model: new("")}
	if newAgent {
		change.Agent = &c.agent
	}
	if newAgent && status.Agent != "" && a.System == nil {
		change.System = new("") // as in a hand-off, it stood for the prompt of the agent that the session leaves
	}
	_, err := c.session.Do(ctx, change)
	return err
}

// turn sends a command, and follows the turn that answers it.
func (c *conversation) turn(ctx, interrupt context.Context, command messages.Command) (messages.Result, error) {
	receipt, err := c.session.Do(ctx, command)
	if err != nil {
		return messages.Result{}, err
	}
	return c.follow(ctx, interrupt, receipt.ID)
}

// follow shows events until the turn of a command ends, or with no command until
// the session is idle. When interrupt ends, it cancels the turns up to that point.
// A failed turn is a result, not an error.
func (c *conversation) follow(ctx, interrupt context.Context, command string) (messages.Result, error) {
	defer c.view.endLine()
	cancel := func() { _, _ = c.session.Do(ctx, messages.Cancel{}) } // the events tell of any failure
	cancelled := make(chan struct{})
	stop := context.AfterFunc(interrupt, func() { cancel(); close(cancelled) })
	defer func() {
		if !stop() {
			<-cancelled // or it could hit the next turn
		}
	}()

	if result, err := c.askPending(ctx, interrupt); err != nil || result.Stop != "" {
		return result, err
	}
	if err := c.checkNotHeld(ctx); err != nil {
		return messages.Result{}, err
	}
	ours := false
	for event, err := range c.session.Events(ctx, c.cursor) {
		if err != nil {
			return messages.Result{}, err
		}
		c.cursor = event.Cursor
		c.view.show(event)
		switch event.Kind {
		case messages.EventInterrupted:
			return messages.Result{}, event.Error
		case messages.EventHeld:
			if err := c.checkNotHeld(ctx); err != nil {
				return messages.Result{}, err
			}
		case messages.EventApproval:
			c.unasked = append(c.unasked, *event.Call)
		case messages.EventDecided:
			c.unasked = withoutCall(c.unasked, event.Call.ID)
		case messages.EventWaiting:
			c.unresolved = append(c.unresolved, *event.Call)
		case messages.EventMessage:
			if row, isResult := event.Message.(messages.Tool); isResult {
				c.unresolved = withoutCall(c.unresolved, row.CallID)
			}
		case messages.EventSteered:
			c.queued--
		case messages.EventTurnStarted:
			c.queued--
			if ours = event.Command == command; interrupt.Err() != nil {
				cancel()
			}
		case messages.EventTurnEnded:
			if c.unasked, c.unresolved = nil, nil; ours || command == "" && c.queued <= 0 {
				return *event.Result, nil
			}
			if failure := event.Result.Error; failure != nil {
				c.view.note(yellow, "an earlier turn ended: %v", failure)
			}
		}
		if result, err := c.askPending(ctx, interrupt); err != nil || result.Stop != "" {
			return result, err
		}
	}
	return messages.Result{}, ctx.Err()
}

// checkNotHeld returns why the session cannot go on with this process's flags, if it cannot.
func (c *conversation) checkNotHeld(ctx context.Context) error {
	status, err := c.session.Status(ctx)
	if err == nil && status.State == actors.Held {
		return status.Held
	}
	return err
}
