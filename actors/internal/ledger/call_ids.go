package ledger

import (
	"hash/fnv"
	"math"
	"slices"
	"strings"

	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// This file gives each call an id that no other call of its log has, though some providers
// number theirs anew in each reply. Results then pair by id alone, in requests and in exports.

// callIndex holds the hashes of the call ids in a log, up to an entry. It is built when first needed.
// Two ids with one hash cost only a needless renaming.
type callIndex struct {
	hashes map[uint64]struct{}
	// list has the same hashes. It is only appended to, so that other goroutines can read a prefix.
	list []uint64
	upTo arena.ID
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
			hash := hashCallID(call.ID)
			x.hashes[hash], x.list = struct{}{}, append(x.list, hash)
		}
	}
	x.upTo = log.Len()
	return nil
}

// callID returns the id that a call came with, or one of ours if that is empty, looks relayed or is used.
func (p replyPlace) callID(given string, ordinal int, isUsed func(id string) bool) string {
	const maxCalls = math.MaxUint16 // so that no two calls of a reply try the same salt
	id := strings.ToValidUTF8(given, "\uFFFD")
	for salt := ordinal; id == "" || strings.HasPrefix(id, relayMark) || isUsed(id); salt += maxCalls {
		id = p.name("call_", salt)
	}
	return id
}

// uniqueCalls returns the calls of the next row, with the ids that they are stored under.
func (l *Ledger) uniqueCalls(calls []messages.ToolCall) []messages.ToolCall {
	if len(calls) == 0 {
		return nil
	}
	place := l.CallNamer().place
	inThisRow := map[string]bool{}
	isUsed := func(id string) bool {
		_, inLog := l.callIDs.hashes[hashCallID(id)]
		return inLog || inThisRow[id]
	}
	calls = slices.Clone(calls)
	for i := range calls {
		calls[i].ID = place.callID(calls[i].ID, i, isUsed)
		inThisRow[calls[i].ID] = true
	}
	return calls
}

// CallNamer foretells the ids of a reply's calls, so that subscribers can be told them while it is being written. It is immutable.
type CallNamer struct {
	place replyPlace
	used  []uint64
}

// CallNamer returns the one for the next reply.
func (l *Ledger) CallNamer() CallNamer {
	log := l.Log()
	l.Check(l.callIDs.catchUp(log))
	return CallNamer{place: placeAfter(l.session, log, log.Leaf()), used: l.callIDs.list}
}

// Name returns the id that a call will be stored under. isEarlier knows the ids of the reply's calls before it.
func (n CallNamer) Name(given string, ordinal int, isEarlier func(id string) bool) string {
	return n.place.callID(given, ordinal, func(id string) bool { return isEarlier(id) || slices.Contains(n.used, hashCallID(id)) })
}
