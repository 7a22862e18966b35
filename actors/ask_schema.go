package actors

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// checkAnswerSchema refuses what would otherwise be taken for a mistake of the model's.
func checkAnswerSchema(schema *jsonschema.Schema) error {
	saysObject := schema.Type == "object" || slices.Contains(schema.Types, "object")
	// With none of these it would take any answer, as a sample that was mistaken for a schema does.
	hasRules := schema.Ref != "" || len(schema.Properties)+len(schema.AnyOf)+len(schema.OneOf)+len(schema.AllOf) > 0
	if hasType := schema.Type != "" || schema.Types != nil; !saysObject && (hasType || !hasRules) {
		return errors.New(`it needs "type": "object" at its top; put a list or a single value under a property`)
	}
	// The validator looks at the draft only when it is given a value.
	draftOnly, err := (&jsonschema.Schema{Schema: schema.Schema}).Resolve(nil)
	if err != nil {
		return err
	}
	return draftOnly.Validate(nil)
}

// checkReferences refuses a schema whose pointers lead back to where they began without
// going into the value. The validator would follow them until the process ran out of stack.
func checkReferences(schema json.RawMessage) error {
	var root any
	if err := json.Unmarshal(schema, &root); err != nil {
		return err
	}
	graph := references{}
	graph.add("#", root)
	isDone := map[string]bool{} // false while a place is being followed
	for place := range graph {
		if err := graph.follow(place, isDone); err != nil {
			return err
		}
	}
	return nil
}

// references has, for each place in a schema, the places that apply to the same value. A place is a pointer such as "#/$defs/a".
type references map[string][]string

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

func (r references) add(place string, value any) {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			inner := place + "/" + strconv.Itoa(i)
			r[place] = append(r[place], inner)
			r.add(inner, item)
		}
	case map[string]any:
		for key, member := range value {
			inner := place + "/" + pointerEscapes.Replace(key)
			switch text, _ := member.(string); key {
			case "$ref", "$dynamicRef":
				target, _ := url.PathUnescape(text) // the validator has refused one that is malformed
				r[place] = append(r[place], target)
			case "$anchor", "$dynamicAnchor":
				r["#"+text] = append(r["#"+text], place)
			case "allOf", "anyOf", "oneOf", "not", "if", "then", "else":
				r[place] = append(r[place], inner)
			}
			r.add(inner, member)
		}
	}
}

func (r references) follow(place string, isDone map[string]bool) error {
	if done, isSeen := isDone[place]; done {
		return nil
	} else if isSeen {
		return fmt.Errorf("%s refers to itself without going into a property or an item", place)
	}
	isDone[place] = false
	for _, next := range r[place] {
		if err := r.follow(next, isDone); err != nil {
			return err
		}
	}
	isDone[place] = true
	return nil
}
