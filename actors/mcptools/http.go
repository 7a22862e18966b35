package mcptools

import (
	"errors"
	"io"
	"net/http"
	"net/url"

	"github.com/hashicorp/go-cleanhttp"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// gate adds a server's credentials to requests, and bounds responses. The SDK
// never sees the credentials, so its errors cannot repeat them.
type gate struct {
	transport *http.Transport
	address   *url.URL
	headers   http.Header
	abort     func(cause error)
}

func newHTTPTransport(server Server, abort func(cause error)) (mcp.Transport, func(), error) {
	address, err := url.Parse(server.URL)
	if err != nil {
		return nil, nil, err
	}
	g := &gate{transport: cleanhttp.DefaultPooledTransport(), address: address, headers: server.Headers, abort: abort}
	return &mcp.StreamableClientTransport{
		Endpoint:             g.endpoint(),
		HTTPClient:           &http.Client{Transport: g, CheckRedirect: g.checkRedirect},
		MaxRetries:           1, // to resume a response's stream, which does not repeat its request
		DisableStandaloneSSE: true,
		MaxEventSize:         -1, // the gate bounds the whole response
	}, g.transport.CloseIdleConnections, nil
}

// endpoint stands for the server's URL, any other part of which may be a key.
func (g *gate) endpoint() string { return g.address.Scheme + "://" + g.address.Host }

func (g *gate) checkRedirect(next *http.Request, via []*http.Request) error {
	const maxRedirects = 3
	if next.URL.Scheme != g.address.Scheme || next.URL.Host != g.address.Host || next.Method != via[0].Method || len(via) > maxRedirects {
		return http.ErrUseLastResponse
	}
	return nil
}

// RoundTrip implements [http.RoundTripper].
func (g *gate) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	if request.Response == nil {
		request.URL = g.address
	}
	if user := g.address.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	for name, values := range g.headers {
		request.Header[http.CanonicalHeaderKey(name)] = values
	}
	response, err := g.transport.RoundTrip(request)
	if err == nil {
		response.Body = &boundedBody{http.MaxBytesReader(nil, response.Body, MaxMessageSize), g.abort}
	}
	return response, err
}

type boundedBody struct {
	io.ReadCloser
	abort func(cause error)
}

func (b *boundedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		b.abort(errTooLarge)
		err = errTooLarge
	}
	return n, err
}
