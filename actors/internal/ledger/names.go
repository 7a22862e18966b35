package ledger

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// derive returns a hash of the session and of a place and time in its log, for
// names that are the same in every replay but differ from those of other logs.
func derive(session string, entry arena.ID, at int64, ordinal int) string {
	seed := binary.AppendVarint(make([]byte, 0, 256), int64(entry))
	seed = binary.AppendVarint(seed, at)
	seed = binary.AppendVarint(seed, int64(ordinal))
	sum := sha256.Sum256(append(seed, session...))
	return hex.EncodeToString(sum[:12])
}

// nextName returns an id for the next entry, or for one of its calls.
func (l *Ledger) nextName(prefix string, ordinal int) string {
	entry := l.Log().Len() + 1
	return prefix + strconv.Itoa(int(entry)) + "_" + derive(l.session, entry, l.now, ordinal)[:6]
}

// ReplyIDAfter returns the id of a reply to a row. It follows from that row
// alone, so that subscribers can be told it while the reply is being written.
func ReplyIDAfter(session string, log arena.View, row arena.ID) string {
	const ofReply = -1 // which no call has as its ordinal
	var before arena.Record
	if row != 0 {
		before = log.At(row)
	}
	return "m" + strconv.Itoa(int(before.ID+1)) + "_" + derive(session, before.ID, before.Time, ofReply)[:6]
}

func (l *Ledger) newHeader() messages.Header {
	return messages.Header{ID: l.nextName("m", 0), CreatedAt: l.timestamp()}
}

func (l *Ledger) timestamp() string {
	return time.UnixMilli(l.now).UTC().Format("2006-01-02T15:04:05.000Z")
}

// CallKey names a call of the last reply. It is the same after any restart, and for no other call of any session.
func (l *Ledger) CallKey(ordinal int) string {
	return l.keyOf(l.Log().At(l.state.Turn.Answer), ordinal)
}

func (l *Ledger) keyOf(r arena.Record, ordinal int) string {
	// The log's nonce tells it from a deleted one of the same id. Format 1 has none, and its keys must not change.
	var nonce int64
	if first := l.Log().At(1); first.Type == arena.Born {
		nonce = int64(first.Ref)
	}
	return derive(l.session, r.ID, r.Time^nonce, ordinal)
}

// A subagent's session id is the start of its root's, so that a tree lists together, then "~" and a part of its call's key.
const (
	maxRootPrefix = 160
	childKeySize  = 16
)

// ChildID returns the session id of the subagent that a call starts.
func ChildID(root, callKey string) string {
	prefix := strings.ToValidUTF8(root[:min(len(root), maxRootPrefix)], "")
	return prefix + "~" + callKey[:childKeySize]
}

// callIndex holds the hashes of the call ids in a log, up to an entry. It is built when first needed.
// Two ids with one hash cost only a needless renaming.
type callIndex struct {
	hashes map[uint64]struct{}
	upTo   arena.ID
}

func hashCallID(id string) uint64 {
	hash := fnv.New64a()
	hash.Write([]byte(id))
	return hash.Sum64()
}

func (x *callIndex) catchUp(log arena.View) error {
	if x.hashes == nil {
		x.hashes = map[uint64]struct{}{}
	}
	for r := range log.After(x.upTo) {
		if r.Type != arena.Assistant || r.Ordinal == 0 {
			continue
		}
		reply, err := arena.Decode[replyCallIDs](log, r.ID)
		if err != nil {
			return err
		}
		for _, call := range reply.ToolCalls {
			x.hashes[hashCallID(call.ID)] = struct{}{}
		}
	}
	x.upTo = log.Len()
	return nil
}

// uniqueCalls returns the calls of the next row, with an id of our own in place
// of each that is empty, looks relayed or was used before. Results then pair by id alone, in
// requests and in exports.
func (l *Ledger) uniqueCalls(calls []messages.ToolCall) []messages.ToolCall {
	if len(calls) == 0 {
		return nil
	}
	l.Check(l.callIDs.catchUp(l.Log()))
	inThisRow := map[string]bool{}
	taken := func(id string) bool {
		_, inLog := l.callIDs.hashes[hashCallID(id)]
		return id == "" || strings.HasPrefix(id, relayMark) || inLog || inThisRow[id]
	}
	calls = slices.Clone(calls)
	for i := range calls {
		id := strings.ToValidUTF8(calls[i].ID, "\uFFFD")
		for salt := i; taken(id); salt += len(calls) {
			id = l.nextName("call_", salt)
		}
		calls[i].ID, inThisRow[id] = id, true
	}
	return calls
}
