package past

import (
	"cmp"
	"context"
	"errors"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/actors/internal/turn"
	"github.com/quire/quire/door"
	"github.com/quire/quire/messages"
)

// Today is the node that a session is replayed against.
type Today struct {
	Catalog *turn.Catalog
	Adapter func(*turn.Model) *door.Adapter
	// Choose returns the choice that takes the place of a stored one.
	Choose func(stored ledger.Choice) ledger.Choice
	// Prepare returns an agent as it is to be used for a turn.
	Prepare func(plain *turn.Agent, turn Turn) (*turn.Agent, error)
}

// Turn is what the log has of how a turn was set up.
type Turn struct {
	Subject  ledger.Subject
	Declared []messages.ToolSpec
	Added    ledger.Additions
	// Tools has the definitions of all that it was offered.
	Tools []door.Tool
}

// Outcome is what a replay has found.
type Outcome struct {
	// Steps counts all, and Skipped those of format 1.
	Steps, Skipped int
	// Number, from 1, and Row are of the first step that differs, and Difference says how.
	Number          int
	Row, Difference string
	// CacheLoss says how the latest request would differ, if it would.
	CacheLoss string
}

// replay is one in progress.
type replay struct {
	*Reader
	today Today
	// prepared is the agent of the step before, which holds for as long as its key does.
	prepared    *turn.Agent
	preparedFor preparedKey
}

type preparedKey struct {
	plain        *turn.Agent
	turn         uint32
	setup, tools uint64
}

// Replay makes each request again under today's agents, and compares it with what was sent.
func (r *Reader) Replay(ctx context.Context, today Today) (Outcome, error) {
	steps, err := ledger.Steps(r.log)
	if err != nil {
		return Outcome{}, err
	}
	p, outcome := replay{Reader: r, today: today}, Outcome{Steps: len(steps)}
	for i, step := range steps {
		isLast := i == len(steps)-1
		if step.Digest == 0 {
			outcome.Skipped++
		}
		if !isLast && (step.Digest == 0 || outcome.Difference != "") {
			continue
		}
		request, instead, err := p.compare(step)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return Outcome{}, err
		}
		if differs := cmp.Or(request, instead); outcome.Difference == "" && differs != "" {
			outcome.Number, outcome.Row, outcome.Difference = i+1, step.ID, differs
		}
		if isLast {
			outcome.CacheLoss = request
		}
	}
	return outcome, nil
}

// compare says how a step's request would differ, and what would be done instead of sending it. Both may be empty.
func (p *replay) compare(step ledger.Step) (differs, instead string, err error) {
	at, err := p.seek(step)
	if err != nil {
		return "", "", err
	}
	choice := p.today.Choose(at.state.Settings.Choice)
	agent, request, err := p.request(at, choice)
	var sealed *door.Sealed
	if err == nil {
		sealed, err = p.seal(at, p.today.Adapter(request.Model), request.Call)
	}
	if refusal, ok := errors.AsType[*messages.Error](err); ok && (refusal.Kind == messages.ErrInvalid || refusal.Kind == messages.ErrInvalidRequest) {
		return "it could not be made: " + refusal.Message, "", nil
	}
	if err != nil || sealed.Stamp().Digest == step.Digest {
		return "", request.Instead, err
	}
	profile := request.Model.Encoder.Profile
	differs, err = difference(at.shape, shape{origin: profile.Origin, format: profile.Format, ownSystem: choice.System, sources: agent.Prompts.Sources(request.Model)})
	return cmp.Or(differs, "its bytes differ, though its prompt, tools and settings do not: a file is gone, a hidden setting has changed, or this release writes it otherwise"), request.Instead, err
}

func (p *replay) request(at moment, choice ledger.Choice) (*turn.Agent, turn.Request, error) {
	plain, missing := p.today.Catalog.Agent(choice.Agent)
	if missing != nil {
		return nil, turn.Request{}, missing
	}
	key := preparedKey{plain, uint32(at.state.Turn.Answers[0]), p.sources[ledger.SetupSource].Digest, p.sources[ledger.ToolsSource].Digest}
	if key != p.preparedFor {
		stored, err := p.turnAt(at, plain.Name)
		if err != nil {
			return nil, turn.Request{}, err
		}
		if p.prepared, err = p.today.Prepare(plain, stored); err != nil {
			p.preparedFor = preparedKey{}
			return nil, turn.Request{}, err
		}
		p.preparedFor = key
	}
	request, err := p.past.Request(p.today.Catalog, choice, p.prepared)
	return p.prepared, request, err
}

func (p *replay) turnAt(at moment, agent string) (stored Turn, err error) {
	state := at.state
	stored.Subject = ledger.Subject{Agent: agent, Labels: state.Description.Labels, Value: ledger.ValueOf(p.log, state.Turn.FirstValue)}
	if stored.Declared, err = ledger.DeclaredAt(p.log, state.Turn.Declared); err != nil {
		return stored, err
	}
	if stored.Added, err = decode[ledger.Additions](p.sources[ledger.SetupSource]); err != nil || len(stored.Added.Tools) == 0 {
		return stored, err
	}
	stored.Tools, err = decode[[]door.Tool](p.sources[ledger.ToolsSource])
	return stored, err
}
