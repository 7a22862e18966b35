package actors

import (
	"cmp"
	"context"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/arena"
	"github.com/quire/quire/door"
	"github.com/quire/quire/fold"
	"github.com/quire/quire/messages"
)

// Survey says what fills a model's context. Tokens are estimates, scaled by what the provider last reported.
type Survey struct {
	// Window is the most tokens that the model takes.
	Window int `json:"window"`
	// Tokens is the sum of PromptTokens and the tokens of all Spans.
	Tokens int `json:"tokens"`
	// PromptTokens counts the system prompt and the tools.
	PromptTokens int    `json:"promptTokens"`
	Spans        []Span `json:"spans"`
}

// Span is one input, or one reply with its tool results, named by its first row.
type Span struct {
	Row
	Bytes  int `json:"bytes"`
	Tokens int `json:"tokens"`
}

// Survey measures the session's context, as it would be sent to the model of its latest step.
func (s *Session) Survey(ctx context.Context) (Survey, error) { return view(ctx, s, s.surveyOf) }

func (s *Session) surveyOf(log arena.View) (Survey, error) {
	state, err := ledger.Replay(log)
	if err != nil {
		return Survey{}, err
	}
	encoder, window, err := s.node.catalog.encoderFor(state)
	if err != nil {
		return Survey{}, err
	}
	transcript, err := fold.NewMemo(encoder).Project(log)
	if err != nil {
		return Survey{}, err
	}
	calibration, branch := state.Lessons.Calibration, fold.Read(log)
	prompt := calibration.Part(state.Settings.Used.PromptTokens)
	survey := Survey{Window: cmp.Or(state.Window(), window), Tokens: prompt, PromptTokens: prompt, Spans: make([]Span, transcript.Len())}
	for i := range survey.Spans {
		first, _ := transcript.Rows(i)
		segment, span := transcript.At(i), &survey.Spans[i]
		if span.Row, err = outline(log, branch, first); err != nil {
			return Survey{}, err
		}
		span.Bytes, span.Tokens = len(segment.Wire), calibration.Part(segment.Tokens)
		survey.Tokens += span.Tokens
	}
	return survey, nil
}

// encoderFor returns the encoder and window of a session's latest step, even if this node cannot call that model.
func (c *catalog) encoderFor(state *ledger.State) (fold.Encoder, int, error) {
	choice, origin := state.Choice, state.Settings.Used.Origin
	if origin.Provider != "" {
		choice = ledger.Choice{Agent: state.Settings.Agent, Model: origin.Provider + "/" + origin.Model}
	}
	if _, model, missing := c.Turn.Choose(choice); missing == nil {
		return model.Encoder, model.Window, nil
	}
	adapter, err := door.NewAdapter(door.Model{Provider: cmp.Or(door.Provider(origin.Provider), door.OpenAI), Name: cmp.Or(origin.Model, "unknown"), BaseURL: state.Settings.Used.BaseURL})
	if err != nil {
		return fold.Encoder{}, 0, messages.ErrInvalid.Errorf("%v", err)
	}
	defer adapter.Close()
	return adapter.Encoder(), adapter.Model().ContextWindow, nil
}
