package turn

import (
	"cmp"
	"strings"

	"github.com/quire/quire/actors/internal/ledger"
	"github.com/quire/quire/arena"
	"github.com/quire/quire/fold"
	"github.com/quire/quire/messages"
)

// This file has the commands that change a history, or bring one in.

func (m *Machine) branch() fold.Branch { return fold.Read(m.ledger.Log()) }

// amend records a command about a row, if there is such a row.
func (m *Machine) amend(c ledger.Command, rowID string, record func(row arena.ID)) *messages.Error {
	row, err := m.branch().Find(rowID)
	if err != nil {
		return classify(err)
	}
	m.ledger.Receipt(c)
	record(row)
	return nil
}

func (m handler) Drop(c ledger.Command, drop messages.Drop) *messages.Error {
	if refusal := m.checkNoHeirRuns(); refusal != nil {
		return refusal
	}
	return m.amend(c, drop.Row, m.ledger.Drop)
}

// checkNoHeirRuns refuses to take text away while a subagent works from a copy of it, which its report could bring back.
func (m *Machine) checkNoHeirRuns() *messages.Error {
	for _, child := range m.state.Children {
		if child.Inherits {
			return messages.ErrConflict.Errorf("subagent %q works from a copy of this history: wait for it, or cancel it", child.Session)
		}
	}
	return nil
}

func (m handler) Select(c ledger.Command, selection messages.Select) *messages.Error {
	if selection.Row != "" {
		return m.amend(c, selection.Row, m.selectRow)
	}
	m.ledger.Receipt(c)
	m.selectRow(0)
	return nil
}

func (m *Machine) selectRow(row arena.ID) {
	was := m.ledger.Log().Leaf()
	m.ledger.Select(row)
	m.followHandoffs(m.ledger.Log(), was, row)
}

func (m handler) Pin(c ledger.Command, pin messages.Pin) *messages.Error {
	return m.amend(c, pin.Row, func(row arena.ID) {
		before := m.branch()
		m.ledger.Pin(row, !pin.Unpin)
		m.rebindAfterPins(before)
	})
}

// rebindAfterPins voids bound reasoning only if it must: most pins change nothing yet, and must not cost the prompt cache.
func (m *Machine) rebindAfterPins(before fold.Branch) {
	if m.branch().IsChangedByPinsSince(before) {
		m.ledger.Rebind()
	}
}

func (m handler) Edit(c ledger.Command, edit messages.Edit) *messages.Error {
	if refusal := cmp.Or(checkText("the text", edit.Text), m.checkRoom(len(edit.Text)), m.checkNoHeirRuns()); refusal != nil {
		return refusal
	}
	branch := m.branch()
	entry, err := branch.Find(edit.Row)
	if err != nil {
		return classify(err)
	}
	row, err := branch.Message(entry)
	if err != nil {
		return classify(err)
	}
	m.ledger.Receipt(c)
	m.ledger.Edit(entry, WithText(row, edit.Text))
	return nil
}

// WithText returns a row that says something else, without what would give the old text away.
func WithText(row messages.Message, text string) messages.Message {
	switch row := row.(type) {
	case messages.System:
		row.Content = text
		return row
	case messages.User:
		row.Content = text
		return row
	case messages.Assistant:
		// Its reasoning, its sources and what was signed are of what it no longer says.
		row.Content, row.Reasoning, row.Parts, row.Citations = text, "", nil, nil
		return row
	case messages.Tool:
		row.Summary, row.Output, row.Note = text, nil, "" // or the old text could still be read in full
		return withHash(row)
	case messages.Compact:
		row.Summary = text
		return row
	case messages.Fold:
		row.Summary = text
		return row
	}
	return row
}

func (m handler) FoldRows(c ledger.Command, folding messages.FoldRows) *messages.Error {
	if strings.TrimSpace(folding.Summary) == "" {
		return messages.ErrInvalid.Errorf("a fold needs a summary")
	}
	refusal := cmp.Or(checkText("the summary", folding.Summary), checkText("the subtask's id", folding.SubtaskID), m.checkRoom(len(folding.Summary)))
	if refusal != nil {
		return refusal
	}
	branch := m.branch()
	from, err := branch.Find(folding.From)
	if err != nil {
		return classify(err)
	}
	row, err := branch.PlanFold(from)
	if err != nil {
		return classify(err)
	}
	row.SubtaskID, row.Summary = folding.SubtaskID, folding.Summary
	m.ledger.Receipt(c)
	m.ledger.AddCover(row, fold.Covered(row))
	return nil
}

func (m handler) Import(c ledger.Command, imported messages.Import) *messages.Error {
	if len(imported.Rows) == 0 {
		return messages.ErrInvalid.Errorf("there are no rows to import")
	}
	err := m.ledger.Atomically(func() error {
		m.ledger.Receipt(c)
		return m.importRows(imported.Rows)
	})
	if err != nil {
		return classify(err)
	}
	return nil
}

func (m *Machine) importRows(rows []messages.Message) error {
	importer, err := m.ledger.NewImporter()
	if err != nil {
		return err
	}
	sizeBefore := m.ledger.Log().Size()
	importer.Expect(rows, min(m.catalog.MaxHistorySize, m.catalog.MaxLogSize-sizeBefore))
	for i, row := range rows {
		var refusal *messages.Error
		if err := importer.Add(row, fold.Covered(row)); err != nil {
			refusal = classify(err)
		}
		refusal = cmp.Or(refusal, m.checkRoom(0), m.checkHistorySize(m.ledger.Log().Size()-sizeBefore))
		if refusal != nil {
			return refusal.Kind.Errorf("row %d: %s", i+1, refusal.Message)
		}
	}
	return nil
}

// checkHistorySize refuses history that no store takes in one piece.
func (m *Machine) checkHistorySize(size int) *messages.Error {
	if size > m.catalog.MaxHistorySize {
		return messages.ErrTooLarge.Errorf("a history of over %d bytes cannot be imported or forked at once", m.catalog.MaxHistorySize)
	}
	return nil
}

func (m handler) Fork(c ledger.Command, _ messages.Fork) *messages.Error {
	if refusal := m.inherit(c); refusal != nil {
		return refusal
	}
	m.ledger.Receipt(c)
	return nil
}

// inherit fills the empty log from a command's seed.
func (m *Machine) inherit(c ledger.Command) *messages.Error {
	seed := c.Seed
	source, err := ledger.Replay(seed.Log)
	if err != nil {
		return classify(err)
	}
	// The fork would run under the subagent's agent.
	if c.FromOutside && source.Root != "" {
		return ledger.RefuseOutsider(seed.From)
	}
	if source.Erasure != nil {
		return beingDeleted(seed.From)
	}
	if refusal := m.checkHistorySize(seed.Log.Size() - len(seed.Log.Frames(seed.At))); refusal != nil {
		return refusal
	}
	m.ledger.Fork(seed, source, fold.Read(seed.Log).Content)
	m.followHandoffs(seed.Log, seed.Log.Leaf(), seed.At)
	if _, isFork := c.Body.(messages.Fork); isFork {
		tools, err := ledger.DeclaredAt(seed.Log, source.Declared)
		m.ledger.Check(err)
		m.ledger.Declare(tools)
		m.describe(source.Description)
	}
	return nil
}
