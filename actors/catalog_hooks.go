package actors

import (
	"context"
	"maps"
	"slices"

	"github.com/quire/quire/actors/internal/host"
	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/actors/internal/turn"
	"github.com/quire/quire/door"
	"github.com/quire/quire/messages"
)

// addHooks puts the node's hooks in the form that the actors call.
func (c *catalog) addHooks(config Config) {
	c.Turn.Prepares, c.Turn.Bills = config.Prepare != nil, config.Bill != nil
	c.Prepare = func(ctx context.Context, plain *turn.Agent, declared []messages.ToolSpec) (_ *turn.Agent, err error) {
		var setup Setup
		if config.Prepare != nil {
			if setup, err = config.Prepare(ctx); err != nil {
				return nil, err
			}
		}
		setup.Tools = withDeclared(setup.Tools, declared)
		agent, err := c.apply(setup, plain)
		if err != nil {
			return nil, messages.ErrInvalid.Errorf("the turn's setup cannot be used: %v", err)
		}
		return agent, nil
	}
	c.Turn.CheckDeclared = func(plain *turn.Agent, declared []messages.ToolSpec) error {
		agent, err := c.apply(Setup{Tools: withDeclared(nil, declared)}, plain)
		if err != nil {
			return err
		}
		return agent.Prompts.Check(agent.Models[0])
	}
	c.Bill = func(ctx context.Context, root string, bill ledger.Bill) error {
		return config.Bill(ctx, Charge{
			ID: bill.ID, Session: host.InvocationOf(ctx).Session, Root: root, Labels: maps.Clone(bill.Labels),
			Agent: bill.Agent, Model: bill.Model, Usage: bill.Usage, Time: bill.Time,
		})
	}
}

// source returns what the log keeps of a setup.
func (s Setup) source() ledger.Source {
	if s.Instructions == "" && s.Model == "" && len(s.Tools) == 0 {
		return ledger.Source{}
	}
	added := ledger.Additions{Instructions: s.Instructions, Model: s.Model}
	for _, tool := range s.Tools {
		added.Tools = append(added.Tools, tool.Name)
	}
	slices.Sort(added.Tools)
	encoded, _ := messages.AppendCBOR(nil, added) // its size has been checked
	return ledger.NewSource(encoded)
}

// withDeclared adds a session's own tools to a list, which may be the host's and so is not written to.
func withDeclared(tools []Tool, declared []messages.ToolSpec) []Tool {
	tools = slices.Clip(tools)
	for _, spec := range declared {
		tool := Tool{Name: spec.Name, Description: spec.Description, Deferred: true}
		if len(spec.Schema) > 0 {
			// A validator would run a stranger's patterns and references in the session's actor. Whoever runs the tool can check its arguments.
			tool.Schema, tool.SkipValidation = spec.Schema, true
		}
		tools = append(tools, tool)
	}
	return tools
}

// apply returns an agent with a setup. It shares with the plain one all that the setup leaves alone.
func (c *catalog) apply(setup Setup, plain *turn.Agent) (*turn.Agent, error) {
	if setup.Instructions == "" && setup.Model == "" && len(setup.Tools)+len(setup.Keys)+len(setup.LeftOut) == 0 {
		return plain, nil
	}
	if len(setup.Instructions) > messages.MaxTextSize {
		return nil, messages.ErrTooLarge.Errorf("the instructions are over the limit of %d bytes", messages.MaxTextSize)
	}
	model, missing := plain.Model(setup.Model)
	if missing != nil {
		return nil, missing
	}
	agent, code, prompts := *plain, *host.CodeOf(plain), *plain.Prompts.(*agentPrompts)
	agent.Code, agent.Prompts = &code, &prompts
	code.Key, code.KeyedModel = setup.Keys[door.Provider(model.Encoder.Profile.Origin.Provider)], model
	prompts.added, agent.LeftOut = setup.Instructions, setup.LeftOut
	prompts.setupSource = setup.source()
	if setup.Model != "" {
		agent.Imposed = model
	}
	if len(setup.Tools) == 0 {
		return &agent, nil
	}
	agent.Tools, code.Tools = maps.Clone(agent.Tools), maps.Clone(code.Tools)
	tools, err := c.toolSet(&agent, prompts.tools.List(), setup.Tools)
	if err != nil {
		return nil, err
	}
	prompts.tools = tools
	return &agent, c.checkReach(&agent)
}
