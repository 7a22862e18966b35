package door_test

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"math"
	"net/http"
	"strings"
	"testing"

	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/messages"
)

// requestOf returns the first request of a call, which never leaves the process.
func requestOf(t *testing.T, model door.Model) (request *http.Request, body string) {
	t.Helper()
	model.Key, model.MaxAttempts = door.StaticKey("made-up"), 1
	model.Transport = transport(func(r *http.Request) (*http.Response, error) {
		request, body = r, string(must(io.ReadAll(r.Body)))
		return nil, errors.New("held back")
	})
	a := must(door.NewAdapter(model))
	_, err := a.Complete(t.Context(), hello(a))
	wantError(t, err, messages.ErrTransport, "held back")
	return request, body
}

func TestCloudAddresses(t *testing.T) {
	const (
		invoke  = "/invoke-with-response-stream"
		profile = "arn:aws:bedrock:eu-west-3:123456789012:application-inference-profile"
		private = "https://vpce-1.bedrock-runtime.eu-west-1.vpce.amazonaws.com"
		gemini  = "/publishers/google/models/gemini-3:streamGenerateContent?alt=sse"
		claude  = "/publishers/anthropic/models/claude-5@1:streamRawPredict"
		azure   = "https://r.openai.azure.com"
	)
	bedrock := func(name, region, base string) door.Model {
		return door.Model{Provider: door.Bedrock, Name: name, Region: region, BaseURL: base}
	}
	vertex := func(name, project, region, base string) door.Model {
		return door.Model{Provider: door.Vertex, Name: name, Project: project, Region: region, BaseURL: base}
	}
	chat := func(name, version, base string) door.Model {
		return door.Model{Provider: door.Azure, Name: name, APIVersion: version, BaseURL: base}
	}
	for _, c := range []struct {
		model door.Model
		want  string
	}{
		{bedrock("us.anthropic.c-v1:0", " us-west-2\n", ""), "https://bedrock-runtime.us-west-2.amazonaws.com/model/us.anthropic.c-v1:0" + invoke},
		{bedrock(profile+"/x1", "", ""), "https://bedrock-runtime.eu-west-3.amazonaws.com/model/" + profile + "%2Fx1" + invoke},
		{bedrock("c", "us-west-2", "https://bedrock-runtime.us-east-1.amazonaws.com/"), "https://bedrock-runtime.us-west-2.amazonaws.com/model/c" + invoke},
		{bedrock("c", "", private), private + "/model/c" + invoke},
		{bedrock("c?x#y", "", unusedURL+"/a%2Fb/"), unusedURL + "/a%2Fb/model/c%3Fx%23y" + invoke},
		{bedrock("us.openai.gpt-5.6-sol", "us-east-1", ""), "https://bedrock-runtime.us-east-1.amazonaws.com/openai/v1/chat/completions"},

		{vertex("gemini-3", "p", "global", ""), "https://aiplatform.googleapis.com/v1beta1/projects/p/locations/global" + gemini},
		{vertex("models/gemini-3", "p", "eu", ""), "https://aiplatform.eu.rep.googleapis.com/v1beta1/projects/p/locations/eu" + gemini},
		{vertex("claude-5@1", "p", "us-east5", ""), "https://us-east5-aiplatform.googleapis.com/v1/projects/p/locations/us-east5" + claude},
		{vertex("anthropic/claude-5@1", "p", "", "https://us-east5-aiplatform.googleapis.com/v1/"), "https://us-east5-aiplatform.googleapis.com/v1/projects/p/locations/us-east5" + claude},
		{vertex("google/gemini-3", "", "r", "https://aiplatform.googleapis.com/v1/projects/p/locations/global"), "https://r-aiplatform.googleapis.com/v1beta1/projects/p/locations/r" + gemini},
		{vertex("projects/7/locations/r/endpoints/8", "", "", unusedURL+"/gate?team=a"), unusedURL + "/gate/v1beta1/projects/7/locations/r/endpoints/8:streamGenerateContent?team=a&alt=sse"},

		{chat("d", "", azure+"/"), azure + "/openai/v1/chat/completions"},
		{chat("d", "2024-10-21", azure+"/openai/v1/"), azure + "/openai/v1/chat/completions"},
		{chat("d e", "2024-10-21", azure+"/gate/openai"), azure + "/gate/openai/deployments/d%20e/chat/completions?api-version=2024-10-21"},
		{chat("gpt-5", "", azure+"/openai/deployments/d/chat/completions?api-version=2025-01-01-preview"), azure + "/openai/deployments/d/chat/completions?api-version=2025-01-01-preview"},
		{chat("claude-5", "2024-10-21", azure), azure + "/anthropic/v1/messages"},
		{door.Model{Provider: door.AzureResponses, Name: "d", APIVersion: "2025-04-01-preview", BaseURL: azure}, azure + "/openai/responses?api-version=2025-04-01-preview"},
	} {
		if request, _ := requestOf(t, c.model); request.URL.String() != c.want {
			t.Errorf("%v goes to\n%v, want\n%s", c.model, request.URL, c.want)
		}
	}
	if _, body := requestOf(t, chat("gpt-5", "", azure+"/openai/deployments/d")); !strings.Contains(body, `"model":"d"`) {
		t.Errorf("the deployment of the base URL is not the one asked for in %s", body)
	}
}

