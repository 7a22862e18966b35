// Package sdkcheck holds the door's requests against the vendors' SDKs: their types, and
// what they send to the clouds. It is a module of its own, so that they stay out of Quire's go.mod.
package sdkcheck

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/responses"
	"google.golang.org/genai"
)

// geminiRequest is the body that the SDK builds from these types. It has no type for the whole.
type geminiRequest struct {
	Contents          []*genai.Content        `json:"contents"`
	SystemInstruction *genai.Content          `json:"systemInstruction"`
	Tools             []*genai.Tool           `json:"tools"`
	ToolConfig        *genai.ToolConfig       `json:"toolConfig"`
	GenerationConfig  *genai.GenerationConfig `json:"generationConfig"`
}

func TestRequestsHoldNothingUnknown(t *testing.T) {
	chat := unknownInOpenAI[openai.ChatCompletionNewParams, openai.ChatCompletionNamedToolChoiceParam]
	for _, c := range []struct {
		golden  string
		unknown func(*testing.T, []byte) []string
		// own lists what may be lost: above all, a host's additions to OpenAI's format.
		// The SDKs add "stream" themselves.
		own []string
	}{
		// The SDK speaks the API version that dropped sampling, and we ask for the one before it.
		{"anthropic", unknown[anthropic.MessageNewParams], []string{".stream", ".temperature"}},
		{"anthropic.options", unknown[anthropic.MessageNewParams], []string{".stream", ".temperature"}},
		{"openai", chat, []string{".stream"}},
		{"openai.options", chat, []string{".stream"}},
		{"openai-responses", unknownInResponses, []string{".stream"}},
		{"openai-responses.options", unknownInResponses, []string{".stream"}},
		{"gemini", unknownInGemini, nil},
		{"gemini.options", unknownInGemini, nil},
		{"anthropic.tools", unknown[anthropic.MessageNewParams], []string{".stream"}},
		{"openai-responses.tools", unknownInResponses, []string{".stream"}},
		{"gemini.tools", unknownInGemini, nil},
		{"deepseek", chat, []string{".messages.reasoning_content", ".stream", ".thinking"}},
		{"kimi", chat, []string{".messages.reasoning_content", ".stream", ".thinking"}},
		{"mistral", chat, []string{".stream"}},
		{"groq", chat, []string{".stream"}},
		{"xai", chat, []string{".stream"}},
		{"compatible", chat, []string{".stream"}},
		{"openrouter", chat, []string{".messages.content.cache_control", ".messages.reasoning_details", ".reasoning", ".session_id", ".stream"}},
		{"ollama", chat, []string{".messages.reasoning", ".stream"}},
		{"llamacpp", chat, []string{".messages.reasoning_content", ".stream"}},
		{"vllm", chat, []string{".messages.reasoning", ".stream"}},
	} {
		t.Run(c.golden, func(t *testing.T) {
			body, err := os.ReadFile("../../testdata/" + c.golden + ".json")
			if err != nil {
				t.Fatal(err)
			}
			if got := c.unknown(t, body); !slices.Equal(got, c.own) {
				t.Errorf("the SDK does not know %q, want only %q", got, c.own)
			}
			planted := strings.ReplaceAll(string(body), `"role":`, `"planted": 1, "role":`)
			if got := c.unknown(t, []byte(planted)); !strings.Contains(fmt.Sprint(got), ".planted") {
				t.Errorf("a made-up field passed: %q", got)
			}
		})
	}
}

// unknown returns the paths in body that do not survive a trip through T.
func unknown[T any](t *testing.T, body []byte) []string {
	t.Helper()
	encoded, err := json.Marshal(decode[T](t, body))
	if err != nil {
		t.Fatal(err)
	}
	paths := lost("", decode[any](t, body), decode[any](t, encoded))
	slices.Sort(paths)
	return slices.Compact(paths)
}

// unknownInGemini fills empty arguments, which the SDK would leave out.
func unknownInGemini(t *testing.T, body []byte) []string {
	return unknown[geminiRequest](t, bytes.ReplaceAll(body, []byte(`"args": {}`), []byte(`"args": {"y":2}`)))
}

// unknownInOpenAI names the type of a tool choice, since the SDK decodes that union as its first variant.
func unknownInOpenAI[Request, Choice any](t *testing.T, body []byte) []string {
	choice, rest := take(t, body, "tool_choice")
	if choice == nil {
		return unknown[Request](t, rest)
	}
	return append(unknown[Choice](t, choice), unknown[Request](t, rest)...)
}

// unknownInResponses picks the type of each message by its role. The SDK's
// union has three variants named "message", and decodes them all as input.
func unknownInResponses(t *testing.T, body []byte) (paths []string) {
	input, rest := take(t, body, "input")
	for _, item := range decode[[]json.RawMessage](t, input) {
		if decode[struct{ Role string }](t, item).Role == "assistant" {
			paths = append(paths, unknown[responses.ResponseOutputMessageParam](t, item)...)
		} else {
			paths = append(paths, unknown[responses.ResponseInputItemUnionParam](t, item)...)
		}
	}
	return append(paths, unknownInOpenAI[responses.ResponseNewParams, responses.ToolChoiceFunctionParam](t, rest)...)
}

// take splits one member from an object.
func take(t *testing.T, object []byte, key string) (value, rest []byte) {
	members := decode[map[string]json.RawMessage](t, object)
	value = members[key]
	delete(members, key)
	rest, err := json.Marshal(members)
	if err != nil {
		t.Fatal(err)
	}
	return value, rest
}

func decode[T any](t *testing.T, data []byte) (value T) {
	t.Helper()
	if err := json.Unmarshal(data, &value); err != nil {
		t.Fatalf("%T: %v", value, err)
	}
	return value
}

// lost lists the places where kept lacks or alters what sent has.
func lost(path string, sent, kept any) (paths []string) {
	switch sent := sent.(type) {
	case map[string]any:
		if kept, ok := kept.(map[string]any); ok {
			for key, value := range sent {
				paths = append(paths, lost(path+"."+key, value, kept[key])...)
			}
			return paths
		}
	case []any:
		if kept, ok := kept.([]any); ok && len(kept) == len(sent) {
			for i := range sent {
				paths = append(paths, lost(path, sent[i], kept[i])...)
			}
			return paths
		}
	}
	if reflect.DeepEqual(sent, kept) {
		return nil
	}
	return []string{path}
}
