// Floor is what net/http alone costs: it posts an already encoded Chat
// Completions body and drains the reply without parsing it. Each session
// keeps its own encoded messages; the system prompt and tools are shared.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"github.com/quire/quire/examples/bench/harness/bench"
	"github.com/quire/quire/examples/bench/harness/workload"
)

type obj = map[string]any

func main() { bench.Main("floor", newDriver, "openai") }

func newDriver(cfg bench.Config) (bench.Driver, error) {
	var tools []obj
	for _, t := range workload.Tools {
		tools = append(tools, obj{"type": "function", "function": obj{"name": t.Name, "description": t.Description,
			"parameters": obj{"type": "object", "properties": workload.Properties(), "required": []string{"path"}}}})
	}
	head := fmt.Appendf(nil, `{"model":%q,"stream":true,"tools":%s,"messages":[%s`,
		workload.Model, encode(tools), encode(obj{"role": "system", "content": workload.System}))
	tail := []byte("]}")

	t := workload.History(1)[0]
	user := element(obj{"role": "user", "content": t.User})
	call := element(obj{"role": "assistant", "content": t.Preamble, "tool_calls": []obj{{"id": t.CallID,
		"type": "function", "function": obj{"name": workload.Tools[0].Name, "arguments": t.CallArgs}}}})
	result := element(obj{"role": "tool", "tool_call_id": t.CallID, "content": t.Result})
	answer := element(obj{"role": "assistant", "content": t.Answer})
	turn := bytes.Join([][]byte{user, call, result, answer}, nil)

	url := cfg.BaseURL + "/v1/chat/completions"
	step := func(ctx context.Context, messages []byte) error {
		for attempt := 0; ; attempt++ {
			// The struct hides MultiReader's WriteTo, which allocates 32 KiB.
			body := struct{ io.Reader }{io.MultiReader(bytes.NewReader(head), bytes.NewReader(messages), bytes.NewReader(tail))}
			req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, body)
			if err != nil {
				return err
			}
			req.ContentLength = int64(len(head) + len(messages) + len(tail))
			req.Header.Set("Content-Type", "application/json")
			resp, err := cfg.Client.Do(req)
			if err != nil {
				return err
			}
			_, err = io.Copy(io.Discard, resp.Body)
			resp.Body.Close()
			if err != nil || resp.StatusCode == http.StatusOK {
				return err
			}
			if attempt == bench.MaxRetries {
				return fmt.Errorf("upstream: %s", resp.Status)
			}
		}
	}

	return func(_ string, history []workload.Turn) (bench.Session, error) {
		messages := make([]byte, 0, cfg.MaxTurns*len(turn))
		for range history {
			messages = append(messages, turn...)
		}
		return func(ctx context.Context, _ string) (int, error) {
			messages = append(messages, user...)
			if err := step(ctx, messages); err != nil {
				return 0, err
			}
			if _, err := bench.RunTool(workload.Args{Path: "-", Content: "-"}); err != nil {
				return 0, err
			}
			messages = append(append(messages, call...), result...)
			if err := step(ctx, messages); err != nil {
				return 0, err
			}
			messages = append(messages, answer...)
			return 4 * len(messages) / len(turn), nil
		}, nil
	}, nil
}

func element(v any) []byte { return append([]byte{','}, encode(v)...) }

func encode(v any) []byte {
	b, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return b
}
