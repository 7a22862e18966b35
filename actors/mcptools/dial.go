package mcptools

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// handshakeVersion is the last version of the protocol that begins with "initialize".
// Those after it have neither sessions nor ping.
const handshakeVersion = "2025-11-25"

// dial connects and lists the tools, within the start timeout. It logs a failure.
func (c *client) dial(parent context.Context) (*connection, error) {
	ctx, cancel := context.WithTimeoutCause(parent, c.startTimeout, fmt.Errorf("it did not start within %v", c.startTimeout))
	defer cancel()
	// The older handshake goes first, because older servers may hang or exit at the newer one.
	stderr := &tail{server: c.server}
	conn, err := c.handshake(ctx, handshakeVersion, stderr)
	if mayWantNewerProtocol(err) {
		if newer, failure := c.handshake(ctx, "", stderr); failure == nil {
			conn, err = newer, nil
		}
	}
	if err == nil {
		return conn, nil
	}
	err = errors.New(c.server.redact(err.Error()))
	if parent.Err() == nil {
		c.log.Warn("an MCP server did not start", "error", err, stderr.attr())
	}
	return nil, err
}

func mayWantNewerProtocol(err error) bool {
	if status, ok := errors.AsType[*statusError](err); ok {
		return status.refused() && !status.rateLimited()
	}
	_, answered := errors.AsType[*jsonrpc.Error](err)
	return answered
}

func (c *client) handshake(ctx context.Context, version string, stderr *tail) (*connection, error) {
	link, err := c.open(stderr)
	if err != nil {
		return nil, err
	}
	n := &connection{tap: &tap{Connection: link}, overHTTP: c.server.URL != "", ended: make(chan struct{})}
	n.ctx, n.abort = context.WithCancelCause(c.ctx)
	ctx, done := n.within(ctx)
	defer done()

	sdk := mcp.NewClient(&mcp.Implementation{Name: "quire", Version: "1"}, &mcp.ClientOptions{
		Capabilities:   &mcp.ClientCapabilities{},
		MultiRoundTrip: &mcp.MultiRoundTripOptions{Disabled: true}, // it would send a call again
		// With a handler the SDK subscribes to changes. It is the tap that acts on them.
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) {},
	})
	n.session, err = sdk.Connect(ctx, n.tap, &mcp.ClientSessionOptions{ProtocolVersion: version})
	if err == nil {
		n.listing, err = n.list(ctx)
	}
	if err != nil {
		err = cmp.Or(context.Cause(ctx), err)
		n.abort(err)
		if n.session != nil {
			_ = n.session.Close()
		}
		_ = link.Close()
		return nil, err
	}
	if n.overHTTP && n.announcesChanges() {
		n.tap.toolsChanged.Store(true) // nothing is heard until a turn has had the stream opened
	}
	go c.watch(n, stderr)
	return n, nil
}

func (c *client) open(stderr *tail) (mcp.Connection, error) {
	if c.server.unsupported != nil {
		return nil, c.server.unsupported
	}
	if c.server.URL != "" {
		return newRemote(c.server)
	}
	return startProcess(c.server, stderr)
}

// watch frees a connection once it has ended or was given up.
func (c *client) watch(n *connection, stderr *tail) {
	defer close(n.ended)
	defer context.AfterFunc(n.ctx, func() { _ = n.session.Close() })()
	err := n.session.Wait()
	err = cmp.Or(context.Cause(n.ctx), err)
	_ = n.tap.Close()
	switch {
	case c.ctx.Err() != nil:
	case errors.Is(err, errReplaced):
		c.log.Info("an MCP server forgot its session, and has a new one")
	default:
		c.log.Warn("an MCP server was lost, and will be started again for its next call", "error", c.server.redact(fmt.Sprint(err)), stderr.attr())
	}
}
