package door_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/quire/quire/door"
	"github.com/quire/quire/door/doortest"
	"github.com/quire/quire/door/internal/stream"
	"github.com/quire/quire/messages"
)

const recordingsDir = "../../shared/recordings"

// recording is one exchange with a real provider.
type recording struct {
	name              string // such as "anthropic/text/01"
	provider          door.Provider
	request, response []byte
	meta              struct {
		Status       int
		ContentType  string            `json:"content_type"`
		RetryHeaders map[string]string `json:"retry_headers"`
	}
	expect struct {
		Text, Reasoning, Refusal string
		Opaque                   []string                               `json:"reasoning_opaque"`
		Calls                    []struct{ ID, Name, Arguments string } `json:"tool_calls"`
		Stop                     string                                 `json:"stop_reason"`
		Usage                    *struct {
			Input      int64 `json:"input_total"`
			Output     int64 `json:"output_total"`
			CacheRead  int64 `json:"cache_read"`
			CacheWrite int64 `json:"cache_write"`
			Reasoning  int64
		}
		Error *struct{ Message string }
	}
}

func recordings(t *testing.T) []recording {
	paths := must(filepath.Glob(recordingsDir + "/*/*/*.meta.json"))
	if len(paths) == 0 && os.Getenv("CI") == "true" {
		t.Fatalf("no recordings in %s", recordingsDir)
	} else if len(paths) == 0 {
		t.Skipf("put the recorded provider traffic in %s", recordingsDir)
	}
	all := make([]recording, len(paths))
	for i, path := range paths {
		r, stem := &all[i], strings.TrimSuffix(path, ".meta.json")
		r.name = filepath.ToSlash(must(filepath.Rel(recordingsDir, stem)))
		folder, _, _ := strings.Cut(r.name, "/")
		if r.provider = door.Provider(folder); folder == "openai-chat" {
			r.provider = door.OpenAI
		} else if strings.HasPrefix(r.name, "kimi/openrouter") {
			r.provider = door.OpenRouter
		}
		r.request, _ = os.ReadFile(stem + ".request.json") // not all have one
		r.response = must(os.ReadFile(must(filepath.Glob(stem + ".response.*"))[0]))
		if err := errors.Join(json.Unmarshal(must(os.ReadFile(path)), &r.meta), json.Unmarshal(must(os.ReadFile(stem+".expect.json")), &r.expect)); err != nil {
			t.Fatal(err)
		}
	}
	return all
}

type transport func(*http.Request) (*http.Response, error)

func (f transport) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

type chunked struct {
	io.Reader
	size func() int
}

func (c chunked) Read(p []byte) (int, error) { return c.Reader.Read(p[:min(len(p), c.size())]) }

// replay returns an adapter that gets the recorded answer, in reads of the given sizes.
func (r *recording) replay(t *testing.T, size func() int) *door.Adapter {
	header := http.Header{"Content-Type": {r.meta.ContentType}}
	for name, value := range r.meta.RetryHeaders {
		header.Set(name, value)
	}
	return adapter(t, door.Model{Provider: r.provider, Name: "gemini-2", MaxAttempts: 2, Transport: transport(func(*http.Request) (*http.Response, error) {
		body := io.NopCloser(chunked{bytes.NewReader(r.response), size})
		return &http.Response{StatusCode: r.meta.Status, Header: header, Body: body, ContentLength: -1}, nil
	})})
}

func whole() int { return 1 << 30 }

func TestRecordings(t *testing.T) {
	for _, r := range recordings(t) {
		t.Run(r.name, func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(1, 2))
			for _, size := range []func() int{whole, func() int { return 1 }, func() int { return 1 + random.IntN(300) }} {
				a := r.replay(t, size)
				call := hello(a)
				call.Wait = noWait
				reply, failures, err := try(t.Context(), t, a, call)
				switch {
				case r.expect.Error != nil:
					r.checkError(t, err, failures)
				case err != nil:
					t.Fatal(err)
				default:
					r.checkReply(t, reply.Message)
				}
			}
		})
	}
}

