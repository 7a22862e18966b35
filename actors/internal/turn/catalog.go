package turn

import (
	"slices"
	"time"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/door"
	"github.com/quire/quire/fold"
	"github.com/quire/quire/messages"
)

// Catalog is what a node offers its sessions. It does not change once they use it.
type Catalog struct {
	// Agents has the default first.
	Agents []*Agent
	// MaxQueued bounds the inputs in a session's queue.
	MaxQueued int
	// MaxLogSize bounds a session's log, and MaxHistorySize what one import or fork adds to it, in bytes.
	MaxLogSize, MaxHistorySize int
	// CanWake says that the store has an index, by which a session that is not loaded is woken at its time.
	CanWake bool
	// Prepares says that the host sets each turn up, HasGuards that some agent guards what commands bring, and Bills that the host takes bills.
	Prepares, HasGuards, Bills bool
	// CheckDeclared says why an agent cannot have a session's own tools beside its own.
	CheckDeclared func(agent *Agent, tools []messages.ToolSpec) error
	// NextFiring returns the first time of a cron schedule that is after a given one.
	NextFiring func(cron, zone string, after time.Time) (time.Time, error)
}

// Agent is a configuration that sessions run under, with every default filled in. The host may prepare a copy for one turn.
type Agent struct {
	Name string
	// Code is the host's side of the agent, which the machine only hands back in its effects.
	Code    Code
	Prompts Prompts
	// Imposed is the model that the host has chosen for a turn, whatever the session's choice, or nil.
	Imposed *Model
	// LeftOut is what the host could not give the turn.
	LeftOut []messages.Omission
	// Models has the agent's own model first, and then its fallbacks.
	Models []*Model
	// Offered are the models that the node lets any agent's session switch to.
	Offered []*Model
	Tools   map[string]*Tool
	// HoldsBack says that tools are held back by default. If any is, SearchTool names the tool that finds them.
	HoldsBack  bool
	SearchTool string
	// HasPolicy says that the host decides which calls need approval. See [Machine.Question].
	HasPolicy bool
	// ApprovalTimeout is zero for none.
	ApprovalTimeout time.Duration
	Turn, Session   Budget
	// CompactAt and KeepRecent are shares of the window.
	CompactAt, KeepRecent  float64
	MaxParallel            int
	MaxDepth, MaxSubagents int
}

// Code marks the host's side of an agent.
type Code interface{ IsAgentCode() }

// Prompts encodes an agent's system prompt and tools.
type Prompts interface {
	// Check says why a model cannot take the tools.
	Check(model *Model) error
	// Prompt returns what precedes the history. The session's own system prompt, if it
	// has one, replaces the agent's, and the instructions of its System rows follow.
	Prompt(model *Model, system, instructions string) (Prompt, error)
	// Sources returns what the log must keep to make the model's requests again.
	Sources(model *Model) ledger.Sources
}

// Model is a model that sessions can use.
type Model struct {
	// Name is "provider/name".
	Name    string
	Encoder fold.Encoder
	Window  int
	// Address is the base URL without its secrets.
	Address string
	// Recipe is what the log keeps of its settings.
	Recipe ledger.Source
	// Priced says that the cost of a call is known.
	Priced bool
}

// Prompt is the encoded part of a request that comes before the history. Sessions share it.
type Prompt interface {
	System() door.System
	Tools() door.Tools
	// Digest is of the system text and the tool definitions.
	Digest() [8]byte
}

// Tool is what the machine knows of a tool.
type Tool struct {
	Idempotent bool
	// IsHeldBack says that it can be called only once it is revealed.
	IsHeldBack bool
	// IsDeferred says that the result comes from outside, and HasNoCode that nothing is run before that.
	IsDeferred, HasNoCode bool
	// IsUntrusted says that a result from outside or from a subagent is fenced.
	IsUntrusted bool
	// IsPinned says that a successful result outlasts compactions.
	IsPinned bool
	// Subagent is set if a call starts a child session.
	Subagent *Subagent
	// HandsOffTo is the agent that takes the session over once a call has succeeded, if any.
	HandsOffTo string
	// WaitTimeout bounds the wait for that result or that child. It is zero for no bound.
	WaitTimeout time.Duration
	// PollEvery is the longest pause between polls. It is zero for a tool that is not polled.
	PollEvery time.Duration
	// Check says what is wrong with a call's arguments.
	Check func(arguments string) error
}

// Subagent says how a tool starts its child.
type Subagent struct {
	// Agent is empty for the caller's own.
	Agent                 string
	Inherit, InBackground bool
}

// Agent returns the agent of a name, or for the empty name the default.
func (c *Catalog) Agent(name string) (*Agent, *messages.Error) {
	for _, agent := range c.Agents {
		if name == "" || agent.Name == name {
			return agent, nil
		}
	}
	var names []string
	for _, agent := range c.Agents {
		names = append(names, agent.Name)
	}
	return nil, messages.ErrInvalid.Errorf("this node has no agent %q; it has %q", name, names)
}

// Choose returns the agent and the model that a choice names, if they can work together.
func (c *Catalog) Choose(choice ledger.Choice) (*Agent, *Model, *messages.Error) {
	agent, refusal := c.Agent(choice.Agent)
	if refusal != nil {
		return nil, nil, refusal
	}
	model, refusal := agent.Model(choice.Model)
	if refusal != nil {
		return nil, nil, refusal
	}
	return agent, model, agent.CheckModel(model)
}

// Model returns the model of a name, or for the empty name the agent's first. It is
// never another agent's, whose key and address are not this agent's to use.
func (a *Agent) Model(name string) (*Model, *messages.Error) {
	for _, models := range [...][]*Model{a.Models, a.Offered} {
		for _, model := range models {
			if name == "" || model.Name == name {
				return model, nil
			}
		}
	}
	var names []string
	for _, model := range slices.Concat(a.Models, a.Offered) {
		names = append(names, model.Name)
	}
	return nil, messages.ErrInvalid.Errorf("agent %q has no model %q; it has %q", a.Name, name, names)
}

// CheckModel says why the agent cannot use a model.
func (a *Agent) CheckModel(model *Model) *messages.Error {
	if a.LimitsCost() && !model.Priced {
		return messages.ErrInvalid.Errorf("a budget on cost needs the Prices of model %s", model.Name)
	}
	if err := a.Prompts.Check(model); err != nil {
		return messages.ErrInvalid.Errorf("model %s cannot take the agent's tools: %s", model.Name, classify(err).Message)
	}
	return nil
}

// fallback returns the model to use once so many have failed, starting with the chosen one, or nil if none is left.
func (a *Agent) fallback(chosen *Model, failed int) *Model {
	if failed == 0 {
		return chosen
	}
	for _, model := range a.Models[1:] {
		if model == chosen {
			continue
		}
		failed--
		if failed == 0 {
			return model
		}
	}
	return nil
}
