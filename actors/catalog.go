package actors

import (
	"cmp"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/quire/quire/actors/internal/turn"
	"github.com/quire/quire/door"
	"github.com/quire/quire/messages"
)

// catalog is a node's agents and models, checked and ready for sessions to share.
type catalog struct {
	*turn.Catalog
	config   Config
	agents   map[string]*toolbox
	adapters []*door.Adapter
	slots    map[endpoint]chan struct{}
}

type endpoint struct {
	provider door.Provider
	url      string
}

// toolbox is the side of an agent that runs tools.
type toolbox struct {
	Agent
	tools map[string]Tool
}

func newCatalog(config Config) (*catalog, error) {
	c := &catalog{
		Catalog: &turn.Catalog{Models: map[string]*turn.Model{}, MaxQueued: config.Limits.QueuedInputs, MaxLogSize: config.Limits.LogBytes},
		config:  config, agents: map[string]*toolbox{}, slots: map[endpoint]chan struct{}{},
	}
	for _, model := range config.Models {
		if _, err := c.addModel(model); err != nil {
			return nil, fmt.Errorf("actors: %w", err)
		}
	}
	for _, agent := range config.Agents {
		agent.Name = cmp.Or(agent.Name, "default")
		if err := c.addAgent(agent); err != nil {
			return nil, fmt.Errorf("actors: agent %q: %w", agent.Name, err)
		}
	}
	for name, box := range c.agents {
		for _, tool := range box.tools {
			if tool.role == turn.Subagent && tool.subagent.Agent != "" && c.agents[tool.subagent.Agent] == nil {
				return nil, fmt.Errorf("actors: agent %q: tool %q: there is no agent %q", name, tool.Name, tool.subagent.Agent)
			}
		}
	}
	return c, nil
}

func (c *catalog) addModel(config door.Model) (*turn.Model, error) {
	adapter, err := door.NewAdapter(config)
	if err != nil {
		return nil, err
	}
	c.adapters = append(c.adapters, adapter)
	config = adapter.Model()
	at := endpoint{config.Provider, config.BaseURL}
	if c.slots[at] == nil {
		c.slots[at] = make(chan struct{}, c.config.Limits.CallsPerProvider)
	}
	model := &turn.Model{Adapter: adapter, Slots: c.slots[at]}
	if name := string(config.Provider) + "/" + config.Name; c.Models[name] == nil {
		c.Models[name] = model
	}
	return model, nil
}

func (c *catalog) addAgent(a Agent) error {
	if c.agents[a.Name] != nil {
		return errors.New("two agents have this name")
	}
	for _, b := range []Budget{a.TurnBudget, a.SessionBudget} {
		if b.Steps < 0 || b.Tokens < 0 || b.Cost < 0 || b.Time < 0 {
			return errors.New("a budget is negative")
		}
	}
	if a.CompactAt < 0 || a.KeepRecent < 0 || min(a.MaxToolOutput, a.MaxParallelTools, a.MaxDepth, a.MaxSubagents) < 0 {
		return errors.New("a limit is negative")
	}
	a.TurnBudget.Steps = cmp.Or(a.TurnBudget.Steps, 50)
	box := &toolbox{Agent: a, tools: map[string]Tool{}}
	agent := &turn.Agent{
		Name: a.Name, System: a.System, Tools: map[string]*turn.Tool{}, NeedsApproval: c.policy(a),
		Turn: turn.Budget(a.TurnBudget), Session: turn.Budget(a.SessionBudget),
		CompactAt: cmp.Or(a.CompactAt, 0.7), Keep: cmp.Or(a.KeepRecent, 0.2), MaxParallel: cmp.Or(a.MaxParallelTools, 16),
		MaxDepth: cmp.Or(a.MaxDepth, 3), MaxDescendants: cmp.Or(a.MaxSubagents, 32),
	}
	for _, tool := range a.Tools {
		tool, check, err := tool.prepare()
		if err == nil && agent.Tools[tool.Name] != nil {
			err = errors.New("two tools have this name")
		}
		if err != nil {
			return fmt.Errorf("tool %q: %w", tool.Name, err)
		}
		box.tools[tool.Name] = tool
		agent.Tools[tool.Name] = &turn.Tool{Role: tool.role, Idempotent: tool.Idempotent, Check: check}
		agent.Specs = append(agent.Specs, door.Tool{Name: tool.Name, Description: tool.Description, Schema: tool.Schema})
	}
	// However the host came by its tools, the prompt's bytes stay the same.
	slices.SortFunc(agent.Specs, func(a, b door.Tool) int { return cmp.Compare(a.Name, b.Name) })
	for _, config := range append([]door.Model{a.Model}, a.Fallbacks...) {
		model, err := c.addModel(config)
		if err != nil {
			return err
		}
		if a.TurnBudget.Cost+a.SessionBudget.Cost > 0 && config.Prices == (door.Prices{}) {
			return fmt.Errorf("a budget on cost needs the Prices of model %s", config)
		}
		if _, err := model.Tools(agent.Specs); err != nil {
			return err
		}
		agent.Models = append(agent.Models, model)
	}
	c.agents[a.Name] = box
	c.Agents = append(c.Agents, agent)
	return nil
}

// policy makes the host's approval policy safe to call from a session's actor.
func (c *catalog) policy(a Agent) func(messages.ToolCall) bool {
	return func(call messages.ToolCall) (needed bool) {
		defer func() {
			if recover() != nil {
				c.config.Logger.Error("the approval policy panicked, so the call needs approval", "agent", a.Name, "tool", call.Name, "stack", string(debug.Stack()))
				needed = true
			}
		}()
		return a.NeedsApproval != nil && a.NeedsApproval(call)
	}
}

// agentName resolves the empty name of a session that has chosen no agent.
func (c *catalog) agentName(name string) string {
	if name == "" && len(c.Agents) > 0 {
		return c.Agents[0].Name
	}
	return name
}

func (c *catalog) close() {
	for _, adapter := range c.adapters {
		adapter.Close()
	}
}
