package past

import (
	"cmp"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/actors/internal/prompt"
	"github.com/quire/quire/actors/internal/turn"
	"github.com/quire/quire/door"
)

// storedAgent is an agent that is made of sources, as far as its requests go.
type storedAgent struct {
	digests [len(ledger.Sources{})]uint64
	agent   *turn.Agent
	model   *prompt.Model
	text    prompt.Text
	tools   *prompt.ToolSet
}

func newStoredAgent(sources ledger.Sources) (*storedAgent, error) {
	config, noModel := door.ModelOf(sources[ledger.ModelSource].Content)
	tools, noTools := decode[[]door.Tool](sources[ledger.ToolsSource])
	text, noText := shape{sources: sources}.text()
	if err := cmp.Or(noModel, noTools, noText); err != nil {
		return nil, err
	}
	model, err := new(prompt.Models).Add(config)
	if err != nil {
		return nil, cannotBeHad("this release does not take its model: %v", err)
	}
	s := &storedAgent{digests: sources.Digests(), model: model, text: text, tools: prompt.NewToolSet(tools)}
	s.agent = &turn.Agent{Name: "stored", Prompts: s, Tools: map[string]*turn.Tool{}, Models: []*turn.Model{
		{Name: config.String(), Encoder: model.Adapter.Encoder(), Window: config.ContextWindow, Priced: true},
	}}
	for _, tool := range tools {
		s.agent.Tools[tool.Name] = &turn.Tool{IsHeldBack: tool.HeldBack}
		if tool.HeldBack {
			s.agent.SearchTool = "any" // a request depends only on there being one
		}
	}
	return s, nil
}

// Check implements [turn.Prompts].
func (*storedAgent) Check(*turn.Model) error { return nil }

// Sources implements [turn.Prompts].
func (*storedAgent) Sources(*turn.Model) ledger.Sources { return ledger.Sources{} }

// Prompt implements [turn.Prompts].
func (s *storedAgent) Prompt(_ *turn.Model, system, instructions string) (turn.Prompt, error) {
	return s.model.Prompt(prompt.Text{Base: cmp.Or(system, s.text.Base), Added: s.text.Added, Rows: instructions}, s.tools)
}
