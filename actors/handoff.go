package actors

import "errors"

// Handoff describes a tool that passes the session to another agent. From its next step on, and
// in later turns, the session has that agent's prompt, tools, guards and limits. It keeps its whole history.
// A rewind to before the call, or a fork from there, has the earlier agent again.
//
// [Config.Prepare] is called again for the new agent. A system prompt that the session
// was given by a [messages.Configure] is dropped, since it replaced that of the old agent.
type Handoff struct {
	// Name and Description are the tool's.
	Name, Description string
	// Agent is the name of the agent that takes over.
	Agent string
}

// Tool returns the tool, to put in [Agent.Tools].
func (h Handoff) Tool() Tool {
	tool := Tool{Name: h.Name, Description: h.Description, Idempotent: true, handsOffTo: h.Agent}
	if h.Agent == "" {
		tool.err = errors.New("a hand-off needs an Agent")
	}
	return tool
}
