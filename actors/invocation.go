package actors

import (
	"context"

	"github.com/quire/quire/actors/internal/host"
	"github.com/quire/quire/messages"
)

// Invocation says which session a tool, a hook or a request to a model is for. See [InvocationOf].
type Invocation struct {
	Session *Session
	// Agent is the name of the agent that the session runs under.
	Agent string
	// Call is the tool call that runs, or that a policy or a guard is asked about.
	Call messages.ToolCall
	// Part says whether [Agent.GuardReply] is shown the reply's text, its reasoning, the
	// arguments of Call, what the provider's own tools have brought, or the summary of a compaction.
	Part messages.PartKind
	// Output is set while a tool runs. A function given to [NewTool] uses it to attach files and report progress.
	Output *Output
	// IdempotencyKey is the same for every run of the call, on any node, and
	// for no other call. Pass it to services that can use one.
	IdempotencyKey string

	labels *map[string]string // a pointer, so that invocations can be compared
}

// Label returns the value that a label of the session had when the tool or hook was called, or "" if it had none.
func (i Invocation) Label(key string) string {
	if i.labels == nil {
		return ""
	}
	return (*i.labels)[key]
}

// nodeKey finds the node in the context of whatever it runs.
type nodeKey struct{}

// InvocationOf reads the context that Quire gives to a tool, to a hook, or to a
// model's Key and Transport. For any other context it returns the zero Invocation.
func InvocationOf(ctx context.Context) Invocation {
	running := host.InvocationOf(ctx)
	invocation := Invocation{
		Agent: running.Agent, Call: running.Call, Part: running.Part, Output: (*Output)(running.Output), IdempotencyKey: running.Key,
	}
	if len(running.Labels) > 0 {
		invocation.labels = new(running.Labels)
	}
	if node, ok := ctx.Value(nodeKey{}).(*Node); ok {
		invocation.Session = node.Session(running.Session)
	}
	return invocation
}
