package ledger

import (
	"slices"

	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// legacyIDs are the constants that older engines gave to every row of a kind.
var legacyIDs = []string{"", "tr", "final"}

// Importer names the rows of one import, and pairs results with their calls.
// It starts from what the log holds, so an import in parts equals one import.
type Importer struct {
	ledger *Ledger
	// rowIDs holds hashes, which are smaller. Two ids with one hash cost only a needless renaming.
	rowIDs map[uint64]struct{}
	// reply is the branch's last Assistant row, whose calls results may still answer.
	reply arena.ID
	calls []importedCall
}

type importedCall struct {
	givenID, storedID string
	answered          bool
}

// NewImporter returns an importer that continues the selected branch.
func (l *Ledger) NewImporter() (*Importer, error) {
	im := &Importer{ledger: l, rowIDs: map[uint64]struct{}{}}
	log := l.Log()
	for r := range log.After(0) {
		if !r.Type.IsRow() {
			continue
		}
		head, err := arena.Decode[messages.Header](log, r.ID)
		if err != nil {
			return nil, err
		}
		im.rowIDs[hashCallID(head.ID)] = struct{}{}
	}
	return im, im.findLastReply(log)
}

func (im *Importer) findLastReply(log arena.View) error {
	reply := log.Leaf()
	for reply != 0 && log.At(reply).Type != arena.Assistant {
		reply = log.At(reply).Parent
	}
	if reply == 0 {
		return nil
	}
	facts, err := arena.Decode[replyFacts](log, reply)
	if err != nil {
		return err
	}
	im.expectResults(reply, facts.ToolCalls, facts.GivenIDs)
	for row := log.Leaf(); row != reply; row = log.At(row).Parent {
		if r := log.At(row); r.Type == arena.Tool && r.Ref == reply && int(r.Ordinal) < len(im.calls) {
			im.calls[r.Ordinal].answered = true
		}
	}
	return nil
}

func (im *Importer) expectResults(reply arena.ID, calls []messages.ToolCall, givenIDs []string) {
	im.reply, im.calls = reply, make([]importedCall, len(calls))
	for i, call := range calls {
		im.calls[i] = importedCall{givenID: call.ID, storedID: call.ID}
		if i < len(givenIDs) {
			im.calls[i].givenID = givenIDs[i]
		}
	}
}

// Expect makes room in the log for the rows that are about to be added, up to a limit in bytes.
func (im *Importer) Expect(rows []messages.Message, limit int) {
	const idAndTime = 40
	var scratch []byte
	count, size := 0, 0
	for _, row := range rows {
		scratch, _ = messages.AppendCBOR(scratch[:0], row) // Add reports the error
		if size+len(scratch) > limit {
			break
		}
		count, size = count+1, size+len(scratch)+idAndTime
	}
	im.ledger.log.Grow(count, size)
}

// Add appends a row. Covered is as for [Ledger.AddCover].
func (im *Importer) Add(row messages.Message, covered int) error {
	l := im.ledger
	head := row.Head()
	if _, taken := im.rowIDs[hashCallID(head.ID)]; taken || slices.Contains(legacyIDs, head.ID) {
		head.ID = l.nextRowID()
	}
	if head.CreatedAt == "" {
		head.CreatedAt = l.timestamp()
	}
	im.rowIDs[hashCallID(head.ID)] = struct{}{}

	entry, err := im.append(messages.WithHeader(row, head), covered)
	if err == nil && head.Dropped {
		l.Drop(entry)
	}
	return err
}

func (im *Importer) append(row messages.Message, covered int) (arena.ID, error) {
	var links arena.Kind
	switch typed := row.(type) {
	case messages.Assistant:
		return im.appendReply(typed)
	case messages.Tool:
		row, links = im.pair(typed)
	case messages.Compact, messages.Fold:
		links.Ref = im.ledger.reachBack(covered)
	}
	return tryAppend(im.ledger, kindOf(row, links), row)
}

func (im *Importer) appendReply(reply messages.Assistant) (arena.ID, error) {
	stored := storedReply{Assistant: reply}
	stored.ToolCalls = im.ledger.uniqueCalls(reply.ToolCalls)
	if !slices.Equal(stored.ToolCalls, reply.ToolCalls) {
		for _, call := range reply.ToolCalls {
			stored.GivenIDs = append(stored.GivenIDs, call.ID)
		}
	}
	entry, err := im.ledger.appendReply(stored, arena.Kind{Flags: arena.Unbound})
	im.expectResults(entry, stored.ToolCalls, stored.GivenIDs)
	return entry, err
}

// pair links a result to the first unanswered call of its id. A result without one stays an orphan.
func (im *Importer) pair(result messages.Tool) (messages.Tool, arena.Kind) {
	for i, call := range im.calls {
		if !call.answered && (call.givenID == result.CallID || call.storedID == result.CallID) {
			im.calls[i].answered = true
			result.CallID = call.storedID
			return result, arena.Kind{Ref: im.reply, Ordinal: uint16(i)}
		}
	}
	return result, arena.Kind{}
}
