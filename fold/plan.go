package fold

import (
	"strings"

	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// Plan says how to compact a context: what to summarise, and what the Compact
// row must record. It never parts a call from its results.
type Plan struct {
	// Prefix is what the summary will stand for. It holds no bound reasoning,
	// and otherwise shares the context's segments, so a prompt cache serves it.
	Prefix Transcript
	// Freed is the estimate of the tokens that leave the context, of which
	// Fresh are not those of an earlier summary.
	Freed, Fresh int
	// Row lacks only its header and summary.
	Row messages.Compact

	branch Branch
}

// PlanCompaction plans to summarise all but about keepTokens at the end of the
// context last projected. Pinned rows and the newest keepInputs user rows stay
// as they are, wherever in the context they lie.
func (m *Memo) PlanCompaction(keepTokens int, keepInputs uint16) (Plan, error) {
	log := m.branch.log
	context, err := m.Project(log)
	if err != nil {
		return Plan{}, err
	}
	plan := Plan{Prefix: Transcript{profile: context.profile}, branch: m.branch}
	cut, keptFrom := context.Len(), log.Len()+1
	for ; cut > 0; cut-- {
		r := context.at(cut - 1)
		// A cut before that of the summary in force, even at a pinned row, would bring summarised rows back.
		keepTokens -= r.Tokens
		if keepTokens < 0 || r.first < m.summary.Ref || log.At(r.first).Type == arena.Compact {
			break
		}
		keptFrom = r.first
	}
	for row := log.Leaf(); row >= keptFrom; row = log.At(row).Parent {
		plan.Row.KeptCount++
	}
	var inputsFrom arena.ID
	plan.Row.KeptInputs, inputsFrom = m.newestInputs(keepInputs)
	for i := range cut {
		r := *context.at(i)
		first := log.At(r.first)
		if _, pinned := m.branch.spanEndingAt(r.last); !pinned && (first.Type != arena.User || first.ID < inputsFrom) {
			plan.Freed += r.Tokens
			if first.Type != arena.Compact {
				plan.Fresh += r.Tokens
				plan.Row.DroppedCount += int32(len(m.branch.appendRows(nil, r.key)))
			}
		}
		if first.Has(arena.Signed) && context.profile.Bound && !r.unbound {
			r.unbound = true
			if r, err = m.render(r.key); err != nil {
				return Plan{}, err
			}
		}
		plan.Prefix.push(r)
	}
	return plan, nil
}

// newestInputs counts up to limit user rows from the end of the branch, and
// returns the oldest. It stops at one that the summary in force stands for.
func (m *Memo) newestInputs(limit uint16) (count uint16, oldest arena.ID) {
	log, kept := m.branch.log, int(m.summary.Ordinal)
	oldest = log.Len() + 1
	for row := log.Leaf(); row != 0 && count < limit; row = log.At(row).Parent {
		if log.At(row).Type != arena.User || m.branch.dropped(row) {
			continue
		}
		if row < m.summary.ID {
			kept--
		}
		if row < m.summary.Ref && kept < 0 {
			break
		}
		count, oldest = count+1, row
	}
	return count, oldest
}

// Text returns the prefix as plain text, which unlike a transcript can be cut anywhere.
func (p Plan) Text() (string, error) {
	var text strings.Builder
	for i := range p.Prefix.Len() {
		for _, row := range p.branch.appendRows(nil, p.Prefix.at(i).key) {
			m, visible, err := p.branch.ForModel(row)
			if err != nil {
				return "", err
			}
			if visible {
				text.WriteString(Describe(m))
			}
		}
	}
	return text.String(), nil
}

// HoldsUntrusted reports whether the summariser reads any untrusted text in the prefix.
func (p Plan) HoldsUntrusted() (bool, error) {
	var rows []arena.ID
	for i := range p.Prefix.Len() {
		rows = p.branch.appendRows(rows[:0], p.Prefix.at(i).key)
		for _, row := range rows {
			m, err := p.branch.message(row, borrow)
			if err != nil {
				return false, err
			}
			folded, _ := m.(messages.Fold) // whose summary holds its own fences
			if !m.Head().Dropped && (messages.Untrusted(m) || HoldsFence(folded.Summary)) {
				return true, nil
			}
		}
	}
	return false, nil
}

// archivePrefix begins the archive references that name a range of our own log.
const archivePrefix = "rows:"

// PlanFold returns the Fold row, less its header, subtask and summary, that
// covers the branch from a row to its end. It widens the range to whole spans.
func (b Branch) PlanFold(from arena.ID) (messages.Fold, error) {
	from = b.log.SpanStart(from)
	row, count := b.log.Leaf(), int32(1)
	for ; row > from; row = b.log.At(row).Parent {
		count++
	}
	if row != from {
		return messages.Fold{}, messages.ErrInvalid.Errorf("a fold must start at a row of the selected branch")
	}
	first, err := b.log.Message(from)
	if err != nil {
		return messages.Fold{}, err
	}
	last, err := b.log.Message(b.log.Leaf())
	if err != nil {
		return messages.Fold{}, err
	}
	return messages.Fold{DroppedCount: count, ArchiveRef: archivePrefix + first.Head().ID + ".." + last.Head().ID}, nil
}

// Covered returns how many of the rows just before a Compact or Fold row its
// entry's Ref reaches back over. A fold made elsewhere covers none: its rows are not here.
func Covered(m messages.Message) int {
	switch m := m.(type) {
	case messages.Compact:
		return int(m.KeptCount)
	case messages.Fold:
		if strings.HasPrefix(m.ArchiveRef, archivePrefix) {
			return int(m.DroppedCount)
		}
	}
	return 0
}

// Archive returns the rows that a Fold row, on any branch, stands for.
func (b Branch) Archive(ref string) ([]arena.ID, error) {
	for r := range b.log.After(0) {
		if r.Type != arena.Fold || r.Ref == r.ID {
			continue
		}
		row, err := arena.Decode[messages.Fold](b.log, r.ID)
		if err != nil {
			return nil, err
		}
		if row.ArchiveRef == ref {
			return b.appendRows(nil, key{first: r.Ref, last: r.Parent}), nil
		}
	}
	return nil, messages.ErrNotFound.Errorf("the session has no archive %q", ref)
}
