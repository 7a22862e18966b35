package mcptools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-cleanhttp"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	sessionHeader = "Mcp-Session-Id"
	versionHeader = "Mcp-Protocol-Version"
)

// remote is a session with a streamable HTTP server, as the SDK's Connection.
//
// The SDK's own connection fails all its calls when one gets a bad status or a
// damaged answer. So each message travels over an SDK connection of its own,
// and remote keeps what they share: the session's id and version, and the
// credentials. The SDK never sees those, so its errors cannot repeat them.
type remote struct {
	transport *http.Transport
	address   *url.URL
	headers   http.Header
	bearer    *bearer // nil without OAuth
	// session and version are set by the answer to "initialize".
	session, version atomic.Pointer[string]

	// subscription is the request that opens the stream of notifications, where there are no sessions.
	subscription atomic.Pointer[jsonrpc.Request]
	// listening says that the stream is open or being opened, and subscribed that the server has taken the subscription.
	listening, subscribed atomic.Bool

	incoming chan jsonrpc.Message
	closed   chan struct{}
	closing  sync.Once
}

func newRemote(server Server) (*remote, error) {
	address, err := url.Parse(server.URL)
	if err != nil {
		return nil, err
	}
	return &remote{
		transport: cleanhttp.DefaultPooledTransport(), address: address, headers: server.Headers, bearer: server.bearer,
		incoming: make(chan jsonrpc.Message), closed: make(chan struct{}),
	}, nil
}

// SessionID implements [mcp.Connection].
func (r *remote) SessionID() string { return "" }

// Read implements [mcp.Connection].
func (r *remote) Read(context.Context) (jsonrpc.Message, error) {
	select {
	case message := <-r.incoming:
		return message, nil
	case <-r.closed:
		return nil, io.EOF
	}
}

func (r *remote) deliver(message jsonrpc.Message) {
	select {
	case r.incoming <- message:
	case <-r.closed:
	}
}

// Write implements [mcp.Connection]. An error from it would end the session, so
// a request's failure is delivered as its answer, and a notification's is dropped.
func (r *remote) Write(ctx context.Context, message jsonrpc.Message) error {
	request, ok := message.(*jsonrpc.Request)
	if ok && request.Method == methodSubscribe {
		r.subscription.Store(request) // its answer is the stream's end, so it is left to listen
		return nil
	}
	answer, err := r.exchange(ctx, message)
	if !ok || !request.IsCall() {
		return nil
	}
	if err != nil {
		answer = &jsonrpc.Response{ID: request.ID, Error: err}
	}
	if request.Method == "initialize" {
		var agreed struct {
			Version string `json:"protocolVersion"`
		}
		if json.Unmarshal(answer.Result, &agreed) == nil {
			r.version.Store(&agreed.Version)
		}
	}
	r.deliver(answer)
	return nil
}

// exchange posts a message, and if that is a request, waits for its answer.
func (r *remote) exchange(ctx context.Context, message jsonrpc.Message) (*jsonrpc.Response, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	transport := mcp.StreamableClientTransport{
		Endpoint:     r.endpoint(),
		HTTPClient:   r.client(func() { cancel(errTooLarge) }),
		MaxRetries:   1,  // to resume a response's stream, which does not repeat its request
		MaxEventSize: -1, // the gate bounds the whole response
	}
	conn, err := transport.Connect(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	if err := conn.Write(ctx, message); err != nil {
		return nil, cmp.Or(context.Cause(ctx), whyNotPosted(err))
	}
	request, ok := message.(*jsonrpc.Request)
	if !ok || !request.IsCall() {
		return nil, nil
	}
	for {
		received, err := conn.Read(ctx)
		if err != nil {
			return nil, cmp.Or(context.Cause(ctx), errors.New("its answer broke off, or is no JSON-RPC message"))
		}
		answer, ok := received.(*jsonrpc.Response)
		switch {
		case !ok:
			if received.(*jsonrpc.Request).Method == methodSubscribed {
				r.subscribed.Store(true)
			}
			r.deliver(received) // a notification, or a request of the server's
		case answer.ID != request.ID:
			return nil, errors.New("its answer has the id of another request")
		default:
			return answer, nil
		}
	}
}

// whyNotPosted takes the cause out of the SDK's error, which may quote the URL of a redirect.
func whyNotPosted(err error) error {
	failure, ok := errors.AsType[*url.Error](err)
	if !ok {
		return err
	}
	if network, ok := errors.AsType[*net.OpError](failure); ok && network.Op == "dial" {
		return unsentError{network}
	}
	return failure.Err
}

// Close implements [mcp.Connection]. It tells the server that the session is over.
func (r *remote) Close() error {
	const patience = 2 * time.Second
	r.closing.Do(func() {
		close(r.closed)
		defer r.transport.CloseIdleConnections()
		if r.session.Load() == nil {
			return
		}
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		request, err := http.NewRequestWithContext(ctx, http.MethodDelete, r.endpoint(), nil)
		if err != nil {
			return
		}
		if response, err := r.client(cancel).Do(request); err == nil {
			_ = response.Body.Close()
		}
	})
	return nil
}

// endpoint stands for the server's URL, any other part of which may be a key.
func (r *remote) endpoint() string { return r.address.Scheme + "://" + r.address.Host }

func (r *remote) client(onTooLarge func()) *http.Client {
	return &http.Client{Transport: gate{r, onTooLarge}, CheckRedirect: r.checkRedirect}
}

func (r *remote) checkRedirect(next *http.Request, via []*http.Request) error {
	const maxRedirects = 3
	if next.URL.Scheme != r.address.Scheme || next.URL.Host != r.address.Host || next.Method != via[0].Method || len(via) > maxRedirects {
		return http.ErrUseLastResponse
	}
	return nil
}

// prepare gives a request the server's real URL, its credentials and the session's headers.
func (r *remote) prepare(request *http.Request) *http.Request {
	request = request.Clone(request.Context())
	if request.Response == nil {
		request.URL = r.address
	}
	if user := r.address.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	if session := r.session.Load(); session != nil {
		request.Header.Set(sessionHeader, *session)
	}
	if version := r.version.Load(); version != nil {
		request.Header.Set(versionHeader, *version)
	}
	for name, values := range r.headers {
		request.Header[http.CanonicalHeaderKey(name)] = values
	}
	return request
}

func (r *remote) send(request *http.Request) (*http.Response, error) {
	if r.bearer != nil {
		return r.bearer.send(r.transport, request)
	}
	return r.transport.RoundTrip(request)
}

// gate carries the HTTP requests of one exchange.
type gate struct {
	remote     *remote
	onTooLarge func()
}

// RoundTrip implements [http.RoundTripper].
func (g gate) RoundTrip(request *http.Request) (*http.Response, error) {
	request = g.remote.prepare(request)
	response, err := g.remote.send(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode >= http.StatusBadRequest {
		defer response.Body.Close()
		return nil, newStatusError(request, response)
	}
	// An SDK connection that knew the session would end it on closing.
	if session := response.Header.Get(sessionHeader); session != "" {
		g.remote.session.CompareAndSwap(nil, &session)
		response.Header.Del(sessionHeader)
	}
	response.Body = &boundedBody{http.MaxBytesReader(nil, response.Body, MaxMessageSize), g.onTooLarge}
	return response, nil
}

type boundedBody struct {
	io.ReadCloser
	onTooLarge func()
}

func (b *boundedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		b.onTooLarge()
	}
	return n, err
}
