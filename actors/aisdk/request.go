package aisdk

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/quire/quire/actors/internal/chat"
	"github.com/quire/quire/actors/internal/web"
	"github.com/quire/quire/messages"
)

type request struct {
	ID        string `json:"id"`
	Trigger   string `json:"trigger"`
	MessageID string `json:"messageId"`
	// Only the last of Messages is read. An app may send that one alone, as Message.
	Messages []json.RawMessage `json:"messages"`
	Message  json.RawMessage   `json:"message"`
}

// read returns the input that the last message holds. If that is the assistant's, it is returned too.
func (r request) read() (input chat.Input, last message, err error) {
	text := r.Message
	if len(r.Messages) > 0 {
		text = r.Messages[len(r.Messages)-1]
	}
	if r.ID == "" || text == nil {
		return input, last, web.Errorf(messages.ErrInvalid, `the body needs an "id" and "messages"`)
	}
	if err := json.Unmarshal(text, &last); err != nil {
		return input, last, web.Errorf(messages.ErrInvalid, "the last message cannot be read: %v", err)
	}
	regenerates := r.Trigger == "regenerate-message"
	switch {
	case !regenerates && r.Trigger != "submit-message" && r.Trigger != "":
		return input, last, web.Errorf(messages.ErrInvalid, "the trigger %.40q is neither submit-message nor regenerate-message", r.Trigger)
	case last.Role == "assistant" && !regenerates:
		return last.answers(), last, nil
	case last.Role != "user":
		return input, last, web.Errorf(messages.ErrInvalid, "the last message must be the user's, or hold answers to calls, but its role is %.40q", last.Role)
	}
	input.Message = last.written()
	input.Message.Regenerates, input.Message.Edits = regenerates, !regenerates && r.MessageID == last.ID
	if regenerates && r.MessageID != last.ID {
		input.Message.Attempt = r.MessageID // that of the answer which is replaced
	}
	return input, message{}, nil
}

func (m message) written() *chat.Message {
	written := &chat.Message{ID: m.ID}
	var texts []string
	for _, part := range m.Parts {
		switch part.Type {
		case "text":
			texts = append(texts, part.Text)
		case "file":
			written.Files = append(written.Files, chat.File{Name: part.Filename, URL: part.URL})
		}
	}
	written.Text = strings.Join(texts, "\n\n")
	return written
}

func (m message) answers() (input chat.Input) {
	for _, part := range m.Parts {
		switch {
		case part.State == approvalResponded && part.Approval != nil && part.Approval.Approved != nil:
			input.Decisions = append(input.Decisions, messages.Decide{CallID: part.Approval.ID, Allow: *part.Approval.Approved, Reason: part.Approval.Reason})
		case part.State == outputAvailable:
			input.Results = append(input.Results, messages.Resolve{CallID: part.ToolCallID, Result: web.ResultText(part.Output)})
		case part.State == outputError:
			input.Results = append(input.Results, messages.Resolve{CallID: part.ToolCallID, Result: cmp.Or(part.ErrorText, toolFailed), IsError: true})
		}
	}
	return input
}
