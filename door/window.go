package door

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"github.com/quire/quire/messages"
)

// windowLifetime is how long a server's word on its window is trusted. It may be restarted with another.
const windowLifetime = 30 * time.Second

// serverWindow is what a server of the user's own last said about its window.
type serverWindow struct {
	// userGave says that the model's ContextWindow is the user's, and not a default.
	userGave bool
	tokens   atomic.Int64 // zero until the server has said

	// asking guards askedAt. It is a channel so that a call that waits for another's answer can be cancelled.
	asking  chan struct{}
	askedAt time.Time
}

func newServerWindow(given Model) *serverWindow {
	return &serverWindow{userGave: given.ContextWindow != 0, asking: make(chan struct{}, 1)}
}

// refresh calls ask, unless that was done less than maxAge ago. An answer of zero changes nothing.
func (w *serverWindow) refresh(ctx context.Context, now time.Time, maxAge time.Duration, ask func() int) {
	select {
	case w.asking <- struct{}{}:
		defer func() { <-w.asking }()
	case <-ctx.Done():
		return
	}
	if maxAge > 0 && now.Sub(w.askedAt) < maxAge {
		return
	}
	if tokens := ask(); tokens > 0 {
		w.tokens.Store(int64(tokens))
	}
	if ctx.Err() == nil {
		w.askedAt = now
	}
}

// learnWindow sets [Reply.Window] after an attempt. It returns the attempt's
// failure, which is an overflow if the request turns out to have been cut to fit.
//
// It asks afterwards because Ollama picks a model's window when it loads the model.
func (x *exchange) learnWindow(credential Credential, usage messages.Usage, failed *callError) *callError {
	a := x.adapter
	overflowed := failed != nil && failed.cause.Kind == messages.ErrOverflow
	if a.dialect.askWindow != nil && (failed == nil || overflowed) {
		maxAge, known := windowLifetime, a.window.tokens.Load()
		if overflowed || known > 0 && usage.Input >= known {
			maxAge = 0 // the window may have changed
		}
		a.window.refresh(x.ctx, x.now(), maxAge, func() int { return a.askWindow(x.ctx, credential) })
	}
	window := int(a.window.tokens.Load())
	if failed == nil && window > 0 && usage.Input == int64(window) {
		cause := messages.ErrOverflow.Errorf("%s cut the request down to its context window of %d tokens", a.endpoint.shown, window)
		failed, overflowed = &callError{cause: cause, advice: "send less, or give the server a larger context"}, true
	}
	if overflowed {
		// The server's word is exact, where a count of what it read is only near.
		window = cmp.Or(window, failed.window)
		failed.window = window
	}
	if !a.window.userGave || overflowed && window < a.model.ContextWindow {
		x.reply.Window = window
	}
	return failed
}
