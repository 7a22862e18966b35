package actors

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/quire/quire/actors/internal/telemetry"
	"github.com/quire/quire/actors/internal/turn"
	"github.com/quire/quire/messages"
)

// Defaults for tools.
const (
	defaultToolTimeout = 5 * time.Minute
	defaultToolOutput  = 32 << 10
)

// toolActor is one run of a tool. Its first result stands: the tool's own, or
// that of a timeout or cancel, which the tool is free to ignore.
type toolActor struct {
	child
	request turn.RunTool
	began   time.Time
	span    telemetry.Span
	stops   [2]func() bool
	done    bool
}

// Receive implements actor.Actor.
func (a *toolActor) Receive(c actor.Context) {
	switch m := c.Message().(type) {
	case *actor.Started:
		a.start(c.Self())
	case *happened:
		if a.finish(m.input.(turn.ToolDone).Row) {
			a.relay(c, m)
		}
	case *actor.Stopping:
		a.finish(messages.Tool{IsError: true})
	}
}

func (a *toolActor) finish(result messages.Tool) (first bool) {
	if a.done {
		return false
	}
	a.done = true
	for _, stop := range a.stops {
		if stop != nil {
			stop()
		}
	}
	a.cancel()
	a.span.EndTool(a.request.Call.Name, result)
	return true
}

func (a *toolActor) start(self *actor.PID) {
	report := func(done turn.ToolDone) {
		done.Work = a.request.Work
		a.system.Root.Send(self, &happened{work: done.Work, input: done})
	}
	giveUp := func(reason string) func() {
		return func() { report(turn.ToolDone{Row: messages.Tool{Summary: reason, IsError: true}}) }
	}
	var ctx context.Context
	ctx, a.span = a.telemetry.StartTool(a.ctx, a.session, a.request.Call)
	a.stops[0] = context.AfterFunc(a.ctx, giveUp("Cancelled."))
	if a.request.Abandon {
		a.calls.Go(func() { report(a.abandon(ctx)) })
		return
	}
	box := a.catalog.agents[a.catalog.agentName(a.request.Agent)]
	tool := box.tools[a.request.Call.Name]
	if tool.role != turn.Subagent {
		timeout := cmp.Or(tool.Timeout, defaultToolTimeout)
		a.stops[1] = a.config.Clock.At(a.began.Add(timeout), func() {
			giveUp(fmt.Sprintf("The tool timed out after %v. It may or may not have taken effect.", timeout))()
		})
	}
	go a.run(ctx, box, tool, report)
}

// run calls the tool, and reports however that ends.
func (a *toolActor) run(ctx context.Context, box *toolbox, tool Tool, report func(turn.ToolDone)) {
	_, pageable := box.tools[readOutputName]
	out := &Output{
		ctx: ctx, session: a.Session(a.session), source: "tool:" + tool.Name, untrusted: tool.Untrusted, pageable: pageable,
		limit: cmp.Or(box.MaxToolOutput, min(defaultToolOutput, max(a.request.Window, 1024))),
	}
	ctx = context.WithValue(ctx, invocationKey{}, Invocation{Session: out.session, Call: a.request.Call, Output: out, IdempotencyKey: a.request.Key})
	var usage messages.Usage
	err := errors.New("the tool's goroutine exited")
	defer func() {
		if cause := recover(); cause != nil {
			a.config.Logger.Error("a tool panicked", "session", a.session, "tool", tool.Name, "stack", string(debug.Stack()))
			err = fmt.Errorf("the tool panicked: %v", cause)
		}
		report(turn.ToolDone{Row: out.finish(err), Usage: usage})
	}()
	cutOff := false
	run := func(ctx context.Context) (err error) {
		if tool.role == turn.Subagent {
			usage, err = a.delegate(ctx, tool.subagent, out)
			cutOff = ctx.Err() != nil
			return err
		}
		if !a.alive() || ctx.Err() != nil {
			return context.Canceled
		}
		return tool.Run(ctx, objectOf(a.request.Call.Arguments), out)
	}
	if box.AroundTool != nil {
		err = box.AroundTool(ctx, a.request.Call, run)
	} else {
		err = run(ctx)
	}
	// Once the call has a result no cancel reaches its child, so one that is not waited for must stop now.
	if tool.role == turn.Subagent && ctx.Err() == nil && (cutOff || err != nil && a.hasChild(ctx)) {
		usage = cmp.Or(a.abandon(ctx).Usage, usage)
	}
}
