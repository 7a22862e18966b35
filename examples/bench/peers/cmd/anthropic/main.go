// Anthropic runs the workload as a hand-written tool loop on anthropic-sdk-go.
package main

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/quire/quire/examples/bench/harness/bench"
	"github.com/quire/quire/examples/bench/harness/workload"
)

func main() { bench.Main("anthropic-sdk-go", newDriver, "anthropic") }

func newDriver(cfg bench.Config) (bench.Driver, error) {
	client := anthropic.NewClient(option.WithoutEnvironmentDefaults(), option.WithBaseURL(cfg.BaseURL),
		option.WithAPIKey(bench.APIKey), option.WithHTTPClient(cfg.Client), option.WithMaxRetries(bench.MaxRetries))
	var tools []anthropic.ToolUnionParam
	for _, t := range workload.Tools {
		tools = append(tools, anthropic.ToolUnionParam{OfTool: &anthropic.ToolParam{
			Name: t.Name, Description: anthropic.String(t.Description),
			InputSchema: anthropic.ToolInputSchemaParam{Properties: workload.Properties(), Required: []string{"path"}},
		}})
	}

	return func(_ string, history []workload.Turn) (bench.Session, error) {
		params := anthropic.MessageNewParams{Model: workload.Model, MaxTokens: 4096, Tools: tools,
			System: []anthropic.TextBlockParam{{Text: workload.System}}, Messages: seed(history)}
		return func(ctx context.Context, user string) (int, error) {
			params.Messages = append(params.Messages, anthropic.NewUserMessage(anthropic.NewTextBlock(user)))
			for {
				reply, err := accumulate(ctx, &client, params)
				if err != nil {
					return 0, err
				}
				params.Messages = append(params.Messages, reply.ToParam())
				var results []anthropic.ContentBlockParamUnion
				for _, block := range reply.Content {
					if block.Type != "tool_use" {
						continue
					}
					var args workload.Args
					if err := json.Unmarshal(block.Input, &args); err != nil {
						return 0, err
					}
					out, err := bench.RunTool(args)
					if err != nil {
						return 0, err
					}
					results = append(results, anthropic.NewToolResultBlock(block.ID, out, false))
				}
				if len(results) == 0 {
					return len(params.Messages), nil
				}
				params.Messages = append(params.Messages, anthropic.NewUserMessage(results...))
			}
		}, nil
	}, nil
}

func accumulate(ctx context.Context, client *anthropic.Client, params anthropic.MessageNewParams) (reply anthropic.Message, err error) {
	stream := client.Messages.NewStreaming(ctx, params)
	for err == nil && stream.Next() {
		err = reply.Accumulate(stream.Current())
	}
	return reply, errors.Join(err, stream.Err(), stream.Close())
}

func seed(history []workload.Turn) (msgs []anthropic.MessageParam) {
	for _, t := range history {
		msgs = append(msgs,
			anthropic.NewUserMessage(anthropic.NewTextBlock(t.User)),
			anthropic.NewAssistantMessage(anthropic.NewTextBlock(t.Preamble),
				anthropic.NewToolUseBlock(t.CallID, json.RawMessage(t.CallArgs), workload.Tools[0].Name)),
			anthropic.NewUserMessage(anthropic.NewToolResultBlock(t.CallID, t.Result, false)),
			anthropic.NewAssistantMessage(anthropic.NewTextBlock(t.Answer)))
	}
	return msgs
}
