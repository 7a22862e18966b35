package actors

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"github.com/quire/quire/actors/internal/host"
	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/actors/internal/prompt"
	"github.com/quire/quire/actors/internal/turn"
	"github.com/quire/quire/door"
	"github.com/quire/quire/persistence"
)

// catalog is a node's agents and models, checked and in the form that its sessions share.
type catalog struct {
	host.Catalog
	models prompt.Models
	logger *slog.Logger
	// offered are those of [Config.Models].
	offered    []*turn.Model
	validators validators
}

func newCatalog(config Config, logger *slog.Logger) (*catalog, error) {
	const roomForOtherEntries = 16 << 20
	c := &catalog{logger: logger, models: prompt.Models{CallsPerProvider: config.Limits.CallsPerProvider}}
	c.Models = map[*turn.Model]*prompt.Model{}
	c.Turn = turn.Catalog{
		MaxQueued: config.Limits.QueuedInputs, MaxLogSize: config.Limits.LogBytes,
		MaxHistorySize: persistence.MaxBatchSize - roomForOtherEntries,
		CanWake:        persistence.IndexOf(config.Store) != nil, NextFiring: host.NextFiring,
	}
	c.addHooks(config)
	for _, model := range config.Models {
		offered, err := c.addModel(model)
		if err != nil {
			return nil, err
		}
		c.offered = append(c.offered, offered)
	}
	for _, agent := range config.Agents {
		agent.Name = cmp.Or(agent.Name, "default")
		if err := c.addAgent(agent); err != nil {
			return nil, fmt.Errorf("agent %q: %w", agent.Name, err)
		}
	}
	for _, agent := range c.Turn.Agents {
		if err := c.checkReach(agent); err != nil {
			return nil, fmt.Errorf("agent %q: %w", agent.Name, err)
		}
	}
	c.models.ShareRateLimits()
	return c, nil
}

func (c *catalog) addAgent(config Agent) error {
	if _, missing := c.Turn.Agent(config.Name); missing == nil {
		return errors.New("two agents have this name")
	}
	if err := config.check(); err != nil {
		return err
	}
	if config.ApprovalTimeout > 0 && !c.Turn.CanWake {
		return errCannotWake()
	}
	agent := config.rules()
	tools, err := c.toolSet(agent, nil, config.Tools)
	if err != nil {
		return err
	}
	prompts := &agentPrompts{models: c.Models, system: config.System, systemSource: ledger.NewSource([]byte(config.System)), tools: tools}
	prompts.systemSource.Deflated = prompt.Deflater(prompts.systemSource.Content)
	agent.Prompts, agent.Offered = prompts, c.offered
	// Its own models are checked now. An offered one is checked when a session asks for it.
	for _, own := range append([]door.Model{config.Model}, config.Fallbacks...) {
		model, err := c.addModel(own)
		if err != nil {
			return err
		}
		if refusal := agent.CheckModel(model); refusal != nil {
			return refusal
		}
		encoded, _ := tools.For(c.Models[model]) // they have just been checked
		for _, tool := range encoded.LeftOut() {
			c.logger.Warn("a tool is left out of a model's requests", "agent", agent.Name, "model", model.Name, "tool", tool.Name, "reason", tool.Reason)
		}
		agent.Models = append(agent.Models, model)
	}
	c.Turn.Agents = append(c.Turn.Agents, agent)
	c.Turn.HasGuards = c.Turn.HasGuards || config.GuardInput != nil || config.GuardResult != nil || config.GuardReply != nil
	return nil
}

func errCannotWake() error { return host.ErrNoIndex("a reminder, or a timeout on a wait,") }

