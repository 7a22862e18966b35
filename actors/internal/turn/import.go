package turn

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// legacyIDs are the constants that older engines gave to every row of a kind.
var legacyIDs = []string{"", "tr", "final"}

// importer pairs and names the rows of one import.
type importer struct {
	*Machine
	rowIDs map[string]bool
	before int // the size of the log
	// The step that results may still join: its row, and its calls as given and as stored.
	step          arena.ID
	given, stored []messages.ToolCall
	answered      []bool
}

func (m *Machine) importRows(id string, rows []messages.Message) *messages.Error {
	if refusal := m.idle(); refusal != nil {
		return refusal
	}
	if len(rows) == 0 {
		return messages.ErrInvalid.Errorf("there are no rows to import")
	}
	err := m.log.Atomically(func() error {
		im := importer{Machine: m, rowIDs: map[string]bool{}, before: m.Log().Size()}
		if err := im.readExisting(); err != nil {
			return err
		}
		if _, err := arena.Append(m.log, arena.Kind{Type: arena.Receipt, Ref: hashID(id)}, m.now, Request{ID: id}); err != nil {
			return err
		}
		for i, row := range rows {
			if err := im.add(row); err != nil {
				refusal := *classify(err)
				refusal.Message = fmt.Sprintf("row %d: %s", i+1, refusal.Message)
				return &refusal
			}
		}
		return nil
	})
	if err != nil {
		m.callIDs = nil
		return classify(err)
	}
	m.appended(0, nil)
	return nil
}

func (im *importer) readExisting() error {
	log := im.Log()
	for r := range log.After(0) {
		if r.Type.IsRow() {
			row, err := arena.Decode[commandID](log, r.ID)
			if err != nil {
				return err
			}
			im.rowIDs[row.ID] = true
		}
	}
	return nil
}

func (im *importer) add(row messages.Message) error {
	if row == nil || reflect.TypeOf(row).Kind() != reflect.Struct {
		return messages.ErrInvalid.Errorf("a row is a value such as messages.User{}, not %T", row)
	}
	head := row.Head()
	if slices.Contains(legacyIDs, head.ID) || im.rowIDs[head.ID] {
		head.ID = im.nextName("m", 0)
	}
	if head.CreatedAt == "" {
		head.CreatedAt = im.timestamp()
	}
	im.rowIDs[head.ID] = true

	var kind arena.Kind
	switch typed := row.(type) {
	case messages.Assistant:
		im.step, im.given, im.answered = im.Log().Len()+1, typed.ToolCalls, make([]bool, len(typed.ToolCalls))
		im.stored = im.uniqueCalls(typed.ToolCalls)
		typed.ToolCalls = im.stored
		row, kind.Flags = typed, arena.Unbound
	case messages.Tool:
		for i, call := range im.given {
			if call.ID == typed.CallID && !im.answered[i] {
				im.answered[i], typed.CallID = true, im.stored[i].ID
				row, kind.Ref, kind.Ordinal = typed, im.step, uint16(i)
				break
			}
		}
	}
	entry, err := im.appendRow(messages.WithHeader(row, head), kind)
	if err == nil && head.Dropped {
		_, err = im.log.Mark(arena.Kind{Type: arena.Drop, Flags: arena.Rebinds, Ref: entry}, im.now)
	}
	if refusal := firstOf(im.roomInLog(0), fitsBatch(im.Log().Size()-im.before)); refusal != nil {
		return refusal
	}
	return err
}