func TestClaudesHeadersMoveIntoBedrocksBody(t *testing.T) {
	headers := http.Header{"anthropic-version": {"2026-10-21"}, "anthropic-beta": {"one, two", "three"}}
	request, body := requestOf(t, door.Model{Provider: door.Bedrock, Name: "m", BaseURL: unusedURL, Headers: headers})
	const want = `{"anthropic_beta":["one","two","three"],"anthropic_version":"2026-10-21",`
	if !strings.HasPrefix(body, want) || request.Header.Get("Anthropic-Version")+request.Header.Get("Anthropic-Beta") != "" {
		t.Errorf("sent %s with %v", body, request.Header)
	}
}

func TestCloudsSayWhatIsMissing(t *testing.T) {
	for want, model := range map[string]door.Model{
		"no AWS region":           {Provider: door.Bedrock},
		"AWS_REGION":              {Provider: door.Bedrock, BaseURL: unusedURL, Credentials: tokens("a")},
		"such as us-east-1":       {Provider: door.Bedrock, Region: "example.com/"},
		`".." as a part`:          {Provider: door.Bedrock, Region: "r", Name: ".."},
		"no Google Cloud project": {Provider: door.Vertex, Region: "global"},
		"no Google Cloud region":  {Provider: door.Vertex, Project: "p"},
		"is not an id":            {Provider: door.Vertex, Project: "My Project", Region: "global"},
		"such as us-east5":        {Provider: door.Vertex, Project: "p", Region: "US East"},
		"no Azure endpoint":       {Provider: door.AzureResponses},
		"NAME.openai.azure.com":   {Provider: door.Azure, BaseURL: "r.openai.azure.com"},
	} {
		model.Name = cmp.Or(model.Name, "m")
		_, err := door.NewAdapter(model)
		wantError(t, err, messages.ErrInvalid, want)
	}

	refusing := transport(func(*http.Request) (*http.Response, error) { return nil, errors.New("sent") })
	a := must(door.NewAdapter(door.Model{Provider: door.Bedrock, Name: "m", Region: "r", Transport: refusing}))
	_, err := a.Complete(t.Context(), hello(a))
	wantError(t, err, messages.ErrAuth, "AWS_PROFILE", "AWS_BEARER_TOKEN_BEDROCK")
}

func TestCloudsKnowTheirMakersModels(t *testing.T) {
	for _, c := range []struct {
		provider     door.Provider
		name, region string
		window       int
		input        float64
	}{
		{door.Bedrock, "global.anthropic.claude-haiku-4-5-20251001-v1:0", "r", 200_000, 1},
		{door.Bedrock, "us-gov.anthropic.claude-opus-4-6-v1", "r", 1_000_000, 5.5},
		{door.Bedrock, "anthropic.claude-sonnet-4-6", "r", 1_000_000, 3.3},
		{door.Bedrock, "arn:aws:bedrock:r:1:inference-profile/global.anthropic.claude-sonnet-4-6", "r", 1_000_000, 3},
		{door.Bedrock, "arn:aws:bedrock:r:1:application-inference-profile/a1", "r", 200_000, 0},
		{door.Bedrock, "us.openai.gpt-5.4", "r", 1_050_000, 2.5},
		{door.Vertex, "claude-opus-4-5@20251101", "global", 200_000, 5},
		{door.Vertex, "publishers/anthropic/models/claude-opus-4-6", "us-east5", 1_000_000, 5.5},
		{door.Vertex, "google/gemini-2.5-pro", "us-east5", 1_048_576, 1.25},
		{door.Azure, "gpt-4.1", "", 1_047_576, 2},
		{door.Azure, "claude-opus-4-6", "", 1_000_000, 5},
		{door.AzureResponses, "gpt-5", "", 400_000, 1.25},
		{door.AzureResponses, "prod", "", 128_000, 0},
	} {
		got := adapter(t, door.Model{Provider: c.provider, Name: c.name, Region: c.region}).Model()
		if got.ContextWindow != c.window || math.Abs(got.Prices.Input-c.input) > 1e-9 {
			t.Errorf("%v has a window of %d and the prices %+v", got, got.ContextWindow, got.Prices)
		}
	}
}

