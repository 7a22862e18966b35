package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/jsonc"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/cmd/node/internal/yamlfile"
)

const maxToolsFileSize = 16 << 20

// deferredTool is an item of the file that --deferred-tools names.
type deferredTool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"inputSchema"`
}

// readDeferredTools returns the tools whose results come from outside, if there is a file of them.
func readDeferredTools(name string) ([]actors.Tool, error) {
	if name == "" {
		return nil, nil
	}
	text, err := readJSON(name, maxToolsFileSize)
	if err != nil {
		return nil, fmt.Errorf("--deferred-tools %w", err)
	}
	var items []json.RawMessage
	if json.Unmarshal(text, &items) != nil || items == nil {
		return nil, fmt.Errorf("--deferred-tools %s: the file is not a JSON array of {name, description, inputSchema}", name)
	}
	tools := make([]actors.Tool, len(items))
	for i, item := range items {
		tool, err := decodeTool(item)
		if err != nil {
			return nil, fmt.Errorf("--deferred-tools %s: tool %d: %w", name, i+1, err)
		}
		tools[i] = actors.Tool{Name: tool.Name, Description: tool.Description, Schema: tool.InputSchema, Deferred: true}
	}
	return tools, nil
}

// readJSON reads a file that may have comments and trailing commas. It drops
// the layout too, so that a schema gives the same request however the file was saved.
func readJSON(name string, limit int) (json.RawMessage, error) {
	text, err := yamlfile.ReadText(name, limit)
	if err != nil {
		return nil, err
	}
	if text = jsonc.ToJSON(text); !utf8.Valid(text) {
		return nil, fmt.Errorf("%s: the file is not in UTF-8: save it as UTF-8", name)
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); ok {
		return nil, fmt.Errorf("%s: line %d: %w", name, 1+bytes.Count(text[:syntax.Offset], []byte("\n")), syntax)
	}
	var compact bytes.Buffer
	err = json.Compact(&compact, text)
	return compact.Bytes(), err
}

// decodeTool refuses an unknown key, since a schema under another name would leave the tool without one.
func decodeTool(item json.RawMessage) (tool deferredTool, err error) {
	decoder := json.NewDecoder(bytes.NewReader(item))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&tool)
	switch wrong, isWrongType := errors.AsType[*json.UnmarshalTypeError](err); {
	case item[0] != '{':
		return tool, errors.New("it is not a JSON object")
	case isWrongType:
		return tool, fmt.Errorf("%q cannot be a JSON %s", wrong.Field, wrong.Value)
	case err != nil:
		return tool, fmt.Errorf("%s; the keys are name, description and inputSchema", strings.TrimPrefix(err.Error(), "json: "))
	case tool.Name == "":
		return tool, errors.New("it has no name")
	case string(tool.InputSchema) == "null":
		tool.InputSchema = nil
	}
	return tool, nil
}
