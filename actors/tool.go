package actors

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/quire/quire/actors/internal/turn"
	"github.com/quire/quire/messages"
)

// Tool is something that a model can call. [NewTool] makes one from a Go function.
type Tool struct {
	// Name has up to 64 letters, digits, '_' and '-', and starts with a letter or '_'.
	Name        string
	Description string
	// Schema is the JSON Schema of the arguments, which are an object. Nil takes any object.
	Schema json.RawMessage
	// Run does the work, and writes its result to out. An error, a panic and a
	// timeout each become an error result that the model can act on.
	Run func(ctx context.Context, arguments json.RawMessage, out *Output) error

	// Timeout is 5 minutes by default.
	Timeout time.Duration
	// Idempotent lets a call that a crash interrupted run again. Otherwise the
	// model is told that its outcome is unknown.
	Idempotent bool
	// Untrusted fences the output, so that the model reads it as data.
	Untrusted bool
	// SkipValidation leaves it to Run to check the arguments against Schema.
	SkipValidation bool

	role     turn.Role
	subagent Subagent
	err      error // from NewTool, for Start to report
}

// NewTool makes a tool of a function. The schema comes from In, a struct:
// fields are required unless they are omitempty or omitzero, and a jsonschema
// tag describes one. Arguments that do not fit go back to the model.
//
// The result is used as it is if it is a string or []byte, streamed (and closed) if it
// is an [io.Reader], and otherwise encoded as JSON.
func NewTool[In, Out any](name, description string, run func(context.Context, In) (Out, error)) Tool {
	tool := Tool{Name: name, Description: description}
	tool.Schema, tool.err = schemaOf[In]()
	tool.Run = func(ctx context.Context, arguments json.RawMessage, out *Output) error {
		var in In
		if err := json.Unmarshal(arguments, &in); err != nil {
			return fmt.Errorf("the arguments do not fit: %w", err)
		}
		result, err := run(ctx, in)
		if err != nil {
			return err
		}
		switch result := any(result).(type) {
		case nil:
		case string:
			_, err = out.WriteString(result)
		case []byte:
			_, err = out.Write(result)
		case io.Reader:
			if closer, ok := result.(io.Closer); ok {
				defer closer.Close()
			}
			_, err = io.Copy(out, result)
		default:
			var text strings.Builder
			encoder := json.NewEncoder(&text)
			encoder.SetEscapeHTML(false)
			if err = encoder.Encode(result); err == nil {
				_, err = out.WriteString(strings.TrimSuffix(text.String(), "\n"))
			}
		}
		return err
	}
	return tool
}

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

var toolName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]{0,63}$`)

// prepare checks a tool, and returns it with its default schema and the check for its arguments.
func (t Tool) prepare() (Tool, func(arguments string) error, error) {
	reserved := t.Name == turn.OpenSubtaskName || t.Name == turn.CloseSubtaskName
	switch {
	case t.err != nil:
		return t, nil, t.err
	case !toolName.MatchString(t.Name):
		return t, nil, errors.New("a name has up to 64 letters, digits, '_' and '-', and starts with a letter or '_'")
	case reserved != (t.role == turn.OpenSubtask || t.role == turn.CloseSubtask):
		return t, nil, errors.New("the names of the subtask tools are theirs alone, and fixed")
	case t.Run == nil && t.role == turn.Ordinary:
		return t, nil, errors.New("it has no Run function")
	case t.Timeout < 0:
		return t, nil, errors.New("its timeout is negative")
	case t.Timeout != 0 && t.role == turn.Subagent:
		return t, nil, errors.New("a subagent has no timeout: bound it by its agent's TurnBudget")
	case t.Schema == nil:
		t.Schema = json.RawMessage(`{"type":"object","properties":{}}`)
	}
	schema := new(jsonschema.Schema)
	if !t.SkipValidation {
		if err := json.Unmarshal(t.Schema, schema); err != nil {
			return t, nil, fmt.Errorf("its schema: %w", err)
		}
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return t, nil, fmt.Errorf("its schema: %w", err)
	}
	return t, func(arguments string) error { return validate(resolved, "the arguments", objectOf(arguments)) }, nil
}

// maxComplaint bounds a validation error, which may quote the whole value.
const maxComplaint = 1000

func validate(schema *jsonschema.Resolved, what string, text []byte) error {
	var object map[string]any
	if err := json.Unmarshal(text, &object); err != nil {
		return fmt.Errorf("%s must be one whole JSON object: %w", what, err)
	}
	if object == nil {
		return fmt.Errorf("%s must be one whole JSON object, not null", what)
	}
	if err := schema.Validate(object); err != nil {
		return fmt.Errorf("%s must fit the schema: %.*s", what, maxComplaint, err)
	}
	return nil
}

// objectOf allows for models that send nothing at all for a call without arguments.
func objectOf(arguments string) json.RawMessage {
	if strings.TrimSpace(arguments) == "" {
		return json.RawMessage("{}")
	}
	return json.RawMessage(arguments)
}

// Invocation says on whose behalf a tool runs, or a request goes to a model.
type Invocation struct {
	Session *Session
	// Call is the tool call, and zero for a request to a model.
	Call messages.ToolCall
	// Output is the call's result, by which a [NewTool] function can attach files.
	Output *Output
	// IdempotencyKey is the same for every run of the call, on any node, and
	// for no other call. Pass it to services that can use one.
	IdempotencyKey string
}

type invocationKey struct{}

// InvocationOf reads the context that is given to a tool, to [Agent].AroundTool,
// or to a model's Key and Transport. For any other it returns the zero Invocation.
func InvocationOf(ctx context.Context) Invocation {
	invocation, _ := ctx.Value(invocationKey{}).(Invocation)
	return invocation
}
