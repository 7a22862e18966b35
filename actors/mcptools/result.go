package mcptools

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/quire/quire/actors"
)

// result is a server's answer to a call.
type result struct {
	Type       string            `json:"resultType"`
	Task       json.RawMessage   `json:"task"`
	Content    []json.RawMessage `json:"content"`
	Structured json.RawMessage   `json:"structuredContent"`
	IsError    bool              `json:"isError"`
}

// part is one element of a result's content, of any kind.
type part struct {
	Type        string `json:"type"`
	Text        string `json:"text"`
	Data        string `json:"data"`
	MediaType   string `json:"mimeType"`
	Name        string `json:"name"`
	URI         string `json:"uri"`
	Description string `json:"description"`
	Resource    struct {
		URI  string `json:"uri"`
		Text string `json:"text"`
		Blob string `json:"blob"`
	} `json:"resource"`
}

// write gives the model the result's parts, and then any structured content that those do not repeat.
func (r result) write(out *actors.Output, redact func(string) string) error {
	var texts []string
	for _, content := range r.Content {
		texts = append(texts, textOf(content, out))
	}
	if !absent(r.Structured) {
		value, err := decodeExactly(r.Structured)
		if err != nil {
			return err
		}
		if !r.repeats(value, texts) {
			text, err := encodeExactly(value)
			if err != nil {
				return err
			}
			texts = append(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), string(text))
		}
	}
	if _, err := out.WriteString(redact(strings.Join(texts, "\n"))); err != nil {
		return err
	}
	switch {
	case r.IsError:
		return errors.New("(the tool reported an error)")
	case r.Type == "input_required":
		return errors.New("the tool asks the user for input, which this client cannot give")
	case r.Type == "task", len(texts) == 0 && !absent(r.Task):
		return errors.New("the tool has started a task, whose result this client cannot fetch")
	case r.Type != "" && r.Type != "complete":
		return fmt.Errorf("the tool's result is of the kind %.40q, which this client does not know", r.Type)
	}
	return nil
}

func absent(value json.RawMessage) bool { return value == nil || string(value) == "null" }

// repeats reports whether the content says all that the structured value does.
// Servers are meant to send both, and the model need not read it twice.
func (r result) repeats(structured any, texts []string) bool {
	forms := []any{structured}
	// Where a tool returns no object, servers wrap its value in one.
	if object, ok := structured.(map[string]any); ok && len(object) == 1 {
		for _, key := range []string{"result", "content"} {
			if value, ok := object[key]; ok {
				forms = append(forms, value)
			}
		}
	}
	for _, form := range forms {
		for _, text := range texts {
			if form == text || sameJSON([]byte(text), form) {
				return true
			}
		}
		if parts, ok := form.([]any); ok && len(parts) > 0 && slices.EqualFunc(r.Content, parts, sameJSON) {
			return true
		}
	}
	return false
}

func sameJSON(text json.RawMessage, value any) bool {
	if !json.Valid(text) {
		return false
	}
	decoded, err := decodeExactly(text)
	return err == nil && reflect.DeepEqual(decoded, value)
}

// decodeExactly decodes any JSON value, and keeps each number as it was written.
func decodeExactly(text json.RawMessage) (value any, _ error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	err := decoder.Decode(&value)
	return value, err
}

// encodeExactly writes such a value with sorted keys, and without the escapes that would only cost tokens.
func encodeExactly(value any) (json.RawMessage, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSpace(text.Bytes()), err
}

// textOf returns the text of one part of a result, having attached any bytes in it.
func textOf(content json.RawMessage, out *actors.Output) string {
	var p part
	if err := json.Unmarshal(content, &p); err != nil {
		if p.Type == "" || slices.Contains(knownParts, p.Type) {
			return fmt.Sprintf("[a part is left out: %v]", misshapen("it", err))
		}
		p = part{Type: p.Type} // its fields only share their names with ours
	}
	switch {
	case p.Type == "text":
		return p.Text
	case p.Type == "resource_link":
		return strings.TrimSpace(fmt.Sprintf("[link to %s: %s] %s", p.Name, p.URI, p.Description))
	case p.Type == "resource" && p.Resource.Blob != "":
		return attach(out, path.Base(p.Resource.URI), p.Resource.Blob)
	case p.Type == "resource":
		return fmt.Sprintf("[resource %s]\n%s", p.Resource.URI, p.Resource.Text)
	case p.Data != "" && (p.MediaType != "" || slices.Contains(knownParts, p.Type)):
		return attach(out, cmp.Or(p.Type, "file")+"."+path.Base(cmp.Or(p.MediaType, "bin")), p.Data)
	}
	// A model makes more of an unknown part's JSON than of a note that there was one.
	return "[content of an unknown kind] " + string(content)
}

var knownParts = []string{"text", "image", "audio", "resource", "resource_link"}

func attach(out *actors.Output, name, encoded string) string {
	data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "=\r\n"))
	if err == nil {
		err = out.Attach(name, bytes.NewReader(data))
	}
	if err != nil {
		return fmt.Sprintf("[%s is left out: %v]", name, err)
	}
	return fmt.Sprintf("[%s is attached]", name)
}
