package sdkcheck

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/auth"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/foundry"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	anthropicvertex "github.com/anthropics/anthropic-sdk-go/v2/vertex"
	"github.com/openai/openai-go/v3"
	openaiazure "github.com/openai/openai-go/v3/azure"
	openaioption "github.com/openai/openai-go/v3/option"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
	"google.golang.org/genai"

	"github.com/quire/quire/door"
	"github.com/quire/quire/door/azure"
	"github.com/quire/quire/door/vertex"
)

// Every SDK here is given a loopback address and made-up static credentials, so none looks for its own.
const madeUp = "made-up"

// arrival is a request as the server got it.
type arrival struct {
	*http.Request
	body []byte
}

// recorder refuses every request, for a reason that no client retries.
type recorder struct {
	url      string
	arrivals chan arrival
}

func record(t *testing.T) recorder {
	arrivals := make(chan arrival, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		arrivals <- arrival{r, body}
		http.Error(w, `{"error":{"message":"recorded"}}`, http.StatusBadRequest)
	}))
	t.Cleanup(server.Close)
	return recorder{server.URL, arrivals}
}

// after returns the request of a call that has just ended with this error.
func (r recorder) after(t *testing.T, err error) arrival {
	t.Helper()
	select {
	case got := <-r.arrivals:
		return got
	default:
		t.Fatalf("no request came: %v", err)
		return arrival{}
	}
}

// clientsOwn has the headers in which a client describes itself, the length of its own spelling of the body, or what it can read.
var clientsOwn = []string{"User-Agent", "X-Goog-Api-Client", "Content-Length", "Accept", "Accept-Encoding"}

// agree compares all but those headers and the ones named. The order of a body's keys is free.
func agree(t *testing.T, ours, theirs arrival, apartFrom ...string) {
	t.Helper()
	if ours.Method != theirs.Method || ours.RequestURI != theirs.RequestURI {
		t.Errorf("we call\n%s %s, and the SDK\n%s %s", ours.Method, ours.RequestURI, theirs.Method, theirs.RequestURI)
	}
	for _, header := range []http.Header{ours.Header, theirs.Header} {
		for name := range header {
			ignored := slices.Contains(clientsOwn, name) || slices.Contains(apartFrom, name) || strings.HasPrefix(name, "X-Stainless-")
			if !ignored && ours.Header.Get(name) != theirs.Header.Get(name) {
				t.Errorf("our header %s is %q, and the SDK's %q", name, ours.Header.Get(name), theirs.Header.Get(name))
			}
		}
	}
	if !reflect.DeepEqual(decode[any](t, ours.body), decode[any](t, theirs.body)) {
		t.Errorf("we send\n%s, and the SDK\n%s", ours.body, theirs.body)
	}
}

func TestClaudeOnVertex(t *testing.T) {
	const name = "claude-haiku-4-5@20251001"
	tokens := oauth2.StaticTokenSource(&oauth2.Token{AccessToken: madeUp})
	for _, region := range []string{"global", "eu", "us-east5"} {
		server := record(t)
		model := door.Model{
			Provider: door.Vertex, Name: name, BaseURL: server.url, Project: "p1", Region: region,
			Credentials: vertex.Credentials(tokens), Headers: http.Header{"Anthropic-Beta": {"one,two"}},
		}
		ours := server.after(t, byQuire(t, model))
		client := anthropic.NewClient(
			anthropicvertex.WithCredentials(t.Context(), region, "p1", &google.Credentials{TokenSource: tokens}),
			option.WithBaseURL(server.url), option.WithHeader("Anthropic-Beta", "one,two"), olderVersion("vertex-2023-10-16"),
		)
		agree(t, ours, server.after(t, byAnthropic(t, client.Messages, name)))
	}
}

type googleToken struct{}

func (googleToken) Token(context.Context) (*auth.Token, error) {
	return &auth.Token{Value: madeUp}, nil
}

func TestGeminiOnVertex(t *testing.T) {
	for _, name := range []string{"gemini-2.5-flash", "google/gemini-2.5-pro", "publishers/google/models/gemini-2.5-pro"} {
		server := record(t)
		ours := server.after(t, byQuire(t, door.Model{
			Provider: door.Vertex, Name: name, BaseURL: server.url, Project: "p1", Region: "europe-west4",
			Credentials: vertex.Credentials(oauth2.StaticTokenSource(&oauth2.Token{AccessToken: madeUp})),
		}))
		client, err := genai.NewClient(t.Context(), &genai.ClientConfig{
			Backend: genai.BackendVertexAI, Project: "p1", Location: "europe-west4", HTTPOptions: genai.HTTPOptions{BaseURL: server.url},
			Credentials: auth.NewCredentials(&auth.CredentialsOptions{TokenProvider: googleToken{}}),
		})
		if err != nil {
			t.Fatal(err)
		}
		agree(t, ours, server.after(t, byGoogle(t, client, name)))
	}
}

// entraToken names its scope, so that the scopes are compared too.
type entraToken struct{}

func (entraToken) GetToken(_ context.Context, options policy.TokenRequestOptions) (azcore.AccessToken, error) {
	if len(options.Scopes) != 1 {
		return azcore.AccessToken{}, errors.New("not one scope")
	}
	return azcore.AccessToken{Token: options.Scopes[0], ExpiresOn: time.Now().Add(time.Hour)}, nil
}

func TestOpenAIOnAzure(t *testing.T) {
	const name, version = "gpt-5 prod", "2025-04-01-preview"
	calls := map[door.Provider]func(*testing.T, openai.Client, string) error{door.Azure: byChat, door.AzureResponses: byResponses}
	for provider, bySDK := range calls {
		server := record(t)
		withKey := door.Model{Provider: provider, Name: name, BaseURL: server.url, APIVersion: version, Key: door.StaticKey(madeUp)}
		withToken := withKey
		withToken.Key, withToken.Credentials = nil, azure.Credentials(entraToken{})
		dated := func(credential openaioption.RequestOption) openai.Client {
			return openai.NewClient(openaiazure.WithEndpoint(server.url, version), openaiazure.WithUnsafeAllowHTTP(), credential)
		}
		ours := server.after(t, byQuire(t, withKey))
		agree(t, ours, server.after(t, bySDK(t, dated(openaiazure.WithAPIKey(madeUp)), name)))
		ours = server.after(t, byQuire(t, withToken))
		agree(t, ours, server.after(t, bySDK(t, dated(openaiazure.WithTokenCredential(entraToken{})), name)))

		// For the API v1, the SDK's plain client is given the base URL.
		withKey.APIVersion = ""
		ours = server.after(t, byQuire(t, withKey))
		plain := openai.NewClient(openaioption.WithBaseURL(server.url+"/openai/v1"), openaioption.WithHeader("Api-Key", madeUp), openaioption.WithAPIKey(""))
		agree(t, ours, server.after(t, bySDK(t, plain, name)))
	}
}

func TestClaudeOnAzure(t *testing.T) {
	const name = "claude-haiku-4-5"
	server := record(t)
	ours := server.after(t, byQuire(t, door.Model{Provider: door.Azure, Name: name, BaseURL: server.url, Key: door.StaticKey(madeUp)}))
	client, err := foundry.NewClient(foundry.ClientConfig{APIKey: madeUp, BaseURL: server.url + "/anthropic/"}, olderVersion("2023-06-01"))
	if err != nil {
		t.Fatal(err)
	}
	agree(t, ours, server.after(t, byAnthropic(t, client.Messages, name)))
}
