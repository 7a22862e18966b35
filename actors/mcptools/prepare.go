package mcptools

import (
	"context"
	"encoding/json"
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

// Prepare is an [actors.Config].Prepare that gives each turn the tools that its session has now.
// Use it in place of [Toolset.Tools]. A hook of your own can call it, and add to its Setup.
//
// A server that has yet to list its tools is tried again. Until it answers, each turn is logged,
// the model is told, and the approval of a call that may be that server's is refused, and so is kept.
func (t *Toolset) Prepare(ctx context.Context) (actors.Setup, error) {
	tools, absent, err := t.gather(ctx)
	if err != nil || len(absent) == 0 {
		return actors.Setup{Tools: tools}, err
	}
	standIns, err := t.keepApprovals(ctx, tools, absent)
	if err != nil {
		return actors.Setup{}, err
	}
	var notes []string
	for _, server := range absent {
		server.log.Warn("a turn goes without the tools of an MCP server", "session", sessionID(ctx), "error", server.cause)
		notes = append(notes, fmt.Sprintf("The tool server %q is unavailable, so its tools are missing for now. If the task may need them, say so.", server.name))
	}
	return actors.Setup{Tools: append(tools, standIns...), Instructions: strings.Join(notes, "\n")}, nil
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

// keepApprovals sees to the calls that await approval, and whose tool may be that of an absent server.
// A turn keeps its Setup, and would answer such a call, once approved, that there is no such tool.
func (t *Toolset) keepApprovals(ctx context.Context, tools []actors.Tool, absent []absence) (standIns []actors.Tool, _ error) {
	session := actors.InvocationOf(ctx).Session
	if session == nil {
		return nil, nil
	}
	status, err := session.Status(ctx)
	if err != nil {
		return nil, err
	}
	for _, call := range status.Approvals {
		at := slices.IndexFunc(absent, func(server absence) bool { return server.mayHave(call.Name) })
		if at < 0 || t.names.reserved[call.Name] || indexOf(tools, call.Name) >= 0 || indexOf(standIns, call.Name) >= 0 {
			continue
		}
		switch server := absent[at]; {
		case status.State != actors.Running:
			// Only a command needs the turn. An error refuses that command, and the call goes on waiting.
			return nil, messages.ErrConflict.Errorf("the call of %q waits until its server is back: %v", call.Name, server.blame(server.cause))
		case server.server.Name != "" || t.names.knowsHostsTools:
			// An error would now fail the turn. The name is surely not one of the host's, so it can be taken.
			standIns = append(standIns, t.standIn(call.Name, server.client))
		}
	}
	return standIns, nil
}

// mayHave reports whether a tool of this server could have a name.
func (c *client) mayHave(name string) bool {
	prefix := legal(c.server.Name, "")
	return c.server.Name == "" || strings.HasPrefix(name, prefix[:min(len(prefix), maxName-hashLength)])
}

// standIn looks for its tool only once it is called.
func (t *Toolset) standIn(name string, server *client) actors.Tool {
	run := func(ctx context.Context, arguments json.RawMessage, out *actors.Output) error {
		tools, _, _ := t.gather(ctx)
		at := indexOf(tools, name)
		if at < 0 {
			return server.explain(unsentError{errors.New("the tool is unavailable")})
		}
		return tools[at].Run(ctx, arguments, out)
	}
	return actors.Tool{Name: name, Description: "Its server is unavailable for now.", Run: run, Timeout: server.callTimeout, Untrusted: true}
}

func indexOf(tools []actors.Tool, name string) int {
	return slices.IndexFunc(tools, func(tool actors.Tool) bool { return tool.Name == name })
}
