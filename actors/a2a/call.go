package a2a

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	wire "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"

	"github.com/quire/quire/actors/internal/web"
	"github.com/quire/quire/messages"
)

// call is one request, as the methods of the protocol see it.
type call struct {
	x *web.Exchange
	// base is the address of the handler, and version the protocol's that the client asked for.
	base, version string
	// releaseBody gives back the memory that the body was lent, before a wait that may be long.
	releaseBody func()

	// busy is held while a stream uses the exchange. The SDK runs a stream on a goroutine that it does not wait for.
	busy sync.Mutex
	// refusal is an error that is to be answered with a status of HTTP, in place of what the SDK writes.
	refusal atomic.Pointer[error]
}

var _ a2asrv.RequestHandler = (*call)(nil)

// unary runs a method that has one answer.
func unary[T any](c *call, method func() (T, error)) (answer T, err error) {
	if err = c.checkVersion(); err == nil {
		answer, err = method()
	}
	return answer, c.translate(err)
}

// stream yields the task that open returns, and then its updates.
func (c *call) stream(ctx context.Context, historyLength *int, open func() (*task, error)) iter.Seq2[wire.Event, error] {
	return func(yield func(wire.Event, error) bool) {
		c.busy.Lock()
		defer c.busy.Unlock()
		ctx, hangUp := context.WithCancel(ctx)
		defer hangUp()
		emit := func(updates []wire.Event) {
			for _, update := range updates {
				if ctx.Err() == nil && !yield(update, nil) {
					hangUp()
				}
			}
		}
		_, err := unary(c, func() (*task, error) {
			if err := ctx.Err(); err != nil {
				return nil, wire.NewError(wire.ErrInternalError, err.Error()) // the request may be over
			}
			release, err := c.x.Hold()
			if err != nil {
				return nil, err
			}
			defer release()
			t, err := open()
			if err != nil {
				return nil, err
			}
			c.releaseBody()
			emit([]wire.Event{t.snapshot(historyLength)})
			if err := c.follow(ctx, t, emit); ctx.Err() == nil {
				return t, err
			}
			return t, nil
		})
		if err != nil && ctx.Err() == nil {
			yield(nil, err)
		}
	}
}

func (c *call) checkVersion() error {
	if c.version == string(wire.Version) || strings.HasPrefix(c.version, string(wire.Version)+".") {
		return nil
	}
	text := fmt.Sprintf("this agent speaks A2A %s, and the header A2A-Version says %.20s", wire.Version, cmp.Or(c.version, "nothing"))
	return wire.NewError(wire.ErrVersionNotSupported, text)
}

// translate returns what the protocol tells a client of an error.
func (c *call) translate(err error) error {
	if _, isOfProtocol := errors.AsType[*wire.Error](err); err == nil || isOfProtocol {
		return err
	}
	failure := c.x.Explain(err)
	switch failure.Kind {
	case messages.ErrNotFound:
		return errNoTask()
	case messages.ErrInvalid, messages.ErrBlocked, messages.ErrTooLarge:
		return wire.NewError(wire.ErrInvalidParams, failure.Message)
	case messages.ErrConflict, messages.ErrBudget, messages.ErrUnsupported:
		return wire.NewError(wire.ErrUnsupportedOperation, failure.Message)
	}
	c.refusal.Store(new(web.ForCaller(failure)))
	return wire.NewError(wire.ErrInternalError, failure.Error())
}

// errNoTask is the same for another caller's task as for none.
func errNoTask() error {
	return wire.NewError(wire.ErrTaskNotFound, "there is no such task or context")
}

// answerWriter lets the SDK write, unless the call was refused before its answer began.
type answerWriter struct {
	http.ResponseWriter
	call     *call
	hasBegun bool
}

func (w *answerWriter) mayWrite() bool {
	w.hasBegun = w.hasBegun || w.call.refusal.Load() == nil
	return w.hasBegun
}

// WriteHeader implements [http.ResponseWriter].
func (w *answerWriter) WriteHeader(status int) {
	if w.mayWrite() {
		w.ResponseWriter.WriteHeader(status)
	}
}

// Write implements [http.ResponseWriter].
func (w *answerWriter) Write(data []byte) (int, error) {
	if !w.mayWrite() {
		return len(data), nil
	}
	return w.ResponseWriter.Write(data)
}

// Flush implements [http.Flusher].
func (w *answerWriter) Flush() {
	if w.mayWrite() {
		w.call.x.Flush()
	}
}

// Push notifications are off, as they would have the node post to an address that a caller chose.

// GetTaskPushConfig implements [a2asrv.RequestHandler].
func (*call) GetTaskPushConfig(context.Context, *wire.GetTaskPushConfigRequest) (*wire.PushConfig, error) {
	return nil, wire.ErrPushNotificationNotSupported
}

// ListTaskPushConfigs implements [a2asrv.RequestHandler].
func (*call) ListTaskPushConfigs(context.Context, *wire.ListTaskPushConfigRequest) (*wire.ListTaskPushConfigResponse, error) {
	return nil, wire.ErrPushNotificationNotSupported
}

// CreateTaskPushConfig implements [a2asrv.RequestHandler].
func (*call) CreateTaskPushConfig(context.Context, *wire.PushConfig) (*wire.PushConfig, error) {
	return nil, wire.ErrPushNotificationNotSupported
}

// DeleteTaskPushConfig implements [a2asrv.RequestHandler].
func (*call) DeleteTaskPushConfig(context.Context, *wire.DeleteTaskPushConfigRequest) error {
	return wire.ErrPushNotificationNotSupported
}

// GetExtendedAgentCard implements [a2asrv.RequestHandler].
func (*call) GetExtendedAgentCard(context.Context, *wire.GetExtendedAgentCardRequest) (*wire.AgentCard, error) {
	return nil, wire.ErrUnsupportedOperation
}
