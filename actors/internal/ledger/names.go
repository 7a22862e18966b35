package ledger

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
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

// nextRowID returns an id for the next entry.
func (l *Ledger) nextRowID() string {
	entry := l.Log().Len() + 1
	return "m" + strconv.Itoa(int(entry)) + "_" + derive(l.session, entry, l.now, 0)[:6]
}

// ReplyIDAfter returns the id of a reply to a row. It follows from that row
// alone, so that subscribers can be told it while the reply is being written.
func ReplyIDAfter(session string, log arena.View, row arena.ID) string {
	const ofReply = -1 // which no call has as its ordinal
	return placeAfter(session, log, row).name("m", ofReply)
}

// replyPlace is where a reply goes: after the row of an entry and a time, which are zero at the start.
type replyPlace struct {
	session string
	after   arena.ID
	at      int64
}

func placeAfter(session string, log arena.View, row arena.ID) replyPlace {
	if row == 0 {
		return replyPlace{session: session}
	}
	return replyPlace{session: session, after: row, at: log.At(row).Time}
}

func (p replyPlace) name(prefix string, salt int) string {
	return prefix + strconv.Itoa(int(p.after+1)) + "_" + derive(p.session, p.after, p.at, salt)[:6]
}

func (l *Ledger) newHeader() messages.Header {
	return messages.Header{ID: l.nextRowID(), CreatedAt: l.timestamp()}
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
