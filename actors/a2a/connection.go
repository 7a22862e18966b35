package a2a

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	wire "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2aclient/agentcard"
	a2alog "github.com/a2aproject/a2a-go/v2/log"
	"github.com/hashicorp/go-cleanhttp"
)

// maxAnswerSize bounds each answer of a remote agent.
const maxAnswerSize = 32 << 20

// connection reaches a remote agent, at the origin that the host gave and no other.
type connection struct {
	card      *url.URL
	token     string
	transport http.RoundTripper
	// known is the client for the card as it was last read, or nil.
	known atomic.Pointer[a2aclient.Client]
}

func newConnection(r Remote) (*connection, error) {
	card, err := parseAddress(r.URL)
	if err != nil {
		return nil, err
	}
	if !strings.HasSuffix(card.Path, ".json") {
		card = card.JoinPath(cardPath)
	}
	token := strings.TrimSpace(r.Token)
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, errors.New("the token may hold only printable ASCII, without spaces")
	}
	// A wait is long, so no idle connection is kept for it.
	return &connection{card: card, token: token, transport: cmp.Or[http.RoundTripper](r.Transport, cleanhttp.DefaultTransport())}, nil
}

// parseAddress refuses a secret in an address, which errors and cards would repeat.
func parseAddress(text string) (*url.URL, error) {
	address, err := url.Parse(text)
	if err != nil || (address.Scheme != "http" && address.Scheme != "https") || address.Host == "" || address.User != nil || address.RawQuery != "" {
		return nil, errors.New("the URL must start with http:// or https://, and have no user name, password or query")
	}
	return address, nil
}

func (c *connection) client(ctx context.Context) (*a2aclient.Client, error) {
	if client := c.known.Load(); client != nil {
		return client, nil
	}
	via := &http.Client{Transport: c}
	card, err := agentcard.NewResolver(via).Resolve(quietly(ctx), c.card.String())
	if err != nil {
		return nil, fmt.Errorf("the agent's card cannot be read: %w", err)
	}
	card.SupportedInterfaces = slices.DeleteFunc(card.SupportedInterfaces, func(offered *wire.AgentInterface) bool { return offered == nil })
	client, err := a2aclient.NewFromCard(quietly(ctx), card, a2aclient.WithJSONRPCTransport(via), a2aclient.WithRESTTransport(via))
	if err != nil {
		return nil, fmt.Errorf("the agent's card offers no A2A %s over JSON-RPC or HTTP+JSON: %w", wire.Version, err)
	}
	c.known.Store(client)
	return client, nil
}

// forgetCard follows a failure, as the agent may have moved.
func (c *connection) forgetCard() { c.known.Store(nil) }

// RoundTrip implements [http.RoundTripper].
func (c *connection) RoundTrip(request *http.Request) (*http.Response, error) {
	if originOf(request.URL) != originOf(c.card) {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, fmt.Errorf("the agent points away from its own origin, %s", originOf(c.card))
	}
	if c.token != "" {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := c.transport.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxAnswerSize)
	}
	return response, err
}

func originOf(address *url.URL) string {
	usualPort := map[string]string{"http": ":80", "https": ":443"}[address.Scheme]
	return address.Scheme + "://" + strings.ToLower(strings.TrimSuffix(address.Host, usualPort))
}

func (c *connection) redact(text string) string {
	if c.token == "" {
		return text
	}
	return strings.ReplaceAll(text, c.token, "[token]")
}

func (c *connection) redacted(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%.2000s", c.redact(err.Error()))
}

// quietly keeps the SDK from writing to the process's default logger.
func quietly(ctx context.Context) context.Context {
	return a2alog.AttachLogger(ctx, slog.New(slog.DiscardHandler))
}
