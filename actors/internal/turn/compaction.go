package turn

import (
	"github.com/quire/quire/fold"
	"github.com/quire/quire/messages"
)

// This file decides when to compact. The requests for the summary are in summary.go.

// maxCompactions bounds the compactions before one reply.
const maxCompactions = 3

// roomForHistory returns how many tokens of history may follow the prompt before the context is compacted.
func (m *Machine) roomForHistory(next material) int {
	prompt := m.state.Lessons.Calibration.Whole(promptTokens(next.prompt))
	return int(next.agent.CompactAt * float64(m.state.Window()-prompt))
}

// considerCompaction starts a compaction if one is called for and could help. It reports whether it has changed the context instead.
func (m *Machine) considerCompaction(next material) (changed bool) {
	required := m.mustCompact()
	if !required && !m.shouldCompact(next) {
		return false
	}
	plan, err := m.cache.memo.PlanCompaction(m.tokensToKeep(next, required), m.state.Turn.Inputs)
	if err != nil {
		m.fail(err)
		return false
	}
	calibration := m.state.Lessons.Calibration
	switch {
	case m.state.Turn.Remedies.Overflow != nil && !m.canHelp(plan) && m.unpinResults(next.agent):
		return true
	case required && !m.canHelp(plan):
		m.giveUpCompaction(messages.ErrConflict.Errorf(
			"there is nothing to compact: the context holds only the prompt (about %d tokens), a summary, pinned rows and the newest input",
			calibration.Whole(promptTokens(next.prompt))))
	case required || m.isWorthwhile(plan):
		m.summary = &summary{plan: plan}
		m.emit(Notice{messages.Event{Kind: messages.EventCompacting}})
	}
	return false
}

func (m *Machine) isWorthwhile(plan fold.Plan) bool {
	return m.state.Lessons.Calibration.Part(plan.Fresh) >= m.state.Window()/10
}

func (m *Machine) mustCompact() bool {
	return m.state.Turn.Request.Compact || m.state.Turn.Remedies.Overflow != nil
}

// shouldCompact reports whether to compact although no one has asked and no provider has refused.
func (m *Machine) shouldCompact(next material) bool {
	// Our estimate may be wrong, so after one try the request is worth making as it is.
	if tried := m.state.Turn.Remedies; tried.SummaryFailed || tried.Compactions > 0 {
		return false
	}
	room := m.roomForHistory(next)
	return room > 0 && m.state.Lessons.Calibration.Part(next.transcript.Tokens()) >= room
}

// tokensToKeep returns how much of the context's end is to stay as it is, as an estimate.
func (m *Machine) tokensToKeep(next material, required bool) int {
	if m.state.Turn.Remedies.Compactions > 0 {
		return 0
	}
	calibration, window := m.state.Lessons.Calibration, m.state.Window()
	keep := calibration.Estimate(min(int(next.agent.KeepRecent*float64(window)), m.roomForHistory(next)/2))
	if required {
		keep = min(keep, next.transcript.Tokens()/3)
	}
	return keep
}

// canHelp reports whether a compaction that is required would achieve anything.
func (m *Machine) canHelp(plan fold.Plan) bool {
	turn := m.state.Turn
	if plan.Freed == 0 || turn.Remedies.Compactions >= maxCompactions {
		return false
	}
	// An earlier summary alone is summarised again only as the first answer to an overflow.
	return plan.Fresh > 0 || (!turn.Request.Compact && turn.Remedies.Compactions == 0)
}

// giveUpCompaction leaves the history as it is. The turn goes on if it can without a compaction.
func (m *Machine) giveUpCompaction(cause *messages.Error) {
	m.summary = nil
	turn := m.state.Turn
	switch overflow := turn.Remedies.Overflow; {
	case overflow != nil:
		// What was learned came from a request that cannot be mended, and the next turn may find a larger window.
		lessons := m.state.Lessons
		lessons.Window = 0
		m.learn(lessons)
		m.fail(&messages.Error{Kind: overflow.Kind, Status: overflow.Status, Message: overflow.Message + "; compaction cannot help: " + cause.Message})
	case turn.Request.Compact:
		m.fail(cause)
	default:
		tried := turn.Remedies
		tried.SummaryFailed = true
		m.ledger.Try(tried)
		m.warn(cause, "going on without compacting")
	}
}
