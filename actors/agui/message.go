package agui

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/quire/quire/actors/internal/chat"
	"github.com/quire/quire/actors/internal/web"
	"github.com/quire/quire/messages"
)

// message is an item of a snapshot.
type message struct {
	ID         string         `json:"id"`
	Role       string         `json:"role"`
	Content    content        `json:"content"`
	ToolCalls  []toolCall     `json:"toolCalls,omitempty"`
	ToolCallID string         `json:"toolCallId,omitempty"`
	Error      string         `json:"error,omitempty"`
	Metadata   *chat.Metadata `json:"metadata,omitempty"`
}

type toolCall struct {
	ID       string   `json:"id"`
	Type     string   `json:"type"`
	Function function `json:"function"`
}

type function struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

// content is written as a string, unless it has files.
type content struct {
	text  string
	files []contentPart
}

type contentPart struct {
	Type     string   `json:"type"`
	Text     string   `json:"text,omitempty"`
	Source   source   `json:"source,omitzero"`
	Metadata fileName `json:"metadata,omitzero"`
}

type source struct {
	Type     string `json:"type"`
	Value    string `json:"value"`
	MimeType string `json:"mimeType,omitempty"`
}

type fileName struct {
	Filename string `json:"filename"`
}

// UnmarshalJSON implements [json.Unmarshaler]. A part's metadata is the app's own, of any shape.
func (n *fileName) UnmarshalJSON(metadata []byte) error {
	type plain fileName
	_ = json.Unmarshal(metadata, (*plain)(n))
	return nil
}

// MarshalJSON implements [json.Marshaler].
func (c content) MarshalJSON() ([]byte, error) {
	switch {
	case len(c.files) == 0:
		return json.Marshal(c.text)
	case c.text == "":
		return json.Marshal(c.files)
	}
	return json.Marshal(slices.Concat([]contentPart{{Type: "text", Text: c.text}}, c.files))
}

func contentOf(c *chat.Chat, row messages.Message) content {
	whole := content{text: messages.Text(row)}
	for _, file := range messages.Attachments(row) {
		kind, _, _ := strings.Cut(file.MediaType, "/")
		if kind != "image" && kind != "audio" && kind != "video" {
			kind = "document"
		}
		if url := c.FileURL(file); url != "" {
			whole.files = append(whole.files, contentPart{Type: kind, Source: source{"url", url, file.MediaType}, Metadata: fileName{file.Filename}})
		}
	}
	return whole
}

func reasoningID(row string) string { return row + "-reasoning" }

// messagesOf returns a row's message, after that of its reasoning if it has any.
func messagesOf(c *chat.Chat, row messages.Message) (all []message) {
	shown := message{ID: row.Head().ID, Content: contentOf(c, row), Metadata: metadataOf(row)}
	switch row := row.(type) {
	case messages.User:
		shown.Role, shown.ID = "user", web.MessageID(row)
	case messages.Assistant:
		shown.Role = "assistant"
		for _, call := range row.ToolCalls {
			shown.ToolCalls = append(shown.ToolCalls, toolCall{call.ID, "function", function{call.Name, call.Arguments}})
		}
		if row.Reasoning != "" {
			all = append(all, message{ID: reasoningID(row.ID), Role: "reasoning", Content: content{text: row.Reasoning}})
		}
	case messages.Tool:
		shown.Role, shown.ToolCallID = "tool", row.CallID
		if row.IsError && !web.IsDenial(row) {
			shown.Error = row.Summary
		}
	}
	return append(all, shown)
}

func metadataOf(row messages.Message) *chat.Metadata {
	reply, _ := row.(messages.Assistant)
	if row.Head().TurnError == nil && len(reply.Citations) == 0 {
		return nil
	}
	return &chat.Metadata{Error: row.Head().TurnError, Citations: reply.Citations}
}
