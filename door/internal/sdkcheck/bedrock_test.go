package sdkcheck

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	anthropicbedrock "github.com/anthropics/anthropic-sdk-go/v2/bedrock"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/protocol/eventstream"
	"github.com/aws/aws-sdk-go-v2/credentials"
	openaibedrock "github.com/openai/openai-go/v3/bedrock"

	"github.com/quire/quire/door"
	"github.com/quire/quire/door/bedrock"
	"github.com/quire/quire/messages"
)

const awsRegion = "eu-west-3"

var (
	awsKeys = credentials.NewStaticCredentialsProvider("AKIDMADEUP", madeUp, "made-up-session")

	bedrockNames = []string{
		"anthropic.claude-haiku-4-5-20251001-v1:0",
		"global.anthropic.claude-sonnet-5",
		"arn:aws:bedrock:eu-west-3:123456789012:application-inference-profile/a1b2c3",
	}
)

func signedModel(name, url string) door.Model {
	return door.Model{Provider: door.Bedrock, Name: name, BaseURL: url, Region: awsRegion, Credentials: bedrock.Credentials(awsKeys)}
}

// bedrockClient signs its requests, unless it is given an API key. The options come before the signing.
func bedrockClient(t *testing.T, url, apiKey string, options ...option.RequestOption) anthropic.MessageService {
	t.Setenv("AWS_BEARER_TOKEN_BEDROCK", apiKey)
	config := anthropicbedrock.WithConfig(aws.Config{Region: awsRegion, Credentials: awsKeys})
	return anthropic.NewClient(append(options, config, option.WithBaseURL(url), olderVersion("bedrock-2023-05-31"))...).Messages
}

func TestClaudeOnBedrock(t *testing.T) {
	for _, name := range bedrockNames {
		server := record(t)
		model := signedModel(name, server.url)
		model.Headers = http.Header{"Anthropic-Beta": {"one, two"}}
		betas := option.WithHeader("Anthropic-Beta", "one, two")
		ours := server.after(t, byQuire(t, model))
		theirs := server.after(t, byAnthropic(t, bedrockClient(t, server.url, "", betas), name))
		agree(t, ours, theirs, "Authorization", "X-Amz-Date")

		model.Key = door.StaticKey(madeUp)
		ours = server.after(t, byQuire(t, model))
		agree(t, ours, server.after(t, byAnthropic(t, bedrockClient(t, server.url, madeUp, betas), name)))
	}
}

// A signature covers the body's bytes, the headers and the second. So the SDK is
// made to spell its body as we do and to drop its own headers, and it is left to address and sign the request.
func TestSignatureIsTheSDKs(t *testing.T) {
	for _, name := range bedrockNames {
		server := record(t)
		var ours, theirs arrival
		spelledAsOurs := option.WithMiddleware(func(r *http.Request, next option.MiddlewareNext) (*http.Response, error) {
			r.Body = io.NopCloser(strings.NewReader(fmt.Sprintf(`{"model":%q,"stream":true,%s`, name, ours.body[1:])))
			r.Header = http.Header{"Accept": r.Header["Accept"], "Content-Type": r.Header["Content-Type"]}
			return next(r)
		})
		client := bedrockClient(t, server.url, "", spelledAsOurs)
		for ours.Request == nil || ours.Header.Get("X-Amz-Date") != theirs.Header.Get("X-Amz-Date") {
			ours = server.after(t, byQuire(t, signedModel(name, server.url)))
			theirs = server.after(t, byAnthropic(t, client, name))
		}
		if agree(t, ours, theirs); !strings.Contains(ours.Header.Get("Authorization"), "Signature=") {
			t.Errorf("nothing is signed in %v", ours.Header)
		}
	}
}

