package door_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/quire/quire/door"
	"github.com/quire/quire/messages"
)

func TestWrongURL(t *testing.T) {
	elsewhere := handle(t, func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") })
	answering := func(status int, kind, body string) string {
		return handle(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", kind)
			w.Header().Set("Location", elsewhere.URL)
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
		}).URL
	}
	const page = "<!doctype html>\n<title>Welcome</title>\n"
	urls := map[string]string{
		"404":          answering(404, "text/html", page),
		"405":          answering(405, "text/plain", ""),
		"302":          answering(302, "text/html", page),
		"307":          answering(307, "text/html", page),
		"page":         answering(200, "text/html", page),
		"empty":        answering(200, "text/plain", ""),
		"unstreamed":   answering(200, "application/json", `{"choices":[{"message":{"content":"hi"},"finish_reason":"stop"}]}`),
		"indented":     answering(200, "application/json", "{\n  \"ok\": true\n}\n"),
		"https to tcp": strings.Replace(elsewhere.URL, "http:", "https:", 1),
	}
	closed := handle(t, nil)
	closed.Close()
	urls["refused"] = closed.URL
	for _, provider := range formats {
		for name, url := range urls {
			a := adapter(t, door.Model{Provider: provider, BaseURL: url})
			_, failures, err := try(t.Context(), t, a, hello(a))
			if len(failures) != 1 || !strings.Contains(err.Error(), url+"/") || !strings.Contains(err.Error(), "check the base URL") || strings.Contains(err.Error(), "<") {
				t.Errorf("%s, %s: %d attempts: %v", provider, name, len(failures), err)
			}
		}
	}
}

func TestServerThatWasUpIsRetried(t *testing.T) {
	server := handle(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, chatHello) })
	a := adapter(t, door.Model{Provider: door.LlamaCpp, BaseURL: server.URL})
	complete(t, a, hello(a))
	server.Close()
	if _, failures, err := try(t.Context(), t, a, hello(a)); len(failures) != 4 || !errors.Is(err, messages.ErrTransport) {
		t.Errorf("%d attempts: %v", len(failures), err)
	}
}

func TestStatusesWithoutAProviderBody(t *testing.T) {
	for status, kind := range map[int]messages.ErrorKind{
		402: messages.ErrQuota, 403: messages.ErrAuth, 408: messages.ErrOverloaded, 413: messages.ErrOverflow, 502: messages.ErrOverloaded,
	} {
		server := handle(t, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "<html>proxy</html>", status) })
		a := adapter(t, door.Model{Provider: door.Anthropic, BaseURL: server.URL})
		_, err := a.Complete(t.Context(), hello(a))
		wantError(t, err, kind, server.URL, fmt.Sprint(status))
	}
}

func TestPaths(t *testing.T) {
	var got string
	server := handle(t, func(_ http.ResponseWriter, r *http.Request) { got = r.RequestURI })
	for _, c := range []struct {
		provider         door.Provider
		name, base, want string
	}{
		{door.Anthropic, "m", "/", "/v1/messages"},
		{door.OpenAI, "m", "/openai/v1/?api-version=1", "/openai/v1/chat/completions?api-version=1"},
		{door.OpenAIResponses, "m", "/v1", "/v1/responses"},
		{door.Gemini, "models/a b?c", "", "/v1beta/models/a%20b%3Fc:streamGenerateContent?alt=sse"},
		{door.Ollama, "m", "", "/v1/chat/completions"},
		{door.LlamaCpp, "m", "/v1", "/v1/chat/completions"},
	} {
		a := adapter(t, door.Model{Provider: c.provider, Name: c.name, BaseURL: server.URL + c.base})
		if _, _ = a.Complete(t.Context(), hello(a)); got != c.want {
			t.Errorf("%s went to %s, want %s", c.provider, got, c.want)
		}
	}
}

func TestCredentialsNeverShow(t *testing.T) {
	const secret = "SECRET"
	for _, status := range []int{200, 401, 404, 500} {
		server := handle(t, func(w http.ResponseWriter, r *http.Request) {
			_, password, _ := r.BasicAuth()
			w.WriteHeader(status)
			echo := fmt.Sprint("echo ", r.Header, r.URL, password, strings.Repeat("é", 5000))
			fmt.Fprintf(w, `{"error":{"message":%s}}`, must(json.Marshal(echo)))
		})
		for _, provider := range formats {
			model := door.Model{
				Provider: provider, Name: "m", Key: door.StaticKey("sk-" + secret), Headers: http.Header{"x-gateway": {"Token gateway-" + secret}},
				BaseURL: strings.Replace(server.URL, "//", "//user:pass-"+secret+"@", 1) + "?token=in%2Fquery-" + secret,
			}
			a := adapter(t, model)
			_, failures, err := try(t.Context(), t, a, hello(a))
			var shown strings.Builder
			fmt.Fprintf(&shown, "%v %+[1]v %#[1]v %v %+[2]v %#[2]v %v %#[3]v %v", model, a, err, failures[0].Err)
			slog.New(slog.NewJSONHandler(&shown, nil)).Info("", "model", model)
			if strings.Contains(shown.String(), secret) || !strings.Contains(err.Error(), "[redacted]") || len(err.Error()) > 1100 {
				t.Errorf("%s, %d: %s", provider, status, &shown)
			}
		}
	}
	if _, err := door.NewAdapter(door.Model{Provider: door.OpenAI, Name: "m", BaseURL: "http://user:" + secret + "@bad host"}); err == nil || strings.Contains(err.Error(), secret) {
		t.Errorf("got %v", err)
	}
}

