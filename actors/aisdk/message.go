package aisdk

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/quire/quire/actors/internal/chat"
	"github.com/quire/quire/actors/internal/web"
	"github.com/quire/quire/messages"
)

// message is the AI SDK's UIMessage.
type message struct {
	ID    string `json:"id"`
	Role  string `json:"role"`
	Parts []part `json:"parts"`
}

// storedMessage is apart from message, as what an app posts may have metadata of any shape.
type storedMessage struct {
	message
	Metadata *chat.Metadata `json:"metadata,omitempty"`
}

// part has the keys of every type of part.
type part struct {
	Type  string `json:"type"`
	ID    string `json:"id,omitempty"`
	Text  string `json:"text,omitempty"`
	State string `json:"state,omitempty"`

	URL       string `json:"url,omitempty"`
	MediaType string `json:"mediaType,omitempty"`
	Filename  string `json:"filename,omitempty"`
	SourceID  string `json:"sourceId,omitempty"`
	Title     string `json:"title,omitempty"`

	ToolCallID       string          `json:"toolCallId,omitempty"`
	Input            json.RawMessage `json:"input,omitempty"`
	Output           json.RawMessage `json:"output,omitempty"`
	ErrorText        string          `json:"errorText,omitempty"`
	ProviderExecuted *bool           `json:"providerExecuted,omitempty"`
	Approval         *approval       `json:"approval,omitempty"`
}

func (p part) isApproved() bool {
	return p.State == approvalResponded && p.Approval != nil && p.Approval.Approved != nil && *p.Approval.Approved
}

// approval has the id of its call.
type approval struct {
	ID       string `json:"id"`
	Approved *bool  `json:"approved,omitempty"`
	Reason   string `json:"reason,omitempty"`
}

// The states of a call's part.
const (
	inputStreaming    = "input-streaming"
	inputAvailable    = "input-available"
	approvalRequested = "approval-requested"
	approvalResponded = "approval-responded"
	outputAvailable   = "output-available"
	outputError       = "output-error"
	outputDenied      = "output-denied"
)

const stepStart = "step-start"

// toolFailed is for an error without a text, which the protocol does not allow.
const toolFailed = "The tool failed."

// answerID names the one message that holds all rows from a user's message to the next.
func answerID(input messages.User) string { return "answer-" + input.ID }

func messagesOf(c *chat.Chat, view chat.View) []storedMessage {
	all := []storedMessage{}
	var input messages.User
	answer := func() *storedMessage {
		if len(all) == 0 || all[len(all)-1].Role == "user" {
			all = append(all, storedMessage{message: message{ID: answerID(input), Role: "assistant", Parts: []part{}}})
		}
		return &all[len(all)-1]
	}
	for _, row := range view.Rows {
		switch row := row.(type) {
		case messages.User:
			input = row
			all = append(all, storedMessage{message: message{ID: web.MessageID(row), Role: "user", Parts: inputParts(c, row)}})
		case messages.Assistant:
			answer().addReply(row)
		case messages.Tool:
			answer().addResult(row, fileParts(c, row.Attachments))
		}
		if failure := row.Head().TurnError; failure != nil {
			answer().Metadata = &chat.Metadata{Error: failure}
		}
	}
	pause := view.Pause()
	for _, id := range needingStandIns(pause) {
		answer().addResult(messages.Tool{CallID: id, Summary: chat.StillBusy}, nil)
	}
	for _, wait := range pause.Waits {
		answer().addWait(wait)
	}
	return all
}

func (m *message) add(parts ...part) { m.Parts = append(m.Parts, parts...) }

func (m *message) addReply(reply messages.Assistant) {
	m.add(part{Type: stepStart})
	if reply.Reasoning != "" {
		m.add(part{Type: "reasoning", ID: reply.ID, Text: reply.Reasoning, State: "done"})
	}
	if reply.Content != "" {
		m.add(part{Type: "text", Text: reply.Content, State: "done"})
	}
	for _, call := range reply.ToolCalls {
		m.add(callPart(call))
	}
	m.add(sourceParts(reply)...)
}

func (m *message) addResult(result messages.Tool, files []part) {
	call := m.call(result.CallID)
	switch {
	case call == nil:
		return
	case web.IsDenial(result):
		call.State, call.Approval = outputDenied, &approval{ID: result.CallID, Approved: new(false)}
	case result.IsError:
		call.State, call.ErrorText = outputError, errorText(result)
	default:
		call.State, call.Output = outputAvailable, valueOf(result.Summary)
	}
	m.add(files...)
}

func (m *message) addWait(wait chat.Wait) {
	if wait.IsSubagents {
		m.add(callPart(wait.Call))
	}
	switch call := m.call(wait.Call.ID); {
	case call == nil:
	case wait.NeedsApproval:
		call.State, call.Approval = approvalRequested, &approval{ID: wait.Call.ID}
	default:
		call.ProviderExecuted = new(false)
	}
}

func (m *message) call(id string) *part {
	for at := range slices.Backward(m.Parts) {
		if m.Parts[at].ToolCallID == id {
			return &m.Parts[at]
		}
	}
	return nil
}

func callPart(call messages.ToolCall) part {
	return part{Type: "tool-" + call.Name, ToolCallID: call.ID, State: inputAvailable, Input: inputOf(call), ProviderExecuted: new(true)}
}

func inputParts(c *chat.Chat, input messages.User) []part {
	parts := fileParts(c, input.Attachments)
	if input.Content != "" {
		parts = append(parts, part{Type: "text", Text: input.Content})
	}
	return parts
}

func fileParts(c *chat.Chat, files []messages.Attachment) []part {
	parts := []part{}
	for _, file := range files {
		if url := c.FileURL(file); url != "" {
			parts = append(parts, part{Type: "file", URL: url, MediaType: cmp.Or(file.MediaType, "application/octet-stream"), Filename: file.Filename})
		}
	}
	return parts
}

// sourceParts has each web page once. A page makes links of them, so no other scheme passes.
func sourceParts(reply messages.Assistant) (parts []part) {
	for i, source := range reply.Citations {
		isPage := strings.HasPrefix(source.URL, "https://") || strings.HasPrefix(source.URL, "http://")
		if isPage && !slices.ContainsFunc(parts, func(earlier part) bool { return earlier.URL == source.URL }) {
			parts = append(parts, part{Type: "source-url", SourceID: fmt.Sprintf("%s-%d", reply.ID, i), URL: source.URL, Title: source.Title})
		}
	}
	return parts
}

func inputOf(call messages.ToolCall) json.RawMessage { return valueOf(cmp.Or(call.Arguments, "{}")) }

func errorText(result messages.Tool) string { return cmp.Or(result.Summary, toolFailed) }

// valueOf returns JSON as it is, if the client would read it so, and any other text as a string.
func valueOf(text string) json.RawMessage {
	// Its parser gives up on the whole stream at a key that could reach a prototype.
	isRefused := strings.Contains(text, `"__proto__"`) || strings.Contains(text, `"prototype"`)
	// A result such as the version 1.10 or a long serial number would lose digits.
	number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	isAltered := err == nil && strconv.FormatFloat(number, 'f', -1, 64) != strings.TrimSpace(text)
	if json.Valid([]byte(text)) && !isRefused && !isAltered {
		return json.RawMessage(text)
	}
	quoted, _ := json.Marshal(text)
	return quoted
}
