package azure_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"

	"github.com/quire/quire/door"
	"github.com/quire/quire/door/azure"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/fold"
)

// issuer makes a new token each time, and notes the scopes of all.
type issuer struct{ scopes []string }

func (i *issuer) GetToken(_ context.Context, options policy.TokenRequestOptions) (azcore.AccessToken, error) {
	i.scopes = append(i.scopes, options.Scopes...)
	return azcore.AccessToken{Token: fmt.Sprint("token-", len(i.scopes)), ExpiresOn: time.Now().Add(time.Hour)}, nil
}

func TestARefusedTokenIsReplaced(t *testing.T) {
	server, err := doortest.Start(doortest.Sequence(), doortest.Key("token-2"))
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	var source issuer
	a, err := door.NewAdapter(door.Model{Provider: door.Azure, Name: "prod", BaseURL: server.URL, Credentials: azure.Credentials(&source, "scope"), MaxAttempts: 1})
	if err != nil {
		t.Fatal(err)
	}
	defer a.Close()
	for range 2 {
		if _, err := a.Complete(t.Context(), door.Call{Transcript: fold.Of(a.Encoder())}); err != nil {
			t.Fatal(err)
		}
	}
	if !slices.Equal(source.scopes, []string{"scope", "scope"}) {
		t.Errorf("tokens were made for %q", source.scopes)
	}
}

func TestWhatTheModelHasBeatsTheEnvironment(t *testing.T) {
	t.Setenv("AZURE_OPENAI_ENDPOINT", "http://127.0.0.1:1")
	t.Setenv("AZURE_OPENAI_API_KEY", "made-up")
	got, err := azure.FromEnvironment(t.Context(), door.Model{})
	if err != nil || got.Provider != door.Azure || got.BaseURL != "http://127.0.0.1:1" || got.Key == nil {
		t.Errorf("got %v at %s, %v", got, got.BaseURL, err)
	}
	for _, own := range []door.Model{{Credentials: azure.Credentials(&issuer{})}, {Headers: http.Header{"authorization": {"Bearer mine"}}}} {
		own.Provider, own.BaseURL = door.AzureResponses, "http://127.0.0.1:2"
		got, err := azure.FromEnvironment(t.Context(), own)
		if err != nil || got.Provider != own.Provider || got.BaseURL != own.BaseURL || got.Key != nil {
			t.Errorf("got %v at %s, %v", got, got.BaseURL, err)
		}
	}
}
