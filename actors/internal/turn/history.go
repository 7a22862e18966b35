package turn

import (
	"slices"
	"strings"

	"github.com/quire/quire/arena"
	"github.com/quire/quire/fold"
	"github.com/quire/quire/messages"
)

// amend carries out the commands that name a row.
func (m *Machine) amend(c Command) *messages.Error {
	branch := fold.Read(m.Log())
	if pin, ok := c.Public.(messages.Pin); ok {
		return m.pin(c.ID, branch, pin)
	}
	if refusal := m.idle(); refusal != nil {
		return refusal
	}
	switch public := c.Public.(type) {
	case messages.Edit:
		return m.edit(c.ID, branch, public)
	case messages.FoldRows:
		return m.foldRows(c.ID, branch, public)
	case messages.Drop:
		return m.markRow(c.ID, branch, public.Row, arena.Kind{Type: arena.Drop, Flags: arena.Rebinds})
	case messages.Select:
		if public.Row != "" {
			return m.markRow(c.ID, branch, public.Row, arena.Kind{Type: arena.Select})
		}
		m.receipt(c.ID)
		m.mark(arena.Kind{Type: arena.Select})
		return nil
	}
	return messages.ErrInvalid.Errorf("a command must be a value of one of the types in package messages, not %T", c.Public)
}

func (m *Machine) markRow(id string, branch fold.Branch, row string, kind arena.Kind) *messages.Error {
	var err error
	if kind.Ref, err = branch.Find(row); err != nil {
		return classify(err)
	}
	m.receipt(id)
	m.mark(kind)
	return nil
}

func (m *Machine) pin(id string, branch fold.Branch, pin messages.Pin) *messages.Error {
	kind := arena.Kind{Type: arena.Pin, Flags: arena.Pinned}
	if pin.Unpin {
		kind.Flags = 0
	}
	if refusal := m.markRow(id, branch, pin.Row, kind); refusal != nil {
		return refusal
	}
	// Most pins change nothing yet, and must not cost the prompt cache.
	if !slices.Equal(branch.Context(), fold.Read(m.Log()).Context()) {
		m.mark(arena.Kind{Type: arena.Rebind, Flags: arena.Rebinds})
	}
	return nil
}

func (m *Machine) edit(id string, branch fold.Branch, edit messages.Edit) *messages.Error {
	if refusal := firstOf(checkText("the text", edit.Text), m.roomInLog(len(edit.Text))); refusal != nil {
		return refusal
	}
	target, err := branch.Find(edit.Row)
	if err != nil {
		return classify(err)
	}
	row, err := branch.Message(target)
	if err != nil {
		return classify(err)
	}
	m.receipt(id)
	put(m, arena.Kind{Type: arena.Edit, Flags: arena.Rebinds, Ref: target}, withText(row, edit.Text))
	return nil
}

func withText(row messages.Message, text string) messages.Message {
	switch row := row.(type) {
	case messages.System:
		row.Content = text
		return row
	case messages.User:
		row.Content = text
		return row
	case messages.Assistant:
		row.Content, row.Parts = text, nil // what was signed is no longer what is said
		return row
	case messages.Tool:
		row.Summary = text
		return row
	case messages.Compact:
		row.Summary = text
		return row
	case messages.Fold:
		row.Summary = text
		return row
	}
	return row
}

func (m *Machine) foldRows(id string, branch fold.Branch, c messages.FoldRows) *messages.Error {
	if strings.TrimSpace(c.Summary) == "" {
		return messages.ErrInvalid.Errorf("a fold needs a summary")
	}
	if refusal := firstOf(checkText("the summary", c.Summary), checkText("the subtask's id", c.SubtaskID), m.roomInLog(len(c.Summary))); refusal != nil {
		return refusal
	}
	from, err := branch.Find(c.From)
	if err != nil {
		return classify(err)
	}
	row, err := branch.PlanFold(from)
	if err != nil {
		return classify(err)
	}
	row.SubtaskID, row.Summary = c.SubtaskID, c.Summary
	m.receipt(id)
	m.addRow(row, arena.Kind{})
	return nil
}

// Seed is another session's history, up to a row.
type Seed struct {
	From string
	Log  arena.View
	At   arena.ID
}

func (m *Machine) unused() *messages.Error {
	if m.seen != 0 {
		return messages.ErrConflict.Errorf("session %q already exists", m.session)
	}
	return nil
}

// seed is the one place where a whole history changes hands. The new log is
// the old one up to the row, then what was later done to those rows, then a
// Forked entry, which leaves the old session's turns and commands behind.
func (m *Machine) seed(seed *Seed) *messages.Error {
	if refusal := firstOf(m.unused(), fitsBatch(seed.Log.Size()-len(seed.Log.Frames(seed.At)))); refusal != nil {
		return refusal
	}
	m.log = seed.Log.Fork(seed.At)
	carry := func(entry arena.ID) {
		_, err := m.log.Copy(seed.Log, entry)
		m.check(err)
	}
	var settings arena.ID
	for r := range seed.Log.After(seed.At) {
		switch {
		case r.Type == arena.Settings:
			settings = r.ID
		case (r.Type == arena.Pin || r.Type == arena.Edit || r.Type == arena.Drop) && r.Ref <= seed.At:
			carry(r.ID)
		}
	}
	if settings != 0 {
		carry(settings)
	}
	// The copies may have changed the prefix in ways that their own flags do not say.
	kind := arena.Kind{Type: arena.Forked}
	if m.Log().Len() > seed.At {
		kind.Flags = arena.Rebinds
	}
	put(m, kind, forked{seed.From})
	return nil
}
