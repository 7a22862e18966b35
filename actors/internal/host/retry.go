package host

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/actors/internal/telemetry"
	"github.com/quire/quire/actors/internal/turn"
	"github.com/quire/quire/door"
	"github.com/quire/quire/messages"
)

// retryActor runs the door's retry loop, which seals a fresh request for each attempt.
type retryActor struct {
	env *callEnv
	job *callJob
}

// Receive implements actor.Actor.
func (a *retryActor) Receive(c actor.Context) {
	switch m := c.Message().(type) {
	case *actor.Started:
		attempts := &attempts{env: a.env, job: a.job, parent: addressOf(c)}
		a.job = nil
		a.env.goroutines.Go(attempts.run)
	case *result:
		relay(c, m)
	}
}

// attempts is the retry actor's goroutine.
type attempts struct {
	env    *callEnv
	job    *callJob
	parent address

	reply    door.Reply
	owed     messages.Usage // what the session has been told of, ahead of the result
	streamID uint32
	span     telemetry.Span // of the attempt in flight
	retryAt  time.Time
	// hasOwnKey says that the call is under a tenant's rate limit, and hasSlot that it holds one of the provider's slots.
	hasOwnKey, hasSlot bool

	// mu orders the sending of a request against the start of a shutdown.
	mu                  sync.Mutex
	inFlight, postponed bool
}

func (a *attempts) run() {
	growStack[callFrame]()
	defer context.AfterFunc(a.env.stopping, a.postponeIfStopping)()
	contain(a.env.telemetry.Logger, a.job.session, "model call", a.complete, a.report)
}

func (a *attempts) complete() (err error) {
	job := a.job
	if a.takeSlot(); !a.hasSlot {
		return job.ctx.Err()
	}
	defer a.releaseSlot()
	call := job.Call
	call.Tail.Open = a.openBlob
	call.OnAttempt, call.OnSend, call.OnFailure = a.beginAttempt, a.beforeSending, a.attemptFailed
	call.Wait, call.Now = a.wait, a.env.clock.Now
	agent := CodeOf(job.Agent)
	if agent.KeyedModel == job.Model {
		call.Key, a.hasOwnKey = agent.Key, agent.Key != ""
	}
	if !job.Summary && agent.GuardReply == nil {
		job.stream.NameCallsBy(job.CallNamer)
		call.OnDelta, call.OnCallDelta, call.OnFlush = job.stream.Add, a.addCall, job.stream.Flush
	}
	a.reply, err = job.model.Adapter.Complete(job.ctx, call)
	return err
}

// takeSlot waits for a slot, or for the end of the call.
func (a *attempts) takeSlot() {
	if a.hasSlot {
		return
	}
	select {
	case a.job.model.Slots <- struct{}{}:
		a.hasSlot = true
	case <-a.job.ctx.Done():
	}
}

func (a *attempts) releaseSlot() {
	if a.hasSlot {
		a.hasSlot = false
		<-a.job.model.Slots
	}
}

func (a *attempts) addCall(delta door.CallDelta) {
	a.job.stream.AddCall(delta.Index, delta.ID, delta.Name, delta.Arguments)
}

func (a *attempts) report(err error) {
	var kind messages.ErrorKind
	switch {
	case err == nil || errors.As(err, &kind):
	case a.job.ctx.Err() != nil:
		kind = messages.ErrCancelled
	default:
		kind, err = messages.ErrTransport, messages.ErrTransport.Errorf("%v", err)
	}
	a.endAttempt(a.reply.Message.Usage, a.reply.Message.Stop, kind)

	a.mu.Lock()
	done := turn.ModelDone{
		Work: a.job.Work, Agent: a.job.Agent.Name, Origin: a.origin(),
		Reply: a.reply, Attempt: a.streamID, Err: err, Postponed: a.postponed && err != nil,
	}
	a.mu.Unlock()
	if guard := CodeOf(a.job.Agent).GuardReply.bindToReply(a.job.ctx, a.env.telemetry.Logger); guard != nil && err == nil {
		if a.job.Summary {
			guard = guard.forSummary()
		}
		a.owe(a.reply.Wasted.Add(a.reply.Message.Usage))
		guard.filter(&done)
	}
	done.Shown, done.Owed = a.shown(done), a.owed
	a.parent.tell(&result{work: done.Work, input: done})
}

