package door

import (
	"context"
	"errors"
	"math"
	"net/http"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"github.com/quire/quire/fold"
	"github.com/quire/quire/messages"
)

// Call asks for one reply. Its callbacks are optional, and run on the goroutine
// that called [Adapter.Complete].
type Call struct {
	System     System
	Tools      Tools
	Transcript fold.Transcript
	Tail       Tail
	// Key, if it is not empty, replaces the model's. The calls of each key have a rate limit of their own.
	Key string

	// OnAttempt is called before each HTTP attempt, counting from 1.
	OnAttempt func(n int)
	// OnSend is called when the attempt has its key and its request is sealed.
	// The request does not leave if the call's context has ended when it returns.
	OnSend func()
	// OnDelta borrows a piece of [messages.PartText] or [messages.PartReasoning],
	// in valid UTF-8. Those of the attempt that succeeds add up to the reply.
	OnDelta func(kind messages.PartKind, text []byte)
	// OnCallDelta follows the reply's tool calls as they stream.
	OnCallDelta func(CallDelta)
	// OnFlush follows a run of deltas: it is called before the next read from
	// the network, and when the attempt ends.
	OnFlush func()
	// OnFailure is called after each attempt that fails, whose deltas are then void.
	// It also announces a wait for a rate limit that another call has met.
	OnFailure func(Failure)
	// Wait replaces the timer for the wait that OnFailure has just announced. An error from it ends the call.
	Wait func(context.Context, time.Duration) error
	// Now reads the clock of Wait. The calls of one adapter must use the same clock.
	Now func() time.Time
}

// CallDelta is a piece of a tool call. The first one of a call announces it, and may have no arguments.
//
// The pieces add up to the call's arguments, unless the host takes back what it
// has sent. The row is what counts: a refusal has no calls, and a session replaces an id that is empty or repeated.
type CallDelta struct {
	// Index is the call's place among those of the reply. Calls are announced in order, and their pieces may interleave.
	Index    int
	ID, Name string
	// Arguments is borrowed, and is valid UTF-8.
	Arguments []byte
}

// Failure describes a failed attempt, or a wait for a rate limit.
type Failure struct {
	// Attempt is the number of the call's latest attempt, which is zero for a wait before its first.
	Attempt int
	Err     *messages.Error
	// Usage is what the provider had reported by then.
	Usage messages.Usage
	// Retry says that another attempt follows, after Wait. Under a rate limit, its turn may come later.
	Retry bool
	Wait  time.Duration
}

// Reply is the outcome of a call.
type Reply struct {
	// Message has no Header. A refusal by the model is a message, with [messages.StopRefusal].
	Message messages.Assistant
	// Wasted is the usage of failed and cancelled attempts. It is set with an error too.
	Wasted messages.Usage
	// LeftOut has the attachments that the last request only described.
	LeftOut []messages.Omission
	// Stamp is that of the last request.
	Stamp Stamp
	// Window is the model's context window in tokens, as its server states it, or
	// zero if it does not. It is set with an error too, and a request that the
	// server truncated is such an error. If the user gave [Model.ContextWindow],
	// it is zero unless an overflow has shown that value to be too large.
	Window int
}

// Complete streams one reply, and retries what may pass on another attempt.
// The error is that of ctx or of [Call.Wait], or else wraps a [*messages.Error].
func (a *Adapter) Complete(ctx context.Context, call Call) (Reply, error) {
	x := &exchange{Call: call, adapter: a, ctx: ctx, throttle: a.throttling.of(call.Key)}
	x.ticket = ticket{session: call.Tail.Session, began: x.now()}
	client := retryablehttp.Client{
		// The client sees whole attempts, so one budget covers failures in mid-stream,
		// no redirect is followed, and giving up closes no connection of other sessions.
		HTTPClient:   &http.Client{Transport: x},
		RetryMax:     math.MaxInt, // not every attempt counts, so planRetry keeps the budget
		CheckRetry:   x.checkRetry,
		Backoff:      noBackoff,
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
	return x.reply, advised(x.err)
}

// exchange is one call in progress.
type exchange struct {
	Call
	adapter *Adapter
	ctx     context.Context

	throttle     *throttle
	ticket       ticket
	limitedSince time.Time   // when the call first had to wait for a rate limit
	spent        int         // attempts that count against MaxAttempts
	renewed      *Credential // for the next attempt, in place of one that was refused

	reply Reply
	last  Failure
	err   error
}

// errAttempt tells the retry loop to ask checkRetry. The cause is in the exchange.
var errAttempt = errors.New("the attempt failed")

// RoundTrip makes one attempt, from the wait for its turn to the end of its stream.
func (x *exchange) RoundTrip(*http.Request) (*http.Response, error) {
	x.last.Retry = false
	if x.err = x.takeTurn(); x.err != nil {
		return nil, errAttempt
	}
	served := false
	defer func() { x.throttle.finish(&x.ticket, served, x.now()) }()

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
	failed = x.learnWindow(try.credential, row.Usage, failed)
	if x.Key == "" && (failed == nil || failed.saysToWait()) {
		x.joinPeers(try.credential.identity())
	}
	if x.adapter.dialect.providerTools.oneCharge {
		row.Usage.Searches = min(row.Usage.Searches, 1)
	}
	row.Usage.Cost = model.Prices.cost(row.Usage)
	if failed == nil {
		served = true
		row.Origin = x.adapter.profile.Origin
		x.reply.Message = row
		return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
	}
	x.reply.Wasted = x.reply.Wasted.Add(row.Usage)
	if err := x.ctx.Err(); err != nil {
		return nil, err
	}

	failed.cause.Message = scrub(failed.cause.Message, try.secrets())
	x.err, x.last.Err, x.last.Usage = failed, failed.cause, row.Usage
	x.last.Retry, x.last.Wait = x.planRetry(failed, try.sentMedia)
	x.announce(x.last)
	return nil, errAttempt
}

func (x *exchange) announce(failure Failure) {
	if x.OnFailure != nil {
		x.OnFailure(failure)
	}
}

func (x *exchange) checkRetry(context.Context, *http.Response, error) (bool, error) {
	return x.last.Retry, nil
}

// noBackoff leaves the wait to prepareRetry, which can use the caller's clock.
func noBackoff(_, _ time.Duration, _ int, _ *http.Response) time.Duration { return 0 }

func (x *exchange) prepareRetry(*http.Request) error {
	err := x.sleep(x.last.Wait)
	if err != nil {
		x.err = err
	}
	return err
}
