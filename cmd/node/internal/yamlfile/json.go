package yamlfile

import (
	"encoding/json"

	"go.yaml.in/yaml/v3"
)

// JSON returns a value with its keys in their order, which matters in a schema.
// Its strings come by [Value.Text] or [Value.Verbatim].
func (v Value) JSON(textOf func(Value) (string, error)) (json.RawMessage, error) {
	switch {
	case v.isEmpty():
		return json.RawMessage("null"), nil
	case v.IsMapping():
		entries, err := v.Entries()
		if err != nil {
			return nil, err
		}
		return joinJSON('{', entries, '}', textOf)
	case v.node.Kind == yaml.SequenceNode:
		return joinJSON('[', v.Items(), ']', textOf)
	case v.node.Tag == "!!bool" || v.node.Tag == "!!int" || v.node.Tag == "!!float":
		return v.literalJSON()
	}
	text, err := textOf(v)
	if err != nil {
		return nil, err
	}
	return json.Marshal(text)
}

func joinJSON(open byte, members []Value, end byte, textOf func(Value) (string, error)) (json.RawMessage, error) {
	joined := []byte{open}
	for i, member := range members {
		if i > 0 {
			joined = append(joined, ',')
		}
		if open == '{' {
			key, _ := json.Marshal(member.Key) // a string cannot fail
			joined = append(append(joined, key...), ':')
		}
		encoded, err := member.JSON(textOf)
		if err != nil {
			return nil, err
		}
		joined = append(joined, encoded...)
	}
	return append(joined, end), nil
}

// literalJSON keeps a number's digits, and respells what only YAML writes so, such as True or .5.
func (v Value) literalJSON() (json.RawMessage, error) {
	if json.Valid([]byte(v.node.Value)) {
		return json.RawMessage(v.node.Value), nil
	}
	var literal any
	if v.node.Decode(&literal) == nil {
		if encoded, err := json.Marshal(literal); err == nil {
			return encoded, nil
		}
	}
	return nil, v.Errorf("%s has a value that JSON cannot hold", v.Key)
}