// owe comes before a wait, and has the session store the charge for all that the call has used so far.
func (a *attempts) owe(total messages.Usage) {
	if a.env.bills && total != a.owed {
		a.job.owner.tell(modelUsed{used: turn.ModelUsed{Usage: ledger.UsedSince(a.owed, total), Model: a.origin(), Agent: a.job.Agent.Name}})
		a.owed = total
	}
}

// shown returns what subscribers have had of the reply. A whole one counts too, as its abort may be on its way.
func (a *attempts) shown(done turn.ModelDone) (shown messages.Assistant) {
	switch {
	case a.job.Summary:
	case done.Err == nil:
		shown.Content, shown.Reasoning = done.Reply.Message.Content, done.Reply.Message.Reasoning
	default:
		shown.Content, shown.Reasoning = a.job.stream.Text()
	}
	return shown
}

// postponeIfStopping ends the call if the node is shutting down, unless a request is in flight, which may finish.
func (a *attempts) postponeIfStopping() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.env.stopping.Err() != nil && !a.inFlight {
		a.postponed = true
		a.job.cancel()
	}
}

// setInFlight counts no request as in flight that would leave after a shutdown has begun.
func (a *attempts) setInFlight(inFlight bool) {
	a.mu.Lock()
	a.inFlight = inFlight && a.env.stopping.Err() == nil
	a.mu.Unlock()
	a.postponeIfStopping()
}

func (a *attempts) origin() messages.Origin { return a.job.Model.Encoder.Profile.Origin }

// beginAttempt holds the attempt back while another node may have the session. The door makes none once the context has ended.
func (a *attempts) beginAttempt(n int) {
	a.takeSlot()
	_ = a.env.lease.await(a.job.ctx)
	a.postponeIfStopping()
	if a.job.ctx.Err() != nil {
		return
	}
	a.span = a.env.telemetry.StartAttempt(a.job.ctx, a.job.session, a.origin(), n)
	a.streamID = a.job.stream.Begin()
}

// beforeSending looks at the lease and the shutdown again, since the wait for a key or a blob may have been long.
func (a *attempts) beforeSending() {
	if a.env.lease.await(a.job.ctx) == nil {
		a.setInFlight(true)
	}
}

func (a *attempts) endAttempt(usage messages.Usage, stop messages.Stop, failure messages.ErrorKind) {
	if a.span.IsOpen() {
		a.span.EndAttempt(a.origin(), usage, stop, failure)
		a.span = telemetry.Span{}
	}
}

func (a *attempts) attemptFailed(f door.Failure) {
	a.endAttempt(f.Usage, "", f.Err.Kind)
	if !f.Retry {
		return
	}
	a.owe(a.owed.Add(f.Usage))
	// A call keeps its slot while it waits, so a provider that asks us to
	// slow down gets fewer calls. But one tenant's limit must not hold up the others.
	if a.hasOwnKey {
		a.releaseSlot()
	}
	a.retryAt = a.env.clock.Now().Add(f.Wait)
	a.job.stream.Retry(messages.Event{Kind: messages.EventRetry, Error: f.Err, Attempt: f.Attempt, WaitMillis: f.Wait.Milliseconds()})
	a.setInFlight(false)
}

// wait counts from before the wait was announced, so that a test may move its clock as soon as it sees the event.
func (a *attempts) wait(ctx context.Context, _ time.Duration) error {
	return sleepUntil(ctx, a.env.clock, a.retryAt)
}

func (a *attempts) openBlob(id string) (io.ReadCloser, error) {
	if slices.Contains(a.job.Withheld, id) {
		return nil, messages.ErrRefusal
	}
	blob := &patientBlob{env: a.env, ctx: a.job.ctx, session: a.job.session, id: id}
	if err := blob.use(func() error { return nil }); err != nil {
		return nil, err
	}
	return blob, nil
}
