package messages

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// chatMessage is an element of OpenAI's "messages" array.
type chatMessage struct {
	Role             string          `json:"role"`
	Name             string          `json:"name"`
	Content          json.RawMessage `json:"content"`
	Refusal          string          `json:"refusal"`
	Reasoning        string          `json:"reasoning"`
	ReasoningContent string          `json:"reasoning_content"`
	ToolCallID       string          `json:"tool_call_id"`
	ToolCalls        []chatCall      `json:"tool_calls"`
	FunctionCall     *chatFunction   `json:"function_call"`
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

type chatPart struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	Refusal  string `json:"refusal"`
	ImageURL struct {
		URL string `json:"url"`
	} `json:"image_url"`
	File struct {
		Name string `json:"filename"`
		Data string `json:"file_data"`
		ID   string `json:"file_id"`
	} `json:"file"`
}

func chatRow(data []byte) (Message, error) {
	var m chatMessage
	if err := decodeJSON(data, &m); err != nil {
		return nil, err
	}
	text, files, err := m.content()
	switch {
	case err != nil:
		return nil, err
	case m.Content == nil && m.Role != "assistant":
		return nil, errors.New(`the message has no "content"`)
	case m.Role == "user":
		return NewUser(text, files...), nil
	case m.Role == "tool":
		return Tool{CallID: m.ToolCallID, Summary: text, Attachments: files}, nil
	case m.Role == "function":
		return Tool{CallID: m.Name, Summary: text, Attachments: files}, nil
	case len(files) > 0:
		return nil, fmt.Errorf("a message of role %.40q cannot hold files", m.Role)
	case m.Role == "system" || m.Role == "developer":
		return System{Content: text}, nil
	case m.Role == "assistant":
		return m.reply(text), nil
	}
	return nil, fmt.Errorf(`"role" is %.40q, not system, developer, user, assistant, tool or function`, m.Role)
}

func (m chatMessage) reply(text string) Assistant {
	reply := Assistant{Content: cmp.Or(text, m.Refusal), Reasoning: cmp.Or(m.ReasoningContent, m.Reasoning)}
	if m.FunctionCall != nil {
		// The older form has no ids: a result names its function.
		m.ToolCalls = append(m.ToolCalls, chatCall{m.FunctionCall.Name, *m.FunctionCall})
	}
	for _, call := range m.ToolCalls {
		var arguments string
		if json.Unmarshal(call.Function.Arguments, &arguments) != nil {
			arguments = string(call.Function.Arguments)
		}
		reply.ToolCalls = append(reply.ToolCalls, ToolCall{ID: call.ID, Name: call.Function.Name, Arguments: arguments})
	}
	return reply
}

func (m chatMessage) content() (text string, files []Attachment, err error) {
	if m.Content == nil || json.Unmarshal(m.Content, &text) == nil {
		return text, nil, nil
	}
	var parts []chatPart
	if json.Unmarshal(m.Content, &parts) != nil {
		return "", nil, errors.New(`"content" is neither text nor a list of parts`)
	}
	var texts []string
	from := Provenance{Source: "import", Trust: string(TrustUser)}
	for _, part := range parts {
		switch part.Type {
		case "text", "refusal":
			texts = append(texts, part.Text+part.Refusal)
		case "image_url":
			files = append(files, Attachment{Kind: "image", Destination: part.ImageURL.URL, Provenance: from})
		case "file":
			files = append(files, Attachment{ID: part.File.ID, Kind: "artifact", Destination: cmp.Or(part.File.Data, part.File.ID), Filename: part.File.Name, Provenance: from})
		default:
			return "", nil, fmt.Errorf("a part of type %.40q cannot be imported", part.Type)
		}
	}
	return strings.Join(texts, "\n"), files, nil
}
