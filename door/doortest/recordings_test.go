package doortest_test

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/quire/quire/door/doortest"
)

const recordings = "../../../shared/recordings"

func TestRecordedRequests(t *testing.T) {
	// Requests that a provider accepted and this server refuses on purpose.
	stricter := map[string]string{
		// Prefill, which Claude refuses from 4.6 onward.
		"anthropic/prefill-stop-sequence/01": "must not end with an assistant message",
		// Assistant text of white space alone, which would fail on moving to Anthropic.
		"kimi/avian-thinking-parallel-tools/02": "text is blank",
	}
	// Requests that a provider refused for a fault in them that this server also knows.
	faulty := map[string]string{
		"deepseek/error-forced-tool-while-thinking/01": "Thinking mode does not support this tool_choice",
		"openai-responses/error-orphan-reasoning/01":   "without its required following item",
	}
	dialects := map[string]Dialect{"deepseek": DeepSeek, "openrouter": OpenRouter, "ollama": Ollama, "llamacpp": LlamaCpp}

	files, _ := filepath.Glob(recordings + "/*/*/*.request.json")
	if len(files) == 0 {
		if os.Getenv("CI") == "true" {
			t.Fatal("no recordings in " + recordings)
		}
		t.Skip("put the recorded provider traffic in shared/recordings, beside the checkout")
	}
	for _, file := range files {
		stem := strings.TrimSuffix(file, ".request.json")
		name := strings.TrimPrefix(filepath.ToSlash(stem), recordings+"/")
		var meta struct {
			Status int
			Path   string `json:"url_path"`
		}
		if err := json.Unmarshal([]byte(readFile(t, stem+".meta.json")), &meta); err != nil {
			t.Fatal(err)
		}
		if meta.Status != http.StatusOK && faulty[name] == "" {
			continue
		}
		t.Run(name, func(t *testing.T) {
			options := []Option{AnySignature()}
			if dialect, ok := dialects[strings.Split(name, "/")[0]]; ok {
				options = append(options, ChatDialect(dialect))
			}
			path, _, _ := strings.Cut(meta.Path, "?")
			path = strings.Replace(path, ":generateContent", ":streamGenerateContent", 1)
			got := post(t, start(t, Sequence(), options...), path+"?alt=sse", readFile(t, file))
			want := stricter[name] + faulty[name]
			if (got.status == http.StatusOK) != (want == "") || !strings.Contains(got.body, want) {
				t.Errorf("got %d %s, want refusal %q", got.status, got.body, want)
			}
		})
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}
