package messages

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// chatMessage is a message of OpenAI's Chat format, or of the AI SDK.
type chatMessage struct {
	Role             string          `json:"role"`
	Name             string          `json:"name"`
	Content          json.RawMessage `json:"content"`
	Refusal          string          `json:"refusal"`
	Reasoning        string          `json:"reasoning"`
	ReasoningContent string          `json:"reasoning_content"`
	Thinking         string          `json:"thinking"`
	ToolCallID       string          `json:"tool_call_id"`
	ToolCalls        []chatCall      `json:"tool_calls"`
	FunctionCall     *chatFunction   `json:"function_call"`

	// Parts is the AI SDK's record of a message, in order. Its version 4 also keeps
	// the text in Content, the reasoning in Reasoning and the calls in Invocations.
	Parts       []json.RawMessage `json:"parts"`
	Invocations []toolUse         `json:"toolInvocations"`
	Attachments []fileFields      `json:"experimental_attachments"`
}

type chatCall struct {
	ID       string       `json:"id"`
	Function chatFunction `json:"function"`
}

type chatFunction struct {
	Name string `json:"name"`
	// Arguments is a string in OpenAI's own histories, and often an object in those of other tools.
	Arguments json.RawMessage `json:"arguments"`
}

var chatRoles = []string{"system", "developer", "user", "assistant", "tool", "function"}

// unreadKeys are where other formats keep calls and files, which an import must not pass over.
var unreadKeys = []string{"toolCalls", "functionCall", "tool_invocations", "tool_results", "toolResults", "images", "attachments", "audio", "invalid_tool_calls"}

// extrasKey is where LangChain keeps those of a provider's keys that it has no field for.
const extrasKey = "additional_kwargs"

// chatRows returns the rows of one message. The AI SDK keeps all the steps of a turn in one.
func (o object) chatRows(data []byte) ([]Message, error) {
	var m chatMessage
	if err := decodeJSON(data, &m); err != nil {
		return nil, err
	}
	if !slices.Contains(chatRoles, m.Role) {
		return nil, fmt.Errorf(`"role" is %.40q, not system, developer, user, assistant, tool or function`, m.Role)
	}
	if m.Content == nil && m.Parts == nil && m.Role != "assistant" {
		return nil, errors.New(`the message has no "content"`)
	}
	if err := cmp.Or(o.checkAllIsRead(), m.addExtras(o[extrasKey])); err != nil {
		return nil, err
	}
	parts, err := m.allParts()
	if err != nil {
		return nil, err
	}
	b := rowBuilder{role: m.Role, answers: m.ToolCallID}
	if m.Role == "function" {
		b.answers = m.Name // the older form has no ids: a result names its function
	}
	return b.build(parts)
}

func (o object) checkAllIsRead() error {
	for _, key := range unreadKeys {
		if value := jsonText(o[key]); value != "" && value != "[]" {
			return errorIn(o[key], fmt.Errorf("%q cannot be imported", key))
		}
	}
	return nil
}

// addExtras fills in what the message lacks from an object with more of its keys.
func (m *chatMessage) addExtras(data json.RawMessage) error {
	if absent(data) {
		return nil
	}
	var keys object
	var extras struct {
		chatMessage
		Reasoning reasoningItem `json:"reasoning"`
	}
	if err := cmp.Or(decodeJSON(data, &keys), decodeJSON(data, &extras)); err != nil {
		return err
	}
	if len(m.ToolCalls) == 0 && m.FunctionCall == nil {
		m.ToolCalls, m.FunctionCall = extras.ToolCalls, extras.FunctionCall
	}
	m.Name, m.ToolCallID = cmp.Or(m.Name, extras.Name), cmp.Or(m.ToolCallID, extras.ToolCallID)
	m.Refusal, m.ReasoningContent = cmp.Or(m.Refusal, extras.Refusal), cmp.Or(m.reasoning(), extras.reasoning(), string(extras.Reasoning))
	return keys.checkAllIsRead()
}

// reasoningItem is text, which may come as an item of OpenAI's Responses API.
type reasoningItem string

// UnmarshalJSON implements [json.Unmarshaler].
func (r *reasoningItem) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(r)) == nil {
		return nil
	}
	var item struct{ Summary []struct{ Text string } }
	err := json.Unmarshal(data, &item)
	var texts []string
	for _, part := range item.Summary {
		texts = append(texts, part.Text)
	}
	*r = reasoningItem(strings.Join(texts, "\n"))
	return err
}

func (m chatMessage) reasoning() string { return cmp.Or(m.ReasoningContent, m.Reasoning, m.Thinking) }

