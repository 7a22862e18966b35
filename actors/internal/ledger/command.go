package ledger

import (
	"hash/crc32"

	"github.com/quire/quire/arena"
	"github.com/quire/quire/messages"
)

// Command is something that a session is asked to do, on its way there.
type Command struct {
	// ID is empty for the commands that are [Unrecorded].
	ID   string
	Body Body
	// Digest tells a repeat of the command from another that has its id.
	Digest Digest
	// Trace is the caller's W3C traceparent.
	Trace string
	// FromOutside says that the caller is not the host's own code, and so may not drive a subagent.
	FromOutside bool
	// Via is the session above this one to which the caller sent the command, if any.
	Via string

	// The node that has the session reads the store for a command before the
	// session sees it. What it finds never crosses the network.

	// Seed is the history that a Fork or a Delegate starts from.
	Seed *Seed
	// Result is the text of a Resolve or a Report as a row, bounded like any output.
	Result messages.Tool
	// GuardedBy is the agent whose guards have seen the command's texts.
	GuardedBy string
	// Problem is why the command cannot be carried out. A repeat is a duplicate all the same.
	Problem *messages.Error
}

// RefuseOutsider is the answer to a caller from outside who would drive a subagent.
func RefuseOutsider(child string) *messages.Error {
	return messages.ErrRefusal.Errorf("session %q is a subagent's, and takes its work only from its parent", child)
}

// Body is a [messages.Command], or a command that only nodes and sessions send.
type Body interface{ CommandID() string }

// internalBody makes a [Body] whose id is only in its Command.
type internalBody struct{}

// CommandID implements [Body].
func (internalBody) CommandID() string { return "" }

// Wake loads a session, so that it goes on with what it has left unfinished.
type Wake struct{ internalBody }

// commandIndex finds a command's entry by the hash of its id. A hash that is
// taken moves on to the next number. It is nil in a state that is only read.
type commandIndex map[arena.ID]arena.ID

// hashID is what a command's entry has as its Ref.
func hashID(id string) arena.ID { return arena.ID(crc32.ChecksumIEEE([]byte(id))) }

func (x commandIndex) add(r arena.Record) {
	if x == nil {
		return
	}
	slot := r.Ref
	for x[slot] != 0 {
		slot++
	}
	x[slot] = r.ID
}

// commandFacts is the part of a [Request] that names it.
type commandFacts struct {
	ID     string `cbor:"1,keyasint"`
	Digest Digest `cbor:"8,keyasint"`
}

// recordOf returns the digest of an entry, if that is the record of the command with this id.
func recordOf(log arena.View, entry arena.ID, id string) (Digest, bool) {
	stored, err := arena.Decode[commandFacts](log, entry)
	return stored.Digest, err == nil && stored.ID == id
}

// Find returns the entry that records a command, with its digest, or zero.
func (l *Ledger) Find(id string) (arena.ID, Digest) {
	log, hash := l.Log(), hashID(id)
	for slot := hash; ; slot++ {
		entry := l.state.commands[slot]
		if entry == 0 {
			return 0, 0
		}
		if log.At(entry).Ref != hash {
			continue
		}
		if digest, found := recordOf(log, entry, id); found {
			return entry, digest
		}
	}
}
