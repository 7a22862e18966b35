package mcptools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// maxTools bounds one server's listing.
const maxTools = 1000

// handshakeVersion is the last version of the protocol that begins with "initialize".
const handshakeVersion = "2025-11-25"

var errClosed = errors.New("the toolset is closed")

// client is one server, through any number of connections in turn.
type client struct {
	server Server
	// name is the server's own, or one made of its position. label is for people.
	name, label               string
	startTimeout, callTimeout time.Duration
	log                       *slog.Logger

	ctx    context.Context // ends with the toolset
	cancel context.CancelCauseFunc
	turn   chan struct{} // a lock on conn that a context can give up on
	conn   *connection
}

func newClient(server Server, position int, config Config) *client {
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

// connection is one process, or one session over HTTP.
type connection struct {
	session *mcp.ClientSession
	// tools are as this connection listed them. The agent keeps those of the first.
	tools []*mcp.Tool
	// ctx ends when the connection is given up, and so fails its calls with the cause.
	ctx   context.Context
	abort context.CancelCauseFunc
	// ended is closed once the session is over, and all that it held is freed.
	ended chan struct{}
	// suspect says that a call has failed since the server last answered a ping.
	suspect atomic.Bool
	// calls has the *context.Context of each call in progress as a key.
	calls sync.Map
}

// inProgress counts the calls by their contexts, because the next call can come before an abandoned one has returned.
func (n *connection) inProgress() (awaited, abandoned int) {
	for key := range n.calls.Range {
		if ctx := *key.(*context.Context); ctx.Err() == nil {
			awaited++
		} else {
			abandoned++
		}
	}
	return awaited, abandoned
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

// start connects for the first time.
func (c *client) start(ctx context.Context) ([]offer, error) {
	conn, err := c.dial(ctx)
	if err != nil {
		return nil, c.blame(err)
	}
	c.conn = conn
	return c.offers(conn.tools), nil
}

func list(ctx context.Context, session *mcp.ClientSession) (tools []*mcp.Tool, _ error) {
	for tool, err := range session.Tools(ctx, nil) {
		switch {
		case unknownMethod(err):
			return nil, nil // it has only resources or prompts
		case err != nil:
			return nil, err
		case len(tools) == maxTools:
			return nil, fmt.Errorf("it lists more than the limit of %d tools", maxTools)
		}
		tools = append(tools, tool)
	}
	return tools, nil
}

func unknownMethod(err error) bool {
	refusal, ok := errors.AsType[*jsonrpc.Error](err)
	return ok && refusal.Code == jsonrpc.CodeMethodNotFound
}

// dial connects and lists the tools, within the start timeout. It logs a failure.
func (c *client) dial(parent context.Context) (*connection, error) {
	ctx, cancel := context.WithTimeoutCause(parent, c.startTimeout, fmt.Errorf("it did not start within %v", c.startTimeout))
	defer cancel()
	// The older handshake goes first, because older servers may hang or exit at the newer one.
	stderr := &tail{secrets: c.server.Env}
	conn, err := c.handshake(ctx, handshakeVersion, stderr)
	if _, refused := errors.AsType[*jsonrpc.Error](err); refused {
		if newer, failure := c.handshake(ctx, "", stderr); failure == nil {
			conn, err = newer, nil
		}
	}
	if err != nil && parent.Err() == nil {
		c.log.Warn("an MCP server did not start", "error", err, stderr.attr())
	}
	return conn, err
}

func (c *client) handshake(ctx context.Context, version string, stderr *tail) (*connection, error) {
	n := &connection{ended: make(chan struct{})}
	n.ctx, n.abort = context.WithCancelCause(c.ctx)
	ctx, done := n.within(ctx)
	defer done()
	transport, release, err := c.open(n, stderr)
	if err != nil {
		n.abort(err)
		return nil, err
	}
	sdk := mcp.NewClient(&mcp.Implementation{Name: "quire", Version: "1"}, &mcp.ClientOptions{
		Capabilities:   &mcp.ClientCapabilities{},
		MultiRoundTrip: &mcp.MultiRoundTripOptions{Disabled: true}, // it would send a call again
	})
	if n.session, err = sdk.Connect(ctx, transport, &mcp.ClientSessionOptions{ProtocolVersion: version}); err == nil {
		n.tools, err = list(ctx, n.session)
	}
	if err != nil {
		err = cmp.Or(context.Cause(ctx), err)
		n.abort(err)
		if n.session != nil {
			_ = n.session.Close()
		}
		release()
		return nil, err
	}
	go func() {
		defer close(n.ended)
		defer context.AfterFunc(n.ctx, func() { _ = n.session.Close() })()
		err := n.session.Wait()
		n.suspect.Store(true)
		err = cmp.Or(context.Cause(n.ctx), err)
		if release(); c.ctx.Err() == nil {
			c.log.Warn("an MCP server was lost, and will be started again for its next call", "error", err, stderr.attr())
		}
	}()
	return n, nil
}

// open returns a transport, and a function that frees what it holds.
func (c *client) open(n *connection, stderr *tail) (mcp.Transport, func(), error) {
	if c.server.URL != "" {
		return newHTTPTransport(c.server, n.abort)
	}
	p, err := startProcess(c.server, stderr)
	return p, func() { _ = p.Close() }, err
}

// call sends one call, once.
func (c *client) call(ctx context.Context, tool string, arguments json.RawMessage) (*mcp.CallToolResult, error) {
	n, err := c.acquire(ctx)
	if err != nil {
		return nil, c.blame(fmt.Errorf("the call was not sent: %w", err))
	}
	sending, done := n.within(ctx)
	defer done()
	n.calls.Store(&ctx, nil)
	defer n.calls.Delete(&ctx)
	result, err := n.session.CallTool(sending, &mcp.CallToolParams{Name: tool, Arguments: arguments})
	if err == nil {
		return result, nil
	}
	n.suspect.Store(true)
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && (refusal.Code == jsonrpc.CodeInvalidParams || unknownMethod(err)) {
		return nil, c.blame(fmt.Errorf("it refused the call: %s", refusal.Message))
	}
	return nil, c.blame(fmt.Errorf("%w. The call may or may not have taken effect, and was not sent again", cmp.Or(context.Cause(sending), err)))
}

// acquire returns a connection that is thought to work.
func (c *client) acquire(ctx context.Context) (*connection, error) {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if err := context.Cause(c.ctx); err != nil {
		return nil, err
	}
	if c.conn != nil && !c.works(c.conn) {
		c.conn.close(errors.New("it stopped answering"))
		c.conn = nil
	}
	if c.conn == nil {
		conn, err := c.dial(ctx)
		if err != nil {
			return nil, err
		}
		c.conn = conn
	}
	return c.conn, nil
}

// works tells a server that failed one call from one that is dead or stuck.
func (c *client) works(n *connection) bool {
	const longestPing = 5 * time.Second
	if n.ctx.Err() != nil {
		return false
	}
	awaited, abandoned := n.inProgress()
	if abandoned == 0 && !n.suspect.Swap(false) {
		return true
	}
	ctx, cancel := context.WithTimeout(n.ctx, min(longestPing, c.callTimeout/2))
	defer cancel()
	err := n.session.Ping(ctx, nil)
	busy := errors.Is(err, context.DeadlineExceeded) && awaited > 0
	return err == nil || unknownMethod(err) || busy
}

func (c *client) close() {
	c.cancel(errClosed)
	c.turn <- struct{}{}
	defer func() { <-c.turn }()
	if c.conn != nil {
		c.conn.close(errClosed)
	}
}