// allParts returns all that the message says, each thing once, in the order in which it happened.
func (m chatMessage) allParts() ([]chatPart, error) {
	listed, err := decodeParts(m.Parts)
	if err != nil {
		return nil, err
	}
	lacks := func(kind string) bool {
		return !slices.ContainsFunc(listed, func(p chatPart) bool { return p.Type == kind })
	}
	var parts []chatPart
	if reasoning := m.reasoning(); reasoning != "" && lacks("reasoning") {
		parts = append(parts, chatPart{Type: "reasoning", Text: reasoning})
	}
	if lacks("tool-invocation") {
		for _, use := range m.Invocations {
			parts = append(parts, chatPart{Type: "tool-invocation", Invocation: &use})
		}
	}
	parts = append(parts, listed...)
	content, err := m.contentParts()
	switch {
	case lacks("text") && err != nil:
		return nil, err
	case lacks("text"):
		parts = append(parts, content...)
	case !slices.ContainsFunc(parts, chatPart.isToolUse):
		// The parts repeat the content's text, but not its calls.
		parts = append(parts, slices.DeleteFunc(content, func(p chatPart) bool { return !p.isToolUse() })...)
	}
	for _, file := range m.Attachments {
		parts = append(parts, chatPart{Type: "file", fileFields: file})
	}
	if m.FunctionCall != nil {
		m.ToolCalls = append(m.ToolCalls, chatCall{m.FunctionCall.Name, *m.FunctionCall})
	}
	for _, call := range m.ToolCalls {
		use := toolUse{CallID: call.ID, Tool: call.Function.Name, Input: call.Function.Arguments}
		parts = append(parts, chatPart{Type: "tool-call", toolUse: use})
	}
	return parts, nil
}

func (m chatMessage) contentParts() ([]chatPart, error) {
	var text string
	if m.Content == nil || json.Unmarshal(m.Content, &text) == nil {
		return []chatPart{{Type: "text", Text: cmp.Or(text, m.Refusal)}}, nil
	}
	var list []json.RawMessage
	if json.Unmarshal(m.Content, &list) != nil {
		return nil, errorIn(m.Content, errors.New(`"content" is neither text nor a list of parts`))
	}
	return decodeParts(list)
}

// rowBuilder gathers the parts of one message into rows.
type rowBuilder struct {
	role    string
	answers string // the call that a message of the role "tool" answers, unless its parts say
	rows    []Message
	step    chatStep
}

// chatStep is what becomes one row, with the results that follow it.
type chatStep struct {
	number           int // as version 4 of the AI SDK counts steps
	texts, reasoning []string
	files            []Attachment
	calls            []ToolCall
	citations        []Citation
	results          []Message
}

func (b *rowBuilder) build(parts []chatPart) ([]Message, error) {
	for _, part := range parts {
		if err := b.add(part); err != nil {
			return nil, errorIn(part.source, err)
		}
	}
	b.endStep()
	// A blank message is still a row, unless it only answered a request for approval.
	if len(b.rows) == 0 && (b.role != "tool" || !slices.ContainsFunc(parts, chatPart.isForDisplay)) {
		b.rows = append(b.rows, b.row())
	}
	return b.rows, nil
}

func (b *rowBuilder) add(p chatPart) error {
	switch {
	case p.Type == "step-start":
		b.endStep()
	case p.Type == "text", p.Type == "refusal":
		b.addText(&b.step.texts, p.Text+p.Refusal)
	case p.Type == "reasoning" && b.role == "assistant":
		b.addText(&b.step.reasoning, cmp.Or(p.Text, p.Reasoning))
	case p.citation() != Citation{} && b.role == "assistant":
		b.step.citations = append(b.step.citations, p.citation())
	case p.isFile():
		return b.addFile(p)
	case p.isToolUse():
		return b.addToolUse(p)
	case p.Type == "":
		return errors.New(`a part without a "type" cannot be imported`)
	case !p.isForDisplay():
		return fmt.Errorf("a part of type %.40q cannot be imported", p.Type)
	}
	return nil
}

func (b *rowBuilder) addText(to *[]string, text string) {
	if text == "" {
		return
	}
	// What follows a result was written in answer to it.
	if len(b.step.results) > 0 {
		b.endStep()
	}
	*to = append(*to, text)
}

func (b *rowBuilder) addFile(p chatPart) error {
	if b.role != "user" && b.role != "tool" && b.role != "function" {
		return fmt.Errorf("a message of role %q cannot hold files", b.role)
	}
	file, err := p.attachment()
	b.step.files = append(b.step.files, file)
	return err
}

func (b *rowBuilder) addToolUse(p chatPart) error {
	call, result, err := p.callAndResult()
	switch {
	case err != nil:
		return err
	case call != nil && b.role != "assistant":
		return fmt.Errorf("a message of role %q cannot hold tool calls", b.role)
	case call != nil && call.Name == "":
		return errors.New("a tool call that names no function cannot be imported")
	}
	if p.Invocation != nil && p.Invocation.Step != b.step.number {
		if len(b.step.calls) > 0 {
			b.endStep()
		}
		b.step.number = p.Invocation.Step
	}
	if call != nil {
		b.step.calls = append(b.step.calls, *call)
	}
	if result != nil {
		b.step.results = append(b.step.results, *result)
	}
	return nil
}

func (b *rowBuilder) endStep() {
	if s := b.step; len(s.texts)+len(s.reasoning)+len(s.files)+len(s.calls)+len(s.citations) > 0 {
		b.rows = append(b.rows, b.row())
	}
	b.rows = append(b.rows, b.step.results...)
	b.step = chatStep{}
}

func (b *rowBuilder) row() Message {
	text := strings.Join(b.step.texts, "\n")
	switch b.role {
	case "user":
		return NewUser(text, b.step.files...)
	case "assistant":
		return Assistant{Content: text, Reasoning: strings.Join(b.step.reasoning, "\n"), ToolCalls: b.step.calls, Citations: b.step.citations}
	case "tool", "function":
		return Tool{CallID: b.answers, Summary: text, Attachments: b.step.files}
	}
	return System{Content: text}
}