func TestClaudeKeepsItsRulesOnEveryCloud(t *testing.T) {
	for provider, name := range map[door.Provider]string{door.Bedrock: "eu.anthropic.claude-opus-4-5-20251101-v1:0", door.Vertex: "claude-opus-4-5@20251101", door.Azure: "claude-opus-4-5"} {
		model := door.Model{Provider: provider, Name: name, Effort: "low", Key: door.StaticKey("made-up")}
		a, server := serve(t, model, alwaysCalls("hm"), doortest.Key("made-up"), doortest.BindReasoning())
		l := &loop{t: t}
		l.user("Add.")
		l.step(a)
		l.step(a)
		sent := lastRequest(server)
		if body := string(sent.Body); len(sent.Messages[1].Signatures) != 1 || !sent.Last().Marked || !strings.Contains(body, `"budget_tokens":2048`) || !strings.Contains(body, `"max_tokens":64000`) {
			t.Errorf("%s is sent %s", provider, body)
		}
	}
}

func TestProfileHoldsNoCredentialsOrPlace(t *testing.T) {
	for _, provider := range clouds {
		one := adapter(t, door.Model{Provider: provider, Key: door.StaticKey("a")})
		other := adapter(t, door.Model{Provider: provider, Credentials: tokens("b"), Region: "r2", Project: "p2"})
		if one.Encoder().Profile != other.Encoder().Profile {
			t.Errorf("%v is not %v", one.Encoder().Profile, other.Encoder().Profile)
		}
	}
}

func TestCloudErrors(t *testing.T) {
	for _, c := range []struct {
		provider        door.Provider
		status          int
		errorType, body string
		kind            messages.ErrorKind
		retried         bool
		says            string
	}{
		{door.Bedrock, 400, "ValidationException", `{"message":"Input is too long for requested model."}`, messages.ErrOverflow, false, "too long"},
		{door.Bedrock, 400, "ValidationException", `{"message":"Invocation of model ID m with on-demand throughput isn’t supported."}`, messages.ErrInvalidRequest, false, "global., us. or eu."},
		{door.Bedrock, 400, "ValidationException", `{"message":"The provided model identifier is invalid."}`, messages.ErrInvalidRequest, false, "--model"},
		{door.Bedrock, 400, "ServiceQuotaExceededException", `{"message":"Resubmit later."}`, messages.ErrRateLimit, true, "Resubmit"},
		{door.Bedrock, 403, "AccessDeniedException", `{"Message":"User u may not invoke this."}`, messages.ErrAuth, false, "may not invoke this. To go on, configure AWS"},
		{door.Bedrock, 403, "ExpiredTokenException", `{"message":"The security token included in the request is expired"}`, messages.ErrAuth, true, "expired"},
		{door.Bedrock, 404, "ResourceNotFoundException", `{"message":"Model use case details have not been submitted."}`, messages.ErrInvalidRequest, false, "use case"},
		{door.Bedrock, 424, "ModelErrorException", `{"message":"The model failed.","originalStatusCode":500}`, messages.ErrOverloaded, true, "model failed"},
		{door.Bedrock, 429, "ModelNotReadyException", `{"message":"Model is not ready."}`, messages.ErrRateLimit, true, "not ready"},
		{door.Vertex, 401, "", `[{"error":{"code":401,"message":"Invalid credentials.","status":"UNAUTHENTICATED"}}]`, messages.ErrAuth, false, "gcloud auth"},
		{door.Vertex, 404, "", `[{"error":{"code":404,"message":"Publisher Model m was not found.","status":"NOT_FOUND"}}]`, messages.ErrInvalidRequest, false, "Model Garden"},
		{door.Vertex, 429, "", `[{"error":{"code":429,"message":"Quota exceeded for aiplatform.googleapis.com/online_prediction_requests_per_base_model.","status":"RESOURCE_EXHAUSTED"}}]`, messages.ErrRateLimit, true, "Quota"},
		{door.Azure, 400, "", `{"error":{"code":"content_filter","status":400,"message":"The prompt was filtered.","innererror":{"code":"ResponsibleAIPolicyViolation"}}}`, messages.ErrRefusal, false, "filtered"},
		{door.Azure, 401, "", `{"statusCode":401,"message":"Unauthorized. Access token is missing, invalid, or have expired."}`, messages.ErrAuth, true, "az login"},
		{door.Azure, 404, "", `{"error":{"code":"DeploymentNotFound","message":"The API deployment for this resource does not exist."}}`, messages.ErrInvalidRequest, false, "name of a deployment"},
		{door.Azure, 429, "", `{"error":{"code":"429","message":"Requests have exceeded the token rate limit of your pricing tier. Please retry after 6 seconds."}}`, messages.ErrRateLimit, true, "pricing tier"},
	} {
		server := handle(t, func(w http.ResponseWriter, _ *http.Request) {
			if c.errorType != "" {
				w.Header().Set("X-Amzn-Errortype", c.errorType+":http://internal.example/")
			}
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.body)
		})
		a := adapter(t, door.Model{Provider: c.provider, BaseURL: server.URL, Credentials: tokens("made-up"), MaxAttempts: 2})
		call := hello(a)
		call.Wait = noWait
		_, failures, err := try(t.Context(), t, a, call)
		if wantError(t, err, c.kind, c.says); failures[0].Retry != c.retried {
			t.Errorf("%s: %+v", c.body, failures)
		}
	}
}