// addTools gives tools to an agent that no session uses yet, and returns what a model is told of them.
func (c *catalog) addTools(agent *turn.Agent, tools []Tool) (definitions []door.Tool, err error) {
	code := host.CodeOf(agent)
	for _, tool := range tools {
		if agent.Tools[tool.Name] != nil {
			return nil, fmt.Errorf("tool %q: two tools have this name", tool.Name)
		}
		if (tool.WaitTimeout > 0 || tool.setsTimers || tool.Poll != nil) && !c.Turn.CanWake {
			return nil, errCannotWake()
		}
		tool.HeldBack = tool.HeldBack || (agent.HoldsBack && !tool.AlwaysOffered)
		rules, err := tool.rules(code.AroundTool != nil, &c.validators)
		if err != nil {
			return nil, fmt.Errorf("tool %q: %w", tool.Name, err)
		}
		agent.Tools[tool.Name], code.Tools[tool.Name] = rules, tool.code()
		definitions = append(definitions, tool.definition())
	}
	return definitions, nil
}

func (c *catalog) addModel(config door.Model) (*turn.Model, error) {
	shared, err := c.models.Add(config)
	if err != nil {
		return nil, err
	}
	config = shared.Adapter.Model()
	model := &turn.Model{
		Name: config.String(), Encoder: shared.Adapter.Encoder(), Window: config.ContextWindow,
		Address: shared.Address, Priced: config.Prices != door.Prices{}, Recipe: ledger.NewSource(shared.Adapter.Recipe()),
	}
	c.Models[model] = shared
	return model, nil
}

// agentPrompts is an agent's [turn.Prompts].
type agentPrompts struct {
	models map[*turn.Model]*prompt.Model
	// added is what the host has added to the system prompt, for one turn.
	system, added             string
	tools                     *prompt.ToolSet
	systemSource, setupSource ledger.Source
}

// Check implements [turn.Prompts].
func (p *agentPrompts) Check(model *turn.Model) error {
	_, err := p.tools.For(p.models[model])
	return err
}

// Prompt implements [turn.Prompts].
func (p *agentPrompts) Prompt(model *turn.Model, system, instructions string) (turn.Prompt, error) {
	return p.models[model].Prompt(prompt.Text{Base: cmp.Or(system, p.system), Added: p.added, Rows: instructions}, p.tools)
}

// Sources implements [turn.Prompts].
func (p *agentPrompts) Sources(model *turn.Model) ledger.Sources {
	sources := ledger.Sources{ledger.SystemSource: p.systemSource, ledger.SetupSource: p.setupSource, ledger.ModelSource: model.Recipe}
	sources[ledger.ToolsSource] = ledger.Source(p.tools.Definitions(p.models[model]))
	return sources
}

// checkReach checks the agents that an agent's tools name.
func (c *catalog) checkReach(agent *turn.Agent) error {
	for name, tool := range agent.Tools {
		if _, missing := c.Turn.Agent(tool.HandsOffTo); missing != nil {
			return fmt.Errorf("tool %q: there is no agent %q", name, tool.HandsOffTo)
		}
	}
	return c.checkSubagents(agent, agent, map[*turn.Agent]bool{})
}

// checkSubagents walks the agents that can run below a root, which must exist, and have prices if the root pays by cost.
func (c *catalog) checkSubagents(root, agent *turn.Agent, visited map[*turn.Agent]bool) error {
	visited[agent] = true
	for _, name := range slices.Sorted(maps.Keys(agent.Tools)) {
		subagent := agent.Tools[name].Subagent
		if subagent == nil || subagent.Agent == "" {
			continue
		}
		child, missing := c.Turn.Agent(subagent.Agent)
		if missing != nil {
			return fmt.Errorf("tool %q: there is no agent %q", name, subagent.Agent)
		}
		if visited[child] {
			continue
		}
		unpriced := slices.IndexFunc(child.Models, func(model *turn.Model) bool { return !model.Priced })
		if root.LimitsCost() && unpriced >= 0 {
			return fmt.Errorf("a budget on cost needs the Prices of model %s, which its subagent %q uses", child.Models[unpriced].Name, child.Name)
		}
		if err := c.checkSubagents(root, child, visited); err != nil {
			return err
		}
	}
	return nil
}
