package host

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/quire/quire/actors/internal/blobs"
	"github.com/quire/quire/actors/internal/feed"
	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/actors/internal/telemetry"
	"github.com/quire/quire/actors/internal/turn"
	"github.com/quire/quire/messages"
	"github.com/quire/quire/persistence"
)

// toolEnv is what the tool calls of one life share.
type toolEnv struct {
	lease        *lease
	store        persistence.Store
	storeTimeout time.Duration
	clock        Clock
	telemetry    *telemetry.Recorder
	router       router
}

// toolJob is one run of a tool.
type toolJob struct {
	turn.RunTool
	session string
	owner   address // the session's actor
	feed    *feed.Feed
	agent   *Agent
	began   time.Time
	ctx     context.Context
	cancel  context.CancelFunc
}

func (j *toolJob) result(done turn.ToolDone) *result {
	done.Work = j.Work
	return &result{work: j.Work, input: done}
}

func (j *toolJob) failed(reason string) *result {
	return j.result(turn.ToolDone{Row: messages.Tool{Summary: reason, IsError: true}})
}

func (j *toolJob) notifyProgress(text string, progress messages.Progress) {
	call := &messages.ToolCall{ID: j.Call.ID, Name: j.Call.Name}
	j.feed.Notify(messages.Event{Kind: messages.EventProgress, Call: call, Text: text, Progress: progress})
}

func (j *toolJob) startsSubagent() bool { return j.Root != "" }

// toolActor is one run of a tool. Its first result stands: the tool's own, or
// that of a timeout or a cancel, which the tool is free to ignore.
type toolActor struct {
	env *toolEnv
	job toolJob

	span telemetry.Span
	// These stop the two that can give a result before the tool does.
	stopOnCancel, stopTimeout func() bool
	finished                  bool
}

// Receive implements actor.Actor.
func (a *toolActor) Receive(c actor.Context) {
	if a.finished {
		return
	}
	outcome := (*result)(nil)
	contain(a.env.telemetry.Logger, a.job.session, "tool call", func() error {
		switch m := c.Message().(type) {
		case *actor.Started:
			a.start(addressOf(c))
		case *result:
			outcome = m
			a.finish(m)
		case *actor.Stopping:
			a.finish(a.job.failed("Stopped."))
		}
		return nil
	}, func(err error) {
		if outcome == nil && err != nil {
			outcome = a.job.failed(err.Error())
		}
		if outcome != nil {
			a.finished = true
			relay(c, outcome)
		}
	})
}

func (a *toolActor) start(self address) {
	job := &a.job
	var ctx context.Context
	ctx, a.span = a.env.telemetry.StartTool(job.ctx, job.session, job.Call)
	a.stopOnCancel = context.AfterFunc(job.ctx, func() { self.tell(job.failed("Cancelled.")) })

	run := &toolRun{env: a.env, job: job, ctx: ctx, parent: self}
	if !job.startsSubagent() {
		timeout := job.agent.Tools[job.Call.Name].Timeout
		a.stopTimeout = a.env.clock.At(job.began.Add(timeout), func() { self.tell(job.timedOut(timeout)) })
		run.stopTimeout = a.stopTimeout
	}
	go run.run()
}

func (a *toolActor) finish(r *result) {
	a.finished = true
	a.stopOnCancel()
	a.job.cancel()
	a.span.EndTool(a.job.Call.Name, r.input.(turn.ToolDone).Row)
	if a.stopTimeout != nil {
		a.stopTimeout()
	}
}

// toolRun is the tool actor's goroutine.
type toolRun struct {
	env         *toolEnv
	job         *toolJob
	ctx         context.Context
	parent      address
	stopTimeout func() bool // nil for a subagent, which has no timeout
	draft       Draft
	lent        chan ledger.Value      // nil until the tool asks for the state
	note        atomic.Pointer[string] // set if a polled tool says that its work goes on
}

// run gives the actor a result however the tool ends.
func (r *toolRun) run() {
	contain(r.env.telemetry.Logger, r.job.session, "tool call", func() error {
		r.runTool()
		return nil
	}, func(err error) {
		if err != nil {
			r.parent.tell(r.job.failed(err.Error()))
		}
	})
}