func (r *recording) checkError(t *testing.T, err error, failures []door.Failure) {
	want, known := map[string]struct {
		kind    messages.ErrorKind
		wait    time.Duration // zero if it is not retried
		window  int
		binding bool
	}{
		"anthropic/error-bad-key":                   {kind: messages.ErrAuth},
		"anthropic/error-context-overflow":          {kind: messages.ErrOverflow, window: 200000},
		"deepseek/error-context-overflow":           {kind: messages.ErrOverflow, window: 1048565},
		"deepseek/error-forced-tool-while-thinking": {kind: messages.ErrInvalidRequest},
		"gemini/error-429-retry-info":               {kind: messages.ErrRateLimit, wait: 48 * time.Second},
		"gemini/error-bad-key":                      {kind: messages.ErrAuth},
		"llamacpp/error-500-permanent":              {kind: messages.ErrInvalidRequest},
		"llamacpp/error-context-overflow":           {kind: messages.ErrOverflow, window: 512},
		"ollama/error-context-overflow":             {kind: messages.ErrOverflow},
		"openai-chat/error-429-retry-after-azure":   {kind: messages.ErrRateLimit, wait: time.Second},
		"openai-chat/error-unsupported-parameter":   {kind: messages.ErrInvalidRequest},
		"openai-chat/in-stream-error":               {kind: messages.ErrInvalidRequest},
		"openai-responses/error-context-overflow":   {kind: messages.ErrOverflow},
		"openai-responses/error-orphan-reasoning":   {kind: messages.ErrInvalidRequest, binding: true},
		"openai-responses/in-stream-quota-error":    {kind: messages.ErrQuota},
		"openrouter/error-429-upstream":             {kind: messages.ErrRateLimit, wait: 1},
		"openrouter/in-stream-error-after-finish":   {kind: messages.ErrInvalidRequest},
		"openrouter/in-stream-error-only":           {kind: messages.ErrInvalidRequest},
	}[strings.TrimSuffix(r.name, "/01")]
	if !known {
		t.Fatalf("no class is listed for this error: %v", err)
	}
	wantError(t, err, want.kind, strings.Join(strings.Fields(r.expect.Error.Message), " "))
	if first := failures[0]; first.Retry != (want.wait > 0) || first.Wait < want.wait || first.Err.Status != r.meta.Status && r.meta.Status != http.StatusOK {
		t.Errorf("failure %+v", first)
	}
	if door.WindowOf(err) != want.window || errors.Is(err, door.ErrBinding) != want.binding {
		t.Errorf("window %d, binding %t", door.WindowOf(err), errors.Is(err, door.ErrBinding))
	}
}

func (r *recording) checkReply(t *testing.T, row messages.Assistant) {
	want := r.expect
	opaque, reasoning := r.opaque(row)
	if row.Content != want.Text+want.Refusal || reasoning != want.Reasoning || !slices.Equal(opaque, want.Opaque) {
		t.Errorf("got the text %q, reasoning %q and opaque %q\nwant %+v", row.Content, reasoning, opaque, want)
	}
	row.Usage.Searches = 0 // see TestRecordedProviderTools
	if u := want.Usage; u != nil && row.Usage != (messages.Usage{Input: u.Input, Output: u.Output, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite, Reasoning: u.Reasoning}) {
		t.Errorf("usage %+v, want %+v", row.Usage, *u)
	}
	stop := messages.StopDone
	switch {
	case slices.Contains([]string{"max_tokens", "length", "incomplete", "MAX_TOKENS"}, want.Stop):
		stop = messages.StopLength
	case want.Refusal != "" || want.Stop == "SAFETY":
		stop = messages.StopRefusal
	case len(want.Calls) > 0:
		stop = messages.StopToolCalls
	}
	if row.Stop != stop || len(row.ToolCalls) != len(want.Calls) {
		t.Fatalf("stop %s with %d calls, want %s with %d", row.Stop, len(row.ToolCalls), stop, len(want.Calls))
	}
	for i, call := range row.ToolCalls {
		if w := want.Calls[i]; call.ID != w.ID || call.Name != w.Name || canonical(call.Arguments) != canonical(w.Arguments) {
			t.Errorf("call %+v, want %+v", call, w)
		}
	}
}

