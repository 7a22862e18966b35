package actors

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/quire/quire/actors/internal/telemetry"
	"github.com/quire/quire/actors/internal/turn"
	"github.com/quire/quire/messages"
)

// Subagent describes a tool that hands a task to a child session, and returns
// its answer. The child is a session like any other, whose id is in the
// ProcessID of the result. It is bounded by its own agent's budgets, is
// cancelled with its parent, and is found again after a crash.
type Subagent struct {
	// Name and Description are the tool's.
	Name, Description string
	// Agent is the child's. Empty means the caller's own, with the model and system prompt of its session.
	Agent string
	// Inherit starts the child from its parent's context, instead of from the task alone.
	Inherit bool
}

type taskArguments struct {
	Task string `json:"task" jsonschema:"What the subagent is to do, and what it is to report"`
}

// Tool returns the tool.
func (s Subagent) Tool() Tool {
	tool := Tool{Name: s.Name, Description: s.Description, role: turn.Subagent, subagent: s}
	tool.Schema, tool.err = schemaOf[taskArguments]()
	return tool
}

// delegate starts the call's child and waits for it. Each command's id derives
// from the call, so to run this again after a crash is to reattach.
func (a *toolActor) delegate(ctx context.Context, subagent Subagent, out *Output) (messages.Usage, error) {
	r := a.request
	var arguments taskArguments
	if err := json.Unmarshal([]byte(r.Call.Arguments), &arguments); err != nil {
		return messages.Usage{}, err
	}
	reserve := turn.Command{ID: "reserve:" + r.Key, Reserve: &turn.Reserve{Depth: r.Lineage.Depth}}
	if _, err := insist(ctx, func() (messages.Receipt, error) { return a.Session(r.Lineage.Root).deliver(ctx, reserve) }); err != nil {
		return messages.Usage{}, fmt.Errorf("no subagent was started: %w", err)
	}
	task := &turn.Delegate{Agent: cmp.Or(subagent.Agent, r.Agent), Task: arguments.Task, Lineage: r.Lineage}
	if subagent.Agent == "" {
		task.Model, task.System = r.Model, r.System
	}
	if subagent.Inherit {
		task.Parent, task.At = a.session, r.Context
	}
	result, err := a.await(ctx, turn.Command{ID: r.Key, Trace: telemetry.TraceOf(ctx), Delegate: task})
	if err == nil {
		_, err = out.WriteString(result.Text)
	}
	if err == nil && result.Error != nil {
		err = fmt.Errorf("the subagent did not finish: %w", result.Error)
	}
	return result.Usage, err
}

// abandon cancels the call's child, and waits until its whole tree has stopped.
func (a *toolActor) abandon(ctx context.Context) turn.ToolDone {
	result, err := a.await(ctx, turn.Command{ID: a.request.Key, Abandon: &turn.Abandon{}})
	row := messages.Tool{Summary: "Cancelled: the subagent was stopped.", IsError: true}
	if err != nil {
		row.Summary = "Cancelled, but the subagent could not be reached: " + err.Error()
	}
	return turn.ToolDone{Row: row, Usage: result.Usage}
}

// hasChild reports whether the call's child may exist.
func (a *toolActor) hasChild(ctx context.Context) bool {
	_, err := a.Session(a.request.Child).log(ctx)
	return !errors.Is(err, messages.ErrNotFound)
}

// await gives the child a command, and returns the result of its turn, failed or not.
func (a *toolActor) await(ctx context.Context, command turn.Command) (messages.Result, error) {
	child := a.Session(a.request.Child)
	return insist(ctx, func() (messages.Result, error) {
		if _, err := child.deliver(ctx, command); err != nil {
			return messages.Result{}, err
		}
		result, err := child.Wait(ctx, command.ID)
		if result.Stop != "" {
			return result, nil
		}
		return result, err
	})
}

// insist repeats a request through outages and shutdowns, which are no result for a model.
func insist[T any](ctx context.Context, request func() (T, error)) (T, error) {
	for {
		reply, err := request()
		if !errors.Is(err, messages.ErrUnavailable) && !errors.Is(err, messages.ErrClosed) || !pause(ctx, 200*time.Millisecond) {
			return reply, err
		}
	}
}