func (r *toolRun) runTool() {
	job := r.job
	tool := job.agent.Tools[job.Call.Name]
	invocation := Invocation{Session: job.session, Subject: job.Subject, Call: job.Call}
	out := r.newOutput(tool, invocation)
	r.draft.borrow = r.borrowValue
	invocation.Output, invocation.Key, invocation.Draft = out, job.Key, &r.draft
	ctx := WithInvocation(r.ctx, invocation)

	// AroundTool may call this on any goroutine, or not at all.
	var succeeded atomic.Bool
	invoke := func(ctx context.Context) error {
		err := r.invoke(ctx, tool, out)
		succeeded.Store(err == nil)
		return err
	}
	contain(r.env.telemetry.Logger, job.session, "tool", func() error {
		if job.agent.AroundTool == nil {
			return invoke(ctx)
		}
		return job.agent.AroundTool(ctx, job.Call, invoke)
	}, func(err error) {
		if r.stopTimeout != nil {
			r.stopTimeout() // the time that storing its output takes is not the tool's
		}
		value := r.draft.close()
		if note := r.note.Load(); note != nil { // whatever AroundTool has made of it, the work is to be followed
			r.parent.tell(job.result(turn.ToolDone{Note: *note, Value: value}))
			return
		}
		if (tool.ComesLater || job.Cancels) && err == nil && succeeded.Load() {
			r.parent.tell(job.result(turn.ToolDone{ComesLater: true, Value: value, Trace: telemetry.TraceOf(ctx)}))
			return
		}
		r.parent.tell(job.result(turn.ToolDone{Row: out.Finish(err), Value: value}))
	})
}

func (r *toolRun) invoke(ctx context.Context, tool Tool, out *blobs.Output) error {
	job := r.job
	if job.startsSubagent() {
		// The id derives from the call, so a run after a crash takes no second place.
		if err := deliverThroughOutages(ctx, r.env.router, job.Root, ledger.Command{ID: "reserve:" + job.Key, Body: job.Reserve}); err != nil {
			return fmt.Errorf("no subagent was started: %w", err)
		}
		return nil
	}
	if tool.Run == nil {
		return nil
	}
	// A node that may have lost the session starts no tool in it.
	if err := r.env.lease.await(ctx); err != nil {
		return err
	}
	if tool.Poll != nil {
		return r.runPolled(ctx, tool, out)
	}
	return tool.Run(ctx, ObjectOf(job.Call.Arguments), out)
}

func (r *toolRun) newOutput(tool Tool, invocation Invocation) *blobs.Output {
	job := r.job
	to := blobs.Destination{
		Files:  blobs.Files{Store: r.env.store, Session: job.session, Clock: r.env.clock},
		Logger: r.env.telemetry.Logger, Patience: r.env.storeTimeout / 2,
		Tool: job.Call.Name, Allowance: job.agent.allowance(job.Window), OnProgress: job.notifyProgress,
	}
	if tool.Pinned && job.agent.MaxToolOutput == 0 {
		to.Limit = max(to.Limit, job.Window) // it is meant to be read whole, so only the window bounds it
	}
	if guard := job.agent.GuardResult; guard != nil {
		to.Guard = guard.bind(WithInvocation(r.ctx, invocation), to.Logger)
	}
	out := blobs.NewOutput(r.ctx, to)
	if tool.Untrusted {
		out.Distrust()
	}
	return out
}

const leastDefaultAllowance, mostDefaultAllowance = 1 << 10, 32 << 10

// allowance returns how much of a result a model sees. As many bytes as its window has
// tokens are about a quarter of it. An agent that the node lacks is nil, and has the default.
func (a *Agent) allowance(window int) blobs.Allowance {
	a = cmp.Or(a, &Agent{})
	_, pageable := a.Tools[ledger.ReadOutput]
	return blobs.Allowance{Limit: cmp.Or(a.MaxToolOutput, min(max(window, leastDefaultAllowance), mostDefaultAllowance)), Pageable: pageable}
}

// ObjectOf allows for models that send nothing at all for a call without arguments.
func ObjectOf(arguments string) json.RawMessage {
	if strings.TrimSpace(arguments) == "" {
		return json.RawMessage("{}")
	}
	return json.RawMessage(arguments)
}
