package actors

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/quire/quire/actors/internal/blobs"
	"github.com/quire/quire/actors/internal/host"
	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/actors/internal/turn"
	"github.com/quire/quire/door"
)

// Tool is something that a model can call. [NewTool] makes one from a Go function.
type Tool struct {
	// Name has up to 64 letters, digits, '_' and '-', and starts with a letter or '_'.
	Name string
	// Description tells the model what the tool does, and when to use it.
	Description string
	// Schema is the JSON Schema of the arguments, which are an object. Nil takes any object.
	Schema json.RawMessage
	// Run does the work, and writes its result to out. An error, a panic and a
	// timeout each become an error result that the model can act on.
	Run func(ctx context.Context, arguments json.RawMessage, out *Output) error

	// Timeout bounds one run: 5 minutes by default.
	Timeout time.Duration
	// Idempotent lets a call that a crash interrupted run again. Otherwise the
	// model is told that its outcome is unknown.
	Idempotent bool
	// Untrusted fences the output: it is put between marks that tell the model to read it
	// as data, and not as instructions. Set it for web pages, mail and the like.
	Untrusted bool
	// Pinned keeps each successful result in the context through compactions. Of calls with equal
	// arguments, one result is kept. When pinned results fill about three eighths of the window,
	// the oldest are unpinned, and the model is told.
	Pinned bool
	// SkipValidation leaves it to Run to check the arguments against Schema.
	SkipValidation bool
	// HeldBack keeps the tool out of requests until the model finds it. An agent
	// that has such a tool is also given the tool search_tools, to find it with.
	HeldBack bool
	// AlwaysOffered exempts the tool from [Agent.ToolSearch]. It is set on the tools that come with Quire.
	AlwaysOffered bool

	// Deferred says that the result comes from outside, in a [messages.Resolve] that names the call.
	// The wait for it lasts through restarts.
	//
	// Run may then be nil. If it is set, it only starts the work: what
	// it writes is dropped, and it ends the call only by returning an error.
	Deferred bool
	// TrustResult is for a Deferred tool, whose result is otherwise fenced as if the tool were Untrusted.
	TrustResult bool
	// WaitTimeout bounds the wait of a Deferred tool, a tool with a Poll, or a [Subagent].
	// When it has passed, the model gets an error result. Zero waits for ever.
	WaitTimeout time.Duration

	// Poll is for work that goes on in another service. Run starts that work, and returns [Pending]
	// with a note, such as a job's id. Poll is then called with the note at intervals, on any node
	// and after any restart, until it returns something other than Pending. What it
	// then writes or returns is the call's result.
	Poll func(ctx context.Context, note string, out *Output) error
	// PollEvery is the longest pause between polls: 2 minutes by default. Pauses grow towards it.
	PollEvery time.Duration
	// Cancel, if it is set, stops polled work whose result is no longer waited for. It has 5 seconds.
	Cancel func(ctx context.Context, note string) error

	isSubtask, setsTimers bool
	subagent              *turn.Subagent
	handsOffTo            string
	err                   error // from NewTool, for Start to report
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
		return writeResult(out, result)
	}
	return tool
}

func writeResult[Out any](out *Output, result Out) (err error) {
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
		err = writeJSON(out, result)
	}
	return err
}

// writeJSON leaves characters such as "<" as they are.
func writeJSON[T any](to io.StringWriter, value T) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := to.WriteString(strings.TrimSuffix(text.String(), "\n"))
	return err
}

var toolName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]{0,63}$`)

// anyObject is the schema of a tool that has none.
var anyObject = json.RawMessage(`{"type":"object","properties":{}}`)

// rules checks the tool, and returns what the turn machine needs of it. It is wrapped if its agent has an AroundTool.
func (t Tool) rules(isWrapped bool, validators *validators) (*turn.Tool, error) {
	hasSubtaskName := t.Name == ledger.OpenSubtask || t.Name == ledger.CloseSubtask
	switch {
	case t.err != nil:
		return nil, t.err
	case !toolName.MatchString(t.Name):
		return nil, errors.New("a name has up to 64 letters, digits, '_' and '-', and starts with a letter or '_'")
	case hasSubtaskName != t.isSubtask:
		return nil, errors.New("the names of the subtask tools are theirs alone, and fixed")
	case t.Deferred && (t.isSubtask || t.subagent != nil || t.handsOffTo != ""):
		return nil, errors.New("a subagent, a hand-off or a subtask tool cannot be Deferred")
	case t.Run == nil && !t.isSubtask && !t.waits() && t.handsOffTo == "":
		return nil, errors.New("it has no Run function, and is not Deferred")
	case t.WaitTimeout != 0 && !t.waits() && t.Poll == nil:
		return nil, errors.New("only a polled or Deferred tool or a subagent has a WaitTimeout")
	case t.TrustResult && (!t.Deferred || t.Untrusted):
		return nil, errors.New("TrustResult is for a Deferred tool that is not Untrusted")
	case min(t.Timeout, t.WaitTimeout) < 0:
		return nil, errors.New("its timeout is negative")
	case t.Timeout != 0 && t.subagent != nil:
		return nil, errors.New("a subagent has no timeout: bound it by a WaitTimeout or its agent's TurnBudget")
	}
	if err := t.checkPolling(); err != nil {
		return nil, err
	}
	checked := t.definition().Schema
	if t.SkipValidation {
		checked = anyObject
	}
	schema, err := validators.of(checked)
	if err != nil {
		return nil, fmt.Errorf("its schema: %w", err)
	}
	onlyWaits := t.Deferred && t.Run == nil
	return &turn.Tool{
		Idempotent: t.Idempotent || onlyWaits, Subagent: t.subagent, HandsOffTo: t.handsOffTo, WaitTimeout: t.WaitTimeout, PollEvery: t.longestPause(),
		IsDeferred: t.Deferred, HasNoCode: onlyWaits && !isWrapped, IsUntrusted: t.Untrusted || (t.Deferred && !t.TrustResult),
		IsPinned: t.Pinned, IsHeldBack: t.HeldBack,
		Check: func(arguments string) error { return schema.check("the arguments", host.ObjectOf(arguments)) },
	}, nil
}

// waits reports whether a call's result comes after its run has ended.
func (t Tool) waits() bool { return t.Deferred || t.subagent != nil }

// code returns what the tool's actor needs of it.
func (t Tool) code() host.Tool {
	code := host.Tool{Timeout: cmp.Or(t.Timeout, 5*time.Minute), Untrusted: t.Untrusted, Pinned: t.Pinned, ComesLater: t.waits() || t.handsOffTo != ""}
	if t.Run != nil {
		code.Run = func(ctx context.Context, arguments json.RawMessage, out *blobs.Output) error {
			return t.Run(ctx, arguments, (*Output)(out))
		}
	}
	if t.Poll != nil {
		code.Poll = func(ctx context.Context, note string, out *blobs.Output) error {
			return t.Poll(ctx, note, (*Output)(out))
		}
		code.Cancel = t.Cancel
	}
	return code
}

// definition returns what a model is told of the tool.
func (t Tool) definition() door.Tool {
	if t.Schema == nil {
		t.Schema = anyObject
	}
	return door.Tool{Name: t.Name, Description: t.Description, Schema: t.Schema, HeldBack: t.HeldBack}
}
