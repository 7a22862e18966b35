package a2a

import (
	"context"
	"iter"

	wire "github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/quire/quire/actors/internal/web"
	"github.com/quire/quire/messages"
)

// This file reads tasks from their sessions, and follows them.

// sink takes the updates of a task.
type sink func(updates []wire.Event)

func ignore([]wire.Event) {}

// GetTask implements [a2asrv.RequestHandler].
func (c *call) GetTask(_ context.Context, request *wire.GetTaskRequest) (*wire.Task, error) {
	return unary(c, func() (*wire.Task, error) {
		t, err := c.find(request.ID, web.Read)
		if err != nil {
			return nil, err
		}
		return t.snapshot(request.HistoryLength), nil
	})
}

// SubscribeToTask implements [a2asrv.RequestHandler].
func (c *call) SubscribeToTask(ctx context.Context, request *wire.SubscribeToTaskRequest) iter.Seq2[wire.Event, error] {
	return c.stream(ctx, nil, func() (*task, error) {
		t, err := c.find(request.ID, web.Read)
		if err == nil && t.status.State.Terminal() {
			err = wire.NewError(wire.ErrUnsupportedOperation, "the task has ended: GetTask has its result")
		}
		return t, err
	})
}

// CancelTask implements [a2asrv.RequestHandler].
func (c *call) CancelTask(_ context.Context, request *wire.CancelTaskRequest) (*wire.Task, error) {
	return unary(c, func() (*wire.Task, error) {
		t, err := c.find(request.ID, web.Cancel)
		if err == nil && !t.status.State.Terminal() {
			err = c.cancel(t)
		}
		if err != nil {
			return nil, err
		}
		if t.status.State != wire.TaskStateCanceled {
			return nil, wire.NewError(wire.ErrTaskNotCancelable, "the task has already ended")
		}
		return t.snapshot(nil), nil
	})
}

func (c *call) cancel(t *task) error {
	if _, err := c.x.Do(messages.Cancel{Command: t.command}); err != nil {
		return err
	}
	ctx := c.x.Context()
	for !t.status.State.Terminal() {
		if err := c.awaitNews(ctx, t, ignore); err != nil {
			return err
		}
	}
	return nil
}

// find lets the caller in for an action on a task's session, and reads the task.
func (c *call) find(id wire.TaskID, action web.Action) (*task, error) {
	session, command, ok := splitTaskID(id)
	if !ok {
		return nil, errNoTask()
	}
	if err := c.x.Admit(session, action); err != nil {
		return nil, err
	}
	t := newTask(c.base, session, command)
	if err := c.catchUp(t, ignore); err != nil {
		return nil, err
	}
	if !t.exists() {
		return nil, errNoTask()
	}
	return t, nil
}

// catchUp brings a task up to date.
func (c *call) catchUp(t *task, emit sink) error {
	for {
		status, err := c.x.Status()
		if err != nil {
			return err
		}
		mayBeStale := false // the events that follow can be newer than the status
		for event, err := range c.x.EventsSoFar(t.cursor) {
			if err := checkEvent(event, err); err != nil {
				return err
			}
			if emit(t.take(event)); t.status.State.Terminal() {
				return nil
			}
			mayBeStale = mayBeStale || web.MayChangePause(event)
		}
		if !mayBeStale || len(t.open) == 0 {
			emit(t.takeStatus(status))
			return nil
		}
	}
}

// follow returns once the task has ended, or needs input.
func (c *call) follow(ctx context.Context, t *task, emit sink) error {
	for !t.isAtRest() {
		if err := c.catchUp(t, emit); err != nil || t.isAtRest() {
			return err
		}
		if err := c.awaitNews(ctx, t, emit); err != nil {
			return err
		}
	}
	return nil
}

// awaitNews takes events as they come, until the task has ended or may need input.
func (c *call) awaitNews(ctx context.Context, t *task, emit sink) error {
	for event, err := range c.x.Events(ctx, t.cursor) {
		if err := checkEvent(event, err); err != nil {
			return err
		}
		emit(t.take(event))
		if t.status.State.Terminal() || (len(t.open) > 0 && web.MayChangePause(event)) {
			break
		}
	}
	return nil
}

func checkEvent(event messages.Event, err error) error {
	if event.Kind == messages.EventResync { // the session was deleted, and another has its id
		return errNoTask()
	}
	return err
}
