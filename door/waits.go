package door

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/quire/quire/messages"
)

// maxRetryAfter caps the wait that a provider asks for, before jitter.
const maxRetryAfter = 2 * time.Minute

// pause returns the wait after the nth failure. It is never less than the provider asked for, up to the cap.
func (m *Model) pause(n int, asked time.Duration) time.Duration {
	ceiling := m.MinBackoff
	for ; n > 1 && ceiling < m.MaxBackoff; n-- {
		ceiling += min(ceiling, m.MaxBackoff-ceiling)
	}
	asked = min(asked, maxRetryAfter)
	return max(ceiling-rand.N(ceiling/2+1), asked+rand.N(asked/4+1))
}

// saysToWait reports whether a failure is about the provider's capacity, and so concerns other calls too.
func (e *callError) saysToWait() bool {
	overloadedForNow := e.cause.Kind == messages.ErrOverloaded && e.retryAfter > 0
	return e.retry && (e.cause.Kind == messages.ErrRateLimit || overloadedForNow)
}

// planRetry decides whether another attempt follows a failed one, and after what wait.
func (x *exchange) planRetry(failed *callError, sentMedia bool) (retry bool, wait time.Duration) {
	if failed.saysToWait() {
		return x.planLimitedRetry(failed)
	}
	if x.renewed != nil {
		return true, 0 // a token that has run out says nothing about the provider, so it costs no attempt
	}
	model := &x.adapter.model
	x.spent++
	switch {
	case x.spent >= model.MaxAttempts:
		return false, 0
	case failed.aboutMedia && sentMedia:
		// Waiting cannot mend a file that the provider cannot read, but describing it can.
		x.Tail.Open = nil
		return true, 0
	case failed.retry:
		return true, model.pause(x.spent, failed.retryAfter)
	}
	return false, 0
}

// planLimitedRetry is planRetry for an attempt that was told to wait. It passes that on to the other calls.
func (x *exchange) planLimitedRetry(failed *callError) (retry bool, wait time.Duration) {
	model, now := &x.adapter.model, x.now()
	serving := x.throttle.serving(&x.ticket, now)
	if !serving {
		x.spent++
	}
	wait = model.pause(x.last.Attempt, failed.retryAfter)
	retry = x.spent < model.MaxAttempts
	if !retry && x.last.Attempt == 1 && x.throttle.hasCompany() {
		// In a first burst it is too early to tell whether the others are served. takeTurn will look again.
		retry, wait = true, max(wait, maxPatience)
	}

	// The others wait for just what a working provider asks. If it serves nobody, they back off with this call.
	shared := min(failed.retryAfter, maxRetryAfter)
	if retry && (shared == 0 || !serving) {
		shared = wait
	}
	x.throttle.refuse(&x.ticket, shared, now)

	switch {
	case !retry:
		return false, 0
	case !x.canWait(now, wait):
		failed.cause.Message += x.overBound()
		failed.advice = "" // the message has it
		return false, 0
	}
	return true, wait
}

// takeTurn returns once the rate limit lets the call make an attempt.
func (x *exchange) takeTurn() error {
	if x.spent >= x.adapter.model.MaxAttempts {
		if !x.throttle.serving(&x.ticket, x.now()) {
			return x.err
		}
		x.spent--
	}
	x.throttle = x.adapter.throttling.of(x.Key)
	defer x.throttle.leave(&x.ticket)
	announced := x.last.Attempt > 0
	for {
		now := x.now()
		turn := x.throttle.ask(&x.ticket, now)
		if turn.granted {
			return nil
		}
		if !x.canWait(now, turn.pause) {
			cause := x.heldBack()
			cause.Message += x.overBound()
			return &callError{cause: cause}
		}
		var err error
		if keepsTime := turn.first && turn.pause > 0; keepsTime || !announced {
			announced = true
			x.announce(Failure{Attempt: x.last.Attempt, Err: x.heldBack(), Retry: true, Wait: turn.pause})
			err = x.sleep(turn.pause)
		} else {
			err = receive(x.ctx, x.ticket.wake)
		}
		if err != nil {
			return err
		}
	}
}

// canWait reports whether a wait would end within [Model.RateLimitWait] of the call's first wait for a rate limit.
func (x *exchange) canWait(now time.Time, wait time.Duration) bool {
	if x.limitedSince.IsZero() {
		x.limitedSince = now
	}
	return now.Sub(x.limitedSince)+wait <= x.adapter.model.RateLimitWait
}

// heldBack describes a wait that another call's refusal caused. That call's message stays with its own session.
func (x *exchange) heldBack() *messages.Error {
	return messages.ErrRateLimit.Errorf("%s is limiting requests, so this one waits for its turn", x.adapter)
}

func (x *exchange) overBound() string {
	return fmt.Sprintf("; the wait would pass its bound of %v: try later, or raise RateLimitWait (--rate-limit-wait)", x.adapter.model.RateLimitWait)
}

func (x *exchange) now() time.Time {
	clock := time.Now
	if x.Now != nil {
		clock = x.Now
	}
	return x.throttle.time(clock())
}

// sleep waits on the caller's clock.
func (x *exchange) sleep(wait time.Duration) error {
	if x.Wait == nil {
		return receive(x.ctx, time.After(wait))
	}
	due := x.now().Add(wait)
	if err := x.Wait(x.ctx, wait); err != nil {
		return err
	}
	x.throttle.reach(due)
	return nil
}

// receive waits for a value, or for the end of ctx.
func receive[T any](ctx context.Context, from <-chan T) error {
	select {
	case <-from:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
