package actors

import (
	"context"
	"maps"

	"github.com/quire/quire/actors/internal/host"
	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/actors/internal/turn"
	"github.com/quire/quire/messages"
)

// addHooks puts the node's hooks in the form that the actors call.
func (c *catalog) addHooks(config Config) {
	c.Turn.Prepares, c.Turn.Bills = config.Prepare != nil, config.Bill != nil
	c.Prepare = func(ctx context.Context, plain *turn.Agent) (*turn.Agent, error) {
		setup, err := config.Prepare(ctx)
		if err != nil {
			return nil, err
		}
		agent, err := c.apply(setup, plain)
		if err != nil {
			return nil, messages.ErrInvalid.Errorf("the turn's setup cannot be used: %v", err)
		}
		return agent, nil
	}
	c.Bill = func(ctx context.Context, root string, bill ledger.Bill) error {
		return config.Bill(ctx, Charge{
			ID: bill.ID, Session: host.InvocationOf(ctx).Session, Root: root, Labels: maps.Clone(bill.Labels),
			Agent: bill.Agent, Model: bill.Model, Usage: bill.Usage, Time: bill.Time,
		})
	}
}

// apply returns an agent with a setup. It shares with the plain one all that the setup leaves alone.
func (c *catalog) apply(setup Setup, plain *turn.Agent) (*turn.Agent, error) {
	if setup.Instructions == "" && len(setup.Tools) == 0 && setup.Model == "" && setup.Key == "" {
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
	code.Key, code.KeyedModel, prompts.added = setup.Key, model, setup.Instructions
	if setup.Model != "" {
		agent.Imposed = model
	}
	if len(setup.Tools) == 0 {
		return &agent, nil
	}
	agent.Tools, code.Tools = maps.Clone(agent.Tools), maps.Clone(code.Tools)
	definitions, err := c.addTools(&agent, setup.Tools)
	if err != nil {
		return nil, err
	}
	prompts.tools = prompts.tools.With(definitions)
	return &agent, c.checkReach(&agent)
}
