package actors

import "errors"

// Handoff describes a tool that gives the session to another agent. The turn goes on from its next
// step under that agent's prompt, tools, guards and limits, with the whole history, and so do later turns.
// A rewind to before the call, or a fork from there, has the earlier agent again.
//
// [Config].Prepare is called for that agent, so a tenant's additions go along. A system prompt that the
// session was configured with does not: it stood for that of the agent which it leaves.
type Handoff struct {
	// Name and Description are the tool's.
	Name, Description string
	Agent             string
}

// Tool returns the tool.
func (h Handoff) Tool() Tool {
	tool := Tool{Name: h.Name, Description: h.Description, Idempotent: true, handsOffTo: h.Agent}
	if h.Agent == "" {
		tool.err = errors.New("a hand-off needs an Agent")
	}
	return tool
}
