package mcptools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

var (
	errClosed   = errors.New("the toolset is closed")
	errReplaced = errors.New("it no longer knows our session")
)

// client is one server, as one identity, through any number of connections in turn.
// Sessions share it, so what goes wrong with one call must never end another.
type client struct {
	server Server
	// name is the server's own, or one made of its position. label is for people.
	name, label               string
	startTimeout, callTimeout time.Duration
	log                       *slog.Logger

	// pool is set if each session has an identity. The toolset's own client then never connects, and those of the pool do.
	pool   *pool
	roster roster

	ctx    context.Context // ends when the client is closed
	cancel context.CancelCauseFunc
	turn   chan struct{} // a lock on conn that a context can give up on
	conn   *connection
	// retiring counts the connections that were replaced, and still have calls to finish.
	retiring sync.WaitGroup
}

func newClient(server Server, position int, config Config) *client {
	if server.OAuth != nil {
		server.bearer = newBearer(server.OAuth)
	}
	c := &client{
		server: server, name: cmp.Or(server.Name, fmt.Sprint("server", position)), label: server.Name,
		startTimeout: config.StartTimeout, callTimeout: config.CallTimeout, turn: make(chan struct{}, 1),
	}
	if c.label == "" {
		c.label = fmt.Sprintf("%s (%s)", c.name, server.hint())
	}
	c.log = config.Logger.With("server", c.label)
	c.ctx, c.cancel = context.WithCancelCause(context.Background())
	return c
}

func (c *client) blame(err error) error { return fmt.Errorf("MCP server %s: %w", c.label, err) }

// start connects for the first time.
func (c *client) start(ctx context.Context) ([]offer, error) {
	if c.pool != nil {
		return nil, nil
	}
	began := time.Now()
	if err := c.reconnect(ctx); err != nil {
		c.roster.fail(began, err)
		return nil, c.blame(err)
	}
	return c.roster.known()
}

// forSession returns the client that acts for the context's session, until release.
func (c *client) forSession(ctx context.Context) (_ *client, release func(), _ error) {
	if c.pool == nil {
		return c, func() {}, nil
	}
	return c.pool.take(ctx)
}

// call returns a tool's result as the server wrote it. It never repeats a call that may have run.
func (c *client) call(ctx context.Context, call toolCall) (json.RawMessage, error) {
	first, release, err := c.acquire(ctx)
	if err != nil {
		return nil, c.explain(unsentError{err})
	}
	result, err := first.callTool(ctx, call)
	release()

	// Servers turn away a session that they have forgotten with various statuses.
	// If that was the reason, there is now a new session to send the call in.
	if status, ok := errors.AsType[*statusError](err); ok && status.refused() {
		second, release, failure := c.acquire(ctx)
		if failure != nil {
			return nil, c.explain(err)
		}
		defer release()
		if second != first {
			result, err = second.callTool(ctx, call)
		}
	}
	if err != nil {
		return nil, c.explain(err)
	}
	return result, nil
}

// unsentError is a failure that came before the server could see the request.
type unsentError struct{ error }

func (e unsentError) Unwrap() error { return e.error }

// explain tells the model why a call failed, and whether it may have run.
func (c *client) explain(err error) error {
	if _, unsent := errors.AsType[unsentError](err); unsent {
		return c.blame(fmt.Errorf("the call was not sent: %w", err))
	}
	reason, refused := err.Error(), false
	if status, ok := errors.AsType[*statusError](err); ok {
		refused = status.refused()
	}
	if answer, ok := errors.AsType[*jsonrpc.Error](err); ok {
		refused = refused || badRequest(answer)
		if len(answer.Data) > 0 {
			reason += " " + string(answer.Data)
		}
	}
	reason = c.server.redact(reason)
	if refused {
		return c.blame(fmt.Errorf("it refused the call: %s", reason))
	}
	return c.blame(fmt.Errorf("%s. The call may or may not have taken effect, and was not sent again", reason))
}

// badRequest reports whether an answer finds fault with the request's method or parameters.
func badRequest(answer *jsonrpc.Error) bool {
	return answer.Code == jsonrpc.CodeInvalidParams || answer.Code == jsonrpc.CodeMethodNotFound
}

// acquire returns a connection that is thought to work, and counts a call on it until release.
func (c *client) acquire(ctx context.Context) (_ *connection, release func(), _ error) {
	const longestProbe = 5 * time.Second
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	}
	if err := context.Cause(c.ctx); err != nil {
		return nil, nil, err
	}
	if c.conn == nil || !c.conn.works(min(longestProbe, c.callTimeout/2)) {
		if err := c.reconnect(ctx); err != nil {
			return nil, nil, err
		}
	}
	return c.conn, c.conn.calls.add(ctx), nil
}

// reconnect replaces the connection. The caller has the turn.
func (c *client) reconnect(ctx context.Context) error {
	// A process goes first, because its successor may need its port or its lock.
	if c.conn != nil && !c.conn.overHTTP {
		c.conn.close(errors.New("it stopped answering"))
		c.conn = nil
	}
	// An HTTP session stays until there is another, so that it outlasts an outage.
	fresh, err := c.dial(ctx)
	if err != nil {
		return err
	}
	if old := c.conn; old != nil {
		c.retiring.Go(func() {
			old.calls.wait()
			old.close(errReplaced)
		})
	}
	c.conn = fresh
	c.publish(fresh, fresh.listing)
	return nil
}

func (c *client) close() {
	c.cancel(errClosed)
	c.turn <- struct{}{}
	defer func() { <-c.turn }()
	if c.conn != nil {
		c.conn.close(errClosed)
	}
	c.retiring.Wait()
}
