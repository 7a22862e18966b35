// Eino runs the workload through cloudwego/eino's adk.ChatModelAgent and Runner.
package main

import (
	"context"
	"errors"
	"time"

	"github.com/cloudwego/eino-ext/components/model/claude"
	"github.com/cloudwego/eino-ext/components/model/openai"
	"github.com/cloudwego/eino/adk"
	"github.com/cloudwego/eino/components/model"
	"github.com/cloudwego/eino/components/tool"
	"github.com/cloudwego/eino/components/tool/utils"
	"github.com/cloudwego/eino/compose"
	"github.com/cloudwego/eino/schema"

	"github.com/quire/quire/examples/bench/harness/bench"
	"github.com/quire/quire/examples/bench/harness/workload"
)

func main() { bench.Main("eino", newDriver, "openai", "anthropic") }

func newDriver(cfg bench.Config) (bench.Driver, error) {
	ctx := context.Background()
	chat, err := newModel(ctx, cfg)
	if err != nil {
		return nil, err
	}
	var tools []tool.BaseTool
	for _, t := range workload.Tools {
		inferred, err := utils.InferTool(t.Name, t.Description,
			func(_ context.Context, args workload.Args) (string, error) { return bench.RunTool(args) })
		if err != nil {
			return nil, err
		}
		tools = append(tools, inferred)
	}
	agent, err := adk.NewChatModelAgent(ctx, &adk.ChatModelAgentConfig{
		Name: "bench", Description: "benchmark agent", Instruction: workload.System, Model: chat,
		ToolsConfig: adk.ToolsConfig{ToolsNodeConfig: compose.ToolsNodeConfig{Tools: tools}},
		// For the OpenAI adapter, which does not retry. The Claude adapter's SDK does.
		ModelRetryConfig: &adk.ModelRetryConfig{MaxRetries: bench.MaxRetries,
			BackoffFunc: func(context.Context, int) time.Duration { return time.Millisecond }},
	})
	if err != nil {
		return nil, err
	}
	runner := adk.NewRunner(ctx, adk.RunnerConfig{Agent: agent, EnableStreaming: true})

	return func(_ string, history []workload.Turn) (bench.Session, error) {
		msgs := seed(history)
		return func(ctx context.Context, user string) (int, error) {
			msgs = append(msgs, schema.UserMessage(user))
			events := runner.Run(ctx, msgs)
			for {
				event, ok := events.Next()
				if !ok {
					return len(msgs), nil
				}
				err := event.Err
				if err == nil && event.Output != nil && event.Output.MessageOutput != nil {
					var msg *schema.Message
					if msg, err = event.Output.MessageOutput.GetMessage(); err == nil {
						msgs = append(msgs, msg)
					}
				}
				if _, retrying := errors.AsType[*adk.WillRetryError](err); err != nil && !retrying {
					return 0, err
				}
			}
		}, nil
	}, nil
}

func newModel(ctx context.Context, cfg bench.Config) (model.ToolCallingChatModel, error) {
	if cfg.Wire == "anthropic" {
		return claude.NewChatModel(ctx, &claude.Config{
			BaseURL: &cfg.BaseURL, APIKey: bench.APIKey, Model: workload.Model, MaxTokens: 4096, HTTPClient: cfg.Client})
	}
	return openai.NewChatModel(ctx, &openai.ChatModelConfig{
		BaseURL: cfg.BaseURL + "/v1", APIKey: bench.APIKey, Model: workload.Model, HTTPClient: cfg.Client})
}

func seed(history []workload.Turn) (msgs []*schema.Message) {
	for _, t := range history {
		call := schema.ToolCall{ID: t.CallID, Type: "function",
			Function: schema.FunctionCall{Name: workload.Tools[0].Name, Arguments: t.CallArgs}}
		msgs = append(msgs, schema.UserMessage(t.User), schema.AssistantMessage(t.Preamble, []schema.ToolCall{call}),
			schema.ToolMessage(t.Result, t.CallID), schema.AssistantMessage(t.Answer, nil))
	}
	return msgs
}
