package actors

import (
	"errors"
	"slices"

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
