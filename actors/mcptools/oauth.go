package mcptools

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"golang.org/x/oauth2"

	"github.com/quire/quire/messages"
)

const (
	// keptTokens is how many of the latest tokens are looked for in a server's complaints.
	keptTokens = 8
	// authorizePause keeps a server that refuses every token from having its user asked at each request.
	authorizePause = 10 * time.Second
)

// bearer puts the tokens of an OAuth handler on one client's requests.
type bearer struct {
	handler auth.OAuthHandler
	// authorizing is a lock that a context can give up on.
	authorizing chan struct{}

	mu   sync.Mutex
	sent []string
	// notBefore is the end of the pause after an authorization that did not help.
	notBefore time.Time
}

func newBearer(handler auth.OAuthHandler) *bearer {
	return &bearer{handler: handler, authorizing: make(chan struct{}, 1)}
}

// send makes a request with a token. If a message is turned away, it authorizes and posts it once more.
func (b *bearer) send(transport http.RoundTripper, request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	token, err := b.token(ctx)
	if err != nil {
		return nil, err
	}
	request = withToken(request, token)
	response, err := transport.RoundTrip(request)
	if err != nil || !isUnauthorized(response) || request.Method != http.MethodPost {
		return response, err
	}

	select {
	case b.authorizing <- struct{}{}:
	case <-ctx.Done():
		return response, nil
	}
	renewed, err := b.renew(request, response, token)
	<-b.authorizing
	if err == nil && !renewed {
		return response, nil
	}
	_ = response.Body.Close()
	if err == nil {
		token, err = b.token(ctx)
	}
	if err != nil {
		return nil, err
	}
	request = withToken(request, token)
	if request.Body, err = request.GetBody(); err != nil {
		return nil, err
	}
	response, err = transport.RoundTrip(request)
	if err == nil && !isUnauthorized(response) {
		b.endPause()
	}
	return response, err
}

// renew reports whether there may be a better token than the one that was refused. The caller is authorizing.
func (b *bearer) renew(request *http.Request, response *http.Response, refused string) (bool, error) {
	if token, err := b.token(request.Context()); err != nil || token != refused {
		return true, err // another request has seen to it
	}
	if b.isPaused() {
		return false, nil
	}
	defer b.pause()
	if err := b.handler.Authorize(request.Context(), request, response); err != nil {
		return false, withoutDetail("it wants authorization, which failed", err)
	}
	return true, nil
}

func (b *bearer) isPaused() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return time.Now().Before(b.notBefore)
}

func (b *bearer) pause() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.notBefore = time.Now().Add(authorizePause)
}

func (b *bearer) endPause() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.notBefore = time.Time{}
}

// token returns nothing if the handler has yet to authorize, or must do so again.
func (b *bearer) token(ctx context.Context) (string, error) {
	var token *oauth2.Token
	// A handler may keep the source, and with it the context, for later requests.
	source, err := b.handler.TokenSource(context.WithoutCancel(ctx))
	if err == nil && source != nil {
		token, err = source.Token()
	}
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refusal.ErrorCode == "invalid_grant" {
		return "", nil
	}
	if err != nil {
		return "", withoutDetail("there is no token for it", err)
	}
	if token == nil {
		return "", nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if !slices.Contains(b.sent, token.AccessToken) {
		b.sent = append(b.sent[max(len(b.sent)+1-keptTokens, 0):], token.AccessToken)
	}
	return token.AccessToken, nil
}

// redact hides the tokens that were sent.
func (b *bearer) redact(text string) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, token := range b.sent {
		if len(token) >= shortestSecret {
			text = strings.ReplaceAll(text, token, "[token]")
		}
	}
	return text
}

func withToken(request *http.Request, token string) *http.Request {
	request = request.Clone(request.Context())
	request.Header.Del("Authorization") // a tenant that has no token must not act under the server's common one
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	return request
}

func isUnauthorized(response *http.Response) bool {
	return response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden
}

// withoutDetail stands for an error of the host's code, which may quote a token that we have never seen.
func withoutDetail(what string, err error) error {
	detail := fmt.Sprintf("an error of type %T", err)
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refusal.ErrorCode != "" {
		detail = fmt.Sprintf("%.40s", refusal.ErrorCode)
	}
	if meant, ok := errors.AsType[*messages.Error](err); ok {
		detail = meant.Message
	}
	return unsentError{fmt.Errorf("%s: %s", what, detail)}
}
