package mcptools

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/quire/quire/actors"
	"github.com/quire/quire/messages"
)

// absence is a server whose tools are not known, and why.
type absence struct {
	*client
	cause error
}

// Prepare is a hook for [actors.Config.Prepare] that gives each turn the tools that its session
// has now. Use it in place of [Toolset.Tools]. A hook of your own can call it, and add to its Setup.
//
// A server that has yet to list its tools is tried again. Until it answers, each turn goes without
// its tools: that is logged, and the model and subscribers are told.
func (t *Toolset) Prepare(ctx context.Context) (actors.Setup, error) {
	tools, absent, err := t.gather(ctx)
	if err != nil || len(absent) == 0 {
		return actors.Setup{Tools: tools}, err
	}
	setup := actors.Setup{Tools: tools}
	var notes []string
	for _, server := range absent {
		server.log.Warn("a turn goes without the tools of an MCP server", "session", sessionID(ctx), "error", server.cause)
		notes = append(notes, fmt.Sprintf("The tool server %q is unavailable, so its tools are missing for now. If the task may need them, say so.", server.name))
		setup.LeftOut = append(setup.LeftOut, messages.Omission{Kind: messages.OmittedTool, Name: server.name, Reason: "this MCP server was unavailable"})
	}
	setup.Instructions = strings.Join(notes, "\n")
	return setup, nil
}

func sessionID(ctx context.Context) string {
	if session := actors.InvocationOf(ctx).Session; session != nil {
		return session.ID()
	}
	return ""
}

// gather asks all servers at once, so that their waits overlap.
func (t *Toolset) gather(ctx context.Context) (tools []actors.Tool, absent []absence, _ error) {
	offers, failures := make([][]offer, len(t.clients)), make([]error, len(t.clients))
	var asking sync.WaitGroup
	for i, server := range t.clients {
		if server.server.unsupported != nil {
			continue
		}
		// Identify runs on the caller's goroutine, where a panic is contained.
		c, release, err := server.forSession(ctx)
		switch {
		case errors.Is(err, errNoIdentity):
		case errors.Is(err, errPoolFull):
			return nil, nil, messages.ErrUnavailable.Errorf("%v", server.blame(err))
		case err != nil:
			failures[i] = err
		default:
			asking.Go(func() {
				defer release()
				offers[i], failures[i] = c.current(ctx)
			})
		}
	}
	asking.Wait()
	for i, failure := range failures {
		if failure != nil {
			absent = append(absent, absence{t.clients[i], failure})
		}
	}
	return t.names.toolsOf(slices.Concat(offers...)), absent, ctx.Err()
}
