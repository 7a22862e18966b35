package door

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"github.com/quire/quire/fold"
	"github.com/quire/quire/messages"
)

// maxRetryAfter caps the wait that a provider asks for, before jitter.
const maxRetryAfter = 2 * time.Minute

// Call asks for one reply. Its callbacks are optional, and run on the goroutine
// that called [Adapter.Complete].
type Call struct {
	System     System
	Tools      Tools
	Transcript fold.Transcript
	Tail       Tail

	// OnAttempt is called before each HTTP attempt, counting from 1.
	OnAttempt func(n int)
	// OnDelta borrows a piece of [messages.PartText] or [messages.PartReasoning],
	// in valid UTF-8. Those of the attempt that succeeds add up to the reply.
	OnDelta func(kind messages.PartKind, text []byte)
	// OnFlush follows a run of deltas: it is called before the next read from
	// the network, and when the attempt ends.
	OnFlush func()
	// OnFailure is called after each attempt that fails, whose deltas are then void.
	OnFailure func(Failure)
	// Wait replaces the timer between attempts. An error from it ends the call.
	Wait func(context.Context, time.Duration) error
}

// Failure describes a failed attempt.
type Failure struct {
	Attempt int
	Err     *messages.Error
	// Usage is what the provider had reported by then.
	Usage messages.Usage
	// Retry says that another attempt follows, after Wait.
	Retry bool
	Wait  time.Duration
}

// Reply is the outcome of a call.
type Reply struct {
	// Message has no Header. A refusal by the model is a message, with [messages.StopRefusal].
	Message messages.Assistant
	// Wasted is the usage of failed and cancelled attempts. It is set with an error too.
	Wasted messages.Usage
}

// Complete streams one reply, and retries what may pass on another attempt.
// The error is that of ctx or of [Call.Wait], or else wraps a [*messages.Error].
func (a *Adapter) Complete(ctx context.Context, call Call) (Reply, error) {
	x := &exchange{Call: call, adapter: a, ctx: ctx}
	client := retryablehttp.Client{
		// The client sees whole attempts, so one budget covers failures in mid-stream,
		// no redirect is followed, and giving up closes no connection of other sessions.
		HTTPClient:   &http.Client{Transport: x},
		RetryMax:     a.model.MaxAttempts - 1,
		CheckRetry:   x.checkRetry,
		Backoff:      x.backoff,
		PrepareRetry: x.prepareRetry,
		ErrorHandler: retryablehttp.PassthroughErrorHandler,
	}
	request := (&http.Request{Method: http.MethodPost, URL: a.endpoint.url, Header: http.Header{}}).WithContext(ctx)
	response, err := client.Do(&retryablehttp.Request{Request: request})
	switch {
	case err == nil:
		return x.reply, response.Body.Close()
	case ctx.Err() != nil:
		return x.reply, ctx.Err()
	}
	return x.reply, x.err
}

// exchange is one call in progress.
type exchange struct {
	Call
	adapter *Adapter
	ctx     context.Context

	reply Reply
	last  Failure
	err   error
}

// RoundTrip makes one attempt, from its seal to the end of its stream.
func (x *exchange) RoundTrip(*http.Request) (*http.Response, error) {
	x.last = Failure{Attempt: x.last.Attempt + 1}
	if x.OnAttempt != nil && x.ctx.Err() == nil {
		x.OnAttempt(x.last.Attempt)
	}
	if err := x.ctx.Err(); err != nil {
		return nil, err
	}
	model := &x.adapter.model
	try := attempt{exchange: x}
	row, failed := try.run()
	row.Usage.Cost = model.Prices.cost(row.Usage)
	if failed == nil {
		row.Origin = x.adapter.profile.Origin
		x.reply.Message = row
		return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
	}
	x.reply.Wasted = x.reply.Wasted.Add(row.Usage)
	if err := x.ctx.Err(); err != nil {
		return nil, err
	}

	failed.cause.Message = scrub(failed.cause.Message, try.key, x.adapter.endpoint.secrets)
	x.err, x.last.Err, x.last.Usage = failed, failed.cause, row.Usage
	switch {
	case x.last.Attempt == model.MaxAttempts:
	case failed.aboutMedia && try.sentMedia:
		// Waiting cannot mend a file that the provider cannot read, but describing it can.
		x.Tail.Open, x.last.Retry = nil, true
	case failed.retry:
		x.last.Retry, x.last.Wait = true, model.pause(x.last.Attempt, failed.retryAfter)
	}
	if x.OnFailure != nil {
		x.OnFailure(x.last)
	}
	return nil, errors.New("the attempt failed")
}

func (x *exchange) checkRetry(context.Context, *http.Response, error) (bool, error) {
	return x.last.Retry, nil
}

func (x *exchange) backoff(_, _ time.Duration, _ int, _ *http.Response) time.Duration {
	if x.Wait != nil {
		return 0
	}
	return x.last.Wait
}

func (x *exchange) prepareRetry(*http.Request) error {
	if x.Wait == nil {
		return nil
	}
	x.err = x.Wait(x.ctx, x.last.Wait)
	return x.err
}

// pause returns the wait after the nth failure. It is never less than the provider asked for, up to the cap.
func (m *Model) pause(n int, asked time.Duration) time.Duration {
	ceiling := m.MinBackoff
	for ; n > 1 && ceiling < m.MaxBackoff; n-- {
		ceiling += min(ceiling, m.MaxBackoff-ceiling)
	}
	asked = min(asked, maxRetryAfter)
	return max(ceiling-rand.N(ceiling/2+1), asked+rand.N(asked/4+1))
}
