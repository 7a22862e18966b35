package actors

import (
	"context"
	"fmt"
	"slices"

	"github.com/quire/quire/actors/internal/host"
	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/actors/internal/past"
	"github.com/quire/quire/actors/internal/turn"
	"github.com/quire/quire/arena"
	"github.com/quire/quire/door"
	"github.com/quire/quire/messages"
)

// ReplayOptions changes what a session is replayed against. The zero value changes nothing.
type ReplayOptions struct {
	// Prepare has [Config.Prepare] called for each turn. Otherwise the replay uses what that hook returned at the time.
	Prepare bool
	// Agent, Model and System, if they are set, replace the session's own, as in a
	// [messages.Configure]. Agent and System hold until a hand-off.
	Agent, Model, System *string
	// KeepModels does not count a change of model or of window as a difference. For a step
	// that another model made, only the system prompt and the tools are then compared.
	KeepModels bool
}

// Replay is the result of [Session.Replay].
type Replay struct {
	Session string `json:"session"`
	// Steps is the number of steps in the session.
	Steps int `json:"steps"`
	// Skipped counts the steps that were stored in format 1, which kept too little to compare.
	Skipped int `json:"skipped,omitempty"`
	// Difference is the first step that differs, or nil if every request would be the same.
	Difference *Difference `json:"difference,omitempty"`
	// CacheLoss says why the session's next request would miss its provider's prompt cache, if it would.
	CacheLoss string `json:"cacheLoss,omitempty"`
}

// Difference is a step whose request would not be the same.
type Difference struct {
	// Step counts from 1.
	Step int `json:"step"`
	// Row is the id of the step's reply.
	Row string `json:"row"`
	// Text describes what differs.
	Text string `json:"text"`
}

// String returns the difference on one line.
func (d Difference) String() string {
	return fmt.Sprintf("step %d (row %s): %s", d.Step, d.Row, d.Text)
}

// Replay checks whether the node's agents would send the same requests that the session was
// sent. It makes each request again from the stored replies and results, and compares the two.
// It calls no model and no tool, and writes nothing, so the node may be read-only.
func (s *Session) Replay(ctx context.Context, options ReplayOptions) (Replay, error) {
	c := s.node.catalog
	today := past.Today{
		Catalog: &c.Turn, Agent: options.Agent, Model: options.Model, System: options.System, KeepsModels: options.KeepModels,
		Adapter: func(model *turn.Model) *door.Adapter { return c.Models[model].Adapter },
		Prepare: func(plain *turn.Agent, stored past.Turn) (*turn.Agent, error) {
			if !options.Prepare {
				return c.applyStored(plain, stored)
			}
			invocation := host.Invocation{Session: s.id, Subject: stored.Subject}
			return c.Prepare(host.WithInvocation(context.WithValue(ctx, nodeKey{}, s.node), invocation), plain, stored.Declared)
		},
	}
	return view(ctx, s, func(log arena.View) (Replay, error) {
		outcome, err := s.past(ctx, log).Replay(ctx, today)
		replay := Replay{Session: s.id, Steps: outcome.Steps, Skipped: outcome.Skipped, CacheLoss: outcome.CacheLoss}
		if outcome.Difference != "" {
			replay.Difference = &Difference{Step: outcome.Number, Row: outcome.Row, Text: outcome.Difference}
		}
		return replay, err
	})
}

// applyStored gives an agent the setup that the log has, with tools that are never run.
func (c *catalog) applyStored(plain *turn.Agent, stored past.Turn) (*turn.Agent, error) {
	setup := Setup{Instructions: stored.Added.Instructions, Model: stored.Added.Model}
	for _, tool := range stored.Tools {
		if slices.Contains(stored.Added.Tools, tool.Name) {
			isSubtask := tool.Name == ledger.OpenSubtask || tool.Name == ledger.CloseSubtask
			setup.Tools = append(setup.Tools, Tool{
				Name: tool.Name, Description: tool.Description, Schema: tool.Schema, HeldBack: tool.HeldBack,
				SkipValidation: true, Deferred: !isSubtask, isSubtask: isSubtask, AlwaysOffered: !tool.HeldBack,
			})
		}
	}
	agent, err := c.apply(setup, plain)
	if err != nil {
		return nil, messages.ErrInvalid.Errorf("the turn's stored setup cannot be used: %v", err)
	}
	return agent, nil
}
