package turn

import (
	"fmt"
	"slices"

	"github.com/quire/quire/actors/internal/ledger"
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
	// The session's own system prompt stood for that of the agent which it leaves, and its model may be that agent's alone.
	choice := ledger.Choice{Agent: to, Model: m.state.Choice.Model}
	if m.checkChoice(choice) != nil {
		choice.Model = ""
	}
	if refusal := m.checkChoice(choice); refusal != nil {
		m.refuseCall(ordinal, "Not handed off: "+refusal.Message)
		return
	}
	result := messages.Tool{Summary: fmt.Sprintf("The conversation is handed over. You are now the agent %q: go on from here.", to)}
	m.ledger.HandOff(ordinal, result, choice)
}
