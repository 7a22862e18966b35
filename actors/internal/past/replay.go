package past

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/actors/internal/turn"
	"github.com/quire/quire/arena"
	"github.com/quire/quire/door"
	"github.com/quire/quire/messages"
)

// Today is the node that a session is replayed against.
type Today struct {
	Catalog *turn.Catalog
	Adapter func(*turn.Model) *door.Adapter
	// Agent, Model and System, if they are set, take the place of the session's own.
	Agent, Model, System *string
	// KeepsModels says that a step keeps its model and window, where today's are others.
	KeepsModels bool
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
	today    Today
	handoffs ledger.Handoffs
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
	handoffs, err := ledger.HandoffsIn(r.log)
	if err != nil {
		return Outcome{}, err
	}
	p, outcome := replay{Reader: r, today: today, handoffs: handoffs}, Outcome{Steps: len(steps)}
	for i, step := range steps {
		isLast := i == len(steps)-1
		if step.Digest == 0 {
			outcome.Skipped++
		}
		if !isLast && (step.Digest == 0 || outcome.Difference != "") {
			continue
		}
		request, otherwise, err := p.compare(step)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return Outcome{}, err
		}
		if differs := cmp.Or(request, otherwise); outcome.Difference == "" && differs != "" {
			outcome.Number, outcome.Row, outcome.Difference = i+1, step.ID, differs
		}
		if isLast {
			outcome.CacheLoss = request
		}
	}
	return outcome, nil
}

// compare says how a step's request would differ, and what else would be done otherwise on the way to it. Both may be empty.
func (p *replay) compare(step ledger.Step) (differs, otherwise string, err error) {
	// A refusal here is met again below.
	if otherwise, err = p.compareCompaction(step.Compaction); err != nil && refusalIn(err) == nil {
		return "", "", err
	}
	at, err := p.seek(step)
	if err != nil {
		return "", "", err
	}
	request, err := p.request(at)
	if err == nil {
		differs, err = p.compareRequest(at, request)
	}
	switch refusal := refusalIn(err); {
	case refusal != nil:
		return "it could not be made: " + refusal.Message, "", nil
	case err != nil || otherwise != "":
		return differs, otherwise, err
	case request.Stop != nil:
		return differs, "the turn would stop here: " + request.Stop.Message, nil
	case request.Compaction != nil && !p.keepsModel(at, request):
		return differs, "the history would be compacted first", nil
	}
	return differs, "", nil
}

// refusalIn returns an error that says that today's agents cannot make a request, and nil for any other.
func refusalIn(err error) *messages.Error {
	if refusal, ok := errors.AsType[*messages.Error](err); ok && (refusal.Kind == messages.ErrInvalid || refusal.Kind == messages.ErrInvalidRequest) {
		return refusal
	}
	return nil
}

func (p *replay) keepsModel(at moment, request turn.Request) bool {
	used := at.state.Settings.Used
	return p.today.KeepsModels && (used.Origin != request.Model.Encoder.Profile.Origin || used.Window != request.Model.Window)
}

func (p *replay) compareRequest(at moment, request turn.Request) (string, error) {
	profile := request.Model.Encoder.Profile
	now := shape{origin: profile.Origin, format: profile.Format, ownSystem: p.choice(at).System, sources: p.prepared.Prompts.Sources(request.Model)}
	if p.today.KeepsModels && now.origin != at.shape.origin {
		now.origin, now.format, now.sources[ledger.ModelSource] = at.shape.origin, at.shape.format, at.shape.sources[ledger.ModelSource]
		return difference(at.shape, now)
	}
	sealed, err := p.seal(at, p.today.Adapter(request.Model), request.Call)
	if err != nil || sealed.Stamp().Digest == at.Digest {
		return "", err
	}
	differs, err := difference(at.shape, now)
	return cmp.Or(differs, "its bytes differ, though its prompt, tools and settings do not: a file is gone, a credential in an extra field has changed, or this release writes it otherwise"), err
}

// compareCompaction says how a Compact row, if there is one, would not be made as it was.
func (p *replay) compareCompaction(row arena.ID) (string, error) {
	if row == 0 || !p.isAsPlanned(row) {
		return "", nil
	}
	at, err := p.seek(ledger.Step{Row: row, Asking: ledger.Asking{After: row - 1}})
	if err != nil || at.shape.isOfFormat1() {
		return "", err
	}
	request, err := p.request(at)
	if err != nil || p.keepsModel(at, request) {
		return "", err
	}
	if request.Compaction == nil {
		return "the history was compacted before it, and would not be", nil
	}
	stored, err := arena.Decode[messages.Compact](p.log, row)
	if err != nil || stored.KeptCount == request.Compaction.KeptCount {
		return "", err
	}
	return fmt.Sprintf("the compaction before it kept %d of the newest rows, and would keep %d", stored.KeptCount, request.Compaction.KeptCount), nil
}

// isAsPlanned reports whether nothing that a plan depends on can have changed while a Compact row's summary was written.
func (p *replay) isAsPlanned(row arena.ID) bool {
	for record := range p.log.Prefix(row - 1).After(p.log.At(row).Parent) {
		switch record.Type {
		case arena.Learned, arena.Configured, arena.Select, arena.Pin, arena.Edit, arena.Drop:
			return false
		}
	}
	return true
}

// choice returns today's for a step.
func (p *replay) choice(at moment) ledger.Choice {
	choice := at.state.Settings.Choice
	replace := func(field, given *string) {
		if given != nil {
			*field = *given
		}
	}
	replace(&choice.Model, p.today.Model)
	// A hand-off that still holds would have replaced these two all the same.
	if handed, found := p.handoffs.Before(p.log, at.Row); !found || handed.Agent != choice.Agent || handed.System != choice.System {
		replace(&choice.Agent, p.today.Agent)
		replace(&choice.System, p.today.System)
	}
	return choice
}

// request leaves its agent in p.prepared.
func (p *replay) request(at moment) (turn.Request, error) {
	choice := p.choice(at)
	plain, missing := p.today.Catalog.Agent(choice.Agent)
	if missing != nil {
		return turn.Request{}, missing
	}
	key := preparedKey{plain, uint32(at.state.Turn.Answers[0]), p.sources[ledger.SetupSource].Digest, p.sources[ledger.ToolsSource].Digest}
	if key != p.preparedFor {
		stored, err := p.turnAt(at, plain.Name)
		if err != nil {
			return turn.Request{}, err
		}
		if p.prepared, err = p.today.Prepare(plain, stored); err != nil {
			p.preparedFor = preparedKey{}
			return turn.Request{}, err
		}
		p.preparedFor = key
	}
	return p.past.Request(p.today.Catalog, choice, p.prepared)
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
