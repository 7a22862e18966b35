package actors

import (
	"context"
	"errors"
	"io"
	"runtime/debug"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/quire/quire/actors/internal/feed"
	"github.com/quire/quire/actors/internal/telemetry"
	"github.com/quire/quire/actors/internal/turn"
	"github.com/quire/quire/door"
	"github.com/quire/quire/messages"
)

// child is what every actor under a session has. None blocks in Receive: its
// work runs on a goroutine under ctx, and it stops without waiting for that.
type child struct {
	*life
	session string
	ctx     context.Context
	cancel  context.CancelFunc
}

func spawn(c actor.Context, a actor.Actor) {
	c.Spawn(actor.PropsFromProducer(func() actor.Actor { return a }))
}

// relay passes a result up to the parent, and stops.
func (*child) relay(c actor.Context, result *happened) {
	c.Send(c.Parent(), result)
	c.Stop(c.Self())
}

// callActor is one model step. It holds the step's immutable transcript, and
// leaves the attempts to a retry child.
type callActor struct {
	child
	request turn.CallModel
	stream  *feed.Stream
}

// Receive implements actor.Actor.
func (a *callActor) Receive(c actor.Context) {
	switch m := c.Message().(type) {
	case *actor.Started:
		spawn(c, &retryActor{callActor: a})
	case *happened:
		// Proto.Actor keeps a parent's last child reachable after it has stopped.
		a.request, a.stream = turn.CallModel{}, nil
		a.relay(c, m)
	}
}

// retryActor runs the door's retry loop, which seals a fresh request for each attempt.
type retryActor struct {
	*callActor
	// These belong to the goroutine.
	attempt uint32
	span    *telemetry.Span
	retryAt time.Time
}

// Receive implements actor.Actor.
func (a *retryActor) Receive(c actor.Context) {
	switch m := c.Message().(type) {
	case *actor.Started:
		self := c.Self()
		a.calls.Go(func() { a.system.Root.Send(self, &happened{work: a.request.Work, input: a.complete()}) })
	case *happened:
		a.relay(c, m)
	}
}

func (a *retryActor) complete() (done turn.ModelDone) {
	done.Work = a.request.Work
	defer func() {
		if cause := recover(); cause != nil {
			a.config.Logger.Error("a model call panicked", "session", a.session, "stack", string(debug.Stack()))
			done.Err = messages.ErrTransport.Errorf("the model call panicked: %v", cause)
		}
		failure := messages.ErrorKind("")
		if done.Err != nil && !errors.As(done.Err, &failure) {
			failure = messages.ErrCancelled
		}
		a.endAttempt(done.Reply.Message.Usage, done.Reply.Message.Stop, failure)
	}()
	// The slot is held through the waits between attempts, so a provider that asks us to slow down gets fewer calls.
	select {
	case a.request.Model.Slots <- struct{}{}:
		defer func() { <-a.request.Model.Slots }()
	case <-a.ctx.Done():
		done.Err = a.ctx.Err()
		return done
	}
	call := a.request.Call
	call.Tail.Open, call.OnAttempt, call.OnFailure, call.Wait = a.open, a.beginAttempt, a.failed, a.wait
	if !a.request.Summary {
		call.OnDelta, call.OnFlush = a.stream.Add, a.stream.Flush
	}
	done.Reply, done.Err = a.request.Model.Complete(a.ctx, call)
	done.Attempt = a.attempt
	return done
}

func (a *retryActor) origin() messages.Origin { return a.request.Call.Transcript.Profile().Origin }

func (a *retryActor) beginAttempt(n int) {
	if !a.alive() {
		a.cancel()
	}
	span := a.telemetry.StartAttempt(a.ctx, a.session, a.origin(), n)
	a.attempt, a.span = a.stream.Begin(), &span
}

func (a *retryActor) endAttempt(usage messages.Usage, stop messages.Stop, failure messages.ErrorKind) {
	if a.span != nil {
		a.span.EndAttempt(a.origin(), usage, stop, failure)
		a.span = nil
	}
}

func (a *retryActor) failed(f door.Failure) {
	a.endAttempt(f.Usage, "", f.Err.Kind)
	if f.Retry {
		a.retryAt = a.config.Clock.Now().Add(f.Wait)
		a.stream.Retry(messages.Event{Kind: messages.EventRetry, Error: f.Err, Attempt: f.Attempt, WaitMillis: f.Wait.Milliseconds()})
	}
}

func (a *retryActor) wait(ctx context.Context, _ time.Duration) error {
	over := make(chan struct{})
	defer a.config.Clock.At(a.retryAt, func() { close(over) })()
	select {
	case <-over:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (a *retryActor) open(blob string) (io.ReadCloser, error) {
	if a.request.Withheld[blob] {
		return nil, errors.New("the provider refused it")
	}
	return a.config.Store.OpenBlob(a.ctx, a.session, blob)
}
