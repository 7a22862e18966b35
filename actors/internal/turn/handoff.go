package turn

import (
	"fmt"
	"slices"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// isSecondHandoff reports whether an earlier call of the same reply hands the session off too.
func (m *Machine) isSecondHandoff(agent *Agent, ordinal int) bool {
	handsOff := func(call ledger.Call) bool {
		tool := agent.Tools[call.Name]
		return tool != nil && tool.HandsOffTo != ""
	}
	calls := m.state.Turn.Calls
	return handsOff(calls[ordinal]) && slices.ContainsFunc(calls[:ordinal], handsOff)
}

// handOff stores a call's result and the change of agent in one batch. The step's other calls stay with their agent.
func (m *Machine) handOff(ordinal int, to string) {
	// The session's own system prompt stood for that of the agent which it leaves.
	choice := m.withUsableModel(ledger.Choice{Agent: to, Model: m.state.Choice.Model})
	if refusal := m.checkChoice(choice); refusal != nil {
		m.refuseCall(ordinal, "Not handed off: "+refusal.Message)
		return
	}
	result := messages.Tool{Summary: fmt.Sprintf("The conversation is handed over. You are now the agent %q: go on from here.", to)}
	m.ledger.HandOff(ordinal, result, choice)
}

// followHandoffs gives the session the agent of the row that it has moved to.
func (m *Machine) followHandoffs(log arena.View, from, to arena.ID) {
	if choice := m.ledger.ChoiceAfterMove(log, from, to); choice != m.state.Choice {
		m.ledger.Configure(m.withUsableModel(choice), false)
	}
}

// withUsableModel is for a change of agent, as the session's model may be the last agent's alone.
func (m *Machine) withUsableModel(choice ledger.Choice) ledger.Choice {
	if m.checkChoice(choice) != nil {
		choice.Model = ""
	}
	return choice
}