func TestKeyProblems(t *testing.T) {
	errSent := messages.ErrInvalid.Errorf("sent")
	run := func(model door.Model) error {
		model.Name, model.Transport = "m", transport(func(*http.Request) (*http.Response, error) { return nil, errSent })
		model.MinBackoff = time.Millisecond
		a := must(door.NewAdapter(model))
		_, err := a.Complete(t.Context(), hello(a))
		return err
	}
	wantError(t, run(door.Model{Provider: door.Kimi}), messages.ErrAuth, "MOONSHOT_API_KEY")
	wantError(t, run(door.Model{Provider: door.Gemini, Key: door.StaticKey(" ")}), messages.ErrAuth, "GEMINI_API_KEY")
	wantError(t, run(door.Model{Provider: door.OpenAI, Key: door.StaticKey("two\nlines")}), messages.ErrAuth, "line break")
	wantError(t, run(door.Model{Provider: door.OpenAI, Key: func(context.Context) (string, error) { return "", errors.New("vault is sealed") }}), messages.ErrAuth, "vault")
	wantError(t, run(door.Model{Provider: door.Ollama}), errSent.Kind, "sent")
	wantError(t, run(door.Model{Provider: door.Anthropic, BaseURL: unusedURL}), errSent.Kind, "sent")
}

func TestBadModels(t *testing.T) {
	for want, spoil := range map[string]func(*door.Model){
		"unknown provider": func(m *door.Model) { m.Provider = "acme" },
		"no name":          func(m *door.Model) { m.Name = " " },
		"http or https":    func(m *door.Model) { m.BaseURL = "localhost:8080" },
		"negative":         func(m *door.Model) { m.MaxAttempts = -1 },
		"above MaxBackoff": func(m *door.Model) { m.MinBackoff, m.MaxBackoff = time.Hour, time.Second },
		"not a word":       func(m *door.Model) { m.Effort = `"` },
		"at least 1024":    func(m *door.Model) { m.ThinkingBudget = 10 },
		"not both":         func(m *door.Model) { m.ThinkingBudget, m.Effort = 2000, "low" },
		"set Effort":       func(m *door.Model) { m.ThinkingBudget, m.Provider = 2000, door.OpenAI },
		"refeed rule":      func(m *door.Model) { m.Refeed = "sometimes" },
		"finite":           func(m *door.Model) { m.Temperature = new(math.NaN()) },
		"header X-A":       func(m *door.Model) { m.Headers = http.Header{"X-A": {"a\r\nb"}} },
		"would replace":    func(m *door.Model) { m.Extra = map[string]json.RawMessage{"messages": []byte("[]")} },
		"not valid JSON":   func(m *door.Model) { m.Extra = map[string]json.RawMessage{"seed": []byte("{")} },
	} {
		model := door.Model{Provider: door.Anthropic, Name: "m"}
		spoil(&model)
		_, err := door.NewAdapter(model)
		wantError(t, err, messages.ErrInvalid, want)
	}
}

func TestBadToolsAndTails(t *testing.T) {
	a := adapter(t, door.Model{Provider: door.Ollama})
	for want, tools := range map[string][]door.Tool{
		"a name has":   {{Name: "files.read"}},
		"begins with":  {{Name: "2fa"}},
		"two tools":    {{Name: "a"}, {Name: "a"}},
		"not JSON":     {{Name: "a", Schema: []byte("{")}},
		`not "object"`: {{Name: "a", Schema: []byte(`{"type":"string"}`)}},
	} {
		_, err := a.Tools(tools)
		wantError(t, err, messages.ErrInvalid, want)
	}
	for want, tail := range map[string]door.Tail{
		"matches no tool": {ToolChoice: "subtract"},
		"cannot be made":  {ToolChoice: "required"},
		"not JSON":        {Schema: []byte("{")},
	} {
		_, err := a.Complete(t.Context(), door.Call{Tools: addTool(a), Tail: tail})
		wantError(t, err, messages.ErrInvalidRequest, want)
	}
}
