package main

import (
	"os"
	"strings"
	"testing"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/messages"
)

// Every credential here is static, so that no cloud's library looks for one.
func TestCloudsTakeTheirUsualVariables(t *testing.T) {
	const claude = "us.anthropic.claude-sonnet-5"
	for name, c := range map[string]struct {
		env, args           []string
		path, header, value string
	}{
		"bedrock, signed": {
			[]string{"AWS_ACCESS_KEY_ID=AKIDMADEUP", "AWS_SECRET_ACCESS_KEY=made-up", "AWS_REGION=eu-west-3"}, []string{"bedrock", claude},
			"/model/" + claude + "/invoke-with-response-stream", "Authorization", "/eu-west-3/bedrock/aws4_request",
		},
		"bedrock, with an API key": {
			[]string{"AWS_BEARER_TOKEN_BEDROCK=made-up"}, []string{"bedrock", claude},
			"/model/" + claude + "/invoke-with-response-stream", "Authorization", "Bearer made-up",
		},
		"vertex": {
			[]string{"CLOUDSDK_AUTH_ACCESS_TOKEN=made-up", "GOOGLE_CLOUD_PROJECT=p1", "GOOGLE_CLOUD_LOCATION=global"}, []string{"vertex", "gemini-3.5-flash"},
			"/v1beta1/projects/p1/locations/global/publishers/google/models/gemini-3.5-flash:streamGenerateContent", "Authorization", "Bearer made-up",
		},
		"azure, with a key": {
			[]string{"AZURE_OPENAI_API_KEY=made-up", "OPENAI_API_VERSION=2024-10-21"}, []string{"azure", "prod"},
			"/openai/deployments/prod/chat/completions", "Api-Key", "made-up",
		},
		"azure, with a token": {
			[]string{"AZURE_OPENAI_AD_TOKEN=made-up"}, []string{"azure-responses", "prod"},
			"/openai/v1/responses", "Authorization", "Bearer made-up",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sh, provider := newShell(t), startProvider(t, obedient)
			sh.env = append(sh.env, c.env...)
			sh.ok("run", "one", "--session", "s", "--provider", c.args[0], "--model", c.args[1], "--base-url", provider.URL)
			sh.ok("run", "two", "--session", "s")
			sh.holds("s", "one", "heard: one", "two", "heard: two")
			for _, request := range provider.Requests() {
				if request.Path != c.path || !strings.Contains(request.Header.Get(c.header), c.value) {
					t.Errorf("%s got the headers %v", request.Path, request.Header)
				}
			}
		})
	}
}

func TestASessionRemembersItsProjectAndRegion(t *testing.T) {
	sh, provider := newShell(t), startProvider(t, obedient)
	sh.env = append(sh.env, "QUIRE_SESSION=s", "CLOUDSDK_AUTH_ACCESS_TOKEN=made-up")
	first := []string{"run", "hi", "--provider", "vertex", "--model", "claude-haiku-4-5@20251001", "--base-url", provider.URL}
	sh.fails(2, "no Google Cloud project", first...)
	sh.fails(2, "no Google Cloud region", append(first, "--project", "p1")...)
	sh.ok(append(first, "--project", "p1", "--region", "us-east5")...)

	sh.env = append(sh.env, "GOOGLE_CLOUD_PROJECT=other", "GOOGLE_CLOUD_LOCATION=eu")
	sh.ok("run", "hi")
	wantText(t, lastRequest(provider).Path, "/v1/projects/p1/locations/us-east5/publishers/anthropic/")
	sh.ok("run", "hi", "--region", "global", "--model", "gemini-3.5-flash")
	wantText(t, lastRequest(provider).Path, "/v1beta1/projects/p1/locations/global/publishers/google/")
}

func TestACloudsDefaultWindowIsNotTakenForAChoice(t *testing.T) {
	last := actors.Status{
		Model:   messages.Origin{Provider: "vertex", Model: "claude-haiku-4-5"},
		BaseURL: "http://127.0.0.1:1/v1/projects/p1/locations/global",
	}
	for window, want := range map[int]int{200_000: 0, 50_000: 50_000} {
		if last.ContextWindow = window; chosenWindow(last) != want {
			t.Errorf("a window of %d counts as %d", window, chosenWindow(last))
		}
	}
}

func TestANamedEndpointBeatsARememberedPublicOne(t *testing.T) {
	const named = "http://127.0.0.1:1"
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "AKIDMADEUP", "AWS_SECRET_ACCESS_KEY": "made-up", "AWS_REGION": "us-east-1", "AWS_PROFILE": "",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "AWS_EC2_METADATA_DISABLED": "true", "AWS_ENDPOINT_URL": named,
	} {
		t.Setenv(name, value)
	}
	last := actors.Status{
		Model:   messages.Origin{Provider: "bedrock", Model: "eu.anthropic.claude-sonnet-5"},
		BaseURL: "https://bedrock-runtime.eu-west-3.amazonaws.com", // only read: no request is made
	}
	if model, err := new(modelFlags).model(t.Context(), last); err != nil || model.BaseURL != named || model.Region != "eu-west-3" {
		t.Errorf("got %q in %q, and %v", model.BaseURL, model.Region, err)
	}
}
