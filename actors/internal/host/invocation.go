package host

import (
	"context"

	"github.com/quire/quire/actors/internal/blobs"
	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/messages"
)

// Invocation says on whose behalf the host's code is called.
type Invocation struct {
	Session string
	ledger.Subject
	// Call is the one that a tool, a policy or a guard is called about. Part is what a guard is shown of a reply.
	Call messages.ToolCall
	Part messages.PartKind
	// These are set only for a tool.
	Output *blobs.Output
	Key    string
	Draft  *Draft
}

type invocationKey struct{}

// invocationContext spares context.WithValue's second allocation, at every step.
type invocationContext struct {
	context.Context
	invocation Invocation
}

// Value implements [context.Context].
func (c *invocationContext) Value(key any) any {
	if key == (invocationKey{}) {
		return &c.invocation
	}
	return c.Context.Value(key)
}

// WithInvocation returns a context that [InvocationOf] can read.
func WithInvocation(ctx context.Context, invocation Invocation) context.Context {
	return &invocationContext{ctx, invocation}
}

// InvocationOf returns the invocation of a context, which may be zero.
func InvocationOf(ctx context.Context) Invocation {
	if invocation, ok := ctx.Value(invocationKey{}).(*Invocation); ok {
		return *invocation
	}
	return Invocation{}
}
