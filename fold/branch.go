package fold

import (
	"slices"

	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// Branch reads the selected branch of a log through its pins, edits and drops.
type Branch struct {
	log     arena.View
	changes map[arena.ID]change
	// generation is the newest entry that changed the prefix of requests.
	generation arena.ID
	// refusal is the newest Rebind entry, which gives up all that providers attached to earlier replies.
	refusal arena.ID
	// landmarks are the rows, in order, that a walk through summarised history cannot
	// pass over: those that may be pinned, and those that do not follow the row before.
	landmarks        []arena.ID
	indexed, lastRow arena.ID
}

// change holds the newest entry of each type that targets a row.
type change struct{ pin, edit, drop arena.ID }

// textChanged returns the newest entry that changed what a model may read of the row.
func (c change) textChanged() arena.ID { return max(c.edit, c.drop) }

// Read indexes a log, in one pass over its records.
func Read(log arena.View) Branch {
	b := Branch{log: log, changes: map[arena.ID]change{}}
	for r := range log.After(0) {
		b.index(r)
		if !isChange(r.Type) {
			continue
		}
		c := b.changes[r.Ref]
		switch r.Type {
		case arena.Pin:
			c.pin, b.landmarks = r.ID, append(b.landmarks, r.Ref)
		case arena.Edit:
			c.edit = r.ID
		default:
			c.drop = r.ID
		}
		b.changes[r.Ref] = c
	}
	slices.Sort(b.landmarks)
	return b
}

func isChange(t arena.Type) bool { return t == arena.Pin || t == arena.Edit || t == arena.Drop }

func (b *Branch) index(r arena.Record) {
	b.indexed = r.ID
	if r.Has(arena.Rebinds) {
		b.generation = r.ID
	}
	if r.Type == arena.Rebind {
		b.refusal = r.ID
	}
	if !r.Type.IsRow() {
		return
	}
	if r.Has(arena.Pinned) || r.Type == arena.System || r.Parent != b.lastRow {
		b.landmarks = append(b.landmarks, r.ID)
	}
	b.lastRow = r.ID
}

// continued is [Read] for a log that continues b's. It reads only what is new,
// unless that changes a row: a plan may still hold the old changes.
func (b Branch) continued(log arena.View) Branch {
	b.log = log
	for r := range log.After(b.indexed) {
		b.index(r)
		if isChange(r.Type) {
			return Read(log)
		}
	}
	return b
}

// Rows returns every row of the branch, oldest first.
func (b Branch) Rows() []arena.ID { return b.log.Trace(b.log.Leaf()) }

// Message decodes a row of any branch, as it now stands.
func (b Branch) Message(row arena.ID) (messages.Message, error) {
	return b.message(row, arena.View.Message)
}

func (b Branch) message(row arena.ID, decode func(arena.View, arena.ID) (messages.Message, error)) (messages.Message, error) {
	c, changed := b.changes[row]
	m, err := decode(b.log, max(row, c.edit))
	if folded, isFold := m.(messages.Fold); isFold && err == nil {
		m, err = b.requote(folded, row)
	}
	if err != nil || !changed {
		return m, err
	}
	head := m.Head()
	head.Pinned, head.Dropped = b.pinned(row), b.dropped(row)
	return messages.WithHeader(m, head), nil
}

// Find returns the row, on any branch, that has this id.
func (b Branch) Find(id string) (arena.ID, error) {
	for row := b.log.Len(); row != 0; row-- {
		if !b.log.At(row).Type.IsRow() {
			continue
		}
		head, err := arena.Decode[messages.Header](b.log, row)
		if err != nil || head.ID == id {
			return row, err
		}
	}
	return 0, messages.ErrNotFound.Errorf("the session has no row %q", id)
}

func (b Branch) pinned(row arena.ID) bool {
	return b.log.At(max(row, b.changes[row].pin)).Has(arena.Pinned)
}

func (b Branch) dropped(row arena.ID) bool { return b.changes[row].drop != 0 }

// key names all that the rendering of a span depends on, beside the profile.
// The renderer is given nothing else, which is why the memo cannot go stale.
type key struct {
	first, last arena.ID
	changed     arena.ID // the newest edit or drop that touches the span
	unbound     bool     // its reasoning belongs to another prefix
	disowned    bool     // it was imported, or is older than a refusal
}

// spanEndingAt returns the key of the span whose last row is given, and whether it is pinned.
// A result that anything but an orphan parts from its call's step is a span alone, and renders to nothing.
func (b Branch) spanEndingAt(last arena.ID) (k key, pinned bool) {
	start := b.log.SpanStart(last)
	row := last
	for row > start {
		r := b.log.At(row)
		if r.Type != arena.Tool || (r.Ref != start && r.Ref != 0) {
			break
		}
		row = r.Parent
	}
	if row != start {
		start = last
	}
	k = key{first: start, last: last}
	for row := last; row >= start; row = b.log.At(row).Parent {
		k.changed = max(k.changed, b.changes[row].textChanged(), b.quotesChanged(row))
		pinned = pinned || b.pinned(row)
	}
	first := b.log.At(start)
	k.unbound = first.Has(arena.Signed) && (start < b.generation || first.Has(arena.Unbound))
	k.disowned = k.unbound && (start < b.refusal || first.Has(arena.Unbound))
	return k, pinned || first.Type == arena.System
}

// context returns the spans that a model sees, with the latest summary first,
// and the System rows that open the branch. It decodes nothing.
func (b Branch) context() (spans []key, instructions []arena.ID) {
	var (
		summary    key
		cut        arena.ID // rows before it are summarised
		keptInputs uint16
		foldedFrom = b.log.Len() + 1
	)
	for last := b.log.Leaf(); last != 0; {
		if last < cut && keptInputs == 0 {
			last = b.skipSummarised(last)
		}
		k, pinned := b.spanEndingAt(last)
		r := b.log.At(k.first)
		last = r.Parent
		if r.Type != arena.System {
			// Only a run of System rows that reaches the root is instructions.
			instructions = instructions[:0]
		}
		if b.dropped(r.ID) {
			continue
		}
		visible := r.ID >= cut
		switch r.Type {
		case arena.Compact:
			// A fold never hides a summary: it also stands for rows before the fold.
			if summary.first == 0 {
				summary, cut, keptInputs = k, r.Ref, r.Ordinal
				continue
			}
			visible = false
		case arena.User:
			if keptInputs > 0 {
				keptInputs--
				visible = true
			}
		case arena.System:
			instructions = append(instructions, r.ID)
		}
		if pinned || (visible && r.ID < foldedFrom) {
			spans = append(spans, k)
		}
		if r.Type == arena.Fold {
			foldedFrom = min(foldedFrom, r.Ref)
		}
	}
	spans = spans[:len(spans)-len(instructions)]
	if summary.first != 0 {
		spans = append(spans, summary)
	}
	slices.Reverse(spans)
	slices.Reverse(instructions)
	return spans, instructions
}

// skipSummarised returns the earliest ancestor of row that starts a span and has no landmark from itself to row, or else row.
func (b Branch) skipSummarised(row arena.ID) arena.ID {
	var landmark arena.ID
	if n, _ := slices.BinarySearch(b.landmarks, row+1); n > 0 {
		landmark = b.landmarks[n-1]
	}
	for id := landmark + 1; id < row; id++ {
		if t := b.log.At(id).Type; t.IsRow() && t != arena.Tool {
			return id
		}
	}
	return row
}

// Context returns the rows that a model sees, in the order that it sees them.
func (b Branch) Context() []arena.ID {
	spans, rows := b.context()
	for _, k := range spans {
		rows = b.appendRows(rows, k)
	}
	return slices.DeleteFunc(rows, b.dropped)
}

// IsChangedByPinsSince reports whether the pins that were set since an earlier reading may change what a model sees.
// A row keeps its pin on every branch, so that includes the branches that are not selected.
func (b Branch) IsChangedByPinsSince(earlier Branch) bool {
	for r := range b.log.After(earlier.log.Len()) {
		if r.Type == arena.Pin && b.mayBeCoveredElsewhere(r.Ref) {
			return true
		}
	}
	return !slices.Equal(earlier.Context(), b.Context())
}

// mayBeCoveredElsewhere reports whether another branch has a summary or a fold that is newer than the row.
func (b Branch) mayBeCoveredElsewhere(row arena.ID) bool {
	selected := b.Rows()
	for r := range b.log.After(row) {
		if r.Type != arena.Compact && r.Type != arena.Fold {
			continue
		}
		if _, isSelected := slices.BinarySearch(selected, r.ID); !isSelected {
			return true
		}
	}
	return false
}

func (b Branch) appendRows(rows []arena.ID, k key) []arena.ID {
	from := len(rows)
	for row := k.last; row >= k.first; row = b.log.At(row).Parent {
		rows = append(rows, row)
	}
	slices.Reverse(rows[from:])
	return rows
}
