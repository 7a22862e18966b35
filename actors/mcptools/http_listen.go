package mcptools

import (
	"bufio"
	"bytes"
	"context"
	"mime"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// This file has the stream on which an HTTP server speaks unasked.

const (
	methodToolsChanged = "notifications/tools/list_changed"
	// These open the stream in the versions of the protocol that have no sessions.
	methodSubscribe, methodSubscribed = "subscriptions/listen", "notifications/subscriptions/acknowledged"
)

// listen opens the stream in the background, unless it is open. A change before or after
// the stream would go unheard, so its start and its end each count as one.
func (r *remote) listen(ctx context.Context) {
	if !r.listening.CompareAndSwap(false, true) {
		return
	}
	go func() {
		opened := false
		if subscription := r.subscription.Load(); subscription != nil {
			answer, err := r.exchange(ctx, subscription)
			opened = r.subscribed.Swap(false) || (err == nil && answer.Error == nil)
		} else {
			opened = r.followSession(ctx)
		}
		r.listening.Store(false)
		if opened {
			r.deliver(&jsonrpc.Request{Method: methodToolsChanged})
		}
	}()
}

// followSession delivers the session's stream until that ends, and reports whether the server has one.
// The SDK opens such a stream only on a connection that owns the session.
func (r *remote) followSession(ctx context.Context) (opened bool) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.endpoint(), nil)
	if err != nil {
		return false
	}
	request.Header.Set("Accept", "text/event-stream")
	response, err := r.client(func() {}).Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	if mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")); mediaType != "text/event-stream" {
		return false
	}
	r.deliver(&jsonrpc.Request{Method: methodToolsChanged})

	var data []byte
	lines := bufio.NewScanner(response.Body)
	lines.Buffer(nil, MaxMessageSize)
	for lines.Scan() {
		if more, isData := bytes.CutPrefix(lines.Bytes(), []byte("data:")); isData {
			data = append(data, more...)
		}
		if len(lines.Bytes()) > 0 {
			continue
		}
		message, _ := jsonrpc.DecodeMessage(data) // an event may be empty, to keep the stream alive
		if request, ok := message.(*jsonrpc.Request); ok {
			r.deliver(request)
		}
		data = nil
	}
	return true
}