// opaque returns a row's signatures as the provider sent them, and its reasoning as the provider finished it.
func (r *recording) opaque(row messages.Assistant) (signatures []string, reasoning string) {
	reasoning = row.Reasoning
	for _, part := range row.Parts {
		var (
			item    stream.Item
			details []stream.Detail
		)
		switch {
		case part.Kind == messages.PartProvider:
			var inside struct{ ThoughtSignature string }
			_ = json.Unmarshal(part.Opaque, &inside)
			signatures = append(signatures, inside.ThoughtSignature)
		case part.Kind == messages.PartText && r.provider == door.Anthropic: // its citations
		case r.provider == door.OpenAIResponses && json.Unmarshal(part.Opaque, &item) == nil:
			signatures = append(signatures, item.Encrypted)
			if item.Texts != nil && part.Size == len(row.Reasoning) {
				reasoning = strings.Join(item.Texts, "")
			}
		case r.provider == door.OpenRouter && json.Unmarshal(part.Opaque, &details) == nil:
			for _, detail := range details {
				signatures = append(signatures, detail.Signature+detail.Data)
			}
		default:
			signatures = append(signatures, string(part.Opaque))
		}
	}
	return slices.DeleteFunc(signatures, func(s string) bool { return s == "" }), reasoning
}

// canonical respells JSON, and leaves other text as it is.
func canonical(text string) string {
	var value any
	if json.Unmarshal([]byte(text), &value) != nil {
		return text
	}
	return string(must(json.Marshal(value)))
}

// replayed is what a request says of earlier steps.
type replayed struct{ calls, results, signatures, reasoning []string }

// readBack has the strict provider read a request. It did not issue the
// signatures and so refuses some, but it reads to the end all the same.
func readBack(t *testing.T, provider door.Provider, body string) (got replayed) {
	server := lenient(t, provider, doortest.Sequence())
	path := cmp.Or(map[door.Provider]string{
		door.Anthropic: "/v1/messages", door.OpenAIResponses: "/responses", door.Gemini: "/models/gemini-2:streamGenerateContent?alt=sse",
	}[provider], "/chat/completions")
	response, err := http.Post(server.URL+path, "application/json", strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
	for _, m := range lastRequest(server).Messages {
		for _, call := range m.Calls {
			if provider == door.Gemini && (len(call.ID) == 1 || strings.HasPrefix(call.ID, "quire_")) {
				call.ID = "" // Gemini 2.5 gave none, so each client made up its own
			}
			got.calls = append(got.calls, call.ID+" "+call.Name+" "+canonical(call.Arguments))
		}
		for _, signature := range m.Signatures {
			got.signatures = append(got.signatures, strings.NewReplacer("-", "+", "_", "/").Replace(signature))
		}
		if len(m.Calls) > 0 && m.Reasoning != "" {
			got.reasoning = append(got.reasoning, m.Reasoning)
		}
		if m.Role != "tool" {
			continue
		}
		if wrapped := map[string]string{}; provider == door.Gemini && json.Unmarshal([]byte(m.Text), &wrapped) == nil {
			m.Text = wrapped["result"] + wrapped["return_value"]
		}
		got.results = append(got.results, m.Text)
	}
	return got
}

func TestRecordedFollowUps(t *testing.T) {
	all := recordings(t)
	for i, next := range all {
		var n int
		must(fmt.Sscanf(filepath.Base(next.name), "%d", &n))
		if n == 1 {
			continue
		}
		t.Run(next.name, func(t *testing.T) {
			want := readBack(t, next.provider, string(next.request))
			var h history
			h.user("the question")
			results := want.results
			for _, earlier := range all[i-n+1 : i] {
				a := earlier.replay(t, whole)
				row := complete(t, a, hello(a))
				var rows []messages.Tool
				for range row.ToolCalls {
					rows, results = append(rows, messages.Tool{Summary: results[0]}), results[1:]
				}
				if h.reply(row, rows...); len(rows) == 0 {
					h.user("the next question")
				}
			}
			a := next.replay(t, whole)
			got := readBack(t, next.provider, bodyOf(t, a, door.Call{Transcript: h.project(a)}))
			switch next.name {
			case "openai-responses/reasoning-summary-tool/02": // that client dropped the reasoning
				want.signatures = readBack(t, next.provider, `{"input":[{"type":"reasoning","encrypted_content":"`+all[i-1].expect.Opaque[0]+`"}]}`).signatures
				want.reasoning = []string{all[i-1].expect.Reasoning}
			case "kimi/openrouter-thinking-tool/02": // that client lost the first fragment
				want.reasoning[0] = " The" + want.reasoning[0]
			}
			if len(want.calls) == 0 || !reflect.DeepEqual(got, want) {
				t.Errorf("we send\n%q\nand the provider accepted\n%q", got, want)
			}
		})
	}
}
