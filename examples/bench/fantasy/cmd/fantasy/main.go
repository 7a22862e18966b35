// Fantasy runs the workload through charm.land/fantasy's Agent.Stream.
package main

import (
	"context"
	"net/http"

	"charm.land/fantasy"
	"charm.land/fantasy/providers/anthropic"
	"charm.land/fantasy/providers/openai"

	"github.com/quire/quire/examples/bench/harness/bench"
	"github.com/quire/quire/examples/bench/harness/workload"
)

func main() { bench.Main("fantasy", newDriver, "openai", "anthropic") }

func newDriver(cfg bench.Config) (bench.Driver, error) {
	provider, err := newProvider(cfg)
	if err != nil {
		return nil, err
	}
	model, err := provider.LanguageModel(context.Background(), workload.Model)
	if err != nil {
		return nil, err
	}
	var tools []fantasy.AgentTool
	for _, t := range workload.Tools {
		tools = append(tools, fantasy.NewAgentTool(t.Name, t.Description,
			func(_ context.Context, args workload.Args, _ fantasy.ToolCall) (fantasy.ToolResponse, error) {
				out, err := bench.RunTool(args)
				return fantasy.NewTextResponse(out), err
			}))
	}
	agent := fantasy.NewAgent(model, fantasy.WithSystemPrompt(workload.System),
		fantasy.WithTools(tools...), fantasy.WithMaxRetries(bench.MaxRetries))

	return func(_ string, history []workload.Turn) (bench.Session, error) {
		msgs := seed(history)
		return func(ctx context.Context, user string) (int, error) {
			res, err := agent.Stream(ctx, fantasy.AgentStreamCall{Prompt: user, Messages: msgs,
				OnTextDelta: func(_, _ string) error { return nil }})
			if err != nil {
				return 0, err
			}
			msgs = append(msgs, fantasy.NewUserMessage(user))
			for _, step := range res.Steps {
				msgs = append(msgs, step.Messages...)
			}
			return len(msgs), nil
		}, nil
	}, nil
}

func newProvider(cfg bench.Config) (fantasy.Provider, error) {
	client := &http.Client{Transport: lowercaseRetryAfter{cfg.Client.Transport}}
	if cfg.Wire == "anthropic" {
		return anthropic.New(anthropic.WithBaseURL(cfg.BaseURL), anthropic.WithAPIKey(bench.APIKey), anthropic.WithHTTPClient(client))
	}
	return openai.New(openai.WithBaseURL(cfg.BaseURL+"/v1"), openai.WithAPIKey(bench.APIKey), openai.WithHTTPClient(client))
}

// lowercaseRetryAfter keeps the retry runs short. Fantasy v0.41.2 looks the
// header up in lower case, often misses it, and then sleeps 5 s and 10 s.
type lowercaseRetryAfter struct{ next http.RoundTripper }

func (t lowercaseRetryAfter) RoundTrip(r *http.Request) (*http.Response, error) {
	resp, err := t.next.RoundTrip(r)
	if err == nil && resp.StatusCode == http.StatusTooManyRequests {
		resp.Header["retry-after-ms"] = resp.Header.Values("Retry-After-Ms")
	}
	return resp, err
}

func seed(history []workload.Turn) (msgs []fantasy.Message) {
	message := func(role fantasy.MessageRole, parts ...fantasy.MessagePart) fantasy.Message {
		return fantasy.Message{Role: role, Content: parts}
	}
	for _, t := range history {
		msgs = append(msgs,
			fantasy.NewUserMessage(t.User),
			message(fantasy.MessageRoleAssistant, fantasy.TextPart{Text: t.Preamble},
				fantasy.ToolCallPart{ToolCallID: t.CallID, ToolName: workload.Tools[0].Name, Input: t.CallArgs}),
			message(fantasy.MessageRoleTool,
				fantasy.ToolResultPart{ToolCallID: t.CallID, Output: fantasy.ToolResultOutputContentText{Text: t.Result}}),
			message(fantasy.MessageRoleAssistant, fantasy.TextPart{Text: t.Answer}))
	}
	return msgs
}
