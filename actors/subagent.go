package actors

import (
	"github.com/quire/quire/actors/internal/turn"
)

// Subagent describes a tool that gives a task to a child session, and returns its answer.
//
// The child is a session like any other, whose id is the ProcessID of the call's
// [messages.Tool] row. It is bounded by the budgets of its own agent and of every session
// above it, is cancelled with its parent, and goes on after a crash. If it has read
// untrusted text, its answer is treated as untrusted too.
type Subagent struct {
	// Name and Description are the tool's.
	Name, Description string
	// Agent names the agent that the child runs under. Empty means the
	// parent's agent, with the model and system prompt of the parent's session.
	Agent string
	// Inherit starts the child from its parent's context, instead of from the task alone.
	Inherit bool
	// Background makes the call return at once, so that the parent's turn can go on and end. The
	// child's answer later comes to the parent as input, exactly once. The command
	// id of that input is "report:" followed by the child's id.
	Background bool
}

type taskArguments struct {
	Task string `json:"task" jsonschema:"What the subagent is to do, and what it is to report"`
}

// Tool returns the tool, to put in [Agent.Tools].
func (s Subagent) Tool() Tool {
	tool := Tool{Name: s.Name, Description: s.Description}
	tool.subagent = &turn.Subagent{Agent: s.Agent, Inherit: s.Inherit, InBackground: s.Background}
	tool.Schema, tool.err = schemaOf[taskArguments]()
	return tool
}
