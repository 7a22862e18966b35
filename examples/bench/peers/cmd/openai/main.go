// Openai runs the workload as a hand-written tool loop on openai-go.
package main

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/quire/quire/examples/bench/harness/bench"
	"github.com/quire/quire/examples/bench/harness/workload"
)

func main() { bench.Main("openai-go", newDriver, "openai") }

func newDriver(cfg bench.Config) (bench.Driver, error) {
	client := openai.NewClient(option.WithBaseURL(cfg.BaseURL+"/v1"), option.WithAPIKey(bench.APIKey),
		option.WithHTTPClient(cfg.Client), option.WithMaxRetries(bench.MaxRetries))
	var tools []openai.ChatCompletionToolUnionParam
	for _, t := range workload.Tools {
		tools = append(tools, openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{
			Name: t.Name, Description: openai.String(t.Description),
			Parameters: openai.FunctionParameters{"type": "object", "properties": workload.Properties(), "required": []string{"path"}},
		}))
	}

	return func(_ string, history []workload.Turn) (bench.Session, error) {
		params := openai.ChatCompletionNewParams{Model: workload.Model, Tools: tools, Messages: seed(history),
			StreamOptions: openai.ChatCompletionStreamOptionsParam{IncludeUsage: openai.Bool(true)}}
		return func(ctx context.Context, user string) (int, error) {
			params.Messages = append(params.Messages, openai.UserMessage(user))
			for {
				var acc openai.ChatCompletionAccumulator
				stream := client.Chat.Completions.NewStreaming(ctx, params)
				for stream.Next() {
					acc.AddChunk(stream.Current())
				}
				if err := errors.Join(stream.Err(), stream.Close()); err != nil {
					return 0, err
				}
				reply := acc.Choices[0].Message
				params.Messages = append(params.Messages, reply.ToParam())
				if len(reply.ToolCalls) == 0 {
					return len(params.Messages) - 1, nil
				}
				for _, call := range reply.ToolCalls {
					var args workload.Args
					if err := json.Unmarshal([]byte(call.Function.Arguments), &args); err != nil {
						return 0, err
					}
					out, err := bench.RunTool(args)
					if err != nil {
						return 0, err
					}
					params.Messages = append(params.Messages, openai.ToolMessage(out, call.ID))
				}
			}
		}, nil
	}, nil
}

func seed(history []workload.Turn) []openai.ChatCompletionMessageParamUnion {
	msgs := []openai.ChatCompletionMessageParamUnion{openai.SystemMessage(workload.System)}
	for _, t := range history {
		call := openai.AssistantMessage(t.Preamble)
		call.OfAssistant.ToolCalls = []openai.ChatCompletionMessageToolCallUnionParam{{
			OfFunction: &openai.ChatCompletionMessageFunctionToolCallParam{ID: t.CallID,
				Function: openai.ChatCompletionMessageFunctionToolCallFunctionParam{Name: workload.Tools[0].Name, Arguments: t.CallArgs}},
		}}
		msgs = append(msgs, openai.UserMessage(t.User), call, openai.ToolMessage(t.Result, t.CallID), openai.AssistantMessage(t.Answer))
	}
	return msgs
}
