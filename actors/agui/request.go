package agui

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/quire/quire/actors/internal/chat"
	"github.com/quire/quire/actors/internal/web"
	"github.com/quire/quire/messages"
)

type request struct {
	ThreadID string          `json:"threadId"`
	RunID    string          `json:"runId"`
	Messages []postedMessage `json:"messages"`
	State    json.RawMessage `json:"state"`
	Resume   []resumeEntry   `json:"resume"`
	Tools    []struct {
		Name        string           `json:"name"`
		Description string           `json:"description"`
		Parameters  *json.RawMessage `json:"parameters"`
	} `json:"tools"`
	// ForwardedProps is the app's own, of any shape. It may hold the flags regenerate and edit.
	ForwardedProps json.RawMessage `json:"forwardedProps"`
}

// postedMessage leaves its content unread, as each role has a form of its own.
type postedMessage struct {
	ID         string          `json:"id"`
	Role       string          `json:"role"`
	Content    json.RawMessage `json:"content"`
	ToolCalls  []toolCall      `json:"toolCalls"`
	ToolCallID string          `json:"toolCallId"`
	Error      string          `json:"error"`
}

type resumeEntry struct {
	InterruptID string `json:"interruptId"`
	Status      string `json:"status"`
	Payload     struct {
		Approved   *bool            `json:"approved"`
		Reason     string           `json:"reason"`
		EditedArgs *json.RawMessage `json:"editedArgs"`
	} `json:"payload"`
}

func (r request) read() (input chat.Input, err error) {
	if r.ThreadID == "" || r.RunID == "" {
		return input, web.Errorf(messages.ErrInvalid, `the body needs a "threadId" and a "runId"`)
	}
	input.State = r.State
	if r.Tools != nil {
		input.Tools = []messages.ToolSpec{}
	}
	for _, tool := range r.Tools {
		spec := messages.ToolSpec{Name: tool.Name, Description: tool.Description}
		if tool.Parameters != nil {
			spec.Schema = *tool.Parameters
		}
		input.Tools = append(input.Tools, spec)
	}
	for _, entry := range r.Resume {
		decision, err := entry.decision()
		if err != nil {
			return input, err
		}
		input.Decisions = append(input.Decisions, decision)
	}

	said := r.conversation()
	if len(said) > 0 && said[len(said)-1].Role == "user" {
		if input.Message, err = r.written(said[len(said)-1]); err != nil {
			return input, err
		}
		said = said[:len(said)-1]
	}
	for _, message := range slices.Backward(said) {
		if message.Role != "tool" {
			break
		}
		result, _, err := message.content()
		if err != nil {
			return input, err
		}
		input.Results = append(input.Results, messages.Resolve{CallID: message.ToolCallID, Result: cmp.Or(message.Error, result), IsError: message.Error != ""})
	}
	return input, nil
}

// conversation leaves out system prompts, reasoning and activity.
func (r request) conversation() []postedMessage {
	return slices.DeleteFunc(slices.Clone(r.Messages), func(m postedMessage) bool {
		return m.Role != "user" && m.Role != "assistant" && m.Role != "tool"
	})
}

func (r request) written(posted postedMessage) (*chat.Message, error) {
	var flags struct{ Regenerate, Edit bool }
	_ = json.Unmarshal(r.ForwardedProps, &flags)
	text, files, err := posted.content()
	return &chat.Message{ID: posted.ID, Text: text, Files: files, Regenerates: flags.Regenerate, Edits: flags.Edit, Attempt: r.RunID}, err
}

func (e resumeEntry) decision() (messages.Decide, error) {
	decision := messages.Decide{CallID: e.InterruptID, Reason: e.Payload.Reason}
	switch {
	case e.Status == "cancelled":
		return decision, nil
	case e.Status != "resolved" || e.Payload.Approved == nil:
		return decision, web.Errorf(messages.ErrInvalid, `the answer to interrupt %.200q must be cancelled, or resolved with "approved" in its payload`, e.InterruptID)
	}
	decision.Allow = *e.Payload.Approved
	if e.Payload.EditedArgs != nil {
		decision.Arguments = string(*e.Payload.EditedArgs)
	}
	return decision, nil
}

// content reads a string, or a list of parts.
func (m postedMessage) content() (text string, files []chat.File, err error) {
	if len(m.Content) == 0 || json.Unmarshal(m.Content, &text) == nil {
		return text, nil, nil
	}
	var parts []contentPart
	if err := json.Unmarshal(m.Content, &parts); err != nil {
		return "", nil, web.Errorf(messages.ErrInvalid, "the content of message %.200q is neither text nor a list of parts", m.ID)
	}
	var texts []string
	for _, part := range parts {
		file := chat.File{Name: part.Metadata.Filename, URL: part.Source.Value}
		switch {
		case part.Type == "text":
			texts = append(texts, part.Text)
			continue
		case m.Role == "tool":
			texts = append(texts, "[A file was left out: this result can only be text.]")
			continue
		case part.Source.Type == "data":
			file.URL = "data:;base64," + part.Source.Value
		}
		files = append(files, file)
	}
	return strings.Join(texts, "\n\n"), files, nil
}

// outline is what a client holds. It decides what the client is sent, and never what is stored.
type outline struct {
	ids, calls map[string]bool
	// reasoning is the id of one of its messages of reasoning, if it has any.
	reasoning string
	// newMessage is the id of the user's message that its list ends with, and previous the message before that.
	newMessage string
	previous   postedMessage
	hasAnswers bool
}

func (o outline) add(messageID string, calls []toolCall) {
	o.ids[messageID] = true
	for _, call := range calls {
		o.calls[call.ID] = true
	}
}

func (r request) outline(input chat.Input) outline {
	had := outline{ids: map[string]bool{}, calls: map[string]bool{}, hasAnswers: len(input.Decisions)+len(input.Results) > 0}
	for _, message := range r.Messages {
		had.add(message.ID, message.ToolCalls)
		if message.Role == "reasoning" {
			had.reasoning = message.ID
		}
	}
	if input.Message != nil {
		had.newMessage = input.Message.ID
		if said := r.conversation(); len(said) > 1 {
			had.previous = said[len(said)-2]
		}
	}
	return had
}
