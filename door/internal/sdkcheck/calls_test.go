package sdkcheck

// One call, as each client spells it: a system prompt, a tool, and a history that ends with that tool's result.

import (
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/responses"
	"google.golang.org/genai"

	"github.com/quire/quire/door"
	"github.com/quire/quire/fold"
	"github.com/quire/quire/messages"
)

const (
	system, question = "Be brief.", "Add <1> & \"é\"."
	schema           = `{"type":"object","properties":{"x":{"type":"integer"}}}`
	arguments        = `{"x":1}`
	maxOutput        = 4096
)

func replyOfQuire(t *testing.T, model door.Model) (messages.Assistant, error) {
	t.Helper()
	model.MaxOutputTokens, model.MaxAttempts = maxOutput, 1
	a, err := door.NewAdapter(model)
	if err != nil {
		t.Fatal(err)
	}
	defer a.Close()
	tools, err := a.Tools([]door.Tool{{Name: "add", Description: "Adds.", Schema: []byte(schema)}})
	if err != nil {
		t.Fatal(err)
	}
	call := fold.Call{ID: "c1", Name: "add", Arguments: arguments, Result: fold.Content{Text: "2"}}
	history := fold.Of(a.Encoder(), fold.Span{Input: fold.Content{Text: question}}, fold.Span{Reply: []fold.Block{{Kind: messages.PartCall, Call: call}}})
	reply, err := a.Complete(t.Context(), door.Call{System: a.System(system), Tools: tools, Transcript: history})
	return reply.Message, err
}

func byQuire(t *testing.T, model door.Model) error {
	t.Helper()
	_, err := replyOfQuire(t, model)
	return err
}

// olderVersion asks for the version of the API that Quire speaks. The SDK's own is the one that dropped sampling.
func olderVersion(name string) option.RequestOption {
	return option.WithHeader("Anthropic-Version", name)
}

func replyOfAnthropic(t *testing.T, service anthropic.MessageService, model string) (anthropic.Message, error) {
	mark := anthropic.NewCacheControlEphemeralParam()
	asked, called := anthropic.NewTextBlock(question), anthropic.NewToolUseBlock("c1", decode[any](t, []byte(arguments)), "add")
	result := anthropic.ToolResultBlockParam{
		ToolUseID: "c1", CacheControl: mark, Content: []anthropic.ToolResultBlockParamContentUnion{{OfText: &anthropic.TextBlockParam{Text: "2"}}},
	}
	asked.OfText.CacheControl, called.OfToolUse.CacheControl = mark, mark
	tool := anthropic.ToolParam{Name: "add", Description: anthropic.String("Adds."), InputSchema: decode[anthropic.ToolInputSchemaParam](t, []byte(schema))}
	stream := service.NewStreaming(t.Context(), anthropic.MessageNewParams{
		Model: model, MaxTokens: maxOutput, Tools: []anthropic.ToolUnionParam{{OfTool: &tool}},
		System: []anthropic.TextBlockParam{{Text: system, CacheControl: mark}},
		Messages: []anthropic.MessageParam{
			anthropic.NewUserMessage(asked), anthropic.NewAssistantMessage(called),
			anthropic.NewUserMessage(anthropic.ContentBlockParamUnion{OfToolResult: &result}),
		},
	})
	defer stream.Close()
	var reply anthropic.Message
	for stream.Next() {
		if err := reply.Accumulate(stream.Current()); err != nil {
			return reply, err
		}
	}
	return reply, stream.Err()
}

func byAnthropic(t *testing.T, service anthropic.MessageService, model string) error {
	_, err := replyOfAnthropic(t, service, model)
	return err
}

func byGoogle(t *testing.T, client *genai.Client, model string) error {
	history := []*genai.Content{
		genai.NewContentFromText(question, genai.RoleUser),
		genai.NewContentFromFunctionCall("add", decode[map[string]any](t, []byte(arguments)), genai.RoleModel),
		genai.NewContentFromFunctionResponse("add", map[string]any{"output": "2"}, genai.RoleUser),
	}
	tool := genai.FunctionDeclaration{Name: "add", Description: "Adds.", ParametersJsonSchema: decode[any](t, []byte(schema))}
	for _, err := range client.Models.GenerateContentStream(t.Context(), model, history, &genai.GenerateContentConfig{
		SystemInstruction: &genai.Content{Parts: []*genai.Part{{Text: system}}}, MaxOutputTokens: maxOutput,
		Tools: []*genai.Tool{{FunctionDeclarations: []*genai.FunctionDeclaration{&tool}}},
	}) {
		return err
	}
	return nil
}

func byChat(t *testing.T, client openai.Client, model string) error {
	call := openai.ChatCompletionMessageFunctionToolCallParam{
		ID: "c1", Function: openai.ChatCompletionMessageFunctionToolCallFunctionParam{Name: "add", Arguments: arguments},
	}
	called := openai.ChatCompletionAssistantMessageParam{ToolCalls: []openai.ChatCompletionMessageToolCallUnionParam{{OfFunction: &call}}}
	tool := openai.FunctionDefinitionParam{Name: "add", Description: openai.String("Adds."), Parameters: decode[map[string]any](t, []byte(schema))}
	return client.Chat.Completions.NewStreaming(t.Context(), openai.ChatCompletionNewParams{
		Model: model, MaxCompletionTokens: openai.Int(maxOutput), Tools: []openai.ChatCompletionToolUnionParam{openai.ChatCompletionFunctionTool(tool)},
		StreamOptions: openai.ChatCompletionStreamOptionsParam{IncludeUsage: openai.Bool(true)},
		Messages: []openai.ChatCompletionMessageParamUnion{
			openai.SystemMessage(system), openai.UserMessage(question), {OfAssistant: &called}, openai.ToolMessage("2", "c1"),
		},
	}).Err()
}

func byResponses(t *testing.T, client openai.Client, model string) error {
	asked := responses.ResponseInputItemMessageParam{
		Type: "message", Role: "user", Content: responses.ResponseInputMessageContentListParam{responses.ResponseInputContentParamOfInputText(question)},
	}
	result := decode[responses.ResponseInputItemFunctionCallOutputParam](t, []byte(`{"call_id":"c1","output":"2"}`))
	tool := responses.FunctionToolParam{
		Name: "add", Description: openai.String("Adds."), Parameters: decode[map[string]any](t, []byte(schema)), Strict: openai.Bool(false),
	}
	return client.Responses.NewStreaming(t.Context(), responses.ResponseNewParams{
		Model: model, MaxOutputTokens: openai.Int(maxOutput), Instructions: openai.String(system), Tools: []responses.ToolUnionParam{{OfFunction: &tool}},
		Store: openai.Bool(false), Include: []responses.ResponseIncludable{responses.ResponseIncludableReasoningEncryptedContent},
		Input: responses.ResponseNewParamsInputUnion{OfInputItemList: responses.ResponseInputParam{
			{OfInputMessage: &asked}, responses.ResponseInputItemParamOfFunctionCall(arguments, "c1", "add"), {OfFunctionCallOutput: &result},
		}},
	}).Err()
}