func TestAzuresFilterEventsAreNotContent(t *testing.T) {
	const events = `data: {"id":"","object":"","choices":[],"prompt_filter_results":[{"prompt_index":0,"content_filter_results":{}}]}

data: {"choices":[{"index":0,"delta":{"content":"Hello"},"content_filter_results":{"error":{"code":"content_filter_error"}}}]}

data: {"choices":[{"index":0,"delta":{},"finish_reason":"stop"}]}

data: {"choices":[{"index":0,"finish_reason":null,"content_filter_offsets":{"check_offset":5},"content_filter_results":{}}],"usage":null}

data: [DONE]

`
	a := canned(t, door.Azure, []byte(events))
	if row := complete(t, a, hello(a)); row.Content != "Hello" || row.Stop != messages.StopDone {
		t.Errorf("got %+v", row)
	}
}

func TestSignatureCoversTheBodyThatIsSent(t *testing.T) {
	signing := func(context.Context) (door.Credential, error) {
		return door.Credential{Sign: func(r *http.Request, _, bodyHash string) error {
			r.Header.Set("Body-Hash", bodyHash)
			return nil
		}}, nil
	}
	a, server := serve(t, door.Model{Provider: door.Bedrock, Credentials: signing}, doortest.Sequence(failing(doortest.Cut(50)), doortest.Say("ok")))
	store := blobs{}
	call := of(a, input("look", store.add("a", "image/png", 100_000)), typicalStep("c"), input("and", store.add("b", "application/pdf", 7)))
	// The third opening of a file is the first attempt's to hash it, after one to check each.
	opened := 0
	call.System, call.Tools, call.Tail.Open = a.System("Be brief."), addTool(a), func(id string) (io.ReadCloser, error) {
		if opened++; opened == 3 {
			return nil, errors.New("the store is away")
		}
		return store.open(id)
	}
	_, failures, err := try(t.Context(), t, a, call)
	if err != nil || len(failures) != 2 || len(server.Requests()) != 2 {
		t.Fatalf("got %v after %+v", err, failures)
	}
	wantError(t, failures[0].Err, messages.ErrUnavailable, "away")
	for _, request := range server.Requests() {
		sum := sha256.Sum256(request.Body)
		if request.Header.Get("Body-Hash") != hex.EncodeToString(sum[:]) || !bytes.Equal(request.Messages[0].Media[0].Data, store["a"]) {
			t.Error("the hash is not that of the body, or the file is not in it")
		}
	}
}