func TestOpenAIOnBedrock(t *testing.T) {
	const name = "us.openai.gpt-5.6-sol"
	server := record(t)
	ours := server.after(t, byQuire(t, door.Model{Provider: door.Bedrock, Name: name, BaseURL: server.url, Key: door.StaticKey(madeUp)}))
	client, err := openaibedrock.NewClient(t.Context(), openaibedrock.Config{
		Endpoint: openaibedrock.EndpointRuntime, AWSRegion: awsRegion, BaseURL: server.url + "/openai/v1", APIKey: madeUp,
	})
	if err != nil {
		t.Fatal(err)
	}
	agree(t, ours, server.after(t, byChat(t, client, name)))
}

func frame(messageType, header, kind, payload string) eventstream.Message {
	return eventstream.Message{Payload: []byte(payload), Headers: eventstream.Headers{
		{Name: ":message-type", Value: eventstream.StringValue(messageType)},
		{Name: header, Value: eventstream.StringValue(kind)},
		{Name: "count", Value: eventstream.Int64Value(7)},
	}}
}

func chunks(events ...string) (frames []eventstream.Message) {
	for _, event := range events {
		frames = append(frames, frame("event", ":event-type", "chunk", `{"bytes":"`+base64.StdEncoding.EncodeToString([]byte(event))+`","p":"abc"}`))
	}
	return frames
}

// streamOf serves frames as AWS's own encoder writes them.
func streamOf(t *testing.T, frames ...eventstream.Message) string {
	var stream bytes.Buffer
	for _, frame := range frames {
		if err := eventstream.NewEncoder().Encode(&stream, frame); err != nil {
			t.Fatal(err)
		}
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/vnd.amazon.eventstream")
		_, _ = w.Write(stream.Bytes())
	}))
	t.Cleanup(server.Close)
	return server.URL
}

var replyFrames = chunks(
	`{"type":"message_start","message":{"id":"m","type":"message","role":"assistant","content":[],"usage":{"input_tokens":11,"output_tokens":1}}}`,
	`{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}`,
	`{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"It is\n"}}`,
	`{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"2 🦀"}}`,
	`{"type":"content_block_stop","index":0}`,
	`{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":5}}`,
	`{"type":"message_stop","amazon-bedrock-invocationMetrics":{"inputTokenCount":11,"outputTokenCount":5}}`,
)

func TestBedrocksStreamIsReadAsTheSDKReadsIt(t *testing.T) {
	url := streamOf(t, replyFrames...)
	ours, ourError := replyOfQuire(t, signedModel("m", url))
	theirs, theirError := replyOfAnthropic(t, bedrockClient(t, url, ""), "m")
	if err := errors.Join(ourError, theirError); err != nil {
		t.Fatal(err)
	}
	if ours.Content != theirs.Content[0].Text || ours.Usage.Input != theirs.Usage.InputTokens || ours.Usage.Output != theirs.Usage.OutputTokens {
		t.Errorf("we read %+v, and the SDK %+v", ours, theirs)
	}
}

func TestBedrocksExceptionsInAStream(t *testing.T) {
	const message = "It went wrong."
	for exception, kind := range map[string]messages.ErrorKind{
		"throttlingException": messages.ErrRateLimit, "validationException": messages.ErrInvalidRequest,
		"internalServerException": messages.ErrOverloaded, "serviceUnavailableException": messages.ErrOverloaded,
		"modelStreamErrorException": messages.ErrOverloaded, "modelTimeoutException": messages.ErrOverloaded,
	} {
		url := streamOf(t, append(replyFrames[:3:3], frame("exception", ":exception-type", exception, `{"message":"`+message+`"}`))...)
		ours, theirs := byQuire(t, signedModel("m", url)), byAnthropic(t, bedrockClient(t, url, ""), "m")
		if !errors.Is(ours, kind) || !strings.Contains(fmt.Sprint(ours), "It went wrong") || !strings.Contains(fmt.Sprint(theirs), message) {
			t.Errorf("%s: we read %v, and the SDK %v", exception, ours, theirs)
		}
	}
}
