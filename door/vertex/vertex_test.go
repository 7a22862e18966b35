package vertex

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/oauth2/google"

	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/fold"
)

// The library is given a made-up user's file, whose tokens come from loopback.
func TestAUsersTokenIsRenewedThroughAnOutageAndARefusal(t *testing.T) {
	t.Setenv("GOOGLE_CLOUD_QUOTA_PROJECT", "")
	var asked atomic.Int64
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if n := asked.Add(1); n <= 2 { // the library tries two ways to name its client
			w.WriteHeader(http.StatusServiceUnavailable)
		} else {
			_, _ = fmt.Fprintf(w, `{"access_token":"token-%d","expires_in":3600}`, n)
		}
	}))
	defer issuer.Close()
	file := fmt.Appendf(nil, `{"type":"authorized_user","client_id":"c","client_secret":"s","refresh_token":"r","quota_project_id":"payer","token_uri":%q}`, issuer.URL)
	credentials := renewedFrom(func(ctx context.Context) (*google.Credentials, error) {
		return google.CredentialsFromJSONWithType(ctx, file, google.AuthorizedUser, scope)
	})

	server, err := doortest.Start(doortest.Sequence(), doortest.Key("token-4"))
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	a, err := door.NewAdapter(door.Model{
		Provider: door.Vertex, Name: "claude-sonnet-5", BaseURL: server.URL, Project: "p", Region: "global",
		Credentials: credentials, MinBackoff: time.Millisecond,
	})
	if err != nil {
		t.Fatal(err)
	}
	defer a.Close()
	for range 2 {
		if _, err := a.Complete(t.Context(), door.Call{Transcript: fold.Of(a.Encoder())}); err != nil {
			t.Fatal(err)
		}
	}
	if sent := server.Requests(); len(sent) != 3 || asked.Load() != 4 || sent[2].Header.Get("X-Goog-User-Project") != "payer" {
		t.Errorf("%d requests for tokens, and these for replies: %+v", asked.Load(), sent)
	}
}

func TestWhatAnExecutablePrintsStaysOutOfErrors(t *testing.T) {
	t.Setenv("GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES", "1")
	issuer := httptest.NewServer(http.NotFoundHandler())
	defer issuer.Close()
	file := fmt.Appendf(nil, `{"type":"external_account","audience":"a","subject_token_type":"urn:ietf:params:oauth:token-type:jwt","token_url":%q,
		"credential_source":{"executable":{"command":"echo made-up-token"}}}`, issuer.URL)
	found, err := google.CredentialsFromJSONWithType(t.Context(), file, google.ExternalAccount, scope)
	if err != nil {
		t.Fatal(err)
	}
	_, err = Credentials(found.TokenSource)(t.Context())
	if text := fmt.Sprint(err); strings.Contains(text, "made-up-token") || !strings.Contains(text, "executable") {
		t.Errorf("the error is %q", text)
	}
}
