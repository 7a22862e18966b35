package turn

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"hash/fnv"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/quire/quire/arena"
	"github.com/quire/quire/fold"
	"github.com/quire/quire/messages"
)

// derive returns a hash of the session and of a place and time in its log, for
// names that are the same in every replay but differ from those of other logs.
func (m *Machine) derive(entry arena.ID, at int64, ordinal int) string {
	seed := binary.AppendVarint(make([]byte, 0, 256), int64(entry))
	seed = binary.AppendVarint(binary.AppendVarint(seed, at), int64(ordinal))
	sum := sha256.Sum256(append(seed, m.session...))
	return hex.EncodeToString(sum[:12])
}

// nextName returns an id for the next entry, or for one of its calls.
func (m *Machine) nextName(prefix string, ordinal int) string {
	entry := m.Log().Len() + 1
	return prefix + strconv.Itoa(int(entry)) + "_" + m.derive(entry, m.now, ordinal)[:6]
}

func (m *Machine) timestamp() string {
	return time.UnixMilli(m.now).UTC().Format("2006-01-02T15:04:05.000Z")
}

// addRow stores a row that the session made. The kind holds what the row itself does not say.
func (m *Machine) addRow(row messages.Message, kind arena.Kind) {
	m.appended(m.appendRow(m.named(row), kind))
}

func (m *Machine) named(row messages.Message) messages.Message {
	return messages.WithHeader(row, messages.Header{ID: m.nextName("m", 0), CreatedAt: m.timestamp()})
}

func (m *Machine) appendRow(row messages.Message, kind arena.Kind) (arena.ID, error) {
	set := func(flag arena.Flags, on bool) {
		if on {
			kind.Flags |= flag
		}
	}
	set(arena.Pinned, row.Head().Pinned)
	set(arena.Blobs, len(BlobsOf(row)) > 0)
	switch row := row.(type) {
	case messages.System:
		kind.Type = arena.System
		set(arena.Rebinds, true)
	case messages.User:
		kind.Type = arena.User
	case messages.Assistant:
		if len(row.ToolCalls) > math.MaxUint16 {
			return 0, messages.ErrTooLarge.Errorf("%d tool calls in one reply are over the limit of %d", len(row.ToolCalls), math.MaxUint16)
		}
		kind.Type, kind.Ordinal = arena.Assistant, uint16(len(row.ToolCalls))
		set(arena.Signed, len(row.Parts) > 0)
	case messages.Tool:
		kind.Type = arena.Tool
		set(arena.Failed, row.IsError)
	case messages.Compact:
		kind.Type, kind.Ordinal, kind.Ref = arena.Compact, row.KeptInputs, m.reachBack(fold.Covered(row))
		set(arena.Rebinds, true)
	case messages.Fold:
		kind.Type, kind.Ref = arena.Fold, m.reachBack(fold.Covered(row))
		set(arena.Rebinds, true)
	default:
		return 0, messages.ErrInvalid.Errorf("a row must be a value of one of the six kinds, not %T", row)
	}
	return arena.Append(m.log, kind, m.now, row)
}

// reachBack returns the first of the branch's last n rows. If there are no such rows it returns the next entry.
func (m *Machine) reachBack(n int) arena.ID {
	log := m.Log()
	row := log.Leaf()
	for ; n > 1 && row != 0; n-- {
		row = log.At(row).Parent
	}
	if n != 1 || row == 0 {
		return log.Len() + 1
	}
	return log.SpanStart(row)
}

// BlobsOf returns the ids of the blobs that a row names.
func BlobsOf(row messages.Message) []string {
	var ids []string
	for _, file := range messages.Attachments(row) {
		if file.Destination == messages.BlobDestination {
			ids = append(ids, file.ID)
		}
	}
	if result, ok := row.(messages.Tool); ok && result.Output != nil && result.Output.Retrievable {
		ids = append(ids, result.Output.ID)
	}
	return ids
}

// uniqueCalls returns the calls of the next row, with an id of our own in place
// of each that is empty or was used before. Results then pair by id alone, in
// requests and in exports.
func (m *Machine) uniqueCalls(calls []messages.ToolCall) []messages.ToolCall {
	if len(calls) == 0 {
		return nil
	}
	if m.callIDs == nil {
		m.indexCalls()
	}
	calls = slices.Clone(calls)
	for i := range calls {
		id := strings.ToValidUTF8(calls[i].ID, "\uFFFD")
		for salt := i; !m.claimCallID(id); salt += len(calls) {
			id = m.nextName("call_", salt)
		}
		calls[i].ID = id
	}
	return calls
}

// claimCallID reports whether an id was free. Two ids with one hash cost only a needless renaming.
func (m *Machine) claimCallID(id string) bool {
	hash := fnv.New64a()
	hash.Write([]byte(id))
	_, used := m.callIDs[hash.Sum64()]
	m.callIDs[hash.Sum64()] = struct{}{}
	return !used && id != ""
}

func (m *Machine) indexCalls() {
	type onlyCallIDs struct {
		Calls []commandID `cbor:"6,keyasint"`
	}
	m.callIDs = map[uint64]struct{}{}
	log := m.Log()
	for r := range log.After(0) {
		if r.Type == arena.Assistant && r.Ordinal > 0 {
			row, err := arena.Decode[onlyCallIDs](log, r.ID)
			m.check(err)
			for _, call := range row.Calls {
				m.claimCallID(call.ID)
			}
		}
	}
}
