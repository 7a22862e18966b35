package mcptools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// connection is one process, or one session over HTTP.
type connection struct {
	session  *mcp.ClientSession
	tap      *tap
	overHTTP bool
	// listing has the tools as the server listed them at the handshake.
	listing listing
	calls   calls

	// ctx ends when the connection is given up, and so fails its calls with the cause.
	ctx   context.Context
	abort context.CancelCauseFunc
	// ended is closed once the session is over, and all that it held is freed.
	ended chan struct{}
	// suspect says that a call went unanswered since the server last passed a probe.
	suspect atomic.Bool
	// expired says that the server has told us that it does not know the session.
	expired atomic.Bool
}

// close gives the connection up, and waits for its process to end.
func (n *connection) close(cause error) {
	n.abort(cause)
	<-n.ended
}

// within returns a context that ends with ctx or with the connection.
func (n *connection) within(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(n.ctx, func() { cancel(context.Cause(n.ctx)) })
	return ctx, func() { stop(); cancel(nil) }
}

// toolCall is one call of a tool, by the server's name for it.
type toolCall struct {
	tool       string
	arguments  json.RawMessage
	onProgress func(report)
}

func (n *connection) callTool(ctx context.Context, call toolCall) (json.RawMessage, error) {
	ctx, done := n.within(ctx)
	defer done()
	token, stop := n.tap.reports.follow(call.onProgress)
	defer stop()
	params := &mcp.CallToolParams{Name: call.tool, Arguments: call.arguments, Meta: mcp.Meta{"progressToken": token}}
	result, err := verbatim(ctx, func(ctx context.Context) error {
		_, err := n.session.CallTool(ctx, params)
		return err
	})
	if showsLife(err) {
		return result, err
	}
	n.doubt(err)
	return nil, cmp.Or(context.Cause(ctx), err)
}

// doubt has the connection checked before its next use, after a request has failed.
func (n *connection) doubt(err error) {
	n.suspect.Store(true)
	if status, ok := errors.AsType[*statusError](err); ok && status.sessionExpired() {
		n.expired.Store(true)
	}
}

// isLost reports whether the connection is known to be of no further use.
func (n *connection) isLost() bool {
	return n.ctx.Err() != nil || n.tap.broken.Load() || n.expired.Load()
}

// announcesChanges reports whether the server has promised to say when its tools change.
func (n *connection) announcesChanges() bool {
	can := n.session.InitializeResult().Capabilities
	return can != nil && can.Tools != nil && can.Tools.ListChanged
}

// showsLife reports whether a request's outcome gives no reason to doubt the connection.
func showsLife(err error) bool {
	answer, answered := errors.AsType[*jsonrpc.Error](err)
	if status, ok := errors.AsType[*statusError](err); ok {
		return status.rateLimited() || (answered && answer.Code == jsonrpc.CodeMethodNotFound && !status.sessionExpired())
	}
	return err == nil || answered || errors.Is(err, errTooLarge)
}

// works tells a server that failed one call from one that is dead or stuck, or has forgotten us.
func (n *connection) works(patience time.Duration) bool {
	awaited, abandoned := n.calls.count()
	switch {
	case n.isLost():
		return false
	case abandoned == 0 && !n.suspect.Load():
		return true
	case n.overHTTP && n.sessionless():
		return true // a new connection would be no different
	case !n.overHTTP && awaited > 0:
		return true // it may just be busy, and a new process would cost those calls their results
	}
	err := n.probe(patience)
	busy := errors.Is(err, context.DeadlineExceeded) && awaited > 0
	works := showsLife(err) || busy
	n.suspect.Store(!works)
	return works
}

// sessionless reports whether the server speaks a version of the protocol that has neither sessions nor ping.
func (n *connection) sessionless() bool {
	return n.session.InitializeResult().ProtocolVersion > handshakeVersion
}

// probe sends a request that changes nothing.
func (n *connection) probe(patience time.Duration) error {
	ctx, cancel := context.WithTimeout(n.ctx, patience)
	defer cancel()
	_, err := verbatim(ctx, func(ctx context.Context) error {
		if n.sessionless() {
			_, err := n.session.ListTools(ctx, nil)
			return err
		}
		return n.session.Ping(ctx, nil)
	})
	return err
}

// calls is the set of calls in progress on a connection.
type calls struct {
	contexts sync.Map // the keys are of type *context.Context
	running  sync.WaitGroup
}

func (c *calls) add(ctx context.Context) (remove func()) {
	c.contexts.Store(&ctx, nil)
	c.running.Add(1)
	return func() {
		c.contexts.Delete(&ctx)
		c.running.Done()
	}
}

// count goes by the calls' contexts, because the next call can come before an abandoned one has returned.
func (c *calls) count() (awaited, abandoned int) {
	for key := range c.contexts.Range {
		if ctx := *key.(*context.Context); ctx.Err() == nil {
			awaited++
		} else {
			abandoned++
		}
	}
	return awaited, abandoned
}

// wait returns once no call is in progress. None may be added meanwhile.
func (c *calls) wait() { c.running.Wait() }
