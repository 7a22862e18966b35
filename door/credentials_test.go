package door_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
)

// keys gives each key in turn, and then the last for ever. "" stands for a passing failure.
func keys(each ...string) func(context.Context) (string, error) {
	return func(context.Context) (string, error) {
		key := each[0]
		if len(each) > 1 {
			each = each[1:]
		}
		if key == "" {
			return "", errors.New("the vault is away")
		}
		return key, nil
	}
}

func tokens(each ...string) door.Credentials {
	next := keys(each...)
	return func(ctx context.Context) (door.Credential, error) {
		token, err := next(ctx)
		return door.Credential{Token: token}, err
	}
}

func TestKeysAreRenewedAndAskedForAgain(t *testing.T) {
	each(t, hosts, func(t *testing.T, provider door.Provider) {
		for _, c := range []struct {
			keys               []string
			attempts, requests int
			passes             bool
		}{
			{[]string{"stale", "good", "wrong"}, 1, 2, true}, // a renewal costs no attempt
			{[]string{"", "", "good"}, 3, 1, true},
			{[]string{"stale", "", "good"}, 2, 2, true},
			{[]string{"wrong"}, 4, 1, false},
			{[]string{"wrong-1", "wrong-2", "wrong-3", "good"}, 4, 2, false},
			{[]string{"", "", "good"}, 2, 0, false},
		} {
			a, server := serve(t, door.Model{Provider: provider, Key: keys(c.keys...), MaxAttempts: c.attempts}, doortest.Sequence(), doortest.Key("good"))
			_, _, err := try(t.Context(), t, a, hello(a))
			if sent := len(server.Requests()); sent != c.requests || (err == nil) != c.passes || err != nil && !errors.Is(err, messages.ErrAuth) {
				t.Errorf("%q: %v after %d requests", c.keys, err, sent)
			}
		}
	})
}

func TestAKeyThatIsDeniedIsNotAskedForAgain(t *testing.T) {
	a := adapter(t, door.Model{Provider: door.OpenAI, Key: func(context.Context) (string, error) {
		return "", fmt.Errorf("the tenant has left: %w", messages.ErrAuth)
	}})
	_, failures, err := try(t.Context(), t, a, hello(a))
	if wantError(t, err, messages.ErrAuth, "has left"); len(failures) != 1 {
		t.Errorf("got %+v", failures)
	}
}

func TestAKeyThatNeverComesFailsItsAttempt(t *testing.T) {
	a := adapter(t, door.Model{Provider: door.OpenAI, IdleTimeout: time.Millisecond, MaxAttempts: 2, Key: func(ctx context.Context) (string, error) {
		<-ctx.Done()
		return "", ctx.Err()
	}})
	_, failures, err := try(t.Context(), t, a, hello(a))
	if wantError(t, err, messages.ErrAuth, "deadline"); len(failures) != 2 {
		t.Errorf("got %+v", failures)
	}
}

func TestAKeyComesBeforeCredentials(t *testing.T) {
	model := door.Model{Provider: door.Azure, Key: door.StaticKey("the tenant's"), Credentials: tokens("the host's")}
	a, server := serve(t, model, doortest.Sequence())
	complete(t, a, hello(a))
	if header := lastRequest(server).Header; header.Get("Api-Key") != "the tenant's" || header.Get("Authorization") != "" {
		t.Errorf("sent %v", header)
	}
}

func TestCredentialsStayOutOfErrorsAndPrints(t *testing.T) {
	credential := door.Credential{Token: "token-1", Secrets: []string{"secret-2"}}
	server := handle(t, func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusForbidden)
		_, _ = io.WriteString(w, `{"message":"It should have been token-1 and secret-2."}`)
	})
	a := adapter(t, door.Model{Provider: door.Bedrock, BaseURL: server.URL, Credentials: func(context.Context) (door.Credential, error) { return credential, nil }})
	_, err := a.Complete(t.Context(), hello(a))
	wantError(t, err, messages.ErrAuth, "should have been")
	if shown := fmt.Sprintf("%v %+v %#v", err, credential, credential); strings.Contains(shown, "token-1") || strings.Contains(shown, "secret-2") {
		t.Error(shown)
	}
}
