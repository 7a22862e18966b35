package actors

import (
	"context"

	"github.com/quire/quire/actors/internal/host"
	"github.com/quire/quire/messages"
)

// Invocation says on whose behalf a tool or a hook runs, or a request goes to a model.
type Invocation struct {
	Session *Session
	// Agent is the name of the agent that it runs under.
	Agent string
	// Call is the tool call that runs, or that a policy or a guard is asked about.
	Call messages.ToolCall
	// Part says whether [Agent].GuardReply is shown the reply's text, its reasoning, the
	// arguments of Call, what the provider's own tools have brought, or the summary of a compaction.
	Part messages.PartKind
	// Output is a running call's result, by which a [NewTool] function can attach files and report progress.
	Output *Output
	// IdempotencyKey is the same for every run of the call, on any node, and
	// for no other call. Pass it to services that can use one.
	IdempotencyKey string

	labels *map[string]string // a pointer, so that invocations can be compared
}

// Label returns one of the labels that the session had when the call was made, or nothing.
func (i Invocation) Label(key string) string {
	if i.labels == nil {
		return ""
	}
	return (*i.labels)[key]
}

// nodeKey finds the node in the context of whatever it runs.
type nodeKey struct{}

// InvocationOf reads the context that is given to a tool, to a hook, or to a
// model's Key and Transport. For any other it returns the zero Invocation.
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
