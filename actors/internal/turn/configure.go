package turn

import (
	"cmp"
	"strings"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/messages"
)

func (m handler) Configure(c ledger.Command, change messages.Configure) *messages.Error {
	if change.IfNew && m.ledger.Log().Len() > 0 {
		return m.alreadyExists()
	}
	was := m.state.Choice
	choice := ledger.Choice{
		Agent:  textOr(change.Agent, was.Agent),
		Model:  textOr(change.Model, was.Model),
		System: textOr(change.System, was.System),
	}
	description := ledger.Description{Title: textOr(change.Title, m.state.Description.Title), Labels: merged(m.state.Description.Labels, change.Labels)}
	refusal := cmp.Or(checkDescription(description), checkText("the system prompt", choice.System), m.checkRoom(len(choice.System)), m.checkDeclared(choice.Agent, change.Tools))
	// A session can be given a title even while its agent is gone.
	if onlyDescribes := (change.Title != nil || change.Labels != nil) && choice == was; refusal == nil && !onlyDescribes {
		refusal = m.checkChoice(choice)
	}
	if refusal != nil {
		return refusal
	}
	takesOver := change.Agent != nil && m.hasOrphanedCalls()
	leavesFallback := change.Model != nil && m.state.Turn != nil && m.state.Turn.Remedies.Fallback > 0

	m.ledger.Receipt(c)
	if choice != was || takesOver || leavesFallback {
		m.ledger.Configure(choice, takesOver)
	}
	m.describe(description)
	if change.Tools != nil {
		m.ledger.Declare(change.Tools)
	}
	if change.RenewBudget {
		m.ledger.RenewBudget()
	}
	return nil
}

func (m *Machine) checkChoice(choice ledger.Choice) *messages.Error {
	agent, chosen, refusal := m.catalog.Choose(choice)
	if refusal != nil {
		return refusal
	}
	return cmp.Or(m.checkPriced(chosen), m.checkPriced(agent.Models[1:]...))
}

func (m *Machine) checkPriced(models ...*Model) *messages.Error {
	task := &m.state.Task
	for _, model := range models {
		if task.IsOpen() && task.Lineage.NeedsPrices && !model.Priced {
			return messages.ErrInvalid.Errorf("a budget on cost above this subagent needs the Prices of model %s", model.Name)
		}
	}
	return nil
}

// textOr returns a field of a Configure as the log will hold it, or if it is not set, the present value.
func textOr(field *string, present string) string {
	if field == nil {
		return present
	}
	return strings.ToValidUTF8(*field, "\uFFFD")
}

// hasOrphanedCalls reports whether there are open calls whose agent is gone.
func (m *Machine) hasOrphanedCalls() bool {
	if m.state.Turn == nil || !m.state.Turn.HasOpenCalls() {
		return false
	}
	_, missing := m.callingAgent()
	return missing != nil
}
