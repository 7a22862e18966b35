package mcptools

import (
	"context"
	"encoding/json"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// tap stands between the SDK and a server, and gives [verbatim] the server's own
// answers. The SDK's decoding would round large numbers, pass over fields that
// it does not know, and lose a whole result to one part of an unknown kind.
type tap struct {
	mcp.Connection
	listeners sync.Map // from jsonrpc.ID to *listener
	reports   reports
	// toolsChanged says that the server may have other tools than it last listed.
	toolsChanged atomic.Bool
	// broken says that no further message can pass.
	broken atomic.Bool
}

// listener travels in the context of one request.
type listener struct {
	method string // set when the request is written
	answer chan jsonrpc.Response
}

type listenerKey struct{}

// verbatim runs a function that makes one request through the SDK, and returns
// the result as the server wrote it.
func verbatim(ctx context.Context, request func(context.Context) error) (json.RawMessage, error) {
	l := &listener{answer: make(chan jsonrpc.Response, 1)}
	ctx, cancel := context.WithCancel(context.WithValue(ctx, listenerKey{}, l))
	defer cancel()
	err := request(ctx)
	select {
	case answer := <-l.answer:
		return answer.Result, answer.Error
	default:
	}
	if err != nil && l.method == "" {
		return nil, unsentError{err}
	}
	return nil, err
}

// Connect implements [mcp.Transport].
func (t *tap) Connect(context.Context) (mcp.Connection, error) { return t, nil }

// Write implements [mcp.Connection].
func (t *tap) Write(ctx context.Context, message jsonrpc.Message) error {
	request, isRequest := message.(*jsonrpc.Request)
	l, listens := ctx.Value(listenerKey{}).(*listener)
	if isRequest && request.IsCall() && listens {
		l.method = request.Method
		t.listeners.Store(request.ID, l)
		context.AfterFunc(ctx, func() { t.listeners.Delete(request.ID) })
	}
	err := t.Connection.Write(ctx, message)
	if err != nil && ctx.Err() == nil {
		t.broken.Store(true)
	}
	return err
}

// Read implements [mcp.Connection].
func (t *tap) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := t.Connection.Read(ctx)
	if err != nil {
		t.broken.Store(true)
		return nil, err
	}
	response, ok := message.(*jsonrpc.Response)
	if !ok {
		t.notice(message.(*jsonrpc.Request))
		return message, nil
	}
	if found, ok := t.listeners.LoadAndDelete(response.ID); ok {
		l := found.(*listener)
		l.answer <- *response
		// The SDK still reads listings, from which it learns the headers that a call needs.
		if l.method == "tools/list" {
			response.Result = uncacheable(response.Result)
		} else {
			response.Result = json.RawMessage("{}")
		}
	}
	return response, nil
}

// notice acts on a notification at once. The SDK's handlers run later, when the answer that follows it may have ended its call.
func (t *tap) notice(notification *jsonrpc.Request) {
	switch notification.Method {
	case "notifications/progress":
		t.reports.take(notification.Params)
	case methodToolsChanged, methodSubscribed:
		t.toolsChanged.Store(true)
	}
}

// uncacheable takes the lifetime off a listing. The SDK would answer the next request from its cache, past the tap.
func uncacheable(listing json.RawMessage) json.RawMessage {
	var fields map[string]json.RawMessage
	if json.Unmarshal(listing, &fields) != nil {
		return listing
	}
	delete(fields, "ttlMs")
	listing, _ = json.Marshal(fields) // they have just been parsed
	return listing
}
