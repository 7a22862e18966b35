package turn

import (
	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/arena"
	"github.com/quire/quire/door"
	"github.com/quire/quire/messages"
)

// Past makes a log's requests again, with the code that made them. It appends nothing, and asks for nothing.
type Past struct {
	machine Machine
	log     arena.View
}

// NewPast starts before a log's first entry.
func NewPast(session string, log arena.View) *Past {
	return &Past{machine: Machine{session: session, ledger: ledger.Reading(session)}, log: log}
}

// Seek moves forward to where a step's request was made. The state is only to be read, until the next Seek.
func (p *Past) Seek(step ledger.Step) (*ledger.State, error) {
	l := p.machine.ledger
	l.Show(p.log.Prefix(step.After))
	if l.State().Turn == nil {
		l.Check(messages.ErrDamaged.Errorf("entry %d answers a request that no turn made", step.Row))
	}
	return l.State(), l.Err()
}

// Request is what a machine would do at some point of the past.
type Request struct {
	Model *Model
	// Call lacks a way to open blobs.
	Call door.Call
	// Stop is set if it would end the turn in place of the call, and Compaction, without a summary, if it would compact first.
	Stop       *messages.Error
	Compaction *messages.Compact
}

// Request returns what a node would ask here, under a choice and with the agent that its host has prepared.
func (p *Past) Request(catalog *Catalog, choice ledger.Choice, prepared *Agent) (Request, error) {
	m := &p.machine
	state := *m.ledger.State()
	state.Choice = choice
	m.state, m.catalog, m.setups.agents = &state, catalog, []*Agent{prepared}
	next, err := m.compose()
	if err == nil && next.model.Window != state.Settings.Used.Window {
		// As in useSettings, what was learned of another window does not hold.
		state.Settings.Used.Window, state.Lessons.Window = next.model.Window, 0
		next, err = m.compose()
	}
	if err != nil {
		return Request{}, err
	}
	request := Request{Model: next.model, Call: m.callForReply(next)}
	request.Call.Tail.Session = m.session
	if exceeded := m.checkBudgets(next.agent); exceeded != nil {
		request.Stop = exceeded.Error
	}
	if required := m.mustCompact(); required || m.shouldCompact(next) {
		plan, err := m.cache.memo.PlanCompaction(m.tokensToKeep(next, required), state.Turn.Inputs)
		if err != nil {
			return Request{}, err
		}
		if required || m.isWorthwhile(plan) {
			request.Compaction = &plan.Row
		}
	}
	return request, nil
}
