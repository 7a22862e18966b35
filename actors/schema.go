package actors

import (
	"encoding/json"
	"fmt"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
)

// maxComplaint bounds a validation error, which may quote the whole value.
const maxComplaint = 1000

// schemaOf returns the JSON Schema of a type whose values are objects.
func schemaOf[T any]() (json.RawMessage, error) {
	schema, err := jsonschema.For[T](nil)
	if err != nil {
		return nil, err
	}
	if schema.Type != "object" {
		return nil, fmt.Errorf("%T is not a struct or a map", *new(T))
	}
	return json.Marshal(schema)
}

// validator checks JSON objects against a schema.
type validator struct{ schema *jsonschema.Resolved }

func newValidator(encoded json.RawMessage) (validator, error) {
	var schema jsonschema.Schema
	if err := json.Unmarshal(encoded, &schema); err != nil {
		return validator{}, err
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return validator{}, err
	}
	return validator{resolved}, checkReferences(encoded)
}

// validators spares the tools that each turn is given anew the reading of their schemas.
type validators struct {
	mu       sync.Mutex
	bySchema map[string]validator
	size     int
}

// maxCachedSchemas is in bytes. Past it the cache starts afresh.
const maxCachedSchemas = 4 << 20

func (c *validators) of(schema json.RawMessage) (validator, error) {
	c.mu.Lock()
	known, isKnown := c.bySchema[string(schema)]
	c.mu.Unlock()
	if isKnown {
		return known, nil
	}
	fresh, err := newValidator(schema)
	if err != nil {
		return fresh, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bySchema == nil || c.size > maxCachedSchemas {
		c.bySchema, c.size = map[string]validator{}, 0
	}
	c.bySchema[string(schema)], c.size = fresh, c.size+len(schema)
	return fresh, nil
}

// check says what is wrong with a text, which it calls what.
func (v validator) check(what string, text []byte) error {
	var object map[string]any
	if err := json.Unmarshal(text, &object); err != nil {
		return fmt.Errorf("%s must be one whole JSON object: %w", what, err)
	}
	if object == nil {
		return fmt.Errorf("%s must be one whole JSON object, not null", what)
	}
	if err := v.schema.Validate(object); err != nil {
		return fmt.Errorf("%s must fit the schema: %.*s", what, maxComplaint, err)
	}
	return nil
}
