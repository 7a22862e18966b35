package actortest

import (
	"context"
	"crypto/rand"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/actors/internal/blobs"
	"github.com/quire/quire/actors/internal/host"
	"github.com/quire/quire/messages"
)

// RunTool runs a tool by itself, with no node and no model, and returns what it
// wrote and its error. The arguments are not checked against its schema. Its
// [actors.Invocation] has no Session, and its state starts empty.
func RunTool(ctx context.Context, tool actors.Tool, arguments string) (*actors.Output, error) {
	out := new(actors.Output)
	if tool.Run == nil {
		return out, messages.ErrInvalid.Errorf("tool %q has no Run function, and so runs only in a session", tool.Name)
	}
	key := rand.Text()
	call := messages.ToolCall{ID: "call_" + key, Name: tool.Name, Arguments: arguments}
	ctx = host.WithInvocation(ctx, host.Invocation{Call: call, Output: (*blobs.Output)(out), Key: key, Draft: new(host.Draft)})
	return out, tool.Run(ctx, host.ObjectOf(arguments), out)
}
